"""One standing question."""

from dataclasses import replace
from functools import partial
from typing import Any

from ego3d_ros.core.alert import Alert, State
from ego3d_ros.core.answer import Answer, Question
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.scene import Scene
from ego3d_ros.core.settings.reasoner import ReasonerSettings
from ego3d_ros.query import ir
from ego3d_ros.query.context import Context
from ego3d_ros.query.engine import execute
from ego3d_ros.query.frontends.english import Parser
from ego3d_ros.query.frontends.grammar.lexicon import Lexicon
from ego3d_ros.query.ir import needs_memory
from ego3d_ros.query.ir_json import query_to_json
from ego3d_ros.query.reasoner import answer_to_fault
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.sources.map.age import age_warnings
from ego3d_ros.query.standing.latch import Latch
from ego3d_ros.query.subjects import rewritten

_NOT_A_CONDITION = (
    'A standing question needs a condition that the map can answer with yes or no, such as '
    "'Tell me when a person is within 3 m'."
)
_MARGIN = 0.1


class Watch:
    """Checks its condition on the maps that it is given. Use it from one thread at a time.

    Attributes:
        latest: Its last alert.
    """

    def __init__(
        self,
        watch_id: str,
        question: Question,
        *,
        hold_ns: int,
        agent: str,
        scene: Scene,
        settings: ReasonerSettings,
    ) -> None:
        """Raise `Refusal` if the question is not a condition."""
        self.id = watch_id
        self.question = question
        self.hold_ns = hold_ns
        self.latest: Alert | None = None
        self._agent = agent
        self._scene = scene
        self._settings = settings
        self._latch = Latch(hold_ns)
        self._settled: tuple[str, int] | None = None
        world = scene.latest_map()
        self._query, self._names = _read(question.text, world), _names_in(world)
        self._if_seen: State = 'false' if _is_met_by_absence(self._query) else 'true'
        self._if_absent: State = 'true' if self._if_seen == 'false' else 'false'

    def check(self, world: CognitiveMap | None, now_ns: int | None) -> Alert | None:
        """Return an alert if this map, or the lack of a fresh one, changes the state."""
        time_ns = now_ns or (world.stamp_ns if world else 0)
        try:
            if world is None:
                raise Refusal('no_data', 'There is no map yet.')
            aged = age_warnings(world, now_ns, self._settings, fresh=True)
            if self._settled == (world.epoch, world.stamp_ns):
                return None
            time_ns = world.stamp_ns
            verdict, answer = self._judge(world)
            answer = replace(answer, warnings=(*aged, *answer.warnings))
        except Exception as error:  # One broken question must not silence itself or the others.
            verdict, answer = 'unknown', answer_to_fault(error)
        self._settled = (world.epoch, world.stamp_ns) if world and verdict != 'unknown' else None
        previous = self._latch.state
        if not self._latch.update(verdict, time_ns, at_once=verdict == self._if_seen):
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

    def _judge(self, world: CognitiveMap) -> tuple[State, Answer]:
        if (names := _names_in(world)) != self._names:
            self._query, self._names = _read(self.question.text, world), names
        # Past this the map is stale, whatever the answer.
        deadline = Deadline(self._settings.stale_map_s)

        def run(query: ir.Query) -> tuple[State, Answer]:
            query = replace(query, reference_frame=self.question.reference_frame)
            answer = execute(
                Context(
                    query=query,
                    settings=self._settings,
                    deadline=deadline,
                    scene=self._scene,
                    world=world,
                )
            )
            return self._verdict(answer, world), replace(answer, plan_json=query_to_json(query))

        outcome = run(self._query)
        if self._latch.state == self._if_seen != outcome[0]:
            # What stands on the limit is measured now on one side of it, now on the other.
            nearly = map(run, _with_margins(self._query))
            return next((each for each in nearly if each[0] == self._if_seen), outcome)
        return outcome

    def _verdict(self, answer: Answer, world: CognitiveMap) -> State:
        if answer.status not in ('ok', 'not_found'):
            return 'unknown'
        verdict: State = 'true' if answer.value else 'false'
        codes = {notice.code for notice in answer.warnings}
        # A side that no camera ever faces is only a warning, or no absence could be reported.
        is_blinded = NoticeCode.NOT_IN_VIEW in codes and any(
            c.state == 'missing' for c in world.cameras
        )
        is_missed = NoticeCode.NOT_TRACKED in codes and answer.status == 'not_found'
        is_absence = verdict == self._if_absent or answer.status == 'not_found'
        is_unsure = is_blinded or is_missed or NoticeCode.UNVERIFIED in codes
        return 'unknown' if is_absence and is_unsure else verdict


def _names_in(world: CognitiveMap | None) -> frozenset[str]:
    """Return the words that a map adds to the grammar's."""
    return frozenset((*world.vocabulary, *(c.name for c in world.cameras)) if world else ())


def _read(text: str, world: CognitiveMap | None) -> ir.Query:
    query = Parser(Lexicon.of(world)).condition(text)
    if query is None or needs_memory(query):
        raise Refusal('unsupported', _NOT_A_CONDITION)
    return query


def _is_met_by_absence(query: ir.Query) -> bool:
    """Whether seeing nothing makes it true, as with "nobody is near"."""
    match query:
        case ir.Exists(least=0) | ir.Clear(asks='clear'):
            return True
    return False


def _with_margins(query: ir.Query) -> list[ir.Query]:
    """Return the query with its limits a little lower, and a little higher, if it has any."""

    def scaled(factor: float, part: Any) -> Any:
        limits = {
            name: getattr(part, name, None) for name in ('limit', 'distance_m', 'within_s', 'scale')
        }
        return replace(part, **{k: v * factor for k, v in limits.items() if isinstance(v, float)})

    variants = (rewritten(query, partial(scaled, f)) for f in (1 - _MARGIN, 1 + _MARGIN))
    return [variant for variant in variants if variant != query]
