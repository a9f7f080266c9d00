"""A site's objects and changes as CSV, in which a spreadsheet finds no formula."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from datetime import datetime, tzinfo

from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.site.entries import ChangeEntry, ObjectEntry, SiteEntry

_WHERE = ('id', 'label', 'colour', 'place', 'x_m', 'y_m', 'z_m', 'frame', 'map_id', 'run')
# A spreadsheet that splits at another separator ignores the quotes, and begins a cell there.
_FORMULA = re.compile(r'(^|[,;\t\r\n])(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])')


def objects_csv(entries: Iterable[ObjectEntry], zone: tzinfo) -> bytes:
    """Return the inventory."""
    head = 'state', 'probability', 'stddev_m', 'first_seen', 'last_seen', 'found_gone', 'seen_by'
    rows = (
        (
            *_where(each),
            each.state,
            each.probability,
            each.stddev_m,
            *(_time(ns, zone) for ns in (each.first_seen_ns, each.last_seen_ns, each.gone_ns)),
            ' '.join(each.agents),
        )
        for each in entries
    )
    return _table((*_WHERE, *head), rows)


def changes_csv(entries: Iterable[ChangeEntry], zone: tzinfo) -> bytes:
    """Return the changes."""
    head = 'earliest', 'latest', 'found_by', 'from_place', 'from_x_m', 'from_y_m'
    rows = (
        (
            each.kind,
            *_where(each),
            *(_time(ns, zone) for ns in (each.earliest_ns, each.latest_ns)),
            each.agent,
            each.from_place,
            *(each.from_position or ('', ''))[:2],
        )
        for each in entries
    )
    return _table(('change', *_WHERE, *head), rows)


def _where(entry: SiteEntry) -> tuple[object, ...]:
    return entry.id, entry.label, entry.colour, entry.place, *entry.position, *entry.site


def _time(stamp_ns: int | None, zone: tzinfo) -> str:
    if stamp_ns is None:
        return ''
    return datetime.fromtimestamp(stamp_ns // NS_PER_S, zone).isoformat(' ')


def _table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(head)
    for row in rows:
        writer.writerow(_FORMULA.sub(r"\1'", e) if isinstance(e, str) else e for e in row)
    return text.getvalue().encode('utf-8-sig', errors='replace')  # Excel needs the mark.
