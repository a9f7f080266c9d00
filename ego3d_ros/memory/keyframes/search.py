"""Searches the past for a thing that was in no vocabulary, by the embeddings in keyframes.

A detector gives absent things a score too. So a box counts only if the phrase fits it as well as
any common noun does, and the answer is yes only if some thing is plain to see, its keyframes
agree on the whole, and there is either a second one or no other that had a view of it.
"""

import heapq
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from ego3d_ros.core.arrays import Box, Vector
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import InputError, ModelError
from ego3d_ros.core.gaussian import fuse
from ego3d_ros.core.nouns import canonical, head_of, is_person
from ego3d_ros.core.recall import Scope
from ego3d_ros.core.records import MAX_NAME_CHARS, Keyframe, Space
from ego3d_ros.memory.keyframes.difference import PLAIN, is_plain, look_for, may_be_one
from ego3d_ros.memory.keyframes.embeddings import unit_rows
from ego3d_ros.memory.keyframes.marking import marked
from ego3d_ros.memory.keyframes.matches import (
    SAME_PASS_NS,
    RegionMatch,
    by_thing,
    is_outvoted,
    lead_over,
)
from ego3d_ros.memory.store.codec import has_embeddings
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.models.detectors.text_towers import TextTowers

EncodePhrase = Callable[[str, str, Deadline], NDArray[np.float32]]
"""From a detector's name and a phrase to a unit vector."""

_PAGE = 64
_SIFTED = 8192
_LONGEST_S = 10.0
_SHARE_OF_DEADLINE = 0.7
_MOST_MATCHES = 600
_MOST_DOUBTS = 60
_WORTH_A_DOUBT = 0.6
"""Of the rival's score."""
_MOST_CHECKED = 30
_MOST_NEIGHBOURS = 200
_MOST_EPISODES = 3000
"""The latest in scope, whose revisits are read: a robot's day."""
_SHARED_ERROR = 0.5
_ANY = "SELECT 1 FROM records WHERE kind = 'keyframe' LIMIT 1"
_IN_PLACE = '(?7 OR place IN ?5)'
_IN_SCOPE = (
    f'kind = ?1 AND start_ns >= ?2 AND start_ns < ?3 AND (?6 OR agent IN ?4) AND {_IN_PLACE}'
)
_TAKEN = f'SELECT seq, start_ns FROM records WHERE {_IN_SCOPE}'
_REVISITS = f"""SELECT seq, revisit_ns FROM (
        SELECT value AS revisited, max(start_ns) AS revisit_ns FROM (
            SELECT detail, start_ns FROM records WHERE {_IN_SCOPE}
            ORDER BY start_ns DESC LIMIT {_MOST_EPISODES}
        ) AS latest,
        json_each(CASE WHEN instr(detail, '"revisited"') > 0 THEN detail END, '$.revisited')
        GROUP BY value
    ) AS revisits JOIN records ON id = revisited WHERE {_IN_PLACE}"""


@dataclass(frozen=True, kw_only=True)
class KeyframeHit:
    """One physical thing. `agent`, `stamp_ns`, `place`, `keyframe` and `box` are of its best view.

    Attributes:
        score: The detector's for the phrase, from 0 to 1.
        rival: The common noun that fits it best, which may be the phrase itself.
        first_ns: When the first keyframe of it was taken, which may be before the span asked about.
        last_ns: When it was last seen: in a keyframe, or in a view that was found unchanged.
        place: Where the robot was.
        position: In `space`; `None` if nothing ranged it, or the robot had no odometry.
        missed_ns: When a later keyframe had a clear view of its spot and lacked it; else 0.
        box: In fractions of the keyframe's picture.
        views: The id of each keyframe that shows it, with its box there; the best first.
    """

    score: float
    rival: str
    colour: str
    agent: str
    agents: tuple[str, ...]
    stamp_ns: int
    first_ns: int
    last_ns: int
    place: str
    space: Space
    position: Vector | None
    stddev_m: float | None
    missed_ns: int = 0
    keyframe: str
    episode: str
    box: Box
    views: tuple[tuple[str, Box], ...]


@dataclass(frozen=True, kw_only=True)
class KeyframeHits:
    """What a search found. With no hits it was not noticed, which is not proof that it was absent.

    Attributes:
        hits: Best first. Empty unless at least one of them is beyond doubt.
        doubtful: What is too faint to tell, or is more like its `rival`. Best first.
        searched: How many keyframes.
        is_whole: False if time ran out, or a detector was lacking, before all were searched.
        is_every_hit: False if there were too many, and the faintest were left out.
    """

    hits: tuple[KeyframeHit, ...] = ()
    doubtful: tuple[KeyframeHit, ...] = ()
    searched: int = 0
    is_whole: bool = True
    is_every_hit: bool = True


class KeyframeSearch:
    """Thread-safe. It holds nothing of the memory between searches, so erasure needs no notice."""

    def __init__(self, reader: MemoryReader, encode: EncodePhrase | None = None) -> None:
        """By default each detector's text tower is loaded when a search first needs it."""
        self._reader = reader
        self._encode = encode or TextTowers()

    def covers(self, scope: Scope) -> bool:
        """Whether there is anything to search. Loads no model."""
        one = self._reader.select(
            f'{_IN_SCOPE} LIMIT 1', ['keyframe', *_values(scope)], scope.deadline
        )
        if any(isinstance(each, Keyframe) and has_embeddings(each) for each in one):
            return True
        seqs = list(self._in_scope(scope))
        sample = seqs[:: len(seqs) // _PAGE + 1]
        pages = self._pages(sample, scope.deadline or Deadline())
        return any(has_embeddings(each) for page in pages for each in page)

    def search(self, phrase: str, scope: Scope, *, oldest_first: bool = False) -> KeyframeHits:
        """Look through the keyframes in scope, the newest first, for as long as there is time.

        Raises:
            InputError: The phrase is empty, too long, or of people.
            ModelError: No keyframe's detector can be had here. The message says how to get it.
            DeadlineError: The scope's deadline passed, as it may while the model first loads.
        """
        phrase, deadline = _checked(phrase), scope.deadline or Deadline()
        last_seen = self._in_scope(scope)
        seqs = list(last_seen)[:: -1 if oldest_first else 1]
        scorer = _Scorer(phrase, self._encode, deadline)
        held: list[RegionMatch] = []
        doubted: list[RegionMatch] = []
        cameras: dict[int, Vector] = {}
        unread: set[int] = set()
        budget, is_whole, found = None, True, 0
        for lacking, page in self._sifted(seqs, scorer, deadline):
            matches = [match for each in page for match in scorer.matches(each)]
            cameras.update((each.seq, each.pose.position) for each in page)
            unread |= lacking
            scorer.searched += len(lacking)
            found += sum(each.holds for each in matches)
            held = _strongest(_MOST_MATCHES, [*held, *(m for m in matches if m.holds)])
            doubted = _strongest(_MOST_MATCHES, [*doubted, *(m for m in matches if not m.holds)])
            # From now, since the first page waits for the model.
            budget = budget or Deadline(min(_SHARE_OF_DEADLINE * deadline.remaining_s, _LONGEST_S))
            if budget.expired:
                is_whole = len(cameras) + len(unread) == len(seqs)
                break
        if scorer.failure and not scorer.searched:
            raise scorer.failure
        things = by_thing(held)
        agreed = (each for each in things[:_MOST_CHECKED] if not is_outvoted(each, doubted))
        is_there = any(self._is_beyond_doubt(each, held, deadline) for each in agreed)
        unsure = [] if is_there else by_thing(_strongest(_MOST_DOUBTS, [*held, *doubted]))
        hits = [_hit(each, last_seen) for each in things] if is_there else []
        for at, hit in enumerate(hits[:_MOST_CHECKED]):
            near = self._near(things[at][0].keyframe, cameras, unread)
            later = [seq for seq in near if last_seen[seq] > hit.last_ns]
            hits[at] = replace(hit, missed_ns=self._missed_ns(things[at][0], hit, later, deadline))
        return KeyframeHits(
            hits=tuple(hits),
            doubtful=tuple(_hit(each, last_seen) for each in unsure),
            searched=scorer.searched,
            is_whole=is_whole and not scorer.failure,
            is_every_hit=found <= _MOST_MATCHES,
        )

    def picture(self, hit: KeyframeHit) -> bytes:
        """Return a JPEG with the hit's box drawn; nothing if none was kept, or it is erased."""
        found = self._reader.select('id = ?', [hit.keyframe])
        return next((marked(each, hit.box) for each in found if isinstance(each, Keyframe)), b'')

    def _in_scope(self, scope: Scope) -> dict[int, int]:
        """Return when each keyframe's view was last had in the scope, by `seq`, latest first."""
        values = _values(scope)
        if not self._reader.query(_ANY, (), scope.deadline):
            return {}
        latest = dict(self._reader.query(_TAKEN, ['keyframe', *values], scope.deadline))
        revisits = self._reader.query(_REVISITS, ['episode', *values], scope.deadline)
        for seq, stamp_ns in revisits:
            latest[seq] = max(stamp_ns, latest.get(seq, 0))
        return dict(sorted(sorted(latest.items()), key=itemgetter(1), reverse=True))

    def _sifted(
        self, seqs: Sequence[int], scorer: '_Scorer', deadline: Deadline
    ) -> Iterator[tuple[set[int], list[Keyframe]]]:
        """Yield the keyframes that the engine has ruled out, and pages of the others."""
        for first in range(0, len(seqs), _SIFTED):
            batch = seqs[first : first + _SIFTED]
            with self._reader.snapshot(deadline):
                lacking = self._reader.engine.views_lacking(batch, scorer.query, deadline)
            if lacking:
                yield lacking, []
            for page in self._pages([seq for seq in batch if seq not in lacking], deadline):
                yield set(), page

    def _pages(self, seqs: Sequence[int], deadline: Deadline) -> Iterator[list[Keyframe]]:
        for first in range(0, len(seqs), _PAGE):
            deadline.check()
            page = self._reader.by_seq(seqs[first : first + _PAGE])
            yield [each for each in page if isinstance(each, Keyframe)]

    def _near(self, frame: Keyframe, cameras: Mapping[int, Vector], unread: set[int]) -> list[int]:
        """Return the keyframes of a search that were taken from about where one was."""
        spot, reach_m = frame.pose.position, frame.reach_m
        near = [seq for seq, at in cameras.items() if math.dist(at, spot) <= reach_m]
        with self._reader.snapshot():
            return near + [s for s in self._reader.engine.views_near(spot, reach_m) if s in unread]

    def _missed_ns(
        self, best: RegionMatch, hit: KeyframeHit, near: Sequence[int], deadline: Deadline
    ) -> int:
        """Look at the later keyframes that were taken from about where its best one was."""
        frame, missed_ns = best.keyframe, 0
        for page in self._pages(sorted(near)[-_PAGE:], deadline):
            for other in page:
                is_later = other.start_ns > hit.last_ns + SAME_PASS_NS
                if is_later and has_embeddings(other) and other.space.matches(frame.space):
                    is_clear, is_shown = (each[best.index] for each in look_for(frame, other))
                    missed_ns = 0 if is_shown else missed_ns or other.start_ns * bool(is_clear)
        return missed_ns

    def _is_beyond_doubt(
        self, thing: Sequence[RegionMatch], held: Sequence[RegionMatch], deadline: Deadline
    ) -> bool:
        best, frame = thing[0], thing[0].keyframe
        if best.strength < PLAIN or len({each.keyframe.id for each in thing}) > 1:
            return best.strength >= PLAIN
        # What is badly ranged is not merged, though its views agree.
        if any(
            0 < abs(each.keyframe.start_ns - frame.start_ns) <= SAME_PASS_NS
            and each.keyframe.space.matches(frame.space)
            and may_be_one(frame, best.index, each.keyframe, each.index)
            for each in held
        ):
            return True
        neighbours = self._reader.select(
            "agent = ? AND kind = 'keyframe' AND start_ns BETWEEN ? AND ? LIMIT ?",
            [frame.agent, *(frame.start_ns + s * SAME_PASS_NS for s in (-1, 1)), _MOST_NEIGHBOURS],
            deadline,
        )
        return not any(
            isinstance(other, Keyframe) and _contradicts(other, best) for other in neighbours
        )


class _Scorer:
    """Scores keyframes for one phrase, each with its own detector's encoding of that."""

    def __init__(self, phrase: str, encode: EncodePhrase, deadline: Deadline) -> None:
        self.searched = 0
        self.failure: ModelError | None = None
        self._phrase = phrase
        self._encode = encode
        self._deadline = deadline
        self._queries: dict[str, NDArray[np.float32] | None] = {}

    def matches(self, frame: Keyframe) -> list[RegionMatch]:
        query = self.query(frame.detector) if has_embeddings(frame) else None
        if query is None or len(query) != frame.dimensions:
            return []
        self.searched += 1
        cosines = (unit_rows(frame.embeddings, frame.dimensions) @ query).tolist()
        bare, matches = None, []
        for index, (region, cosine) in enumerate(zip(frame.regions, cosines, strict=True)):
            score = (1 + math.tanh((cosine + region.shift) * region.scale / 2)) / 2
            if score >= frame.threshold:
                lead = lead_over(region, self._phrase, score)
                if lead >= 0 or score >= _WORTH_A_DOUBT * region.score:
                    bare = bare or replace(frame, jpeg=b'')
                    matches.append(RegionMatch(bare, index, score, lead))
        return matches

    def query(self, detector: str) -> NDArray[np.float32] | None:
        if detector not in self._queries:
            try:
                self._queries[detector] = self._encode(detector, self._phrase, self._deadline)
            except ModelError as error:
                self._queries[detector], self.failure = None, error
        return self._queries[detector]


def _values(scope: Scope) -> list[object]:
    """Return those of `_IN_SCOPE`, but for the first."""
    span, agents, places = scope.span, scope.agents, scope.places
    return [span.start_ns, span.end_ns, agents, places, not agents, not places]


def _checked(phrase: str) -> str:
    if not phrase.strip() or len(phrase) > MAX_NAME_CHARS:
        raise InputError(f'the phrase to search for must have 1 to {MAX_NAME_CHARS} characters')
    phrase = canonical(phrase)
    if not phrase:
        raise InputError('the phrase to search for has no word in it')
    if is_person(phrase) or is_person(head_of(phrase)):
        raise InputError('how people look is not remembered')
    return phrase


def _strongest(most: int, matches: list[RegionMatch]) -> list[RegionMatch]:
    return matches if len(matches) <= most else heapq.nlargest(most, matches, lambda m: m.strength)


def _contradicts(other: Keyframe, match: RegionMatch) -> bool:
    """Whether a keyframe that did not find a thing had a view of it, from a little way off.

    One from the same spot was taken because something changed, which may have been this thing.
    """
    frame = match.keyframe
    apart = math.dist(frame.pose.position, other.pose.position) / max(frame.reach_m, 0.1)
    is_turned = other.pose.rotation[:, 2] @ frame.pose.rotation[:, 2] < math.cos(0.2)
    if not frame.space.matches(other.space) or apart > 2 or (apart < 0.3 and not is_turned):
        return False
    return has_embeddings(other) and bool(look_for(frame, other)[0][match.index])


def _hit(thing: Sequence[RegionMatch], last_seen: Mapping[int, int]) -> KeyframeHit:
    best, frame = thing[0], thing[0].keyframe
    ranged = [each for each in thing if each.spot and each.keyframe.space.matches(frame.space)]
    if any(each.region.moving for each in ranged):
        ranged = ranged[:1]
    position = stddev_m = None
    if ranged and (first := ranged[0].region.position):
        spot = fuse([each.spot for each in ranged if each.spot], least_share=_SHARED_ERROR)
        position, stddev_m = (round(spot.x, 2), round(spot.y, 2), first[2]), round(spot.stddev_m, 2)
    # The going of a faint or a moving thing is no change, so a revisit says nothing of it.
    lasting = [each for each in thing if is_plain(each.keyframe)[each.index]]
    stamps_ns = [each.keyframe.start_ns for each in thing]
    return KeyframeHit(
        score=round(best.score, 3),
        rival=best.region.label,
        colour=best.region.colour,
        agent=frame.agent,
        agents=tuple(sorted({each.keyframe.agent for each in thing})),
        stamp_ns=frame.start_ns,
        first_ns=min(stamps_ns),
        last_ns=max([*stamps_ns, *(last_seen[each.keyframe.seq] for each in lasting)]),
        place=frame.place,
        space=frame.space,
        position=position,
        stddev_m=stddev_m,
        keyframe=frame.id,
        episode=frame.episode,
        box=best.region.box,
        views=tuple((each.keyframe.id, each.region.box) for each in thing),
    )
