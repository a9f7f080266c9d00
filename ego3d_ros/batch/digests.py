"""Tells a bag's file by its bytes, quickly enough to go over an archive at every run."""

import hashlib
from pathlib import Path

_WHOLE_BYTES = 16 * 2**20
_SAMPLES, _SAMPLE_BYTES = 32, 2**17


def file_digest(file: Path) -> str:
    """Return a digest of a small file whole, and of a large one's size, ends and some between."""
    digest = hashlib.blake2b(digest_size=8)
    # All that a killed recorder wrote may be in SQLite's log.
    logs = [log for log in [Path(f'{file}-wal')] if log.is_file() and log.stat().st_size]
    for part in (file, *logs):
        size = part.stat().st_size
        digest.update(size.to_bytes(8, 'big'))
        with part.open('rb') as stream:
            if size <= _WHOLE_BYTES:
                digest.update(stream.read())
                continue
            for sample in range(_SAMPLES):
                stream.seek((size - _SAMPLE_BYTES) * sample // (_SAMPLES - 1))
                digest.update(stream.read(_SAMPLE_BYTES))
    return digest.hexdigest()
