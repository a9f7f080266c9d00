"""The one way in: any question gives an answer with a status, from the map or from memory."""

import logging
from dataclasses import replace

from ego3d_ros.core.answer import Answer, Question
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import (
    Ego3dError,
    UnavailableError,
)
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.scene import Found, Scene
from ego3d_ros.core.settings.reasoner import ReasonerSettings
from ego3d_ros.core.vlm import Vlm
from ego3d_ros.query.frontends.english import Parser
from ego3d_ros.query.history.history import History, about_the_past
from ego3d_ros.query.ir import Find, Goal, Where
from ego3d_ros.query.limits import what_is_wrong
from ego3d_ros.query.locate import locate_thing, read_phrase
from ego3d_ros.query.present import Inquiry, is_plainly_present
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.remembered_goal import remembered_goal
from ego3d_ros.query.render.options import with_choice
from ego3d_ros.query.sources.map.age import OldMapError, age_warnings, needs_fresh_map
from ego3d_ros.query.sources.map.surroundings import Surroundings

_log = logging.getLogger(__name__)

_NEEDS_A_MAP = (
    "A memory cannot tell how things stand around a robot now. That needs the robot's own map: "
    'ask it, or at the base give it alone in agents.'
)


class Reasoner:
    """Answers questions from any thread. It keeps nothing from one question to the next."""

    def __init__(
        self,
        settings: ReasonerSettings,
        *,
        scene: Scene | None = None,
        history: History | None = None,
        vlm: Vlm | None = None,
    ) -> None:
        """A question that needs a part which is `None` gets an answer that says so."""
        self._settings = settings
        self._scene = scene
        self._history = history
        self._vlm = vlm

    def about(self, scene: Scene | None) -> 'Reasoner':
        """Return a reasoner for another scene, which shares this one's memory and VLM."""
        return Reasoner(self._settings, scene=scene, history=self._history, vlm=self._vlm)

    def timeout_s(self, question: Question) -> float:
        """Return how long a question may take."""
        given = question.timeout_s
        return given if given and given > 0 else self._settings.question_timeout_s

    def ask(self, question: Question, deadline: Deadline | None = None) -> Answer:
        """Return the answer. This never raises."""
        if problem := what_is_wrong(question):
            return Answer(status='invalid', text=problem)
        deadline = deadline or Deadline(self.timeout_s(question))
        try:
            deadline.check()
            return self._route(replace(question, mode=question.mode or 'auto'), deadline)
        except Exception as error:  # A service must reply, whatever went wrong.
            return answer_to_fault(error)

    def locate(
        self, phrase: str, deadline: Deadline | None = None, now_ns: int | None = None
    ) -> Found:
        """Return the objects that fit a phrase, or raise `UnavailableError` if there is no map."""
        world = self._scene.latest_map() if self._scene else None
        if self._scene is None or world is None:
            raise UnavailableError('there is no map yet')
        deadline = deadline or Deadline(self._settings.question_timeout_s)
        thing = read_phrase(phrase, world, deadline)
        fresh = needs_fresh_map(Find(target=thing))
        aged = age_warnings(world, now_ns, self._settings, fresh=fresh)
        located = locate_thing(thing, Surroundings(world, self._settings), self._scene, deadline)
        return Found(
            objects=tuple(hit.object for hit in located.hits),
            frame_id=world.frame_id,
            stamp_ns=world.stamp_ns,
            warnings=tuple(dict.fromkeys((*aged, *located.warnings, *map_warnings(world)))),
        )

    def close(self) -> None:
        """Close the memory."""
        if self._history:
            self._history.close()

    def _route(self, question: Question, deadline: Deadline) -> Answer:
        world = self._scene.latest_map() if self._scene else None
        if self._is_for_memory(question, world):
            if self._history is None:
                raise Refusal('no_data', 'That needs a memory, and there is none.')
            if _is_beyond_memory(question, self._history, deadline):
                text = 'There is no map yet. ' * (world is None) + _NEEDS_A_MAP
                raise Refusal('no_data', text)
            return with_choice(self._history.answer(question, world, deadline), question.options)
        if self._scene is None or world is None:
            raise Refusal('no_data', 'There is no map yet.')
        if question.agents and world.agent not in question.agents:
            raise Refusal('no_data', f"There is only the map of '{world.agent}' here.")
        aged = age_warnings(world, question.now_ns, self._settings)
        inquiry = Inquiry(
            question,
            world,
            settings=self._settings,
            scene=self._scene,
            vlm=self._vlm,
            deadline=deadline,
        )
        answer = inquiry.answer()
        # With no plan, nothing says that a model's yes, number or choice is not about clearance.
        is_verdict = answer.value is not None or answer.choice is not None
        if needs_fresh_map(inquiry.plan) if inquiry.plan else is_verdict:
            age_warnings(world, question.now_ns, self._settings, fresh=True)
        if answer.status == 'not_found' and isinstance(inquiry.plan, Where | Goal):
            answer = self._last_seen(question, inquiry.plan, world, deadline) or answer
        return replace(
            answer,
            text=' '.join([answer.text, *(notice.text for notice in aged)]),
            time_ns=answer.time_ns or (answer.pose.stamp_ns if answer.pose else None),
            warnings=tuple(dict.fromkeys((*aged, *answer.warnings, *map_warnings(world)))),
        )

    def _is_for_memory(self, question: Question, world: CognitiveMap | None) -> bool:
        if question.mode != 'auto':
            return question.mode == 'egomas'
        if self._history is None:
            claimed = about_the_past(question, world.agent if world else '')
        else:
            claimed = world is None or self._history.claims(question, world)
        return claimed and not is_plainly_present(question, world)

    def _last_seen(
        self, question: Question, plan: Where | Goal, world: CognitiveMap, deadline: Deadline
    ) -> Answer | None:
        """What is not here now may be in the memory."""
        thing = plan.target
        is_imagined = isinstance(plan, Where) and plan.moves
        if self._history is None or is_imagined or thing.conditions or thing.view or thing.rank:
            return None
        if self._history.names_a_place(thing.said) and not thing.details:
            text = f"'{thing.said}' is a place, and positions are given only for objects."
            return Answer(status='unsupported', text=text)
        again = replace(question, text=f'Where was the {thing.said} last seen?')
        answer = self._history.answer(again, world, deadline)
        if answer.status != 'ok':
            return None
        answer = replace(answer, text=f'I see no {thing.said} now. {answer.text}')
        if isinstance(plan, Goal):
            seen = self._history.sighting_of(answer.evidence[0])
            size = seen.size if seen else None
            return remembered_goal(answer, size, Surroundings(world, self._settings))
        return answer


def _is_beyond_memory(question: Question, history: History, deadline: Deadline) -> bool:
    """Whether it asks for a clearance now, which having no record of would pass for a no."""
    if question.mode != 'auto' or (question.start_ns, question.end_ns) != (None, None):
        return False
    reading = Parser(None, deadline).question(question.text, question.options)
    is_urgent = reading is not None and needs_fresh_map(reading.plan)
    return is_urgent and not history.names_a_place(question.text)


def answer_to_fault(error: Exception) -> Answer:
    """Return the answer for whatever stopped the work on a question."""
    if isinstance(error, Refusal):
        return error.answer
    if isinstance(error, OldMapError):
        return Answer(status='no_data', text=str(error), warnings=(error.notice,))
    if isinstance(error, Ego3dError):
        return Answer(status=error.status, text=error.sentence)
    _log.error('Answering failed', exc_info=error)
    text = f'No answer, because of a fault in ego3d_ros: {error!r}.'
    return Answer(status='no_data', text=text, warnings=(Notice(NoticeCode.INTERNAL_ERROR, text),))


def map_warnings(world: CognitiveMap) -> tuple[Notice, ...]:
    """Return the map's own warnings, and one for each camera that is down and has none."""
    return world.warnings + tuple(
        Notice(NoticeCode.CAMERA_MISSING, f'Camera {camera.name} is down.')
        for camera in world.cameras
        if camera.state == 'missing'
        and not any(camera.name in notice.text for notice in world.warnings)
    )
