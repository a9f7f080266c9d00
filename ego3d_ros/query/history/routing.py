"""Tells a question for the memory, or for the fleet, from one about the robot's surroundings."""

import re
from datetime import timezone

from ego3d_ros.core.answer import Question
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.recall import Contents, Span
from ego3d_ros.query.calendar import Calendar
from ego3d_ros.query.history.wording import Wording, read_wording

_FLEET = re.compile(
    r'\b(?:(?:which|what|any|another|other|many|each|every|all(?: the)?|no) '
    r'(?:of (?:the|our) |different )?(?:robots?|agents?)|fleet)\b'
    r'|^(?:\w+ ){0,4}?(?:did|has|had|could) (?:any|some)one\b'
    r'|^(?:TIME\d+ |, )*who (?!is\b|are\b)'
)
_PAST = re.compile(
    r'^(?:(?:at|in|on|for) )?(?:\w+ ){0,4}?'
    r'(?:did|was|were|happened|occurred|came (?:first|last)|ago)\b'
    r'|^(?:\w+ ){0,3}?(?:has|have|had) (?:\w+ ){0,4}?'
    r'(?:been|seen|visited|passed|spotted|charged|driven|travell?ed)\b'
    r'|^(?:has|have) (?:\w+ ){1,4}?moved\b'
    r'|\b(?:last (?:seen|spotted|saw|known|time|sighting)|first (?:seen|saw)|earlier|ever been)\b'
    r'|\bwhere (?:\w+ ){1,3}?(?:saw|was|spotted|stopped|charged)\b|\bhave seen\b'
    r'|^(?:summari[sz]e|recap|when (?!will|would|is|do|does|can))\b'
    r'|\b(?:order|sequence) of (?:the )?events\b'
    r'|^(?:while|after|before) (?:\w+ )+(?:, )?(?:what|who|where) (?:did|was)\b'
)
_SUPPOSING = re.compile(r'\b(?:if|suppose|assuming|assume|imagine|hypothetically)\b')
_ANY_DAY_NS = 1_700_000_000 * 10**9


def wording_alone(question: Question, agent: str = '') -> Wording:
    """Mark up a question with no memory to say which names there are."""
    span = Span(_ANY_DAY_NS, _ANY_DAY_NS)
    contents = Contents(
        agents=(agent,) if agent else (), places=(), labels=(), span=span, believable_span=span
    )
    calendar = Calendar(timezone.utc, _ANY_DAY_NS, _ANY_DAY_NS)
    try:
        return read_wording(question.text, contents, calendar, lambda _: False)
    except InputError:  # A date that does not exist is still a date.
        return read_wording('what happened today', contents, calendar)


def _named(wording: Wording) -> set[str]:
    strangers = (name for name in wording.strangers if name.startswith(('robot', 'agent')))
    return {*wording.agents_in(wording.text), *strangers}


def is_for_fleet(question: Question, wording: Wording, agent: str) -> bool:
    """Whether a question is about any agent but this one."""
    if question.agents:
        return set(question.agents) != {agent}
    named = _named(wording)
    if named - {agent} or _FLEET.search(wording.text):
        return True
    is_own = named or re.search(r'\b(?:i|you|me|my|your)\b', wording.text)
    return not is_own and is_past(question, wording)


def is_past(question: Question, wording: Wording, agent: str = '') -> bool:
    """Whether a question is for the memory. A supposition in the past tense is not."""
    if question.mode == 'egomas' or question.start_ns is not None or question.end_ns is not None:
        return True
    if {*_named(wording), *question.agents} - {agent, 'ego'}:
        return True
    if _SUPPOSING.search(wording.text):
        return False
    # "At 3 o'clock" may be a direction, so a time alone decides nothing in the present tense.
    is_present = re.search(r'\b(?:is|are|am|will|would|does|do)\b', wording.text)
    return bool(
        _PAST.search(wording.text)
        or _FLEET.search(wording.text)
        or (wording.spans and not is_present)
    )
