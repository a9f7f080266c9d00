"""Reads pieces of English by any rule of the grammar: words, phrases and names."""

import itertools
from collections.abc import Iterator
from functools import cache
from typing import Any

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.nouns import (
    ANYTHING,
    CLOTHES,
    KNOWN_NOUNS,
    ROLES,
    SCENERY,
    canonical,
    head_of,
    plural,
)
from ego3d_ros.query.frontends.grammar.chart import Text
from ego3d_ros.query.frontends.grammar.lexicon import Lexicon
from ego3d_ros.query.frontends.grammar.loader import grammar
from ego3d_ros.query.frontends.grammar.spelling import corrected
from ego3d_ros.query.frontends.grammar.terminals import RESERVED
from ego3d_ros.query.frontends.grammar.things import IT
from ego3d_ros.query.frontends.sentence import DETERMINERS, FILLERS, Sentence, without_fillers
from ego3d_ros.query.subjects import Selector, is_robots, parts_of
from ego3d_ros.query.tokens import as_written, punctuated

MAX_WORDS = 200
LONGEST_CLAUSE = 14
_COMMONEST = ('how', 'far', 'is', 'the', 'are', 'what', 'where', 'which', 'many', 'who', 'when')


@cache
def _own_words() -> tuple[str, ...]:
    nouns = sorted(KNOWN_NOUNS | SCENERY | CLOTHES | ROLES)
    groups = (_COMMONEST, nouns, map(plural, nouns), sorted(grammar().words | RESERVED | FILLERS))
    return tuple(word for group in groups for words in group for word in words.split())


class Reader:
    """Knows the grammar's words, and the names of one map and one memory."""

    def __init__(self, known: Lexicon | None = None, deadline: Deadline | None = None) -> None:
        self.known = known or Lexicon()
        self.deadline = deadline or Deadline()
        self._spellings = dict.fromkeys((*self.known.words, *_own_words()))

    def words(self, text: str) -> tuple[str, ...]:
        """Return the words of a text, with slips undone and without those that say nothing."""
        return self.sentence(text).words

    def phrase(self, text: str, rule: str = 'thing') -> Selector | None:
        """Return what a referring phrase says, or a `predicate` such as `on the left`."""
        thing = self.parse(rule, self.words(text))
        return None if thing is None or IT in parts_of(thing, Selector) else thing

    def agents(self, text: str) -> tuple[str, ...]:
        """Return the agents that a text names, if it says nothing else."""
        words = tuple(w for w in self.words(text) if w not in ('only', 'then', 'first'))
        parts = self.parse('agents', words) if len(words) <= LONGEST_CLAUSE else None
        return parts['agents'] if parts else ()

    def mentions(self, text: str, *, definite: bool = False) -> list[tuple[str, Selector]]:
        """Return the phrases for things in any text, understood as a whole or not.

        Args:
            text: A question or an option.
            definite: Only "the" and a class of object, up to its noun: what is taken to be there.
        """
        return self._mentions(self.words(text)[:MAX_WORDS], definite=definite)

    def sentence(self, text: str) -> Sentence:
        """Return the words of a text, and what was taken out of them."""
        typed, marks = punctuated(text)
        known = self.known
        spelt = [corrected(word, self._spellings, known.is_used) for word in typed[: 2 * MAX_WORDS]]
        slips = ', '.join(
            dict.fromkeys(f"'{a}' as '{b}'" for a, b in zip(typed, spelt, strict=False) if a != b)
        )
        return without_fillers(Sentence(tuple(spelt), marks, slips))

    def text(self, words: tuple[str, ...]) -> Text:
        """Return some words, ready to be parsed."""
        return Text(words, self.known, self.deadline)

    def parse(self, rule: str, words: tuple[str, ...]) -> Any:
        """Return what a rule makes of all the words, or `None`."""
        return grammar().parse(rule, self.text(words)) if len(words) <= MAX_WORDS else None

    def scan(self, rule: str, words: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
        """Yield the longest match of a rule wherever there is one, from left to right."""
        text, start = self.text(words), 0
        while start < len(words):
            found = grammar().prefixes(rule, text, start)
            end = max(found, default=start + 1)
            if found:
                yield ' '.join(words[start:end]), found[end]
            start = end

    def _mentions(self, words: tuple[str, ...], *, definite: bool) -> list[tuple[str, Selector]]:
        text, things, start = self.text(words), {}, 0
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
            return (noun in KNOWN_NOUNS or noun in self.known.labels) and noun not in SCENERY
        is_noun = noun in KNOWN_NOUNS or noun not in grammar().words
        return is_noun and canonical(noun) != ANYTHING and not is_robots(thing)
