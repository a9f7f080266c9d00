"""Reads questions about several events at once: their order, or which of them coincided."""

import re
from collections.abc import Iterable
from dataclasses import replace

from ego3d_ros.query.frontends.grammar.clauses import read_clause
from ego3d_ros.query.history.heads import open_plan
from ego3d_ros.query.history.plans import Clause, Pick, Plan
from ego3d_ros.query.history.wording import Wording

_THESE = r'(?:the following|these|them|the)(?: events| things)?'
_ORDER = re.compile(
    rf'(?:(?:which|what)(?: one| events?| of {_THESE})? '
    r'(?:happened|came|occurred|took place|was|is) (?:the )?'
    r'(?P<pick>first|earliest|earlier|last|latest|later|most recent(?:ly)?)'
    r'|(?:in )?(?:which|what)\b[\w ]{0,30}? (?:order|sequence)'
    rf'(?: of (?:{_THESE}|events))?(?: did {_THESE} (?:happen|occur|take place))?(?: is correct)?'
    r'|(?:put|sort|order|arrange)\b[\w ]{0,40}?(?= :| ITEM))'
    r'(?P<items>(?: TIME\d+)*(?: [,:] .*| ITEM .*)?| (?:AGENT|the ).* or .*)'
)
_ROUND = re.compile(
    r'in (?:what|which) order (?P<stem>did (?:AGENT\d+|i|you|anyone) \w+(?: to| at)?) '
    r'(?P<items>.+ and .+)'
)
_NOUN = r'(?:(?:the|an?)(?: \w+){1,3}?|PLACE\d+)'
_EITHER = re.compile(
    rf'(?:which|what|did|where)(?: place)? (?P<stem>.*?)(?: [,:])? (?P<a>{_NOUN}) or (?P<b>{_NOUN})'
    r'(?P<end>(?: first| last| TIME\d+)*)'
)
_TOGETHER = re.compile(
    r'(?:which|what) (?:pair|two|of (?:the following|these)|events)\b.*\b(?:same time|together'
    r'|simultaneous(?:ly)?|concurrent(?:ly)?|overlap(?:ped)?)(?: TIME\d+)*'
)
_END = re.compile(r'\b(?:first|last)\b')


def read_list(text: str, wording: Wording) -> Plan | None:
    """Return the plan, if the question is of this kind. With no items, the options are those."""
    if _TOGETHER.fullmatch(text):
        return replace(open_plan(text, wording), ask='together')
    if found := _ORDER.fullmatch(text):
        around, items = _items(found['items'].strip(' ,:'))
        return _order(items, found['pick'], around, wording)
    if found := _ROUND.fullmatch(text):
        items = re.split(r' (?:, and|,|and) ', found['items'])
        return _order((f'{found["stem"]} {item}' for item in items), '', text, wording)
    found = _EITHER.fullmatch(text)
    if found and (pick := _END.search(f'{found["stem"]} {found["end"]}')):
        stem = ' '.join(_END.sub('', found['stem']).split())
        return _order((f'{stem} {found[noun]}' for noun in 'ab'), pick[0], text, wording)
    return None


def _items(text: str) -> tuple[str, list[str]]:
    """Return what stands before a list, and its items."""
    around, _, labelled = text.partition('ITEM')
    if labelled:
        items = labelled.split('ITEM')
        return around, [re.sub(r'(?: (?:[,;]|or|and))+$', '', item.strip()) for item in items]
    times = re.match(r'(?:TIME\d+ ?)*', text)
    around, listed = (times[0], text[times.end() :]) if times else ('', text)
    return around, re.split(r' (?:[,;] (?:or |and )?|or )', listed.strip(' ,:')) if listed else []


def _order(items: Iterable[str], word: str | None, around: str, wording: Wording) -> Plan:
    pick: Pick = 'first' if word in ('first', 'earliest', 'earlier') else 'last' if word else ''
    clause = Clause(kind='any', pick=pick, span=wording.span_in(around))
    return Plan(ask='order', clause=clause, items=tuple(read_clause(it, wording) for it in items))
