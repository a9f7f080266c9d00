"""Makes a readable copy of a storage file whose recorder was killed. The original stays as is."""

import shutil
import sqlite3
import struct
from contextlib import closing
from pathlib import Path

_MCAP = b'\x89MCAP0\r\n'
_RECORD = struct.Struct('<BQ')
_FOOTER, _DATA_END = 0x02, 0x0F
_FOOTER_WITHOUT_SUMMARY = _RECORD.pack(_FOOTER, 20) + bytes(20)
_BLOCK = 1 << 20


def was_not_closed(file: Path) -> bool:
    """Whether an MCAP file lacks its end, or an sqlite3 file has messages in its journal."""
    if file.suffix == '.db3':
        return _journal(file).is_file() and _journal(file).stat().st_size > 0
    with file.open('rb') as stream:
        if stream.read(len(_MCAP)) != _MCAP:
            return False
        stream.seek(-len(_MCAP), 2)
        return stream.read() != _MCAP


def salvage(file: Path, copy: Path) -> None:
    """Write all that was recorded whole. Raises `OSError` or `sqlite3.Error`."""
    if file.suffix == '.db3':
        shutil.copyfile(file, copy)
        shutil.copyfile(_journal(file), _journal(copy))
        with closing(sqlite3.connect(copy)) as database:
            database.execute('PRAGMA journal_mode = DELETE')
        return
    remaining = _whole_bytes(file)
    with file.open('rb') as source, copy.open('wb') as target:
        while block := source.read(min(remaining, _BLOCK)):
            remaining -= target.write(block)
        target.write(_FOOTER_WITHOUT_SUMMARY + _MCAP)


def _journal(file: Path) -> Path:
    return file.with_name(f'{file.name}-wal')


def _whole_bytes(file: Path) -> int:
    """Return where the last whole record of an MCAP file's data section ends."""
    size, start, end = file.stat().st_size, len(_MCAP), len(_MCAP)
    with file.open('rb') as stream:
        while end + _RECORD.size <= size:
            stream.seek(end)
            opcode, length = _RECORD.unpack(stream.read(_RECORD.size))
            if not opcode:  # A power cut leaves zeros, which began within the record before.
                return start
            if opcode in (_DATA_END, _FOOTER) or end + _RECORD.size + length > size:
                break
            start, end = end, end + _RECORD.size + length
    return end
