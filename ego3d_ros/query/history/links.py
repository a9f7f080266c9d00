"""Reads the clauses that fix a question's time: while, before, after and between."""

import re
from dataclasses import replace
from typing import Literal, cast

from ego3d_ros.query.frontends.grammar.clauses import read_clause, read_conjuncts
from ego3d_ros.query.history.heads import AGO
from ego3d_ros.query.history.plans import Clause, Plan, Relation
from ego3d_ros.query.history.wording import Wording

Link = Literal['while', 'before', 'after', 'between']

_SOON = r'(?:just |right |shortly |immediately )?'
_THE_TIME = r'(?:when|the (?:time|moment)(?: when| that)?)'
_LINK = re.compile(
    r'(?<= )(?<!time )(?:'
    r'(?P<while>while|whilst|when|during(?: the time)?(?: that| when)?'
    r'|(?:at|around) the (?:same )?(?:time|moment)(?: as| that| when|(?= AGENT))'
    r'|as(?= AGENT\d+ \w+(?:ed|s)\b))'
    rf'|(?P<before>{_SOON}(?:before|prior to|earlier than|ahead of)|until)'
    rf'|(?P<after>{_SOON}(?:after|later than)|since|once(?= AGENT))'
    rf'|(?P<between>between {_THE_TIME}|between(?= AGENT\d+ (?!and)| \w+ing )'
    r'|(?:(?<=happened )|(?<=do ))between)'
    r') '
)
_ASKING = r'(?:what|who|which|where|how)'
_LEADING_LINK = re.compile(
    r'(?P<link>(?:while|when(?! (?:did|was|were|is|has|had|does)\b)|after|before|during|since'
    rf'|between|at the time|as) .+?)(?: ,)? (?P<main>(?:{_ASKING}|(?<=, )(?:did|was|were|could))\b'
    rf'(?:(?! , {_ASKING} ).)*)'
)
_LEADING_MARKS = re.compile(r'((?:TIME\d+ |(?:in|at) (?:the )?PLACE\d+ |, )+)(.+)')
_SUBJECT_LEFT_OUT = re.compile(r'(?:it|he|she|they|\w+ing|in|at)\b')


def heading_first(text: str) -> str:
    """Move a leading time, place or "while ..." behind the question itself."""
    if found := _LEADING_MARKS.fullmatch(text):
        main, marks = heading_first(found[2]), found[1].replace(',', '').split()
        cut = link.start() - 1 if (link := _LINK.search(main)) else len(main)
        return ' '.join([main[:cut], *marks]) + main[cut:]
    found = _LEADING_LINK.fullmatch(text)
    return f'{found["main"]} {found["link"]}' if found else text


def split_links(text: str) -> tuple[str, list[tuple[Link, str]]]:
    """Return the main clause, and each later clause with the kind of word that brings it in."""
    head = re.match(AGO, text)
    links = list(_LINK.finditer(text, head.end() if head else 0))
    kinds = [cast('Link', link.lastgroup) for link in links]
    if 'between' in kinds:  # Its two ends may hold any words.
        links = links[: kinds.index('between') + 1]
    ends = [link.start() for link in links] + [len(text)]
    rest = [
        (kind, re.sub(r'(?: (?:,|and|but))+$', '', text[link.end() : end].strip()))
        for kind, link, end in zip(kinds, links, ends[1:], strict=False)
    ]
    return text[: ends[0]].strip(' ,'), rest


def read_relations(kind: Link, text: str, plan: Plan, wording: Wording) -> list[Relation]:
    """Read what follows one linking word."""
    if kind == 'while':
        return [_completed(each, text, plan) for each in read_conjuncts(text, wording)]
    if kind != 'between':
        return [replace(_completed(read_clause(text, wording), text, plan), kind=kind)]
    ends = re.split(rf' and {_THE_TIME} ', text, maxsplit=1)
    ends = ends if ends[1:] else re.split(r' and (?=AGENT|\w+ing |the )', text, maxsplit=1)
    clauses = tuple(_completed(read_clause(end, wording), end, plan).clauses[0] for end in ends)
    if len(clauses) == 2:
        return [Relation(kind, clauses)]
    return [Relation('while', (replace(clauses[0], understood=False),))]


def _completed(clause: Clause, text: str, plan: Plan) -> Relation:
    """Fill in what a clause leaves to the main one: "before robot_b", "while charging"."""
    main = plan.items[-1] if plan.items else plan.clause
    if echo := _echo(clause, text, main):
        return Relation('while', (echo,), parallel=True)
    if clause.kind == 'see' and not clause.thing and re.search(r' (?:it|them|him|her)\b', text):
        clause = replace(clause, thing=main.thing)
    if clause.kind in ('visit', 'any') and not clause.place and re.search(r' (?:it|there)\b', text):
        clause = replace(clause, kind='visit', place=main.place)
    if clause.agents or not _SUBJECT_LEFT_OUT.match(text):
        return Relation('while', (clause,))
    if text.startswith('it ') and clause.kind == 'visit' and main.thing and not main.agents:
        return Relation('while', (replace(clause, kind='see', thing=main.thing),))
    agents = plan.clause.agents
    return Relation('while', (replace(clause, agents=agents),), own=len(agents) != 1)


def _echo(clause: Clause, text: str, main: Clause) -> Clause | None:
    """Return the main clause again, if this one is only another agent, place or thing."""
    span = main.span & clause.span
    echo = replace(main, span=span, pick=clause.pick, negated=False, joint='', others=False)
    if clause.kind == 'any' and (clause.agents or clause.others) and main.kind != 'any':
        return replace(echo, agents=clause.agents, others=clause.others)
    if not re.match(r'(?:the|an?) |PLACE', text) or re.search(r'\b(?:was|were|\w{3,}ed)\b', text):
        return None
    if clause.kind == main.kind == 'visit':
        return replace(echo, place=clause.place)
    if clause.kind == main.kind == 'see' and not clause.place:
        return replace(echo, thing=clause.thing)
    return None
