"""Puts the records of a CSV or JSON file into a memory."""

import logging
import re
from collections.abc import Iterator
from datetime import timezone, tzinfo
from itertools import chain
from pathlib import Path

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.records import Record
from ego3d_ros.core.text_file import LineError, reading
from ego3d_ros.memory.exchange.csv_rows import read_csv_rows
from ego3d_ros.memory.exchange.json_rows import read_json_rows
from ego3d_ros.memory.exchange.record_fields import build_record
from ego3d_ros.memory.store.writer import Added, MemoryStore
from ego3d_ros.memory.summaries.consolidation import consolidate

_log = logging.getLogger(__name__)

_MAX_FILE_BYTES = 2**33
# Not any bracket, since a table's title may start with one.
_JSON_START = re.compile(r'[\s\ufeff]*(\{|\[\s*[][{]|\Z)')


def import_file(store: MemoryStore, path: Path, zone: tzinfo = timezone.utc) -> Added:
    """Store a file's records, all or none, then bring summaries and events up to date.

    Raises:
        InputError: Naming the first line that is wrong.
    """
    added = store.add(read_records(path, zone), imported=True)
    consolidate(store)
    return added


def read_records(path: Path, zone: tzinfo = timezone.utc) -> Iterator[Record]:
    """Yield a file's records. Times without an offset are in `zone`."""
    ignored: set[str] = set()
    with reading(path) as chunks:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise InputError(f'{path} is larger than the limit of 8 GiB; import it in parts')
        start = next(chunks, '')
        is_json = path.suffix.lower() in ('.json', '.jsonl') or _JSON_START.match(start)
        read_rows = read_json_rows if is_json else read_csv_rows
        for number, fields in read_rows(chain([start], chunks)):
            try:
                yield build_record(fields, zone, ignored)
            except InputError as error:
                raise LineError(number, error) from None
    if ignored:
        _log.warning('%s: these keys were ignored: %s', path, ', '.join(sorted(ignored)[:20]))
