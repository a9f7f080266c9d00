"""Puts events in order: exactly where the records name them, else by where each probably lies."""

import re
import string
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ego3d_ros.core.answer import Answer
from ego3d_ros.core.arrays import Floats
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.recall import Integers
from ego3d_ros.core.records import Record
from ego3d_ros.memory.search.words import terms_of
from ego3d_ros.query.history.plans import Clause, Plan
from ego3d_ros.query.render.records import gerund
from ego3d_ros.query.sources.records.absence import Absent
from ego3d_ros.query.sources.records.events import find
from ego3d_ros.query.sources.records.memory import Inquiry
from ego3d_ros.query.sources.records.retrieval import Match, best_rows, is_hearsay, match_events

_TEMPERATURE = 0.035
"""A record that scores this much less is e times less likely to be the event."""
_DRAWS = 2000
_NAMED_WORDS = 2


@dataclass(frozen=True, eq=False)
class _Placed:
    """An event, draws from when it may have been, and its records with the likeliest first."""

    name: str
    draws_ns: Integers
    records: Sequence[Record]


def order(inquiry: Inquiry, plan: Plan) -> Answer:
    """Say which of the listed events, or of the options, came first or last, or in what order."""
    items = plan.items or tuple(inquiry.statement(option)[0] for option in inquiry.options)
    if len(items) < 2:
        return Answer(status='unsupported', text='List the events, in the question or as options.')
    pick = plan.clause.pick
    items = tuple(replace(item, span=item.span & plan.clause.span) for item in items)
    placed = _place(inquiry, items, last=pick == 'last', lenient=bool(inquiry.options))
    times_ns = np.array([each.draws_ns for each in placed])
    offered = [_sequence(inquiry, option, items) for option in inquiry.options]
    if not plan.items:
        offered = [(index,) for index in range(len(items))]
    chances = [_chance(times_ns, sequence, pick == 'last') for sequence in offered]
    choice = int(np.argmax(chances)) if chances and chances.count(max(chances)) == 1 else None
    if choice is not None and chances[choice] == 0:
        choice = None

    # Events are told in the order of their likeliest records, unless the choice says otherwise.
    sequence = sorted(range(len(items)), key=lambda at: int(np.median(times_ns[at])))
    leader = int(np.argmax([_chance(times_ns, (at,), pick == 'last') for at in range(len(items))]))
    if choice is not None:
        leader = offered[choice][0]
        sequence = list(offered[choice]) if offered[choice][1:] else sequence
    say = inquiry.calendar.say
    text = '; then '.join(
        f'{placed[at].name} ({say(int(np.median(times_ns[at])))})' for at in sequence
    )
    ranks = range(max(len(each.records) for each in placed))
    evidence = inquiry.cite(
        each.records[rank] for rank in ranks for each in placed if each.records[rank:]
    )
    if pick and _chance(times_ns, (leader,), pick == 'last') == 0:
        return Answer(
            status='ambiguous',
            text=f'They are level in time: {text}.',
            evidence=evidence,
            candidates=evidence,
        )
    return Answer(
        status='ok',
        text=f'{pick.capitalize()}: {placed[leader].name}. In order: {text}.'
        if pick
        else f'In order: {text}.',
        choice=choice,
        time_ns=int(np.median(times_ns[leader])) if pick else None,
        evidence=evidence,
    )


def is_exact(clause: Clause) -> bool:
    """Whether a clause names its event, so that finding no record of it means something."""
    return (
        clause.understood
        and not clause.negated
        and len([*clause.words, *clause.thing.split()]) <= _NAMED_WORDS + (clause.kind != 'text')
    )


def _place(
    inquiry: Inquiry, items: Sequence[Clause], *, last: bool, lenient: bool
) -> list[_Placed]:
    found = [find(inquiry, item) if is_exact(item) else [] for item in items]
    described = [item for item, own in zip(items, found, strict=True) if not own]
    matches = iter(match_events(inquiry, described) if described else [])
    generator = np.random.default_rng(0)
    placed = []
    for item, own in zip(items, found, strict=True):
        did = gerund(item) if is_exact(item) and item.kind not in ('text', 'any') else item.phrase
        name = ' '.join([*(inquiry.agents_of(item) if item.agents else ()), did])
        if own:
            own = own[::-1] if item.pick == 'last' or (last and not item.pick) else own
            records = [each.pieces[0].record for each in own]
            placed.append(_Placed(name, np.full(_DRAWS, own[0].start_ns), records))
            continue
        match = next(matches)
        tracked = is_exact(item) and item.kind != 'text' and not item.words
        if (tracked and not lenient) or not (match.related if lenient else match.alike).any():
            raise Absent(item)
        inquiry.warn(
            NoticeCode.WEAK_EVIDENCE, 'The events were placed in time by matching their words.'
        )
        timeline = inquiry.timeline
        draws = generator.choice(timeline.start_ns, _DRAWS, p=likelihood(match))
        rows = best_rows(timeline, match.score, inquiry.limit // len(items) + 1)
        likeliest = inquiry.recall.fetch(timeline, rows)
        if likeliest and is_hearsay(likeliest[0], item.phrase):
            raise Absent(item)
        placed.append(_Placed(name, draws, likeliest))
    return placed


def likelihood(match: Match) -> Floats:
    """Return the chance that each row is the event."""
    weights = np.exp((match.score - match.score.max()) / _TEMPERATURE) * (match.score > 0)
    return np.asarray(weights / weights.sum())


def _chance(times_ns: Integers, sequence: tuple[int, ...], last: bool) -> float:
    """Return how often the draws are in this order, or have this one event first or last."""
    if len(sequence) == 1:
        others = np.delete(times_ns, sequence[0], axis=0)
        own = times_ns[sequence[0]]
        return float((own > others.max(axis=0) if last else own < others.min(axis=0)).mean())
    if not sequence:
        return 0.0
    in_order = np.diff(times_ns[list(sequence)], axis=0) > 0
    # Partial credit tells the options apart when none of them is quite what was found.
    return float(
        in_order.all(axis=0).mean() + 1e-3 * in_order.mean() * (np.ptp(times_ns, axis=1).any())
    )


def _sequence(inquiry: Inquiry, option: str, items: Sequence[Clause]) -> tuple[int, ...]:
    """Read "B", "B-A-C", "2, 1, 3", or the events in words, as indices of the items."""
    labels = [word for word in re.findall(r'\w+', option.lower()) if word not in ('then', 'and')]
    if len(items) == 2 and labels[:1] in (['before'], ['after']):
        return (0, 1) if labels[0] == 'before' else (1, 0)
    for alphabet in (string.ascii_lowercase[: len(items)], '123456789'[: len(items)]):
        if labels and all(set(label) <= set(alphabet) for label in labels):
            return tuple(alphabet.index(letter) for letter in ''.join(labels))
    described = [
        set(terms_of(' '.join([*item.agents, item.phrase]))) | set(item.agents) for item in items
    ]
    sequence = []
    for part in re.split(r',? (?:and )?then |[,;>\u2192]', option):
        wording = inquiry.read(part)
        said = set(terms_of(part)) | set(wording.agents_in(wording.text))
        shared = [len(said & terms) for terms in described]
        if shared.count(max(shared)) == 1:
            sequence.append(shared.index(max(shared)))
    return tuple(sequence)
