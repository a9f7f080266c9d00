"""Writes a memory's records as JSON, one a line."""

import json
from collections.abc import Iterator
from typing import Any

from ego3d_ros.core.records import Imported, Record, Summary
from ego3d_ros.memory.store import codec
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.times import format_time

_PAGE = 1000


def export_jsonl(reader: MemoryReader) -> Iterator[str]:
    """Yield a line for each record that import could not rebuild, in order of time."""
    with reader.snapshot():
        order = reader.query("SELECT seq FROM records WHERE kind != 'event' ORDER BY start_ns, seq")
        for first in range(0, len(order), _PAGE):
            for record in reader.by_seq(seq for (seq,) in order[first : first + _PAGE]):
                if not isinstance(record, Summary) or not reader.has_all(record.sources):
                    yield json.dumps(_exported(record))


def _exported(record: Record) -> dict[str, Any]:
    line: dict[str, Any] = {
        'agent': record.agent,
        'start': format_time(record.start_ns),
        'end': format_time(record.end_ns),
        'text': record.text,
    }
    if not isinstance(record, Imported):
        fields = codec.to_json(record)
        return line | {key: fields[key] for key in fields if key not in ('start_ns', 'end_ns')}
    optional = {
        'place': record.place,
        'position': record.position,
        'frame_id': record.space.frame_id,
        'map_id': record.space.map_id,
    }
    return line | {key: value for key, value in optional.items() if value}
