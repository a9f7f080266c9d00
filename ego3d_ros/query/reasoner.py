"""The one way in: any question, in English or as a query, gives an answer with a status."""

import logging
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from datetime import timezone, tzinfo
from functools import partial
from typing import Any

from ego3d_ros.core.answer import Answer, Question
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import (
    BusyError,
    Ego3dError,
    InputError,
    ModelError,
    StoreError,
    UnavailableError,
)
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.nouns import ANYTHING
from ego3d_ros.core.scene import Found, Scene
from ego3d_ros.core.settings.reasoner import ReasonerSettings
from ego3d_ros.core.stamps import FIRST_DATED_NS, to_seconds
from ego3d_ros.core.vlm import Vlm, WeakModelError
from ego3d_ros.query import ir
from ego3d_ros.query.baselines.ego3d_vlm import ask_as_published
from ego3d_ros.query.calendar import Calendar
from ego3d_ros.query.context import Context
from ego3d_ros.query.engine import execute, finished, map_warnings
from ego3d_ros.query.frontends.english import Parser, Reading
from ego3d_ros.query.frontends.grammar.lexicon import Lexicon
from ego3d_ros.query.frontends.grammar.requests import in_time
from ego3d_ros.query.frontends.intents import is_measurable, needs_no_query
from ego3d_ros.query.frontends.language_model import doubted, plan_with_model
from ego3d_ros.query.frontends.multiple_choice import with_options
from ego3d_ros.query.history import History
from ego3d_ros.query.ir_json import query_to_json, read_query
from ego3d_ros.query.limits import what_is_wrong
from ego3d_ros.query.locate import locate_objects, read_phrase
from ego3d_ros.query.notices import Notices
from ego3d_ros.query.options import strip_letters
from ego3d_ros.query.refusal import Refusal
from ego3d_ros.query.request import request_fields
from ego3d_ros.query.result import Result
from ego3d_ros.query.sources.map.age import OldMapError
from ego3d_ros.query.subjects import Events, Selector, Time, rewritten, subjects_in
from ego3d_ros.query.tokens import tokenise
from ego3d_ros.query.vlm.scene_questions import NOT_UNDERSTOOD

_log = logging.getLogger(__name__)

_SWITCH_INTERVAL_S = 0.0005


@dataclass(frozen=True)
class Reasoner:
    """Answers questions from any thread, and keeps nothing from one to the next.

    A question that needs a part which is `None` gets an answer that says so.

    Attributes:
        zone: Of the times in a query that name none.
        robot: Who asks, if there is no map to say.
    """

    settings: ReasonerSettings
    scene: Scene | None = None
    history: History | None = None
    vlm: Vlm | None = None
    zone: tzinfo = timezone.utc
    robot: str = ''

    def about(self, scene: Scene | None) -> 'Reasoner':
        """Return a reasoner for another scene, which shares this one's memory and VLM."""
        return replace(self, scene=scene)

    def timeout_s(self, question: Question) -> float:
        """Return how long a question may take."""
        given = question.timeout_s
        return given if given and given > 0 else self.settings.question_timeout_s

    def ask(
        self, question: Question, deadline: Deadline | None = None, reading: Reading | None = None
    ) -> Answer:
        """Return the answer, by the `reading` if it has been read already. This never raises."""
        try:
            deadline = deadline or Deadline(self.timeout_s(question))
            world = self.scene.latest_map() if self.scene else None
            reading = reading or self._read(question, world, deadline)
            if not reading.is_understood:
                reading = self._read_with_model(question, reading, world, deadline)
            return self._answer(question, reading, world, deadline)
        except Exception as error:  # A service must reply, whatever went wrong.
            return answer_to_fault(error)

    def read(self, question: Question, deadline: Deadline) -> Reading:
        """Return the query that a question is or comes to, with no model, or raise `InputError`."""
        return self._read(question, self.scene.latest_map() if self.scene else None, deadline)

    def locate(
        self, phrase: str, deadline: Deadline | None = None, now_ns: int | None = None
    ) -> Found:
        """Return the objects that fit a phrase, or raise `UnavailableError` if there is no map."""
        world = self.scene.latest_map() if self.scene else None
        if world is None:
            raise UnavailableError('there is no map yet')
        deadline = deadline or Deadline(self.settings.question_timeout_s)
        thing = read_phrase(phrase, world, deadline)
        query = ir.Listing(subject=thing, now=None if now_ns is None else to_seconds(now_ns))
        context = Context(
            query=query, settings=self.settings, deadline=deadline, scene=self.scene, world=world
        )
        return Found(
            objects=locate_objects(context, thing),
            frame_id=world.frame_id,
            stamp_ns=world.stamp_ns,
            warnings=tuple(dict.fromkeys((*context.notices, *map_warnings(world)))),
        )

    def close(self) -> None:
        """Close the memory."""
        if self.history:
            self.history.recall.close()

    def _read(self, question: Question, world: CognitiveMap | None, deadline: Deadline) -> Reading:
        if problem := what_is_wrong(question):
            raise InputError(problem)
        deadline.check()
        given = read_query(question.query, self.zone) if question.query else None
        mode: Any = question.mode or 'auto'
        if given and not question.text.strip():
            reading = Reading(given)
        elif mode != 'auto':
            reading = Reading(ir.Baseline(op=mode, text=question.text))
        else:
            parser = Parser(self.lexicon(question, world), deadline)
            reading = parser.question(question.text, question.options, given)
            reading = replace(reading, query=rewritten(reading.query, partial(_as_seen, world)))
        return replace(reading, query=_as_requested(reading.query, question))

    def lexicon(self, question: Question, world: CognitiveMap | None) -> Lexicon:
        """Return the names that a question may use."""
        history, contents = self.history, None
        with suppress(StoreError):  # A broken memory must not stop questions about the map.
            contents = history.recall.contents() if history else None
        known = Lexicon.of(world, contents)
        known = replace(known, asker=known.asker or self.robot)
        if history and contents:
            calendar = history.calendar(question.now_ns, contents)
            return replace(known, calendar=calendar, is_used=history.recall.has_word)
        now_ns = question.now_ns or (world.stamp_ns if world else FIRST_DATED_NS)
        return replace(known, calendar=Calendar(self.zone, now_ns, now_ns))

    def _read_with_model(
        self, question: Question, unread: Reading, world: CognitiveMap | None, deadline: Deadline
    ) -> Reading:
        if self.vlm is None:
            return unread
        known = self.lexicon(question, world)
        parser = Parser(known, deadline)
        words = parser.words(question.text)
        if needs_no_query(words, question.options, known.words):
            return unread
        if self.scene and world:
            with suppress(UnavailableError):
                # Asking for no views keeps this map's images while the model takes its time.
                self.scene.views(world, (), deadline)
        try:
            reading = plan_with_model(question, known, self.vlm, deadline)
        except WeakModelError as error:
            is_present = world and not ir.needs_memory(unread.query)
            if is_present and is_measurable(words, question.options):
                raise Refusal(error.status, f'{NOT_UNDERSTOOD} {error.sentence}') from None
            return unread
        except (ModelError, UnavailableError, BusyError) as error:
            notice = Notice(NoticeCode.VLM_UNAVAILABLE, f'The VLM could not help: {error}')
            return replace(unread, notices=(*unread.notices, notice))
        options = strip_letters(question.options)
        query = reading and with_options(parser, reading.query, options)
        if not (reading and query):
            return unread
        return replace(reading, query=_as_requested(query, question))

    def _answer(
        self, question: Question, reading: Reading, world: CognitiveMap | None, deadline: Deadline
    ) -> Answer:
        query = reading.query
        answer, context = self.run(query, reading.notices, world, deadline)
        if question.text.strip() and self._is_better_left_open(question.text, answer, context):
            parser = Parser(self.lexicon(question, world), deadline)
            query = _as_requested(parser.open_question(question.text), question)
            kept = [each for each in reading.notices if each.code != NoticeCode.VLM_PLAN]
            answer, _ = self.run(query, kept, world, deadline)
        elif any(each.code == NoticeCode.VLM_PLAN for each in reading.notices):
            answer = doubted(answer, query, question.text)
        part = query
        while part.then:
            part = _inheriting(part.then, part)
            answer = _joined(answer, self.run(part, (), world, deadline)[0])
        return replace(answer, plan_json=query_to_json(query))

    def _is_better_left_open(self, text: str, answer: Answer, context: Context) -> bool:
        """Whether the VLM could see what the map cannot, or an option is in other words."""
        query = context.query
        is_visible = context.needs_looking and isinstance(query, ir.Exists | ir.Check | ir.Listing)
        if is_visible and self.vlm:
            return not is_measurable(tokenise(text), query.options)
        is_text = any(getattr(each, 'event', '') == 'text' for each in subjects_in(query))
        if is_text and isinstance(query, ir.Listing) and answer.status == 'not_found':
            return True
        if not (query.options and answer.choice is None and context.used_memory):
            return False
        is_decided = isinstance(query, ir.Describe | ir.Baseline | ir.Order)
        is_decided |= answer.status in ('ambiguous', 'invalid')
        is_decided |= any(each.code == NoticeCode.CAMERA_MISSING for each in context.notices)
        return not is_decided and (is_text or not context.records.memory.contents.labels)

    def run(
        self,
        query: ir.Query,
        notices: Sequence[Notice],
        world: CognitiveMap | None,
        deadline: Deadline,
    ) -> tuple[Answer, Context]:
        """Return the answer to one query on a pinned map, and what it was worked out in."""
        history, robot = self.history, world.agent if world else self.robot
        is_other = bool(query.agents and robot and robot not in query.agents)
        context = Context(
            query=_bounded(replace(query, then=None)),
            settings=self.settings,
            deadline=deadline,
            scene=None if is_other else self.scene,
            world=None if is_other else world,
            vlm=self.vlm,
            open_memory=partial(history.memory_for, robot=robot) if history else None,
            notices=Notices(notices),
        )
        operator = None
        if isinstance(query, ir.Baseline):
            operator = ask_as_published if query.op == 'ego3d_vlm' else self._ask_egomas
        try:
            return execute(context, operator), context
        except (ModelError, UnavailableError, InputError) as error:
            answer = answer_to_fault(error)
            if not isinstance(error, OldMapError | WeakModelError | InputError):
                context.notices.warn(NoticeCode.VLM_UNAVAILABLE, str(error))
            return finished(context, answer), context

    def _ask_egomas(self, context: Context, query: ir.Baseline) -> Result:
        if self.history is None:
            raise Refusal('no_data', 'That needs a memory, and there is none.')
        return self.history.egomas.answer(context, query)


def share_interpreter() -> None:
    """Make this process's threads take short turns, for one that answers several questions at once.

    A quick question lets go of the interpreter dozens of times. With Python's own 5 ms, getting it
    back from busy threads would take far longer than the question itself.
    """
    sys.setswitchinterval(_SWITCH_INTERVAL_S)


def _inheriting(second: ir.Query, first: ir.Query) -> ir.Query:
    """Return a second question, with what the first supposes or is limited to."""
    kind = ir.Imagined if isinstance(second, ir.Imagined) else ir.Query
    names = {each.name for each in fields(kind)}.intersection(vars(first)) - {'then', 'options'}
    unsaid = (name for name in names if getattr(second, name) == getattr(kind, name))
    return replace(second, **{name: getattr(first, name) for name in unsaid})


def _joined(first: Answer, second: Answer) -> Answer:
    """Return the answer to a question in two parts, which is `ok` only if neither is refused."""
    is_refused = first.status == 'ok' and second.status != 'not_found'
    return replace(
        first,
        status=second.status if is_refused else first.status,
        text=f'{first.text} {second.text}',
        value=first.value and second.value if first.unit == second.unit == 'bool' else first.value,
        evidence=tuple(dict.fromkeys(first.evidence + second.evidence)),
        warnings=tuple(dict.fromkeys(first.warnings + second.warnings)),
    )


def _as_requested(query: ir.Query, question: Question) -> ir.Query:
    """Return a query with what the request says beside it."""
    then = query.then and _as_requested(query.then, question)
    return replace(query, **request_fields(question), then=then)  # type: ignore[arg-type]


def _bounded(query: ir.Query) -> ir.Query:
    """A request with a time range is about the past, whatever the tense of its words."""
    if query.start is None and query.end is None:
        return query
    if isinstance(query, ir.Describe) and query.subject is None:
        return replace(query, subject=Events(event='any', time=Time()))
    return in_time(query, {}, is_past=True) or query


def _as_seen(world: CognitiveMap | None, part: Any) -> Any:
    """The memory knows the object that a follow-up is about by its label and colour."""
    if not (isinstance(part, Selector) and part.id and (part.time or part.place or part.site)):
        return part
    for item in world.objects if world else ():
        if item.id == part.id and not (part.time or part.place):
            return replace(part, site=False)
        if item.id == part.id:
            return replace(part, noun=item.label, colour=item.colour, id='')
    return replace(part, id='') if part.noun != ANYTHING else part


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
