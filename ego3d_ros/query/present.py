"""Answers one question from one map: by grammar, by the VLM's plan, or by the VLM's eyes."""

from contextlib import suppress
from dataclasses import replace

from ego3d_ros.core.answer import Answer, Question
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import BusyError, ModelError, UnavailableError
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.scene import Scene
from ego3d_ros.core.settings.reasoner import ReasonerSettings
from ego3d_ros.core.vlm import Vlm, WeakModelError
from ego3d_ros.query.baselines.ego3d_vlm import ask_as_published
from ego3d_ros.query.context import Run
from ego3d_ros.query.engine import execute
from ego3d_ros.query.frontends.english import Parser, Reading
from ego3d_ros.query.frontends.intents import is_measurable
from ego3d_ros.query.frontends.language_model import plan_with_vlm
from ego3d_ros.query.ir import Check, Exists, Find, Plan
from ego3d_ros.query.nouns import KNOWN_NOUNS
from ego3d_ros.query.refusal import NeedsLooking, Refusal
from ego3d_ros.query.sources.map.images import Looker
from ego3d_ros.query.sources.map.resolver import Resolver
from ego3d_ros.query.sources.map.surroundings import Surroundings, reference_pose
from ego3d_ros.query.subjects import EGO, things_in
from ego3d_ros.query.vlm.scene_questions import ask_openly

_NOT_UNDERSTOOD = (
    'I did not understand all of that, and will not guess a measurement. Try a form such as '
    "'How far is the white car?' or 'How many people are within 10 m?'."
)


def is_plainly_present(question: Question, world: CognitiveMap | None) -> bool:
    """Whether the grammar reads all of it as about known kinds of object, here and now."""
    if question.mode != 'auto' or (question.start_ns, question.end_ns) != (None, None):
        return False
    if world is None or set(question.agents) - {world.agent}:
        return False
    reading = Parser(world).question(question.text, question.options)
    known = {*KNOWN_NOUNS, *world.vocabulary, *(item.label for item in world.objects)}
    return reading is not None and all(
        thing == EGO or (thing.noun in known and not (thing.kind or thing.details))
        for thing in things_in(tuple(dict(reading.plan).values()))
    )


class Inquiry:
    """One question about the present, pinned to one map.

    Attributes:
        plan: What is being executed, once there is one.
    """

    def __init__(
        self,
        question: Question,
        world: CognitiveMap,
        *,
        settings: ReasonerSettings,
        scene: Scene,
        vlm: Vlm | None,
        deadline: Deadline,
    ) -> None:
        """Raise `Refusal` if the reference frame is unknown."""
        self._question = question
        self._scene = scene
        self._vlm = vlm
        self._deadline = deadline
        self._parser = Parser(world, deadline)
        reference = reference_pose(scene, world, question.reference_frame)
        self._around = Surroundings(world, settings, reference)
        self._resolver = Resolver(self._around, Looker(self._around, scene, vlm, deadline))
        self.plan: Plan | None = None

    def answer(self) -> Answer:
        """Return the answer or the refusal, with the warnings that arose on the way."""
        try:
            answer = self._published() if self._question.mode == 'ego3d_vlm' else self._auto()
        except Refusal as refusal:
            answer = refusal.answer
        except WeakModelError as error:
            answer = Answer(status=error.status, text=error.sentence)
        except (ModelError, UnavailableError) as error:
            self._around.warn(NoticeCode.VLM_UNAVAILABLE, str(error))
            answer = Answer(status='no_data', text=f'I cannot answer that now: {error}')
        if self.plan is not None:
            described = self.plan.model_dump_json(include=self._plan_fields(self.plan))
            answer = replace(answer, method=answer.method or 'geometry', plan_json=described)
        return replace(answer, warnings=(*self._around.warnings, *answer.warnings))

    @staticmethod
    def _plan_fields(plan: Plan) -> set[str]:
        return {name for name, value in plan if value not in (None, '', ())}

    def _published(self) -> Answer:
        if self._vlm is None:
            raise Refusal('unsupported', 'Mode ego3d_vlm needs a VLM, and there is none.')
        return ask_as_published(
            self._question, self._parser, self._around, self._scene, self._vlm, self._deadline
        )

    def _auto(self) -> Answer:
        question = self._question
        reading = self._parser.question(question.text, question.options)
        measurable = is_measurable(self._parser.words(question.text), question.options)
        if measurable and reading is None:
            reading = self._plan_with_vlm()
        if reading is None:
            if measurable:
                raise Refusal('unsupported', _NOT_UNDERSTOOD)
            return self._look()
        self.plan = reading.plan
        self._around.warnings += reading.warnings
        run = Run(reading.plan, self._around, self._resolver, tuple(question.options), self._parser)
        try:
            return execute(run, self._deadline)
        except NeedsLooking:
            can_look = self._vlm is not None and isinstance(reading.plan, Exists | Check | Find)
            if not can_look or measurable:
                raise
        return self._look()

    def _plan_with_vlm(self) -> Reading | None:
        if self._vlm is None:
            return None
        agent = self._around.world.agent
        with suppress(UnavailableError):
            # Asking for no views keeps this map's images while the VLM takes its time.
            self._scene.views(self._around.world, (), self._deadline)
        try:
            return plan_with_vlm(
                self._question.text, self._parser, self._vlm, self._deadline, agent
            )
        except WeakModelError as error:
            raise Refusal(error.status, f'{_NOT_UNDERSTOOD} {error.sentence}') from None
        except (ModelError, UnavailableError, BusyError) as error:
            self._around.warn(NoticeCode.VLM_UNAVAILABLE, f'The VLM could not help: {error}')
            return None

    def _look(self) -> Answer:
        if self._vlm is None:
            raise Refusal('unsupported', 'The map cannot answer that, and there is no VLM to look.')
        return ask_openly(
            self._question,
            self._parser,
            self._around,
            self._resolver,
            self._scene,
            self._vlm,
            self._deadline,
        )
