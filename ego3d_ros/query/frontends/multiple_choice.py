"""What options, or events that a question labels `A) ... B) ...`, say of what is asked."""

import itertools
import re
import string
from collections.abc import Sequence
from dataclasses import fields, replace
from datetime import timedelta
from itertools import pairwise

from ego3d_ros.core.nouns import ANYTHING
from ego3d_ros.core.recall import Span
from ego3d_ros.memory.search.words import terms_of, words_of
from ego3d_ros.query import ir
from ego3d_ros.query.frontends.grammar.chart import Text
from ego3d_ros.query.frontends.grammar.clauses import event_of, is_loosely_told
from ego3d_ros.query.frontends.grammar.loader import grammar
from ego3d_ros.query.frontends.grammar.things import like
from ego3d_ros.query.frontends.reader import LONGEST_CLAUSE, Reader
from ego3d_ros.query.phrases import event_name
from ego3d_ros.query.subjects import EGO, Events, Rank, Selector, Subject, Time

_MOST_DAYS = 31
_ITEM = re.compile(r'(?<![\w.:-])\(?([a-z1-9])(?:\)|[.:](?=\s))', re.IGNORECASE)


def _event(reader: Reader, text: str) -> Subject | None:
    words = reader.words(text)
    parts = reader.parse('anchor', words) if len(words) <= LONGEST_CLAUSE else None
    event: Subject | None = event_of(parts) if parts else None
    if event is None or is_loosely_told(event):
        event = event_of(reader.parse('description', words) or {'event': 'text', 'text': text})
    return event


def listed_events(reader: Reader, text: str, options: Sequence[str]) -> ir.Query | None:
    """Read a question whose events are labelled `A) ... B) ...`, or are its options."""
    head, items = _items(text)
    if not (items or options):
        return None
    words = reader.words(head)
    spans = dict(reader.scan('period', words))
    if reader.parse('at_once', words) and options:
        return _coinciding(reader, Events(event='any', time=Time()), options)
    pick = reader.parse('order_head', words)
    events = [_event(reader, each) for each in items or options] if pick is not None else []
    if len(events) < 2 or None in events or spans:
        return None
    sequences = () if items else tuple((at,) for at in range(len(events)))
    return ir.Order(among=tuple(filter(None, events)), pick=pick, sequences=sequences)


def _coinciding(reader: Reader, events: Events, options: Sequence[str]) -> ir.Query | None:
    statements = []
    for option in options:
        words = tuple(
            itertools.dropwhile({'it', 'he', 'she', 'they'}.__contains__, reader.words(option))
        )
        starts = [
            at
            for at, word in enumerate(words)
            if word in ('and', 'while')
            and grammar().prefixes('agent', reader.text(words), at + 1)
            and not grammar().prefixes('agent', reader.text(words), max(at - 1, 0))
        ]
        pieces = (words[a + 1 : b] for a, b in pairwise([-1, *starts, len(words)]))
        parts = [_event(reader, ' '.join(piece)) for piece in pieces]
        if None in parts:
            return None
        statements.append(tuple(replace(p, agents=p.agents or events.agents) for p in parts if p))
    return ir.Coincide(among=tuple(statements), time=events.time or Time())


def with_options(reader: Reader, query: ir.Query, options: Sequence[str]) -> ir.Query | None:
    """Put into a query what its options say of what is asked."""
    if not options:
        return query
    match query:
        case ir.Listing(subject=Selector(rank=Rank(measure=str(measure), nth=0) as rank) as kind):
            among = [like(reader.phrase(option), kind) for option in options]
            if (
                among[1:]
                and all(among)
                and replace(kind.bare, noun=ANYTHING, rank=None) == Selector()
            ):
                shared = {each.name: getattr(query, each.name) for each in fields(ir.Query)}
                return ir.Choose(
                    among=tuple(among),
                    measure=measure,
                    more=rank.more,
                    origin=rank.origin or EGO,
                    **shared,
                )
        case ir.Who(among=()):
            named = (agent for option in options for agent in reader.agents(option))
            return replace(query, among=tuple(dict.fromkeys(named)))
        case ir.When(ago=False):
            return replace(query, among=_times(reader, options))
        case ir.Order(sequences=(), whether=False):
            return replace(
                query, sequences=tuple(_sequence(reader, o, query.among) for o in options)
            )
        case ir.Summarise(subject=events):
            return (
                _coinciding(reader, events, options) if events.time and events.time.links else None
            )
    return query


def _times(reader: Reader, options: Sequence[str]) -> tuple[Time, ...]:
    """Return each option's time, on the question's day or else on each of the memory's."""
    known, calendar = reader.known, reader.known.calendar
    count = min((calendar.today - calendar.first_day).days + 1, _MOST_DAYS)
    times = []
    for day in [known.day] if known.day else [calendar.today - timedelta(n) for n in range(count)]:
        for option in options:
            text = Text(reader.words(option), replace(known, day=day), reader.deadline)
            times.append(Time().within(grammar().parse('option_time', text) or Span(0, 0)))
    return tuple(times)


def _sequence(reader: Reader, option: str, events: Sequence[Subject]) -> tuple[int, ...]:
    """Read "B", "B-A-C", "2, 1, 3", or the events in words, as indices of the events."""
    labels = [word for word in words_of(option) if word not in ('then', 'and')]
    if len(events) == 2 and labels[:1] in (['before'], ['after']):
        return (0, 1) if labels[0] == 'before' else (1, 0)
    for alphabet in (string.ascii_lowercase[: len(events)], '123456789'[: len(events)]):
        if labels and all(set(label) <= set(alphabet) for label in labels):
            return tuple(alphabet.index(letter) for letter in ''.join(labels))
    told = [{*terms_of(event_name(each)), *each.agents} for each in events]
    sequence = []
    for part in re.split(r',? (?:and )?then |[,;>\u2192]', option):
        said = {*terms_of(part), *(name for _, name in reader.scan('agent', reader.words(part)))}
        shared = [len(said & terms) for terms in told]
        sequence += [shared.index(max(shared))] * (shared.count(max(shared)) == 1)
    return tuple(sequence)


def _items(text: str) -> tuple[str, list[str]]:
    """Split `head A) ... B) ...` or `head 1. ... 2. ...`."""
    for labels in (string.ascii_lowercase, '123456789'):
        found: list[re.Match[str]] = []
        for label in _ITEM.finditer(text):
            found += [label] * (label[1].lower() == labels[len(found) : len(found) + 1])
        if len(found) > 1:
            ends = [each.start() for each in found[1:]] + [len(text)]
            items = (text[each.end() : end] for each, end in zip(found, ends, strict=True))
            return text[: found[0].start()], [re.sub(r'\W*\b(or|and)\W*$', '', i) for i in items]
    return text, []
