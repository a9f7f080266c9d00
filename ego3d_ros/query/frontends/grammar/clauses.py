"""Reads one clause: who, did what, to what, where and when.

Each part is lifted out wherever it stands, so word order and voice do not matter. Whatever is
left must be something that a record can be required to say, or the clause is not understood.
"""

import re
from dataclasses import replace

from ego3d_ros.query.history.lexicon import (
    ACTIVITIES,
    AFTER_PICK,
    ARRIVE,
    AUXILIARY,
    BEGIN,
    DOING,
    FILLERS,
    FINISH,
    LEAVE,
    LIGHT_VERBS,
    PASS,
    PICKS,
    PLACE,
    SEE,
    STOP,
    SUBJECT,
    TOGETHER,
    UNREAD,
)
from ego3d_ros.query.history.plans import ME, Clause
from ego3d_ros.query.history.wording import Wording
from ego3d_ros.query.nouns import singular

_CONJUNCTION = re.compile(
    r'(?<![\d,])(?: ,)? (?:and|while) (?=AGENT\d+ (?!and|,)\w)'
    r'|(?<=\d)(?: ,)? and (?=AGENT\d+ was)|(?<=PLACE\d) and (?=AGENT)'
)
_RELATIVE = re.compile(
    rf'(?P<outer>.*\b(?:the|that|same) (?P<thing>[a-z]+(?: [a-z]+){{0,2}}?))(?: ,)?'
    rf'(?: that| which| who| whom| as)? (?P<inner>(?:(?:AGENT\d+|i|you) (?:\w+ ){{0,2}}?'
    rf'(?:{SEE}|{STOP} for)|{SEE} by AGENT\d+)(?: {PLACE})?(?: TIME\d+)*)(?P<after>(?: .*)?)'
)


def read_clause(text: str, wording: Wording) -> Clause:
    """Read marked-up words, with or without a subject."""
    clause = _read(text, wording)
    if clause.kind == 'text' and not clause.agents and LIGHT_VERBS.isdisjoint(text.split()):
        seen = as_sighting(_read(re.sub(r'(?:the )?(?=PLACE)', 'at ', text, count=1), wording))
        if wording.is_thing(seen.thing):
            return seen
        # "Was the crate moved?" is about someone's deed, which only text can tell.
        mover, _, verb = seen.thing.rpartition(' ')
        is_passive = verb == 'moved' and re.search(r'\b(?:was|were|been|by)\b', wording.text)
        if verb in ('move', 'moved', 'moving') and not is_passive and wording.is_thing(mover):
            return replace(seen, thing=f'moving {mover}')
    return clause


def read_conjuncts(text: str, wording: Wording) -> tuple[Clause, ...]:
    """Read a statement, which `and` or `while` may extend to what another agent does."""
    return tuple(read_clause(part, wording) for part in _CONJUNCTION.split(text))


def _read(text: str, wording: Wording) -> Clause:
    relative = _RELATIVE.fullmatch(text)
    if relative and re.search(rf'\b{SEE}\b', relative['outer'] + relative['after']):
        inner = _read(f'{relative["inner"]} {relative["thing"]}', wording)
        outer = _read(relative['outer'].replace(' same ', ' ') + relative['after'], wording)
        return replace(outer, same_as=inner, understood=outer.understood and outer.kind == 'see')
    clause = Clause(kind='any', span=wording.span_in(text))
    clause, text = _take_subject(clause, _cut(r'TIME\d+', text)[1], wording)
    clause = replace(clause, phrase=wording.plain(text))
    clause, text = _take_modifiers(clause, text)
    return _read_predicate(clause, text, wording)


def _cut(pattern: str, text: str, count: int = 0) -> tuple[str, str]:
    """Return the first match of whole words, and the text without the matches."""
    whole = re.compile(rf'\b(?:{pattern})(?!\w)')
    found = whole.search(text)
    return found[0] if found else '', ' '.join(whole.sub(' ', text, count=count).split())


def _take_subject(clause: Clause, text: str, wording: Wording) -> tuple[Clause, str]:
    for found in SUBJECT.finditer(text):
        before = text[: found.start()]
        leads = re.fullmatch(rf'(?:(?:{AUXILIARY}|not|first|last|time|that|of|when|,) )*', before)
        fronted = re.search(r'\b(?:did|has|have|had|was|were|time|thing|place|that) $', before)
        passive = re.search(r'(?:\bby|visible to|(?:view|sight) of) $', before)
        offered = before.endswith((', ', ': ', 'out of ', 'among ')) and found.end() == len(text)
        if leads or fronted or passive or offered:
            agents = (ME,) if found['me'] else wording.agents_in(found['named'] or '')
            each = found['all'] or (' and ' in found[0] and not offered)
            before = re.sub(r'(?:out of|among) $', '', before)
            text = ' '.join(f'{before} {text[found.end() :]}'.split())
            clause = replace(clause, agents=agents, others=bool(found['others']))
            return replace(clause, joint='each' if each else ''), text
    return clause, text


def _take_modifiers(clause: Clause, text: str) -> tuple[Clause, str]:
    together, text = _cut(TOGETHER, text)
    if together:
        clause = replace(clause, joint='together')
    if clause.joint:
        text = _cut('both|each|all', text)[1]
    negation, text = _cut('not|never|fail(?:ed)? to', text, 1)
    for pick, pattern in PICKS:
        said, rest = _cut(f'{pattern}{AFTER_PICK}', text, 1)
        if said:
            clause, text = replace(clause, pick=pick), rest
            if pick in ('most', 'least') and re.search('often|frequently|times', said):
                clause = replace(clause, measure='times')
            elif pick in ('most', 'least') and re.search('long|short|time', said):
                clause = replace(clause, measure='duration')
            break
    return replace(clause, negated=bool(negation)), _cut('at all', text)[1]


def _content(text: str) -> list[str]:
    return [word for word in text.split() if word not in FILLERS and word[0].isalnum()]


def _read_predicate(clause: Clause, text: str, wording: Wording) -> Clause:
    places = wording.places_in(text)
    rest = _cut(PLACE, text)[1] if len(places) == 1 else text
    placed = replace(clause, place=places[0] if len(places) == 1 else '')
    placed = replace(placed, understood=not UNREAD.search(rest))
    if not re.search(r'AGENT|PLACE', rest):
        for read in (_own_doing, _seeing):
            if found := read(placed, rest):
                return found
    if not re.search(r'\b(?:in|at|inside) (?:the )?PLACE', text):  # "cleaned the dock"
        placed, rest = replace(placed, place=''), text
    words = [word for word in _content(rest) if word not in LIGHT_VERBS]
    words = wording.plain(' '.join(words)).lower().split()
    return replace(
        placed, kind='text', words=tuple(words), understood=placed.understood and bool(words)
    )


def _own_doing(clause: Clause, text: str) -> Clause | None:
    """Read being somewhere, or one of the robot's activities."""
    if not _content(_cut(DOING, text)[1]):
        return replace(clause, kind='visit' if clause.place else 'any')
    for activity, pattern in ACTIVITIES.items():
        said, rest = _cut(pattern, text, 1)
        if said and not _content(_cut(f'{BEGIN}|{FINISH}|{PASS}', rest)[1]):
            is_passing = clause.place and re.search(r'\b(past|through|by|to|into)\b', clause.phrase)
            if activity == 'moving' and is_passing:
                return replace(clause, kind='visit')
            clause = replace(clause, kind='activity', activity=activity)
            if _cut(BEGIN, rest)[0]:
                return replace(clause, edge='start')
            if _cut(FINISH, rest)[0]:
                return replace(clause, edge='end')
            stop_for = activity == 'stopped' and text.endswith(' for')
            return replace(clause, kind='stop_for', activity='') if stop_for else clause
    for verb, edged in (
        (PASS, clause),
        (ARRIVE, replace(clause, edge='start')),
        (LEAVE, replace(clause, edge='end')),
    ):
        said, rest = _cut(verb, text, 1)
        rest = _cut('past|through|inside|near|around', rest)[1]
        if said and not _content(rest):
            return replace(edged, kind='visit')
        # A place that no record is filed under may still be named in a record's text.
        leads = said and not clause.place and re.match(rf'(?:{AUXILIARY} )*{said}\b', text)
        is_name = re.fullmatch(r'(?:\w+ ){0,3}the \w+(?: \w+)?', rest) and len(_content(rest)) <= 2
        if leads and is_name:
            return replace(edged, kind='visit', words=tuple(_content(rest)))
    return None


def _seeing(clause: Clause, text: str) -> Clause | None:
    """Read seeing a thing, stopping for one, or a thing being somewhere."""
    said, rest = _cut(rf'{STOP} (?:for|because of|to avoid)', text, 1)
    if said:
        return _with_thing(replace(clause, kind='stop_for'), rest)
    said, rest = _cut(SEE, text, 1)
    if said:
        return _with_thing(replace(clause, kind='see'), rest)
    return None


def _with_thing(clause: Clause, text: str) -> Clause:
    text = re.sub(r'\b(?:any|some)one\b', 'person', text)
    words = _content(_cut(r'(?:any|some)thing|things?|objects?', text)[1])
    is_more = re.search(r'\w and \w|\b(?:two|three|four|five|both)\b', text)
    if not clause.measure and (not words or singular(words[-1]) != words[-1]):
        clause = replace(clause, measure='objects')  # "the most trucks", not "the truck most"
    return replace(clause, thing=' '.join(words), understood=clause.understood and not is_more)


def as_sighting(clause: Clause) -> Clause:
    """Read a clause whose subject is a thing, such as "the truck was at the gate", as seeing it."""
    thing = _cut(
        rf'{PASS}|parked|standing|appear(?:ed)?|(?:show|showed) up', ' '.join(clause.words)
    )[1]
    return replace(clause, kind='see', thing=thing, words=())
