"""Reads a text file piece by piece, so that its size does not matter."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import webencodings

from ego3d_ros.core.errors import InputError

_CHUNK_BYTES = 2**20


class LineError(InputError):
    """Something is wrong on one line of a file, which the caller names."""

    def __init__(self, number: int, problem: object) -> None:
        super().__init__(f'line {number}: {problem}')


@contextmanager
def reading(path: Path) -> Iterator[Iterator[str]]:
    """Yield a file's text in pieces, with plain line feeds. A `LineError` gets the file's name."""
    try:
        with path.open('rb') as file:
            yield _decode(file)
    except OSError as error:
        raise InputError(f'cannot read {path}: {error.strerror}') from None
    except LineError as error:
        raise InputError(f'{path}, {error}') from None


def _decode(file: io.BufferedReader) -> Iterator[str]:
    newlines, number = io.IncrementalNewlineDecoder(None, translate=True), 1
    blocks = iter(lambda: file.read(_CHUNK_BYTES), b'')
    try:
        for chunk in map(newlines.decode, webencodings.iter_decode(blocks, 'utf-8', 'strict')[0]):
            number += chunk.count('\n')
            yield chunk
    except UnicodeDecodeError as error:
        number += error.object.count(b'\n', 0, error.start)
        raise LineError(
            number, 'not UTF-8; save it in that encoding (in Excel: "CSV UTF-8")'
        ) from None


def split_lines(chunks: Iterable[str], max_chars: int) -> Iterator[str]:
    """Yield each line with its line feed, and refuse a long one before all of it is read."""
    rest, number = '', 1
    for chunk in chunks:
        lines = (rest + chunk).split('\n')
        for index, line in enumerate(lines):
            if len(line) > max_chars:
                raise LineError(number + index, f'longer than the limit of {max_chars >> 20} MiB')
        rest = lines.pop()
        number += len(lines)
        yield from (f'{line}\n' for line in lines)
    if rest:
        yield rest
