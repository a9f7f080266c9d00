"""One standing question."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from ego3d_ros.core.alert import Alert, State
from ego3d_ros.core.answer import Answer, Question
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.recall import ALWAYS, Span
from ego3d_ros.core.stamps import NS_PER_S, to_seconds
from ego3d_ros.query import ir
from ego3d_ros.query.frontends.english import Parser
from ego3d_ros.query.ir import needs_memory
from ego3d_ros.query.ir_json import query_to_json
from ego3d_ros.query.reasoner import Reasoner, answer_to_fault
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.sources.map.age import age_warnings
from ego3d_ros.query.standing.latch import Latch
from ego3d_ros.query.subjects import Time, rewritten, subjects_in

_NOT_A_CONDITION = (
    'A standing question needs a condition of yes or no about the present, or a change, such as '
    "'Tell me when a person is within 3 m' or 'Tell me when anything is left in the fire lane'."
)
_NEEDS_A_MAP = (
    'That is about what is around a robot, which only that robot can watch, while it runs. Here a '
    "change can be watched, such as 'Tell me when anything goes missing'."
)
_MEMORY_PERIOD_S = 0.5
_MEMORY_TIMEOUT_S = 5.0
_MARGIN = 0.1


class Watch:
    """Checks its condition on each map, or on the memory. Use it from one thread at a time.

    Attributes:
        latest: Its last alert.
    """

    def __init__(
        self,
        watch_id: str,
        question: Question,
        *,
        hold_ns: int,
        since_ns: int | None,
        reasoner: Callable[[], Reasoner],
        agent: str,
    ) -> None:
        """Raise `Refusal` if the question is not a condition. Changes count from `since_ns`."""
        self.id = watch_id
        self.question = question
        self.hold_ns = hold_ns
        self.latest: Alert | None = None
        self._agent = agent
        self.since_ns = since_ns
        self._reasoner = reasoner
        self._latch = Latch(hold_ns)
        self._settled: tuple[str, int] | None = None
        self._pause = Deadline(0)
        self._changes: dict[tuple[str, str], int] = {}
        self._told: set[tuple[str, str]] = set()
        self._names: object = None
        scene = reasoner().scene
        self._read(scene.latest_map() if scene else None)

    def check(self, world: CognitiveMap | None, now_ns: int | None) -> Alert | None:
        """Return an alert if the state has changed, or there is a further change to tell of."""
        time_ns = now_ns or (world.stamp_ns if world else 0)
        self.since_ns = self.since_ns or time_ns or None
        is_news = False
        try:
            if is_due := self._pause.expired:
                self._pause = Deadline(_MEMORY_PERIOD_S)
            if is_due or (world and world.vocabulary != self._vocabulary):
                self._read(world)
            if needs_memory(self._query):
                if not is_due:
                    return None
                verdict, answer, is_news = self._judge_memory(world, now_ns)
            else:
                if world is None:
                    raise Refusal('no_data', 'There is no map yet.')
                aged = age_warnings(world, now_ns, self._reasoner().settings, fresh=True)
                if self._settled == (world.epoch, world.stamp_ns):
                    return None
                time_ns = world.stamp_ns
                verdict, answer = self._judge(world)
                answer = replace(answer, warnings=(*aged, *answer.warnings))
        except Exception as error:  # One broken question must not silence itself or the others.
            verdict, answer = 'unknown', answer_to_fault(error)
        self._settled = (world.epoch, world.stamp_ns) if world and verdict != 'unknown' else None
        previous = self._latch.state
        is_seen = verdict == _if_seen(self._query)
        if not (self._latch.update(verdict, time_ns, at_once=is_seen) or is_news):
            return None
        self.latest = Alert(
            agent=self._agent,
            id=self.id,
            question=self.question.text,
            state=verdict,
            previous=previous,
            time_ns=time_ns,
            answer=answer,
        )
        return self.latest

    def _read(self, world: CognitiveMap | None) -> None:
        """Read the question again if the map or the memory has brought new names."""
        reasoner = self._reasoner()
        known = reasoner.lexicon(self.question, world)
        self._vocabulary = world.vocabulary if world else ()
        names = (self._vocabulary, known.cameras, known.places, known.agents)
        if names == self._names:
            return
        query = Parser(known).condition(self.question.text)
        is_change = isinstance(query, ir.Changes)
        if query is None or (not is_change and any(each.time for each in subjects_in(query))):
            raise Refusal('unsupported', _NOT_A_CONDITION)
        if reasoner.scene is None and not needs_memory(query):
            raise Refusal('unsupported', _NEEDS_A_MAP)
        self._query, self._names = query, names

    def _run(
        self, query: ir.Query, world: CognitiveMap | None, timeout_s: float
    ) -> tuple[State, Answer]:
        query = replace(query, reference_frame=self.question.reference_frame)
        reasoner = replace(self._reasoner(), vlm=None)
        if not needs_memory(query):  # What is only remembered must not stand in for what is seen.
            reasoner = replace(reasoner, history=None)
        answer, context = reasoner.run(query, (), world, Deadline(timeout_s))
        self._changes = {(each.kind, each.object.key): each.latest_ns for each in context.changes}
        return self._verdict(answer, world), replace(answer, plan_json=query_to_json(query))

    def _judge(self, world: CognitiveMap) -> tuple[State, Answer]:
        # Past this the map is stale, whatever the answer.
        run = partial(self._run, world=world, timeout_s=self._reasoner().settings.stale_map_s)
        outcome, if_seen = run(self._query), _if_seen(self._query)
        if self._latch.state == if_seen != outcome[0]:
            # What stands on the limit is measured now on one side of it, now on the other.
            nearly = map(run, _with_margins(self._query))
            return next((each for each in nearly if each[0] == if_seen), outcome)
        return outcome

    def _judge_memory(
        self, world: CognitiveMap | None, now_ns: int | None
    ) -> tuple[State, Answer, bool]:
        """Return the verdict, its answer, and whether that has a change which is not yet told."""
        query = replace(self._query, now=None if now_ns is None else to_seconds(now_ns))
        if not isinstance(query, ir.Changes):
            return (*self._run(query, world, _MEMORY_TIMEOUT_S), False)

        def during(span: Span) -> tuple[State, Answer]:
            subject = replace(query.subject, time=Time().within(span))
            return self._run(
                replace(query, subject=subject, standing=True), world, _MEMORY_TIMEOUT_S
            )

        outcome = during(Span(self.since_ns or 0, ALWAYS.end_ns))
        news = {key: at_ns for key, at_ns in self._changes.items() if key not in self._told}
        self._told.update(news)
        if 0 < len(news) < len(self._changes):  # What arrives late is not among the latest.
            outcome = during(Span(min(news.values()), max(news.values())).widened(NS_PER_S // 1000))
        return (*outcome, bool(news))

    def _verdict(self, answer: Answer, world: CognitiveMap | None) -> State:
        if answer.status not in ('ok', 'not_found'):
            return 'unknown'
        verdict: State = 'true' if answer.value else 'false'
        codes = {notice.code for notice in answer.warnings}
        # A side that no camera ever faces is only a warning, or no absence could be reported.
        is_blinded = NoticeCode.NOT_IN_VIEW in codes and any(
            camera.state == 'missing' for camera in (world.cameras if world else ())
        )
        is_missed = answer.status == 'not_found' and (
            NoticeCode.NOT_TRACKED in codes or (answer.method == 'memory' and answer.value is None)
        )
        is_absence = verdict != _if_seen(self._query) or answer.status == 'not_found'
        is_unsure = is_blinded or is_missed or NoticeCode.UNVERIFIED in codes
        return 'unknown' if is_absence and is_unsure else verdict


def _if_seen(query: ir.Query) -> State:
    """Return the state that seeing something brings: for "nobody is near", that is false."""
    match query:
        case ir.Exists(least=0) | ir.Clear(asks='clear'):
            return 'false'
    return 'true'


def _with_margins(query: ir.Query) -> list[ir.Query]:
    """Return the query with its limits a little lower, and a little higher, if it has any."""

    def scaled(factor: float, part: Any) -> Any:
        limits = {
            name: getattr(part, name, None) for name in ('limit', 'distance_m', 'within_s', 'scale')
        }
        return replace(part, **{k: v * factor for k, v in limits.items() if isinstance(v, float)})

    variants = (rewritten(query, partial(scaled, f)) for f in (1 - _MARGIN, 1 + _MARGIN))
    return [variant for variant in variants if variant != query]
