"""Joins the pieces of records into rows, and finds where rows overlap."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from ego3d_ros.core.recall import Span
from ego3d_ros.core.records import Sighting
from ego3d_ros.core.runs import BLINK_NS
from ego3d_ros.query.sources.rows import Piece, Row, ViewSighting
from ego3d_ros.query.subjects import Subject


def chained(pieces: Iterable[Piece], *, by_place: bool = False) -> list[Row]:
    """Join each agent's pieces that follow one another. The result is in order of start."""
    chains: list[list[Piece]] = []
    latest: dict[Hashable, tuple[list[Piece], int]] = {}
    for piece in sorted(pieces, key=lambda piece: piece.record.start_ns):
        record = piece.record
        key = piece.agent, piece.witness, piece.place if by_place else ''
        gap_ns = BLINK_NS if isinstance(record, Sighting) else 0
        chain, end_ns = latest.get(key, ([], 0))
        if not chain or record.start_ns > end_ns + gap_ns:
            chain = []
            chains.append(chain)
        chain.append(piece)
        latest[key] = chain, max(end_ns, record.end_ns)
    return [row_of(chain) for chain in chains]


def row_of(pieces: Sequence[Piece]) -> Row:
    """Return the stretch from the first of some pieces to the last, as the last one's agent's."""
    if len(pieces) == 1:
        return Row.of(pieces[0])
    end_ns = max(piece.record.end_ns for piece in pieces)
    return Row(pieces[-1].agent, pieces[0].record.start_ns, end_ns, tuple(pieces))


def overlaps(rows: Sequence[Row], agents: int, *, same_place: bool) -> list[Row]:
    """Return the parts in which at least so many agents were at it at once."""
    parts: list[Row] = []
    going: list[Row] = []
    for one in rows:
        # Whoever starts last opens the overlap, so each is found once, from that start.
        going = [other for other in (*going, one) if other.span.end_ns > one.start_ns]
        group = {o.agent: o for o in going if not same_place or o.latest.place == one.latest.place}
        if len(group) >= agents:
            end_ns = sorted(other.span.end_ns for other in group.values())[-agents]
            shared = Span(one.start_ns, end_ns)
            parts += filter(None, (other.clipped(shared) for other in group.values()))
    return parts


def chosen_row(subject: Subject, rows: Sequence[Row]) -> Row:
    """Return the first row if the subject says so, and otherwise the one that ends last.

    Of what was found by appearance it is the clearest, since the faint ones are often wrong.
    """
    if not subject.pick and isinstance(rows[-1].latest.record, ViewSighting):
        pieces = (piece for row in rows for piece in row.pieces)
        best = max(pieces, key=lambda p: (getattr(p.record, 'score', 0.0), p.record.end_ns))
        return Row.of(best)
    return rows[0] if subject.pick == 'first' else max(reversed(rows), key=lambda row: row.end_ns)


def paired(
    rows: list[Row], begins: re.Pattern[str], ends: re.Pattern[str], *, by_agent: bool = True
) -> list[Row]:
    """In a log, "started charging" lasts until "finished charging"."""
    whole: list[Row] = []
    begun: dict[str, int] = {}
    for row in rows:
        at = begun.pop(row.agent * by_agent, None)
        if at is not None and ends.search(row.latest.quote):
            whole[at] = replace(row_of(whole[at].pieces + row.pieces), end_ns=row.start_ns)
            continue
        if begins.search(row.pieces[0].quote) and not ends.search(row.latest.quote):
            begun[row.agent * by_agent] = len(whole)
        whole.append(row)
    return whole
