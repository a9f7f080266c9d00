"""Reads English into a query: every word of the question, or not at all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import and_

from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.nouns import ANYTHING, KNOWN_NOUNS, head_of, singular
from ego3d_ros.core.recall import ALWAYS
from ego3d_ros.query import ir
from ego3d_ros.query.frontends.conversation import (
    both,
    continued,
    landmarks_meant,
    refers_back,
    resolved,
    topic_of_query,
)
from ego3d_ros.query.frontends.grammar.clauses import is_past
from ego3d_ros.query.frontends.grammar.loader import grammar
from ego3d_ros.query.frontends.multiple_choice import listed_events, with_options
from ego3d_ros.query.frontends.reader import MAX_WORDS, Reader
from ego3d_ros.query.frontends.sentence import Sentence
from ego3d_ros.query.options import strip_letters
from ego3d_ros.query.phrases import quoted
from ego3d_ros.query.subjects import EGO, ME, Events, Time, subjects_in


@dataclass(frozen=True)
class Reading:
    """A query, and what the asker should know about how it was arrived at.

    Attributes:
        is_understood: If not, the query only hands the words on, as an open question.
    """

    query: ir.Query
    notices: tuple[Notice, ...] = ()
    is_understood: bool = True


class Parser(Reader):
    """Reads whole questions."""

    def condition(self, text: str) -> ir.Query | None:
        """Return the query of yes or no that a standing question comes to."""
        query = self.parse('condition', self.words(text))
        return query and resolved(query, None)

    def question(
        self, text: str, options: Sequence[str] = (), previous: ir.Query | None = None
    ) -> Reading:
        """Return the query that a question comes to. It may go on from a previous one."""
        sentence = self.sentence(text)
        days = (day for _, day in self.scan('day', sentence.words))
        self.known = replace(self.known, day=next(days, None))
        options = strip_letters(options)
        query = listed_events(self, text, options)
        ignored: Sequence[str] = ()
        if query is None and len(sentence.words) <= MAX_WORDS:
            query, ignored = self._read(sentence, options, previous)
        query = query and with_options(self, query, options)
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
        agents = tuple(dict.fromkeys(name for _, name in self.scan('agent', words)))
        periods = [each for each in self.scan('period', words) if each[1] != ALWAYS]
        is_of_fleet = set(agents) - {self.known.asker} or not {'robots', 'fleet'}.isdisjoint(words)
        is_timed = periods and not {'is', 'are', 'will', 'would', 'does', 'do'} & set(words)
        if not (is_of_fleet or is_timed or (is_past(words) and words[:1] != ('if',))):
            is_about_it = previous and refers_back(words) and not self.mentions(text, definite=True)
            return ir.Describe(text=text, subject=topic_of_query(previous) if is_about_it else None)
        time = Time().within(reduce(and_, (span for _, span in periods), ALWAYS))
        agents = agents or (ME,) * bool(
            self.known.asker and {'i', 'you', 'my', 'your'} & set(words)
        )
        is_dated = self.known.day or {'last', 'past', 'this', 'ago', 'since', 'tonight'} & set(
            words
        )
        events = Events(event='any', agents=agents, time=time)
        return ir.Describe(text=text, subject=events, daily=bool(periods and not is_dated))

    def _read(
        self, sentence: Sentence, options: Sequence[str], previous: ir.Query | None
    ) -> tuple[ir.Query | None, Sequence[str]]:
        """Return the query of the whole, or of two parts, or of all but some asides."""
        words = sentence.words
        stops = frozenset(filter(sentence.ends_at, sentence.marks))
        text = replace(self.text(words), stops=stops)
        readings = grammar().prefixes('question', text, 0)
        if query := self._following(words, readings.get(len(words)), previous):
            return query, ()
        for end in sorted(readings, reverse=True):
            is_joint = words[end : end + 1] == ('and',) or sentence.ends_at(end)
            first = resolved(readings[end], previous) if is_joint and end < len(words) else None
            rest = first and self.parse('question', words[end:])
            # In "closer than the bin and the door", the last words are no question of their own.
            is_simple = not isinstance(first, ir.Check) and len({*subjects_in(first)} - {EGO}) == 1
            if not first or options or not (rest or is_simple or words[end + 1 :][:1] != ('the',)):
                continue
            if second := self._following(words[end:], rest, first):
                return both(first, words[:end], second), ()
        for start, end, query in sentence.questions(partial(grammar().prefixes, 'question', text)):
            things = [thing for _, thing in self._mentions(words[:start], definite=False)]
            known = [thing for thing in things if self._is_thing(head_of(thing.noun))]
            ignored = sentence.asides(start, end, isinstance(query, ir.Goal), self._is_thing)
            whole = resolved(query, previous, known or things)
            if ignored is not None and whole:
                return whole, ignored
        return None, ()

    def _is_thing(self, word: str) -> bool:
        noun = singular(word)
        return noun in self.known.labels or (noun in KNOWN_NOUNS and noun not in (ANYTHING, 'one'))

    def _following(
        self, words: tuple[str, ...], whole: ir.Query | None, previous: ir.Query | None
    ) -> ir.Query | None:
        is_fragment = previous and (whole is None or words[:1] == ('and',))
        change = self.parse('follow_up', words) if is_fragment else None
        meant = landmarks_meant(previous, words)
        following = previous and change and continued(previous, change, meant)
        return following or (whole and resolved(whole, previous, meant))
