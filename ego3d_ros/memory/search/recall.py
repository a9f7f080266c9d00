"""A memory file as reasoning sees it."""

import json
import threading
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

import numpy as np

from ego3d_ros.core.arrays import Floats
from ego3d_ros.core.notice import Notice
from ego3d_ros.core.recall import Contents, Focus, Relevance, Scope, Span, Timeline
from ego3d_ros.core.records import Record
from ego3d_ros.core.settings.history import HistorySettings
from ego3d_ros.memory.search.bm25 import Scorer, Stretch
from ego3d_ros.memory.search.postings import Postings
from ego3d_ros.memory.search.semantic import SemanticIndex
from ego3d_ros.memory.search.timelines import Timelines
from ego3d_ros.memory.search.words import terms_of, words_of
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.sync.peers import sync_notices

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
    """Implements `Recall` on a file that another process may be writing.

    Opening reads nothing. Each part of the index is loaded by the first question that needs it,
    and from then on reads only what has changed.
    """

    def __init__(self, path: Path, settings: HistorySettings) -> None:
        """Open the file read-only, or raise `StoreError`."""
        self._settings = settings
        self._scoring = threading.Lock()
        self._open(path)

    def _open(self, path: Path) -> None:
        self._reader = MemoryReader(path)
        self._postings = Postings(self._reader)
        self._timelines = Timelines(self._reader)
        self._semantic = SemanticIndex(self._reader, self._settings.embedding_model)
        self._scorer: Scorer | None = None
        self._named_upto = 0
        self._places: set[str] = set()
        self._labels: set[str] = set()
        self._contents: tuple[object, Contents | None] = (None, None)

    def contents(self) -> Contents | None:
        """Return what the memory holds, or `None` if it is empty."""
        with self._scoring:
            if self._reader.detached:  # Each question starts here, and must see the new file.
                self._open(self._reader.path)
        with self._reader.snapshot():
            head = self._reader.head
            removed = self._reader.query('SELECT max(number) FROM removals')
            version = head, removed, self._reader.drafts()
            if version != self._contents[0]:
                self._contents = version, self._read_contents()
                self._named_upto = head
            return self._contents[1]

    def _read_contents(self) -> Contents | None:
        named = self._reader.query(
            "SELECT DISTINCT place, CASE kind WHEN 'sighting' THEN label ELSE '' END "
            'FROM records WHERE seq > ?',
            [self._named_upto],
        )
        named += [(d.place, d.label * (d.kind == 'sighting')) for d in self._reader.drafts()]
        for place, label in named:
            self._places.add(place)
            self._labels.add(label)
        span = self._reader.span()
        return span and Contents(
            agents=tuple(self._reader.agents()),
            places=tuple(sorted(self._places - {''})),
            labels=tuple(sorted(self._labels - {''})),
            span=Span(*span),
            believable_span=Span(*self._reader.believable_span() or span),
        )

    def records(
        self,
        *types: type[_R],
        scope: Scope,
        labels: Sequence[str] = (),
        newest_first: bool = False,
        limit: int | None = None,
    ) -> list[_R]:
        """Return the records of these types, in order of their start."""
        return self._reader.records(
            *types,
            agents=scope.agents,
            labels=labels,
            places=scope.places,
            start_ns=scope.span.start_ns,
            end_ns=scope.span.end_ns - 1,
            newest_first=newest_first,
            limit=limit,
        )

    def containing(
        self, words: Sequence[Sequence[str]], scope: Scope, types: Sequence[type[Record]]
    ) -> list[Record]:
        """Return the records that hold one word of every group, in any inflection."""
        query = _match_query(words)
        if not query:
            return []
        filters = {
            'kind': [cls.kind for cls in types],
            'agent': scope.agents,
            'place': scope.places,
        }
        used = {column: json.dumps(wanted) for column, wanted in filters.items() if wanted}
        return self._reader.select(
            'seq IN (SELECT rowid FROM search WHERE search MATCH ?) '
            'AND +start_ns < ? AND +end_ns >= ? '
            + ''.join(f'AND +{column} IN (SELECT value FROM json_each(?)) ' for column in used)
            + "AND (kind != 'summary' OR NOT EXISTS (SELECT 1 FROM records AS source "
            "WHERE source.id = json_extract(nullif(records.detail, ''), '$.sources[0]'))) "
            'ORDER BY +start_ns',
            [query, scope.span.end_ns, scope.span.start_ns, *used.values()],
        )

    def has_word(self, word: str) -> bool:
        """Whether any record uses a word."""
        query = _match_query([[word]])
        found = query and self._reader.query(
            'SELECT 1 FROM search WHERE search MATCH ? LIMIT 1', [query]
        )
        return bool(found)

    def timeline(self) -> Timeline:
        """Return the searchable records as they are now."""
        with self._reader.snapshot():
            return self._timelines.latest()

    def relevance(self, timeline: Timeline, texts: Sequence[str], focus: Focus) -> list[Relevance]:
        """Match each text, by its words and by its meaning."""
        if not len(timeline) or not texts:
            nothing = np.zeros(0)
            return [Relevance(score=nothing, coverage=nothing, similarity=nothing) for _ in texts]
        found = []
        for text, similarity in zip(texts, self._semantic.similarity(timeline, texts), strict=True):
            score, coverage = self._by_words(timeline, text, focus)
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

    def _by_words(self, timeline: Timeline, text: str, focus: Focus) -> tuple[Floats, Floats]:
        said = terms_of(text)[:_MAX_TERMS]
        with self._reader.snapshot():
            uses = {term: self._postings.of(term) for term in said}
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

    def thumbnail(self, record: Record) -> bytes:
        """Return a JPEG that goes with a record, or nothing."""
        picture = self._reader.thumbnail(record)
        return picture.jpeg if picture else b''

    def agent_notices(self, now_ns: int, agents: Sequence[str]) -> tuple[Notice, ...]:
        """Name those of the agents (empty: of all) whose copy is out of date or in doubt."""
        return sync_notices(self._reader, now_ns, agents, self._settings.out_of_date_s)

    def index_notices(self, timeline: Timeline) -> tuple[Notice, ...]:
        """Say so if `relevance` has to go by words alone for some of the records."""
        return self._semantic.notices(timeline)

    def close(self) -> None:
        """Release the file."""
        self._reader.close()


def _match_query(groups: Sequence[Sequence[str]]) -> str:
    """Return an FTS5 query. Only letters and digits reach it, and those inside quotes."""
    phrases = [{' '.join(words_of(word)) for word in group} - {''} for group in groups]
    return ' AND '.join(
        '(' + ' OR '.join(f'"{phrase}"' for phrase in sorted(group)) + ')'
        for group in phrases[:_MAX_TERMS]
        if group
    )
