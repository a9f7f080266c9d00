"""The episode in progress, packed so that saving it every few seconds writes little.

As rows of `records` it would dirty a page of every index each time, and wear out an SD card.
"""

import json
import zlib
from collections.abc import Iterable

from ego3d_ros.core.records import Record, Thumbnail
from ego3d_ros.memory.store import codec


def pack(records: Iterable[Record]) -> list[bytes]:
    """Return the rows of `drafts`. A picture never changes, so each has a row of its own."""
    rows: list[list[object]] = [[]]
    for record in records:
        if isinstance(record, Thumbnail):
            rows.append([codec.to_json(record)])
        else:
            rows[0].append(codec.to_json(record))
    return [zlib.compress(json.dumps(row, separators=(',', ':')).encode()) for row in rows]


def unpack(rows: Iterable[bytes]) -> list[Record]:
    """Return what `pack` was given. A row may have been padded."""
    return [codec.from_json(fields) for row in rows for fields in json.loads(zlib.decompress(row))]
