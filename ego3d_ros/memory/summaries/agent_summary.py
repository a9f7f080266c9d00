"""Each agent's summary of a window, made from its records without any model."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from ego3d_ros.core.records import (
    WINDOW_NS,
    Activity,
    Imported,
    Note,
    Record,
    Sighting,
    Summary,
    Visit,
    record_id,
)
from ego3d_ros.core.stamps import to_seconds
from ego3d_ros.memory.sentences import digest, listed, things
from ego3d_ros.memory.store.writer import MemoryStore

_NOTES_CHARS = 600
_TEXT_CHARS = 1200
_MAX_CHARS = 6000
_MAX_SOURCES = 5000
_KINDS = "'episode', 'sighting', 'visit', 'activity', 'note', 'imported', 'summary'"


def summarise(store: MemoryStore, window_ns: int) -> list[Summary]:
    """Return the new and revised summaries of the records that were made in this store.

    A summary never spans a forgotten range, and one whose sources were pruned is left alone.
    """
    records = store.select(
        f"kind IN ({_KINDS}) AND start_ns >= ? AND start_ns < ? AND origin = '' "
        'ORDER BY start_ns, id',
        [window_ns, window_ns + WINDOW_NS],
    )
    tombstones = store.tombstones()

    def stretch(record: Record) -> tuple[str, int]:
        mine = (stone for stone in tombstones if stone.agent in ('', record.agent))
        return record.agent, sum(stone.start_ns <= record.start_ns for stone in mine)

    current: dict[tuple[str, int], Summary] = {}
    settled: set[str] = set()
    for record in records:
        if isinstance(record, Summary):
            if store.has_all(record.sources):
                current[stretch(record)] = record
            else:
                settled.update(record.sources)
    groups = defaultdict(list)
    for record in records:
        if not isinstance(record, Summary) and record.id not in settled:
            groups[stretch(record)].append(record)

    changed = []
    for key, members in groups.items():
        summary, old = _summary(members), current.get(key)
        if old is None and summary.sources:
            changed.append(summary)
        elif old and replace(summary, id=old.id, revision=old.revision) != old:
            changed.append(replace(summary, id=old.id, revision=old.revision + 1))
    return changed


def _summary(records: Sequence[Record]) -> Summary:
    # Details that name their episode are cited through it.
    sources = tuple(record.id for record in records if not record.episode)[:_MAX_SOURCES]
    stays: Counter[str] = Counter()
    for record in records:
        if record.place and not isinstance(record, Sighting):
            stays[record.place] += record.end_ns - record.start_ns + 1
    return Summary(
        id=record_id('summary', sources),
        agent=records[0].agent,
        start_ns=records[0].start_ns,
        end_ns=max(max(record.end_ns, record.start_ns + 1) for record in records),
        text=' '.join(filter(None, _sentences(records)))[:_MAX_CHARS],
        place=stays.most_common(1)[0][0] if stays else '',
        sources=sources,
    )


def _sentences(records: Sequence[Record]) -> list[str]:
    places = (record.place for record in records if isinstance(record, Visit | Imported))
    route = [place for place, _ in groupby(filter(None, places))]
    activities = [record for record in records if isinstance(record, Activity)]
    doing = []
    for label in ('moving', 'stopped', 'charging'):
        spans_ns = [piece.end_ns - piece.start_ns for piece in activities if piece.label == label]
        if (lasted_s := to_seconds(sum(spans_ns))) >= 1:
            doing.append(f'{label} for {lasted_s:.0f} s')
    seen = things(record for record in records if isinstance(record, Sighting))
    told = [record.text for record in records if isinstance(record, Note)]
    told += [piece.text for piece in activities if piece.source or piece.object_id]
    prose = [record.text for record in records if isinstance(record, Imported)]
    return [
        f'At {", then ".join(route[:20])}.' if route else '',
        f'Was {listed(doing)}.' if doing else '',
        f'Saw {seen}.' if seen else '',
        digest(told, _NOTES_CHARS),
        digest(prose, _TEXT_CHARS),
    ]
