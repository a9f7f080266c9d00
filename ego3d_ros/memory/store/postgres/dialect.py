"""The stores' SQL and values, as PostgreSQL takes them. `schema.sql` adds the functions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from psycopg.abc import Buffer
from psycopg.adapt import AdaptersMap, Dumper, Loader
from psycopg.postgres import adapters as usual_adapters
from psycopg.pq import Format
from psycopg.types.numeric import Int8BinaryDumper, Int8Dumper

from ego3d_ros.memory.store.engine import ESCAPE, Row, without_nul

_TOKEN = re.compile(
    r"'[^']*'|(?P<among>(?:NOT )?IN )?\?(?P<number>\d*)"
    r'|(?P<hint>\+(?=[a-z])|INDEXED BY \w+)|(?P<concat>group_concat)'
)
_AMONG = {None: '{}', 'IN ': '= ANY({})', 'NOT IN ': '<> ALL({})'}


@lru_cache(maxsize=512)
def translated(sql: str) -> str:
    """Return a statement of the kind that `engine.py` describes, for a raw cursor."""
    highest = 0

    def replace(token: re.Match[str]) -> str:
        nonlocal highest
        if token['number'] is None:
            return '' if token['hint'] else 'string_agg' if token['concat'] else token[0]
        number = int(token['number'] or highest + 1)
        highest = max(highest, number)
        return _AMONG[token['among']].format(f'${number}')

    return _TOKEN.sub(replace, sql)


class _TextDumper(Dumper):
    oid = usual_adapters.types['text'].oid

    def dump(self, text: str) -> bytes:
        return without_nul(text).encode()


class _BinaryTextDumper(_TextDumper):
    format = Format.BINARY


class _TextLoader(Loader):
    format = Format.BINARY

    def load(self, data: Buffer) -> str:
        text = str(data, 'utf-8')
        if ESCAPE in text:
            return text.replace(f'{ESCAPE}0', '\0').replace(f'{ESCAPE}1', ESCAPE)
        return text


@dataclass(frozen=True)
class _Integers:
    numbers: Sequence[object]


class _IntegersDumper(Dumper):
    """Quicker than psycopg's, which takes a list of anything."""

    oid = usual_adapters.types['int8'].array_oid

    def dump(self, listed: _Integers) -> bytes:
        return f'{{{",".join(map(str, listed.numbers))}}}'.encode()


def bound(values: Row) -> Row:
    """Return a statement's values, for `adapters`."""
    return [_listed(each) if isinstance(each, list | tuple) else each for each in values]


def _listed(items: Sequence[object]) -> object:
    return _Integers(items) if items and isinstance(items[0], int) else list(items)


def adapters() -> AdaptersMap:
    """Return what makes any text storable, and every integer 64 bits wide, as in SQLite."""
    made = AdaptersMap(usual_adapters)
    for dumper in (_TextDumper, _BinaryTextDumper):
        made.register_dumper(str, dumper)
    for wide in (Int8Dumper, Int8BinaryDumper):
        made.register_dumper(int, wide)
    made.register_dumper(_Integers, _IntegersDumper)
    made.register_loader('text', _TextLoader)
    return made
