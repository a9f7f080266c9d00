"""Options that are values: agents, times, places, things or numbers. Code can pick among those."""

import re
from collections.abc import Sequence
from datetime import date

from ego3d_ros.core.recall import Span
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.search.words import terms_of
from ego3d_ros.query.frontends.grammar.times import option_span
from ego3d_ros.query.history.plans import Plan
from ego3d_ros.query.render.options import choose_bool, choose_number
from ego3d_ros.query.sources.records.memory import Inquiry
from ego3d_ros.query.tokens import tokenise

_AGENTS_ONLY = re.compile(r'(?:(?:AGENT\d+|and|then|only|both|first|followed by|,|;) ?)+')
_UNITS = {'duration': 's', 'ago': 's', 'distance': 'm', 'travelled': 'm', 'approach': 'm'}
_SHORT_WORDS = 6
_NEAR_NS = 60 * NS_PER_S


def are_values(inquiry: Inquiry, plan: Plan) -> bool:
    """Whether the options are of the kind that the plan computes, rather than statements."""
    options = inquiry.options
    short = all(len(tokenise(option)) <= _SHORT_WORDS for option in options)
    if plan.ask in ('whether', 'could_see', 'together') and choose_bool(options, True) is not None:
        return choose_bool(options, False) is not None and (short or plan.clause.kind != 'text')
    if plan.ask in ('who', 'could_see'):
        return 2 * sum(map(bool, offered_agents(inquiry))) >= len(options)
    if plan.ask == 'when':
        return 2 * sum(map(bool, offered_spans(inquiry, inquiry.calendar.today))) >= len(options)
    if plan.ask in ('where', 'things'):
        return short and (plan.clause.kind != 'text' or bool(inquiry.contents.places))
    unit = _UNITS.get(plan.ask, 'count')
    numbers = (choose_number([option], 1.0, 'm' if unit == 'count' else unit) for option in options)
    counts = plan.ask in ('agents', 'times', 'objects', 'places')
    return (unit != 'count' or counts) and (
        short and (counts or plan.clause.kind != 'text' or any(n is not None for n in numbers))
    )


def offered_agents(inquiry: Inquiry) -> list[tuple[str, ...]]:
    """Return the agents that each option names, if it says nothing else."""
    wordings = [inquiry.read(option) for option in inquiry.options]
    return [
        each.agents_in(each.text) if _AGENTS_ONLY.fullmatch(each.text) else () for each in wordings
    ]


def offered_spans(inquiry: Inquiry, day: date) -> list[Span | None]:
    """Return the time that each option stands for, taking one without a day to be on `day`."""
    return [option_span(option, inquiry.calendar, day) for option in inquiry.options]


def choose_agents(inquiry: Inquiry, agents: Sequence[str]) -> int | None:
    """Return the option that names just these agents: in this order, if several do."""
    offered = offered_agents(inquiry)
    if tuple(agents) in offered:
        return offered.index(tuple(agents))
    same = [index for index, named in enumerate(offered) if set(named) == set(agents)]
    if not same and set(agents) == set(inquiry.contents.agents):
        everyone = re.compile(r'(?i)(?:both|all|everyone)\b')
        same = [index for index, option in enumerate(inquiry.options) if everyone.match(option)]
    if not same:
        same = [index for index, named in enumerate(offered) if named and set(named) <= set(agents)]
    return same[0] if len(same) == 1 else None


def choose_time(inquiry: Inquiry, stamp_ns: int) -> int | None:
    """Return the narrowest option that holds a moment, or else one that is within a minute."""
    spans = offered_spans(inquiry, inquiry.calendar.day_of(stamp_ns))
    misses = {
        index: (
            max(span.start_ns - stamp_ns, stamp_ns + 1 - span.end_ns, 0),
            span.end_ns - span.start_ns,
        )
        for index, span in enumerate(spans)
        if span
    }
    best = min(misses, key=misses.__getitem__, default=None)
    return best if best is not None and misses[best][0] <= _NEAR_NS else None


def choose_words(inquiry: Inquiry, *texts: str) -> int | None:
    """Return the one option that the first text, or failing that the next, covers best."""
    for text in texts:
        said = set(terms_of(text))
        options = [set(terms_of(option)) for option in inquiry.options]
        fits = [
            (len(terms & said) / len(terms | said), terms <= said or said <= terms)
            if terms and said
            else (0.0, False)
            for terms in options
        ]
        scores = [share for share, nested in fits if nested]
        if scores and scores.count(max(scores)) == 1:
            return fits.index((max(scores), True))
    return None
