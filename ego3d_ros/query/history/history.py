"""Answers questions about the past and about other agents."""

import json
import re
from dataclasses import asdict, replace

from ego3d_ros.core.answer import Answer, Evidence, Question
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import InputError, StoreError
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.recall import ALWAYS, Contents, Recall, Scope, Span
from ego3d_ros.core.records import Sighting
from ego3d_ros.core.settings.history import HistorySettings
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.core.vlm import Vlm
from ego3d_ros.query.baselines.egomas import EgoMas
from ego3d_ros.query.calendar import Calendar
from ego3d_ros.query.history import routing
from ego3d_ros.query.history.computing import can_compute, compute
from ego3d_ros.query.history.grammar import read_plan
from ego3d_ros.query.history.plans import Plan
from ego3d_ros.query.history.wording import Wording, read_wording
from ego3d_ros.query.operators.order import order
from ego3d_ros.query.operators.search import neighbours, retrieve
from ego3d_ros.query.phrases import listed
from ego3d_ros.query.render import choices
from ego3d_ros.query.render.options import choose_bool, choose_number, with_choice
from ego3d_ros.query.sources.records.absence import Absent, not_found, warn_if_behind
from ego3d_ros.query.sources.records.memory import Inquiry
from ego3d_ros.query.vlm.record_questions import read_with_vlm, without_vlm

_BEST_RECORDS = 5
_PRESENT = re.compile(r'(?:who |(?:which|what|how many) \w+ )?(?:is|are|am) (?!there\b)')
_PRESENT_S = 40  # The fleet gets an episode when it ends.


def about_the_past(question: Question, agent: str = '') -> bool:
    """Whether a question needs a memory, as far as can be told without one."""
    return routing.is_past(question, routing.wording_alone(question, agent), agent)


def needs_fleet(question: Question, agent: str) -> bool:
    """Whether an agent should pass a question on to the fleet, as far as its words tell."""
    return routing.is_for_fleet(question, routing.wording_alone(question, agent), agent)


def _of_the_present(inquiry: Inquiry, plan: Plan, wording: Wording) -> Plan:
    """Keep "is it there?" from being answered as "was it ever there?"."""
    clause = plan.clause
    is_timed = plan.relations or clause.span != ALWAYS or clause.pick
    is_state = plan.ask in ('whether', 'who', 'agents') and clause.kind not in ('text', 'any')
    if is_timed or not is_state or not _PRESENT.match(wording.text):
        return plan
    inquiry.warn(NoticeCode.ASSUMED, f'I took the present as the last {_PRESENT_S} s.')
    lately = Span(inquiry.calendar.now_ns - _PRESENT_S * NS_PER_S, ALWAYS.end_ns)
    ongoing = clause.kind != 'see' and not clause.edge
    return replace(plan, clause=replace(clause, span=lately, ongoing=ongoing))


class History:
    """Answers from one memory: a robot's own, or the fleet's copy of them all. Thread-safe."""

    def __init__(
        self, recall: Recall, settings: HistorySettings, *, agent: str = '', vlm: Vlm | None = None
    ) -> None:
        """`agent` is the robot whose memory it is; empty for the fleet's, or when not known."""
        self._recall = recall
        self._settings = settings
        self._agent = agent
        self._vlm = vlm
        self._egomas = EgoMas(settings, vlm)

    def close(self) -> None:
        """Release the memory."""
        self._recall.close()

    def claims(self, question: Question, current: CognitiveMap | None = None) -> bool:
        """Whether a question is about the past or another agent, and not about the map."""
        agent = current.agent if current else self._agent
        return routing.is_past(question, self._wording(question), agent)

    def needs_fleet(self, question: Question) -> bool:
        """Whether a question is about more than this agent."""
        return routing.is_for_fleet(question, self._wording(question), self._agent)

    def names_a_place(self, phrase: str) -> bool:
        """Whether a phrase holds the name of one of the memory's places."""
        wording = self._wording(Question(text=phrase))
        return bool(wording.places_in(wording.text))

    def sighting_of(self, cited: Evidence) -> Sighting | None:
        """Return the sighting that an episode was cited for, if it was for one."""
        scope = Scope((cited.agent,), Span(cited.time_ns, cited.time_ns + 1))
        found = self._recall.records(Sighting, scope=scope)
        return next((each for each in found if each.text == cited.text), None)

    def answer(
        self, question: Question, current: CognitiveMap | None, deadline: Deadline
    ) -> Answer:
        """Answer a question. `current` is the asker's map, for "I" and "here".

        Raises:
            DeadlineError: The time ran out.
            StoreError: The memory cannot be read.
        """
        contents = self._recall.contents()
        if contents is None:
            warnings = self._recall.agent_notices(question.now_ns or 0, question.agents)
            return Answer(
                status='no_data', text='The memory is empty.', method='memory', warnings=warnings
            )
        inquiry = Inquiry(
            question=question,
            recall=self._recall,
            contents=contents,
            calendar=self._calendar(question, contents),
            asker=self._asker(question, contents, current),
            current=current,
            deadline=deadline,
            limit=self._settings.evidence_limit,
        )
        plan = None
        try:
            if question.mode == 'egomas':
                answer = self._egomas.answer(inquiry)
            else:
                wording = read_wording(
                    question.text, contents, inquiry.calendar, self._recall.has_word
                )
                plan = _of_the_present(inquiry, read_plan(wording), wording)
                answer = self._unknown_agents(inquiry, plan) or self._run(inquiry, plan)
        except InputError as error:
            return Answer(status='invalid', text=f'{error}.', method='memory')
        except Absent as absent:
            answer = not_found(inquiry, absent.clause, absent.span)[0]
        return self._finished(inquiry, plan, answer)

    def _calendar(self, question: Question, contents: Contents) -> Calendar:
        span = contents.believable_span
        calendar = Calendar(self._settings.zone, question.now_ns or span.end_ns, span.start_ns)
        # A memory that ends at midnight has nothing of the day that then begins.
        if (
            not question.now_ns
            and calendar.day_of(max(span.end_ns - 1, span.start_ns)) < calendar.today
        ):
            return replace(calendar, now_ns=span.end_ns - 1)
        return calendar

    def _wording(self, question: Question) -> Wording:
        try:
            if contents := self._recall.contents():
                calendar = self._calendar(question, contents)
                return read_wording(question.text, contents, calendar, self._recall.has_word)
        except (InputError, StoreError):  # A broken memory must not stop questions about the map.
            pass
        return routing.wording_alone(question, self._agent)

    def _asker(self, question: Question, contents: Contents, current: CognitiveMap | None) -> str:
        if current and (current.agent in contents.agents or len(contents.agents) > 1):
            return current.agent
        for candidates in ([self._agent] if self._agent else [], question.agents, contents.agents):
            if len(candidates) == 1:
                return candidates[0]
        return ''

    def _unknown_agents(self, inquiry: Inquiry, plan: Plan) -> Answer | None:
        known = inquiry.contents.agents
        unknown = [agent for agent in inquiry.question.agents if agent not in known]
        if len(unknown) < len(inquiry.question.agents):
            if unknown:
                inquiry.warn(
                    NoticeCode.AGENT_UNKNOWN, f'The memory has nothing of {listed(unknown, "and")}.'
                )
            unknown = []
        unknown += [name for name in plan.strangers if not self._recall.has_word(name)]
        if not unknown:
            return None
        text = f'The memory has nothing of {listed(unknown, "and")}. It has {listed(known, "and")}.'
        return Answer(status='not_found', text=text)

    def _run(self, inquiry: Inquiry, plan: Plan) -> Answer:
        if plan.ask == 'order':
            return order(inquiry, plan)
        is_computable = plan.ask != 'together' and can_compute(inquiry, plan)
        if is_computable and not inquiry.options:
            return compute(inquiry, plan)
        if is_computable and choices.are_values(inquiry, plan):
            # Which agent did something that is told in other words can still be looked for.
            may_be_told = (
                plan.ask == 'who' and plan.clause.kind == 'text' and len(plan.clause.words) > 1
            )
            answer = compute(inquiry, plan)
            if answer.choice is not None or not may_be_told or plan.clause.pick:
                return answer
        retrieved = retrieve(inquiry, plan)
        if not retrieved.records:
            return Answer(status='not_found', text='No record has anything to do with that.')
        if self._vlm and not retrieved.exact:
            records = list(retrieved.records)
            records[_BEST_RECORDS:_BEST_RECORDS] = neighbours(inquiry, records)
            return read_with_vlm(inquiry, self._vlm, retrieved, records)
        return without_vlm(inquiry, retrieved)

    def _finished(self, inquiry: Inquiry, plan: Plan | None, answer: Answer) -> Answer:
        question = inquiry.question
        concerned = question.agents
        if plan and not concerned and all(each.agents for each in plan.clauses) and plan.understood:
            concerned = tuple(
                agent or inquiry.asker for each in plan.clauses for agent in each.agents
            )
        if plan and plan.corrections:
            read = listed([f'"{typed}" as "{word}"' for typed, word in plan.corrections], 'and')
            inquiry.warn(NoticeCode.SPELLING, f'I read {read}.')
        if self._agent and inquiry.contents.agents == (self._agent,) and self.needs_fleet(question):
            inquiry.warn(
                NoticeCode.OWN_MEMORY_ONLY, f"This is from {self._agent}'s own memory alone."
            )
        if plan and question.now_ns:
            warn_if_behind(inquiry, plan, answer, concerned)
        notices = (
            *self._recall.agent_notices(inquiry.calendar.now_ns, concerned),
            *inquiry.notices,
        )
        if answer.status == 'not_found' and answer.value == 0 and inquiry.options:
            options = inquiry.options
            is_bool = answer.unit == 'bool'
            choice = (
                choose_bool(options, False) if is_bool else choose_number(options, 0, answer.unit)
            )
            answer = replace(answer, choice=choice)
        answer = replace(
            answer,
            method=answer.method or 'memory',
            warnings=(*answer.warnings, *notices),
            plan_json=json.dumps(asdict(plan) if plan else {'mode': question.mode}),
        )
        return with_choice(answer, question.options)
