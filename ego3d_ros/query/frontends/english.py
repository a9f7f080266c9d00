"""Reads English into a query: every word of the question, or not at all."""

import itertools
import re
import string
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache, partial, reduce
from itertools import pairwise
from operator import and_
from typing import Any

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.recall import ALWAYS, Span
from ego3d_ros.memory.search.words import terms_of, words_of
from ego3d_ros.query import ir
from ego3d_ros.query.frontends.conversation import (
    both,
    continued,
    refers_back,
    resolved,
    topic_of_query,
)
from ego3d_ros.query.frontends.grammar.chart import Text
from ego3d_ros.query.frontends.grammar.clauses import is_past
from ego3d_ros.query.frontends.grammar.lexicon import Lexicon
from ego3d_ros.query.frontends.grammar.phrases import IT
from ego3d_ros.query.frontends.grammar.questions import grammar
from ego3d_ros.query.frontends.grammar.requests.past import event_of
from ego3d_ros.query.frontends.grammar.spelling import corrected
from ego3d_ros.query.frontends.grammar.words import RESERVED
from ego3d_ros.query.frontends.sentence import DETERMINERS, FILLERS, Sentence, without_fillers
from ego3d_ros.query.nouns import (
    ANYTHING,
    CLOTHES,
    KNOWN_NOUNS,
    ROLES,
    SCENERY,
    canonical,
    head_of,
    plural,
    singular,
)
from ego3d_ros.query.phrases import event_name, quoted
from ego3d_ros.query.render.options import strip_letters
from ego3d_ros.query.subjects import ME, Events, Selector, Subject, Time, is_robots, parts_of
from ego3d_ros.query.tokens import as_written, punctuated

MAX_WORDS = 200
_LONGEST_CLAUSE = 14
_MOST_DAYS = 31
_COMMONEST = ('how', 'far', 'is', 'the', 'are', 'what', 'where', 'which', 'many', 'who', 'when')
_ITEM = re.compile(r'(?<![\w.:-])\(?([a-z1-9])(?:\)|[.:](?=\s))', re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    """A query, and what the asker should know about how it was arrived at.

    Attributes:
        is_understood: If not, the query only hands the words on, as an open question.
    """

    query: ir.Query
    notices: tuple[Notice, ...] = ()
    is_understood: bool = True


@cache
def _own_words() -> tuple[str, ...]:
    nouns = sorted(KNOWN_NOUNS | SCENERY | CLOTHES | ROLES)
    groups = (_COMMONEST, nouns, map(plural, nouns), sorted(grammar().words | RESERVED | FILLERS))
    return tuple(word for group in groups for words in group for word in words.split())


class Parser:
    """Knows the grammar's words, and the names of one map and one memory."""

    def __init__(self, known: Lexicon | None = None, deadline: Deadline | None = None) -> None:
        self._known = known or Lexicon()
        self._deadline = deadline or Deadline()
        self._spellings = dict.fromkeys((*self._known.words, *_own_words()))

    def words(self, text: str) -> tuple[str, ...]:
        """Return the words of a text, with slips undone and without those that say nothing."""
        return self._sentence(text).words

    def phrase(self, text: str, rule: str = 'thing') -> Selector | None:
        """Return what a referring phrase says, or a `predicate` such as `on the left`."""
        thing = self._parse(rule, self.words(text))
        return None if thing is None or IT in parts_of(thing, Selector) else thing

    def agents(self, text: str) -> tuple[str, ...]:
        """Return the agents that a text names, if it says nothing else."""
        words = tuple(w for w in self.words(text) if w not in ('only', 'then', 'first'))
        parts = self._parse('agents', words) if len(words) <= _LONGEST_CLAUSE else None
        return parts['agents'] if parts else ()

    def mentions(self, text: str, *, definite: bool = False) -> list[tuple[str, Selector]]:
        """Return the phrases for things in any text, understood as a whole or not.

        Args:
            text: A question or an option.
            definite: Only "the" and a class of object, up to its noun: what is taken to be there.
        """
        return self._mentions(self.words(text)[:MAX_WORDS], definite=definite)

    def condition(self, text: str) -> ir.Query | None:
        """Return the query of yes or no that a standing question comes to."""
        query = self._parse('condition', self.words(text))
        return query and resolved(query, None)

    def question(
        self, text: str, options: Sequence[str] = (), previous: ir.Query | None = None
    ) -> Reading:
        """Return the query that a question comes to. It may go on from a previous one."""
        sentence = self._sentence(text)
        days = (day for _, day in self._scan('day', sentence.words))
        self._known = replace(self._known, day=next(days, None))
        options = strip_letters(options)
        query, ignored = self._listed_events(text, options), ()
        if query is None and len(sentence.words) <= MAX_WORDS:
            query, ignored = self._read(sentence, options, previous)
        query = query and self._with_options(query, options)
        notices = [Notice(NoticeCode.SPELLING, f'I read {sentence.slips}.')] * bool(sentence.slips)
        if query is None:
            return Reading(self.open_question(text, previous), tuple(notices), is_understood=False)
        notices += [
            Notice(NoticeCode.WORDS_IGNORED, f'I passed over {quoted(e)}.') for e in ignored
        ]
        return Reading(replace(query, say_in=sentence.unit), tuple(notices))

    def open_question(self, text: str, previous: ir.Query | None = None) -> ir.Describe:
        """Return the query that hands words on, with the agents and the time that they name."""
        words = self.words(text)[:MAX_WORDS]
        agents = tuple(dict.fromkeys(name for _, name in self._scan('agent', words)))
        periods = [each for each in self._scan('period', words) if each[1] != ALWAYS]
        is_of_fleet = set(agents) - {self._known.asker} or not {'robots', 'fleet'}.isdisjoint(words)
        is_timed = periods and not {'is', 'are', 'will', 'would', 'does', 'do'} & set(words)
        if not (is_of_fleet or is_timed or is_past(words)):
            is_about_it = previous and refers_back(words) and not self.mentions(text, definite=True)
            return ir.Describe(text=text, subject=topic_of_query(previous) if is_about_it else None)
        time = Time().within(reduce(and_, (span for _, span in periods), ALWAYS))
        agents = agents or (ME,) * bool(
            self._known.asker and {'i', 'you', 'my', 'your'} & set(words)
        )
        is_dated = self._known.day or {'last', 'past', 'this', 'ago', 'since', 'tonight'} & set(
            words
        )
        events = Events(event='any', agents=agents, time=time)
        return ir.Describe(text=text, subject=events, daily=bool(periods and not is_dated))

    def _sentence(self, text: str) -> Sentence:
        typed, marks = punctuated(text)
        known = self._known
        spelt = [corrected(word, self._spellings, known.is_used) for word in typed[: 2 * MAX_WORDS]]
        slips = ', '.join(
            dict.fromkeys(f"'{a}' as '{b}'" for a, b in zip(typed, spelt, strict=False) if a != b)
        )
        return without_fillers(Sentence(tuple(spelt), marks, slips))

    def _text(self, words: tuple[str, ...]) -> Text:
        return Text(words, self._known, self._deadline)

    def _parse(self, rule: str, words: tuple[str, ...]) -> Any:
        return grammar().parse(rule, self._text(words)) if len(words) <= MAX_WORDS else None

    def _scan(self, rule: str, words: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
        """Yield the longest match of a rule wherever there is one, from left to right."""
        text, start = self._text(words), 0
        while start < len(words):
            found = grammar().prefixes(rule, text, start)
            end = max(found, default=start + 1)
            if found:
                yield ' '.join(words[start:end]), found[end]
            start = end

    def _mentions(self, words: tuple[str, ...], *, definite: bool) -> list[tuple[str, Selector]]:
        text, things, start = self._text(words), {}, 0
        while start < len(words):
            readings = (
                grammar().prefixes('described', text, start)
                if not definite or words[start] == 'the'
                else {}
            )
            fitting = [end for end, thing in readings.items() if self._is_mention(thing, definite)]
            end = (min if definite else max)(fitting, default=start + 1)
            if fitting:
                said = itertools.dropwhile(lambda w: w in DETERMINERS, words[start:end])
                things[as_written(said)] = readings[end]
            start = end
        return list(things.items())

    def _is_mention(self, thing: Selector, definite: bool) -> bool:
        noun = head_of(thing.noun)
        if definite:
            return (noun in KNOWN_NOUNS or noun in self._known.labels) and noun not in SCENERY
        is_noun = noun in KNOWN_NOUNS or noun not in grammar().words
        return is_noun and canonical(noun) != ANYTHING and not is_robots(thing)

    def _read(
        self, sentence: Sentence, options: Sequence[str], previous: ir.Query | None
    ) -> tuple[ir.Query | None, Sequence[str]]:
        """Return the query of the whole, or of two parts, or of all but some asides."""
        words, text = sentence.words, self._text(sentence.words)
        readings = grammar().prefixes('question', text, 0)
        if query := self._following(words, readings.get(len(words)), previous):
            return query, ()
        for end in sorted(readings, reverse=True):
            is_joint = words[end : end + 1] == ('and',) or sentence.ends_at(end)
            first = resolved(readings[end], previous) if is_joint and end < len(words) else None
            rest = first and self._parse('question', words[end:])
            if first and (second := self._following(words[end:], rest, first)) and not options:
                return both(first, words[:end], second), ()
        for start, end, query in sentence.questions(partial(grammar().prefixes, 'question', text)):
            things = [*self._mentions(words[:start], definite=False)]
            is_thing = lambda w: (
                singular(w) in KNOWN_NOUNS - {'object', 'one'} or singular(w) in self._known.labels
            )  # noqa: E731
            ignored = sentence.asides(start, end, isinstance(query, ir.Goal), is_thing)
            whole = resolved(
                query,
                previous,
                [t for _, t in things if is_thing(head_of(t.noun))] or [t for _, t in things],
            )
            if ignored is not None and whole:
                return whole, ignored
        return None, ()

    def _following(
        self, words: tuple[str, ...], whole: ir.Query | None, previous: ir.Query | None
    ) -> ir.Query | None:
        is_fragment = previous and (whole is None or words[:1] == ('and',))
        change = self._parse('follow_up', words) if is_fragment else None
        return (previous and change and continued(previous, change)) or (
            whole and resolved(whole, previous)
        )

    def _event(self, text: str) -> Subject | None:
        words = self.words(text)
        parts = self._parse('anchor', words) if len(words) <= _LONGEST_CLAUSE else None
        parts = parts or self._parse('description', words) or {'event': 'text', 'text': text}
        return event_of({key: value for key, value in parts.items() if key != 'same'})

    def _listed_events(self, text: str, options: Sequence[str]) -> ir.Query | None:
        """Read a question whose events are labelled `A) ... B) ...`, or are its options."""
        head, items = _items(text)
        if not (items or options):
            return None
        words = self.words(head)
        spans = dict(self._scan('period', words))
        if self._parse('at_once', words) and options:
            return self._coinciding(Events(event='any', time=Time()), options)
        pick = self._parse('order_head', words)
        events = [self._event(each) for each in items or options] if pick is not None else []
        if len(events) < 2 or None in events or spans:
            return None
        sequences = () if items else tuple((at,) for at in range(len(events)))
        return ir.Order(among=tuple(filter(None, events)), pick=pick, sequences=sequences)

    def _coinciding(self, events: Events, options: Sequence[str]) -> ir.Query | None:
        statements = []
        for option in options:
            words = tuple(
                itertools.dropwhile({'it', 'he', 'she', 'they'}.__contains__, self.words(option))
            )
            starts = [
                at
                for at, word in enumerate(words)
                if word in ('and', 'while')
                and grammar().prefixes('agent', self._text(words), at + 1)
                and not grammar().prefixes('agent', self._text(words), max(at - 1, 0))
            ]
            pieces = (words[a + 1 : b] for a, b in pairwise([-1, *starts, len(words)]))
            parts = [self._event(' '.join(piece)) for piece in pieces]
            if None in parts:
                return None
            statements.append(
                tuple(replace(p, agents=p.agents or events.agents) for p in parts if p)
            )
        return ir.Coincide(among=tuple(statements), time=events.time or Time())

    def _with_options(self, query: ir.Query, options: Sequence[str]) -> ir.Query | None:
        """Put into a query what its options say of what is asked."""
        if isinstance(query, ir.Choose) and not query.among:
            among = [self.phrase(option) for option in options]
            if among[1:] and all(among):
                return replace(query, among=tuple(filter(None, among)), then=None)
            return (
                None
                if query.moves or query.then is None
                else replace(query.then, ahead=query.ahead)
            )
        if not options:
            return query
        match query:
            case ir.Who(among=()):
                named = (agent for option in options for agent in self.agents(option))
                return replace(query, among=tuple(dict.fromkeys(named)))
            case ir.When(ago=False):
                return replace(query, among=self._times(options))
            case ir.Order(sequences=(), whether=False):
                return replace(
                    query, sequences=tuple(self._sequence(o, query.among) for o in options)
                )
            case ir.Summarise(subject=events):
                return (
                    self._coinciding(events, options) if events.time and events.time.links else None
                )
        return query

    def _times(self, options: Sequence[str]) -> tuple[Time, ...]:
        """Return each option's time, on the question's day or else on each of the memory's."""
        known, calendar = self._known, self._known.calendar
        count = min((calendar.today - calendar.first_day).days + 1, _MOST_DAYS)
        times = []
        for day in (
            [known.day] if known.day else [calendar.today - timedelta(n) for n in range(count)]
        ):
            for option in options:
                text = Text(self.words(option), replace(known, day=day), self._deadline)
                times.append(Time().within(grammar().parse('option_time', text) or Span(0, 0)))
        return tuple(times)

    def _sequence(self, option: str, events: Sequence[Subject]) -> tuple[int, ...]:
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
            said = {*terms_of(part), *(name for _, name in self._scan('agent', self.words(part)))}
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
