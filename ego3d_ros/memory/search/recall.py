"""A memory as reasoning sees it."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import TypeVar

import numpy as np

from ego3d_ros.core.arrays import Floats
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import StoreError
from ego3d_ros.core.notice import Notice
from ego3d_ros.core.recall import Contents, Focus, Relevance, Scope, Span, Timeline
from ego3d_ros.core.records import RECORD_TYPES, Episode, Record
from ego3d_ros.core.runs import RunKind, Runs
from ego3d_ros.core.settings.history import HistorySettings
from ego3d_ros.core.site import SiteChange, SiteObject
from ego3d_ros.memory.keyframes.search import KeyframeSearch
from ego3d_ros.memory.place_store import stored_places
from ego3d_ros.memory.places import Places
from ego3d_ros.memory.search.bm25 import Scorer, Stretch
from ego3d_ros.memory.search.catalog import Catalog
from ego3d_ros.memory.search.orphans import Orphans
from ego3d_ros.memory.search.postings import Postings
from ego3d_ros.memory.search.semantic import SemanticIndex
from ego3d_ros.memory.search.timelines import Timelines
from ego3d_ros.memory.search.words import terms_in_order, terms_of, words_of
from ego3d_ros.memory.site import pictures
from ego3d_ros.memory.site.reader import SiteReader
from ego3d_ros.memory.site.site_map import SiteMap
from ego3d_ros.memory.store import runs
from ego3d_ros.memory.store.codec import COLUMNS, is_searchable
from ego3d_ros.memory.store.engine import NO_LIMIT
from ego3d_ros.memory.store.location import Location, describe
from ego3d_ros.memory.store.reader import MemoryReader, among
from ego3d_ros.memory.sync.peers import peers, sync_notices
from ego3d_ros.models.detectors.text_towers import TextTowers

_R = TypeVar('_R', bound=Record)

_MAX_TERMS = 128
# Beside a record's own words, which weigh 1: pairs of them, the words around it, and its meaning.
_PAIRS: dict[Focus, float] = {'topic': 0.5, 'event': 0.25}
_SURROUNDINGS: dict[Focus, dict[Stretch, float]] = {
    'topic': {Stretch(30, 5, own=False, saturation=3.0): 0.5},
    'event': {
        Stretch(30, 1, own=False): 0.5,
        Stretch(60, 5, own=True): 0.5,
        Stretch(300, 6, own=True): 0.5,
    },
}
_MEANING: dict[Focus, float] = {'topic': 1.5, 'event': 4.0}


class StoredRecall:
    """Reads a memory that another process may be writing, from any thread, or raises `StoreError`.

    Opening reads nothing. Each part of the index is loaded by the first question that needs it,
    and from then on reads only what has changed. No question waits for the records that another
    reads: each takes a connection of its own.
    """

    def __init__(self, location: Location, settings: HistorySettings) -> None:
        """Open the memory read-only, or raise `StoreError`."""
        self._settings = settings
        self._scoring = threading.Lock()
        self._opening = threading.Lock()
        self._towers = TextTowers()
        self._open(location)

    def _open(self, location: Location) -> None:
        self._reader, self._names, *self._idle = [MemoryReader(location) for _ in range(3)]
        self._postings = Postings(self._reader)
        self._timelines = Timelines(self._reader)
        self._semantic = SemanticIndex(self._reader, self._settings.embedding_model)
        self._scorer: Scorer | None = None
        self._orphans = Orphans()
        self._catalog = Catalog(self._names)
        self._is_closed = False
        self._site = SiteReader(self._reader)

    @contextmanager
    def _reading(self, deadline: Deadline | None = None) -> Iterator[MemoryReader]:
        with self._opening:
            idle = self._idle
            if self._is_closed:
                raise StoreError(f'{describe(self._reader.location)} is closed')
            reader = idle.pop() if idle else MemoryReader(self._reader.location)
        try:
            with reader.snapshot(deadline):
                yield reader
        finally:
            with self._opening:
                if self._is_closed:
                    reader.close()
                idle.append(reader)

    def contents(self) -> Contents | None:
        """Return what the memory holds, or `None` if it is empty."""
        with self._opening:
            if self._reader.detached:  # Each question starts here, and must see the new one.
                self._open(self._reader.location)
            names, catalog = self._names, self._catalog
        with names.snapshot():
            return catalog.latest()

    def records(
        self,
        *types: type[_R],
        scope: Scope,
        labels: Sequence[str] = (),
        newest_first: bool = False,
        limit: int | None = None,
    ) -> list[_R]:
        """Return the records of these types, in order of their start."""
        with self._reading(scope.deadline) as reader:
            return reader.records(
                *types,
                agents=scope.agents,
                labels=labels,
                places=scope.places,
                start_ns=scope.span.start_ns,
                end_ns=scope.span.end_ns - 1,
                newest_first=newest_first,
                limit=limit,
                deadline=scope.deadline,
            )

    def last_episodes(self, scope: Scope, *, first: bool = False) -> list[Episode]:
        """See `MemoryReader.last_episodes`."""
        with self._reading(scope.deadline) as reader:
            return reader.last_episodes(scope, first=first)

    def with_outages(self, scope: Scope, among_last: int) -> list[str]:
        """See `MemoryReader.with_outages`."""
        with self._reading(scope.deadline) as reader:
            return reader.with_outages(scope, among_last)

    def outages(self, scope: Scope, limit: int, among_last: int) -> list[Episode]:
        """See `MemoryReader.outages`."""
        with self._reading(scope.deadline) as reader:
            return reader.outages(scope, limit, among_last)

    def count(
        self, *types: type[Record], scope: Scope, labels: Sequence[str] = (), most: int
    ) -> int:
        """Return about how many records `records` would, but no more than `most`."""
        with self._reading(scope.deadline) as reader:
            return reader.count(*types, scope=scope, labels=labels, most=most)

    def runs(
        self, kind: RunKind, scope: Scope, labels: Sequence[str] = (), *, with_looks: bool = False
    ) -> Runs:
        """Return when such records held, pruned or not. Colour and motion need `with_looks`."""
        with self._reading(scope.deadline) as reader:
            return runs.read_runs(reader, kind, scope, labels, with_looks=with_looks)

    def rolled_up_only(
        self, kind: RunKind, scope: Scope, labels: Sequence[str] = ()
    ) -> Span | None:
        """Return the time in which `runs` has what `records` has lost."""
        with self._reading(scope.deadline) as reader:
            return runs.rolled_up_only(reader, kind, scope, labels)

    def lost(self, kind: RunKind, scope: Scope, words: Sequence[str] = ()) -> Span | None:
        """Return the time of which `runs` too has nothing, although there may have been some.

        If `words` are given, a summary with none of them shows that there were none.
        """
        with self._reading(scope.deadline) as reader:
            found = (
                runs.wholly_pruned(reader, scope),
                runs.summarised_only(
                    reader, kind, scope, words, self._orphans.until_ns(reader, scope.deadline)
                ),
            )
        return Span.around([each for each in found if each]) if any(found) else None

    def containing(
        self,
        words: Sequence[Sequence[str]],
        scope: Scope,
        types: Sequence[type[Record]],
        *,
        beside_runs: bool = False,
        newest_first: bool = False,
        limit: int | None = None,
    ) -> list[Record]:
        """Return the records that hold one word of every group, in any inflection.

        A summary is among them only once the records behind it are gone, and `beside_runs` only
        if `runs` has nothing of them either.
        """
        groups = _phrases(words)
        if not groups:
            return []
        filters: dict[str, Sequence[str]] = {
            'kind': [cls.kind for cls in types] or list(RECORD_TYPES),
            'agent': scope.agents,
            'place': scope.places,
        }
        with self._reading(scope.deadline) as reader:
            kinds = [kind for kind in filters['kind'] if kind != 'summary']
            parts = [(kinds, scope.span.end_ns, 'true')] if kinds else []
            until_ns = self._orphans.until_ns(reader, scope.deadline)
            if 'summary' in filters['kind'] and until_ns >= 0:
                end_ns = min(scope.span.end_ns, until_ns + 1)
                unsealed = runs.not_sealed(reader, 'summary') * beside_runs
                parts.append((['summary'], end_ns, f'{runs.LACKS_FIRST_SOURCE} {unsealed}'))
            has_words, phrases = reader.engine.matching(groups)
            rows = []
            for kinds, end_ns, condition in parts:
                clause, values = among(filters | {'kind': kinds})
                values += [end_ns, *[scope.span.start_ns] * 2, phrases, limit or NO_LIMIT]
                rows += reader.query(
                    f'SELECT {COLUMNS} FROM records AS summary WHERE {clause} AND start_ns < ? '
                    'AND end_ns >= ? AND start_ns >= ? - (SELECT longest_ns FROM store) '
                    f'AND {condition} AND {has_words} '
                    f'ORDER BY start_ns {"DESC" * newest_first}, seq LIMIT ?',
                    values,
                    scope.deadline,
                )
            found = sorted(reader.decode(rows, scope.deadline), key=lambda record: record.seq)
            drafts = [
                draft
                for draft in reader.drafts()
                if all(
                    not wanted or getattr(draft, key) in wanted for key, wanted in filters.items()
                )
                and draft.start_ns < scope.span.end_ns
                and draft.end_ns >= scope.span.start_ns
            ]
        found += _matching(drafts, groups)
        return sorted(found, key=lambda record: record.start_ns, reverse=newest_first)[:limit]

    def has_word(self, word: str) -> bool:
        """Whether any record uses a word."""
        groups = _phrases([[word]])
        if not groups:
            return False
        with self._reading() as reader:
            return reader.engine.has_match(groups) or bool(_matching(reader.drafts(), groups))

    def timeline(self, deadline: Deadline | None = None) -> Timeline:
        """Return the searchable records as they are now."""
        with self._reader.snapshot(deadline):
            return self._timelines.latest(deadline)

    def relevance(
        self,
        timeline: Timeline,
        texts: Sequence[str],
        focus: Focus,
        deadline: Deadline | None = None,
    ) -> list[Relevance]:
        """Match each text, by its words and by its meaning."""
        if not len(timeline) or not texts:
            nothing = np.zeros(0)
            return [Relevance(score=nothing, coverage=nothing, similarity=nothing) for _ in texts]
        found = []
        for text, similarity in zip(texts, self._semantic.similarity(timeline, texts), strict=True):
            score, coverage = self._by_words(timeline, text, focus, deadline)
            weights = 1 + _PAIRS[focus] + sum(_SURROUNDINGS[focus].values())
            embedded = ~np.isnan(similarity)
            if embedded.any():
                # A record that is not embedded yet is taken to be as near as its words suggest.
                usual, best = similarity[embedded].mean(), similarity[embedded].max()
                guess = usual + (best - usual) * coverage
                score += _MEANING[focus] * np.where(embedded, similarity, guess).clip(0)
                weights += _MEANING[focus]
            similarity[~embedded] = 0.0
            found.append(Relevance(score=score / weights, coverage=coverage, similarity=similarity))
        return found

    def _by_words(
        self, timeline: Timeline, text: str, focus: Focus, deadline: Deadline | None
    ) -> tuple[Floats, Floats]:
        said = terms_of(text)[:_MAX_TERMS]
        with self._reader.snapshot(deadline):
            uses = {term: self._postings.of(term, deadline) for term in said}
        pairs = [(uses[a], uses[b]) for a, b in dict.fromkeys(pairwise(said)) if a != b]
        with self._scoring:
            if self._scorer is None or self._scorer.timeline is not timeline:
                self._scorer = Scorer(timeline)
            terms = [self._scorer.term(each) for each in uses.values()]
            score, coverage = self._scorer.records(terms)
            score += _PAIRS[focus] * self._scorer.pairs(pairs, terms)
            for stretch, weight in _SURROUNDINGS[focus].items():
                score += weight * self._scorer.surroundings(terms, stretch)
        return score, coverage

    def fetch(self, timeline: Timeline, rows: Sequence[int]) -> list[Record]:
        """Return those of the rows' records that still exist, in the order asked for."""
        return self._reader.by_seq(timeline.seq[list(rows)].tolist())

    def site(self, deadline: Deadline) -> SiteMap:
        """Return the site map, with the episode in progress."""
        return self._site.latest(deadline)

    def places(self) -> Places:
        """Return the places whose outlines are known."""
        return stored_places(self._names)

    @contextmanager
    def views(self) -> Iterator[KeyframeSearch]:
        """Give a search of the stored views."""
        with self._reading() as reader:
            yield KeyframeSearch(reader, self._towers)

    def object_picture(self, item: SiteObject) -> bytes:
        """Return the best JPEG of a site object, or nothing."""
        with self._reading() as reader:
            return pictures.object_picture(reader, item)

    def change_pictures(self, change: SiteChange) -> tuple[bytes, bytes]:
        """Return a JPEG from before a change and one from after it. Either may be empty."""
        with self._reading() as reader:
            return pictures.change_pictures(reader, change)

    def thumbnail(self, record: Record) -> bytes:
        """Return a JPEG that goes with a record, or nothing."""
        with self._reading() as reader:
            picture = reader.thumbnail(record)
        return picture.jpeg if picture else b''

    def last_heard(self, agent: str) -> int | None:
        """Return when a robot last answered the base, on the base's clock; `None` elsewhere."""
        with self._reading() as reader:
            return next((peer.contact_ns for peer in peers(reader) if peer.name == agent), None)

    def expected(self) -> tuple[str, ...]:
        """Return the robots that the base knows of or expects, and has no record of."""
        with self._reading() as reader:
            recorded = reader.agents()
            return tuple(peer.name for peer in peers(reader) if peer.name not in recorded)

    def agent_notices(self, now_ns: int, agents: Sequence[str]) -> tuple[Notice, ...]:
        """Name those of the agents (empty: of all) whose copy is out of date or in doubt."""
        with self._reading() as reader:
            return sync_notices(reader, now_ns, agents, self._settings.out_of_date_s)

    def index_notices(self, timeline: Timeline) -> tuple[Notice, ...]:
        """Say so if `relevance` has to go by words alone for some of the records."""
        return self._semantic.notices(timeline)

    def close(self) -> None:
        """Release the memory."""
        with self._opening:
            self._is_closed = True
            for reader in (self._reader, self._names, *self._idle):
                reader.close()


def _phrases(groups: Sequence[Sequence[str]]) -> list[list[str]]:
    """Return the groups that hold a word, with nothing left but letters, digits and spaces."""
    phrases = [{' '.join(words_of(word)) for word in group} - {''} for group in groups]
    return [sorted(group) for group in phrases[:_MAX_TERMS] if group]


def _matching(drafts: Sequence[Record], groups: Sequence[Sequence[str]]) -> list[Record]:
    """Return the drafts that the engine will find once they are indexed."""
    searchable = [draft for draft in drafts if is_searchable(draft)]
    if not searchable:
        return []
    wanted = [_stemmed(group) for group in groups]
    return [
        draft
        for draft, text in zip(searchable, _stemmed([d.text for d in searchable]), strict=True)
        if all(any(phrase in text for phrase in group) for group in wanted)
    ]


def _stemmed(texts: Sequence[str]) -> list[str]:
    """Return each text as its terms in order, with a space on both sides of each."""
    return [f' {" ".join(each)} ' for each in terms_in_order(texts)]
