"""Prints a site's objects and changes for a person: one table for each site."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, tzinfo
from typing import TypeVar

from rich.cells import cell_len
from rich.text import Text

from ego3d_ros.cli.printing import PrintableConsole
from ego3d_ros.core.arrays import Vector
from ego3d_ros.core.stamps import NS_PER_S, is_dated, to_seconds
from ego3d_ros.core.terminal import printable
from ego3d_ros.memory.site.entries import ChangeEntry, ObjectEntry, SiteEntry

_E = TypeVar('_E', bound=SiteEntry)
_Row = dict[str, str | int]
"""Cells by their heading. A number is a stamp, and the first cell is what rows are counted by."""

_STYLES = {'gone': 'red', 'appeared': 'green', 'moved': 'yellow'}


class _Clock:
    """Shows the times of one table. If they are all of one day, only `day` names it."""

    def __init__(self, zone: tzinfo, stamps_ns: Sequence[int]) -> None:
        self._zone = zone
        first, last = (self._local(each).date() for each in (min(stamps_ns), max(stamps_ns)))
        self.day = f', {first}' if first == last and is_dated(min(stamps_ns)) else ''

    def show(self, stamp_ns: int) -> str:
        if not is_dated(stamp_ns):
            return f'{to_seconds(stamp_ns):.1f} s'
        return self._local(stamp_ns).strftime('%H:%M:%S' if self.day else '%Y-%m-%d %H:%M:%S')

    def _local(self, stamp_ns: int) -> datetime:
        return datetime.fromtimestamp(stamp_ns // NS_PER_S, self._zone)


def print_objects(entries: Iterable[ObjectEntry], zone: tzinfo) -> None:
    """Print what is there by place, and then what has gone."""
    ordered = sorted(entries, key=lambda e: (e.state == 'gone', not e.place, e.place, e.label))
    _print_sites(ordered, _object_row, zone)


def print_changes(entries: Iterable[ChangeEntry], zone: tzinfo) -> None:
    """Print changes in the order given."""
    _print_sites(entries, _change_row, zone)


def _object_row(entry: ObjectEntry) -> _Row:
    return {
        'State': entry.state,
        'Object': _name(entry),
        'Place': entry.place,
        'Position (m)': f'{_spot(entry.position)} ± {entry.stddev_m:.1f}',
        'First seen': entry.first_seen_ns,
        'Last seen': entry.last_seen_ns,
        'Gone by': '' if entry.gone_ns is None else entry.gone_ns,
        'Seen by': ', '.join(entry.agents),
        'Id': entry.id,
    }


def _change_row(entry: ChangeEntry) -> _Row:
    return {
        'Change': entry.kind,
        'Object': _name(entry),
        'Place': entry.place,
        'Position (m)': _spot(entry.position),
        'From': f'{entry.from_place} {_spot(entry.from_position)}' if entry.from_position else '',
        'After': entry.earliest_ns,
        'Before': entry.latest_ns,
        'Found by': entry.agent,
        'Id': entry.id,
    }


def _print_sites(entries: Iterable[_E], row_of: Callable[[_E], _Row], zone: tzinfo) -> None:
    sites = defaultdict(list)
    for entry in entries:
        sites[entry.site].append(row_of(entry))
    console = PrintableConsole()
    for index, ((frame, map_id, run), rows) in enumerate(sorted(sites.items())):
        clock = _Clock(zone, [c for row in rows for c in row.values() if isinstance(c, int)])
        kinds = [str(next(iter(row.values()))) for row in rows]
        counts = ', '.join(f'{count} {kind}' for kind, count in Counter(kinds).items())
        title = f'Site {map_id}' if map_id else f'Run {run}'
        heading = _one_line(f'{title}, frame {frame}{clock.day}: {counts}')
        console.print('\n' * bool(index) + heading, style='bold')
        head, *lines = _aligned(rows, clock)
        console.print(head, style='dim')
        for kind, line in zip(kinds, lines, strict=True):
            console.print(Text(line, _STYLES.get(kind, '')))


def _aligned(rows: Sequence[_Row], clock: _Clock) -> list[str]:
    """Return lines under their headings, less the empty columns. None wraps, so grep works."""
    columns = []
    for heading in rows[0]:
        values = (row[heading] for row in rows)
        cells = [clock.show(each) if isinstance(each, int) else _one_line(each) for each in values]
        if any(cells):
            width = max(map(cell_len, (heading, *cells)))
            columns.append([each + ' ' * (width - cell_len(each)) for each in (heading, *cells)])
    return ['  '.join(('', *cells)).rstrip() for cells in zip(*columns, strict=True)]


def _one_line(text: str) -> str:
    return ' '.join(printable(text).split())


def _name(entry: SiteEntry) -> str:
    return f'{entry.colour} {entry.label}'


def _spot(position: Vector) -> str:
    return f'({position[0]:.1f}, {position[1]:.1f})'
