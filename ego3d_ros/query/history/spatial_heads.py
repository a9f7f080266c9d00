"""Reads the questions that need geometry too: how far, how close, and who could have seen."""

import re
from dataclasses import replace

from ego3d_ros.query.frontends.grammar.clauses import read_clause
from ego3d_ros.query.history.lexicon import SEE, WHO
from ego3d_ros.query.history.plans import ME, Clause, Pick, Plan
from ego3d_ros.query.history.wording import Wording

_DISTANCE = re.compile(
    r'(?:how (?:far|close)|how many (?:meters|metres|feet)'
    r'|(?:what (?:is|was) )?(?:the |my )?distance)(?: away| apart)?(?! (?:did|has|have|had|do))'
    r'(?: (?P<verb>am|is|are|was|were))?(?: it)? (?P<ends>.+)'
)
_DRIVE = r'(?:dr[io]ve|driven|travel(?:l?ed)?|moved?|go|gone|went|cover(?:ed)?)'
_TRAVEL = re.compile(
    r'(?:how far|how many (?:meters|metres)|(?:how much|what)(?: total)? distance) '
    rf'(?P<subject>(?:did|has|have) .+?) {_DRIVE}(?: in (?:all|total))?(?P<rest>(?: .+)?)'
)
_FARTHEST = re.compile(
    rf'(?:who|which {WHO}) (?:has )?{_DRIVE} (?:the )?(?:f[au]rthest'
    r'|(?:longest|greatest|most|(?P<least>shortest|least)) distance)(?P<rest>(?: .+)?)'
)
_APPROACH = re.compile(
    r'(?:how (?:close|near) (?P<subject>(?:did|has|have) .+?) (?:get|got|come|been)'
    rf'|(?:who|which {WHO}) (?:was|got|came) (?:the )?(?:closest|nearest)) to (?P<thing>.+)'
)
_HERE = re.compile(r'(?:here|us|we|my (?:current )?(?:position|location))(?: TIME\d+)*')
_SPOT = re.compile(r'^(?:the (?:place|spot|point|location|position)(?: where| that| of)?|where) ')
_ABLE = r'(?:able|in a position)'
_COULD_SEE = re.compile(
    rf'(?:(?:could|would|might|can|was(?=.* {_ABLE})|were(?=.* {_ABLE})) (?P<viewer>.+?)'
    rf'|(?:who|which {WHO})(?P<others> else)? (?:could|would|might|was(?= {_ABLE})))'
    rf' (?:also |possibly )?(?:have )?(?:been )?(?:{_ABLE} to )?(?:have )?(?P<seen>{SEE} .+)'
)


def read_travel(text: str, wording: Wording) -> Plan | None:
    """Read "how far did it drive", and "who drove the farthest"."""
    if found := _TRAVEL.fullmatch(text):
        clause = read_clause(f'{found["subject"]} move{found["rest"]}', wording)
        plan = Plan(ask='travelled', clause=replace(clause, measure='metres'))
    elif found := _FARTHEST.fullmatch(text):
        clause = read_clause(f'moved{found["rest"]}', wording)
        pick: Pick = 'least' if found['least'] else 'most'
        plan = Plan(ask='who', clause=replace(clause, pick=pick, measure='metres'))
    else:
        return None
    # A stretch of driving is filed under one place, though it may cross several.
    is_plain = clause.activity == 'moving' and not (clause.place or clause.pick or clause.edge)
    return plan if is_plain else None


def read_approach(text: str, wording: Wording) -> Plan | None:
    """Read "how close did it get to", and "who came closest to"."""
    found = _APPROACH.fullmatch(text)
    if not found:
        return None
    seen = read_clause(f'{found["subject"] or "did anyone"} see {found["thing"]}', wording)
    if seen.kind != 'see' or seen.pick or re.match(r'(?:the )?PLACE', found['thing']):
        return None
    seen = replace(seen, measure='closeness')
    if found['subject']:
        return Plan(ask='approach', clause=seen)
    return Plan(ask='who', clause=replace(seen, pick='most'))


def read_distance(text: str, wording: Wording) -> Plan | None:
    """Return a plan whose items are the two ends, with an agent first if one is."""
    found = _DISTANCE.fullmatch(text)
    if not found:
        return None
    ends = re.sub(
        r'^(?:from|between) |\b(?:away|apart|(?:right )?now|currently)\b', '', found['ends']
    )
    parts = re.split(r'(?:^| )(?:from|to|and) (?!PLACE)', ' '.join(ends.split()), maxsplit=1)
    if len(parts) == 1 or not parts[0]:
        parts = ['i', parts[-1]]
    one, other = (_end(part, wording) for part in parts)
    if one.kind != 'any' or (other.agents == (ME,) and other.kind == 'any'):
        one, other = other, one
    # In the past tense the agent is taken at the time of the other end, and not as it is now.
    clause = Clause(
        kind='any',
        agents=one.agents,
        span=wording.span_in(text),
        pick='last' if found['verb'] in ('was', 'were') else '',
    )
    return Plan(ask='distance', clause=clause, items=(one, other))


def _end(text: str, wording: Wording) -> Clause:
    if _HERE.fullmatch(text):
        return Clause(kind='any', agents=(ME,))
    text = re.sub(r'\blast known (?:position|location)(?: of)?', 'last was', _SPOT.sub('', text))
    # "The truck robot_b saw" reads like "the truck did robot_b see".
    text = re.sub(rf'(?<=\w) (?:that |which )?(?=(?:AGENT\d+|i|you) (?:\w+ )?{SEE})', ' did ', text)
    clause = read_clause(text, wording)
    is_somewhere = clause.kind != 'visit' and (clause.kind != 'any' or len(clause.agents) == 1)
    return replace(clause, understood=clause.understood and is_somewhere)


def read_could_see(text: str, wording: Wording) -> Plan | None:
    """Return a plan whose clause names the viewers, and whose item is what they might have seen."""
    found = _COULD_SEE.fullmatch(text)
    if not found:
        return None
    viewer = read_clause(found['viewer'] or ('else' if found['others'] else 'anyone'), wording)
    viewer = replace(viewer, understood=viewer.kind == 'any' and viewer.understood)
    return Plan(ask='could_see', clause=viewer, items=(read_clause(found['seen'], wording),))
