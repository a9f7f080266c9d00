"""Reads the words that say what is asked for: "when", "which robot", "how many times"."""

import re
from dataclasses import replace

from ego3d_ros.query.frontends.grammar.clauses import as_sighting, read_clause
from ego3d_ros.query.history.lexicon import AGENT_NOUN, WHO
from ego3d_ros.query.history.plans import Ask, Clause, Plan, Relation
from ego3d_ros.query.history.wording import Wording

_COUNT = r'(?:how many|(?:what (?:is|was) )?(?:the )?(?:total )?number of|count(?: the| how many)?)'
_PLACES = r'(?:places?|locations?|areas?|zones?|rooms?|spots?)'
_POSITION = r'(?:location|position|whereabouts)'
_WHAT_IS = r'(?:(?:what (?:is|was)|give me) )?(?:the )?'
_UNITS = r'(?:seconds|minutes|hours)'
AGO = rf'how (?:long|many {_UNITS}) (?:ago|(?:has it been |is it |have passed )?since)'

# The first that fits wins.
_PATTERNS: tuple[tuple[Ask, str], ...] = (
    ('times', rf'(?:on )?{_COUNT} (?:separate |different )?(?:times|occasions)'),
    ('times', rf'how (?:often|frequently)|{_COUNT}(?= (?:visits|stops|trips|sightings|charges))'),
    ('ago', AGO),
    ('duration', rf'(?:for )?(?:how long|how much time|{_COUNT} {_UNITS})'),
    ('agents', rf'{_COUNT} {WHO}(?: that| which)?|{_COUNT}(?= other {AGENT_NOUN})'),
    ('places', rf'(?:in )?{_COUNT} (?:different )?{_PLACES}'),
    ('objects', _COUNT),
    ('when', r'when|(?:at |on |in |during )?(?:what|which) (?:time|day|date|hour)'),
    ('when', rf'{_WHAT_IS}(?=(?:first|last|latest|earliest|most recent) time)'),
    ('where', rf'where(?:abouts)?|(?:in |at |to )?(?:which|what) {_PLACES}|list the {_PLACES}'),
    ('where', rf'{_WHAT_IS}(?=(?:\w+ ){{0,5}}(?:{_POSITION}|last place|first place)\b)'),
    ('who', rf'(?:in )?(?:what|which) order (?:did|were|was) (?:the {AGENT_NOUN}|they)'),
    ('who', r'(?:in )?(?:what|which) order did(?= AGENT\d+ (?:,|and))'),
    ('who', rf'(?:by )?(?:whom?|(?:which|what) (?:{WHO}|person(?! did)))|which of(?= AGENT)'),
    ('who', rf'(?:list|name) (?:all )?(?:the )?{WHO}(?: that| which| who)?'),
    ('who', rf'(?:which|what)(?: is| was)?(?= (?:other|the first|the last) {AGENT_NOUN})'),
    ('doing', r'summari[sz]e(?: what)?|(?:give me )?a summary of|describe what|recap'),
    ('doing', r'(?:what|which)(?: of (?:the following|these))?(?: events?)?'),
    ('whether', r'whether|(?=(?:did|has|have|had|was|were|is|are|does)\b)'),
)
_HEADS = tuple((ask, re.compile(rf'(?:{words})(?!(?<=\w)\w)')) for ask, words in _PATTERNS)
_COMPANY = re.compile(r'\b(?:with|in the same (?:place|area|room) as) (AGENT\d+|me|you)\b')
_PEOPLE = re.compile(r'(?:different )?(?:people|persons) ')
_THING_WORDS = 3


def read_headed(text: str, wording: Wording) -> Plan:
    """Return the plan of a head and its clause, or an open one."""
    for ask, pattern in _HEADS:
        if head := pattern.match(text):
            rest = text[head.end() :].strip()
            refine = {'where': _where, 'objects': _how_many, 'doing': _what}.get(ask, _plain)
            return refine(ask, rest, wording) or open_plan(text, wording)
    return open_plan(text, wording)


def open_plan(text: str, wording: Wording) -> Plan:
    """Return the plan of a question of which only the time is understood."""
    clause = Clause(kind='text', span=wording.span_in(text), phrase=wording.plain(text))
    return Plan(ask='open', clause=clause)


def _plain(ask: Ask, text: str, wording: Wording) -> Plan | None:
    if company := _COMPANY.search(text):
        rest = read_clause(' '.join(text.replace(company[0], '').split()), wording)
        if rest.kind in ('any', 'visit'):
            host = replace(read_clause(company[1], wording), kind='visit')
            relation = Relation('while', (host,), parallel=True, same_place=True)
            return Plan(ask=ask, clause=replace(rest, kind='visit'), relations=(relation,))
    clause = read_clause(text, wording)
    if clause.kind == 'any' and (clause.joint == 'together' or ask == 'places'):
        clause = replace(clause, kind='visit')
    if ask == 'whether' and clause.pick and re.search(r'AGENT\d+ or AGENT', text):
        ask = 'who'
    return Plan(ask=ask, clause=clause)


def _where(ask: Ask, text: str, wording: Wording) -> Plan:
    is_be = re.match(r'(?:is|was|were|are) ', text) or re.search(_POSITION, text)
    text = re.sub(rf'(?:\bknown |\bcurrent )?\b{_POSITION}\b', 'was', text)
    clause = read_clause(text, wording)
    if clause.kind == 'any' and (clause.pick in ('most', 'least') or 'been' in text.split()):
        clause = replace(clause, kind='visit')
    # "Where was the ladder?" asks where it was seen; "where was the ladder stored?" does not.
    is_passive = any(len(word) > 4 and word.endswith('ed') for word in clause.words[1:])
    is_bare = is_be and not clause.agents and not is_passive and len(clause.words) <= _THING_WORDS
    return Plan(
        ask=ask, clause=as_sighting(clause) if clause.kind == 'text' and is_bare else clause
    )


def _how_many(ask: Ask, text: str, wording: Wording) -> Plan | None:
    if people := _PEOPLE.match(text):  # Those who do something are agents; those seen are not.
        clause = read_clause(text[people.end() :], wording)
        is_visitor = clause.kind == 'visit' and 'person' not in wording.labels
        if (
            clause.thing
            or clause.kind in ('text', 'activity')
            or (is_visitor and not clause.agents and not re.search(r'\b(?:were|was)\b', text))
        ):
            return Plan(ask='agents', clause=clause)
    clause = read_clause(text, wording)
    return Plan(ask=ask, clause=clause) if clause.kind in ('see', 'stop_for') else None


def _what(ask: Ask, text: str, wording: Wording) -> Plan | None:
    clause = read_clause(text, wording)
    if clause.kind == 'visit' and re.match(r'(?:is|was) (?:at|in|near) ', text):
        return Plan(ask='things', clause=replace(clause, kind='see'))
    if clause.kind in ('any', 'visit') or clause.activity == 'speech':
        return Plan(ask=ask, clause=clause)
    # "What vehicles did it see?", but not "what did it notice about the truck?".
    is_fronted = not clause.thing or (
        text.startswith(clause.thing) and wording.is_thing(clause.thing)
    )
    if clause.kind in ('see', 'stop_for') and is_fronted:
        return Plan(ask='things', clause=clause)
    return None
