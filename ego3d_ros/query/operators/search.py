"""A search of the records' words."""

from collections.abc import Sequence
from dataclasses import replace

from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.records import Activity, Episode, Note, Record
from ego3d_ros.query import facts, ir
from ego3d_ros.query.context import Context
from ego3d_ros.query.result import Result, nothing
from ego3d_ros.query.sources.records.mentions import PLAIN, Wanted, records_with
from ego3d_ros.query.sources.records.reads import bounded_records
from ego3d_ros.query.sources.records.retrieval import excerpt
from ego3d_ros.query.sources.rows import Absence, Happening, Piece, Row, records_of
from ego3d_ros.query.subjects import Time

_QUOTED = 5
_SENTENCES_OF_A_NOTE = 3


def search(context: Context, query: ir.Search) -> Result:
    """Quote the latest records that have all of some words, whatever they say; or the notes."""
    events, source = query.subject, context.records
    memory, windows = source.memory, source.windows(query.subject.time or Time())
    scope = memory.scope(windows.hull, memory.agents_of(events), events.place)
    records: Sequence[Record]
    if events.text:
        context.notices.warn(NoticeCode.WEAK_EVIDENCE, 'This is a search for words.')
        records = records_with(memory, Wanted.deed(events.text), scope, (*PLAIN, Episode, Activity))
    else:
        records = bounded_records(memory, Note, scope=scope)
    rows = windows.clip([Row.of(Piece.of(each)) for each in records])[::-1]
    if not (rows or events.text):
        return Result(status='not_found', facts=(facts.Matches('', 0),))
    if not rows:
        return nothing(Absence(events, agents=memory.agents_of(events), span=scope.span))
    told = [
        Happening(events, row, replace(row.latest, quote=_quote(row.latest.record, events.text)))
        for row in rows[:_QUOTED]
    ]
    result = Result(
        facts=(facts.Matches(events.text, len(rows)), *told),
        records=records_of(rows),
        time_ns=rows[0].start_ns,
        agents=tuple(dict.fromkeys(row.agent for row in rows)),
    )
    return result if events.text else result.valued(len(rows), 'count')


def _quote(record: Record, words: str) -> str:
    return excerpt(record, words, 1 if words else _SENTENCES_OF_A_NOTE)
