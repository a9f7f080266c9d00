"""A small context-free parser over words, which returns the cheapest reading of the whole text.

A pattern is made of words, `(one | other)`, `[optional]` and `<rule>`. `<slot:rule>` gives that
rule's value to the action, and `<slot:rule>*` or `+` gives a tuple. Rules must not be
left-recursive. Of equally cheap readings, the one whose earlier parts are longest wins.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.query.frontends.grammar.lexicon import Lexicon

_Captures = tuple[tuple[str, Any], ...]
_Readings = dict[int, tuple[float, Any]]
"""By the position where a reading ends: its cost, and its value or captures."""
_Matcher = Callable[['Text', int], _Readings]
_Part = str | _Matcher
Terminal = Callable[['Text', int], Iterable[tuple[int, Any]]]
"""Yields the end and the value of each match that starts at a position."""

Action = Callable[[dict[str, Any], str, Lexicon], Any]
"""Takes the slots, the words and the lexicon, and returns the value or `None` to refuse."""

_MOST_REPEATS = 8
"""Nobody piles up more adjectives or clauses, and the work grows with the cube of it."""
_PIECE = re.compile(r"<[\w:]+>[*+]?|[()\[\]|]|[\w']+")


@dataclass(frozen=True)
class Text:
    """The words being parsed, the names that they may use, and where sentences start."""

    words: tuple[str, ...]
    known: Lexicon = field(default_factory=Lexicon)
    deadline: Deadline = field(default_factory=Deadline)
    stops: frozenset[int] = frozenset()
    chart: dict[tuple[str, int], _Readings] = field(default_factory=dict)


class Grammar:
    """Named rules. Adding to a name adds an alternative."""

    def __init__(self, in_one_sentence: Collection[str] = ()) -> None:
        self._in_one_sentence = in_one_sentence
        self._rules: dict[str, list[tuple[_Matcher, set[str]]]] = defaultdict(list)
        self._likely: dict[tuple[str, str], list[_Matcher]] = {}
        self._used: set[str] = set()
        self.words: set[str] = set()

    def add(self, name: str, pattern: str, action: Action | None, cost: float) -> None:
        """Add an alternative. With no action, its value is its only slot, or else its words."""
        matcher = self._alternatives(iter([*_PIECE.findall(pattern), ')']))
        many = set(re.findall(r'<(\w+):\w+>[*+]', pattern))
        self._used.update(re.findall(r'(\w+)>', pattern))

        def match(text: Text, start: int) -> _Readings:
            readings = {}
            for end, (spent, captures) in matcher(text, start).items():
                slots = dict(captures)
                if any(slots[key] != value for key, value in captures if key not in many):
                    continue  # A slot was filled twice: the words say more than the rule holds.
                slots.update({key: tuple(v for k, v in captures if k == key) for key in many})
                said = ' '.join(text.words[start:end])
                value = (
                    action(slots, said, text.known) if action else next(iter(slots.values()), said)
                )
                if value is not None:
                    readings[end] = (spent + cost, value)
            return readings

        self._rules[name].append((match, _openers(iter([*_PIECE.findall(pattern), ')']))))

    def require_defined(self) -> None:
        """Raise if a pattern refers to a rule that does not exist."""
        if unknown := self._used - self._rules.keys():
            raise NameError(f'there are no rules for {unknown}')

    def add_terminal(
        self, name: str, terminal: Terminal, cost: float = 0.0, each_word: float = 0.0
    ) -> None:
        """Add an alternative that is matched by a function, at a cost and a cost for each word."""

        def match(text: Text, start: int) -> _Readings:
            found = terminal(text, start)
            return {end: (cost + each_word * (end - start), value) for end, value in found}

        self._rules[name].append((match, {''}))

    def parse(self, name: str, text: Text) -> Any:
        """Return the value of the best reading of all the words, or `None`."""
        return self.prefixes(name, text, 0).get(len(text.words))

    def prefixes(self, name: str, text: Text, start: int) -> dict[int, Any]:
        """Return the value of the best reading from `start` to each place where one ends."""
        try:
            return {end: value for end, (_, value) in self._read(name, text, start).items()}
        except RecursionError:  # Phrases nested dozens deep.
            return {}

    def _read(self, name: str, text: Text, start: int) -> _Readings:
        if start >= len(text.words):
            return {}
        if (name, start) not in text.chart:
            text.deadline.check()
            readings = _cheapest([rule(text, start) for rule in self._at(name, text.words[start])])
            if name in self._in_one_sentence:
                last = min((stop for stop in text.stops if stop > start), default=len(text.words))
                readings = {end: reading for end, reading in readings.items() if end <= last}
            text.chart[name, start] = readings
        return text.chart[name, start]

    def _at(self, name: str, word: str) -> list[_Matcher]:
        """Return the alternatives of a rule that could start with a word."""
        word = word if word in self.words else ''
        if (name, word) not in self._likely:
            self._likely[name, word] = [
                match
                for match, openers in self._rules[name]
                if not openers.isdisjoint((word, ''))
                or any(self._at(each[1:], word) for each in openers if each[0] == '<')
            ]
        return self._likely[name, word]

    def _alternatives(self, pieces: Iterator[str]) -> _Matcher:
        """Compile up to the closing bracket."""
        options: list[list[_Part]] = [[]]
        for piece in pieces:
            if piece in ')]':
                options += [[]] if piece == ']' else []
                break
            if piece == '|':
                options.append([])
            elif piece in '([':
                options[-1].append(self._alternatives(pieces))
            elif piece.startswith('<'):
                options[-1].append(self._reference(piece))
            else:
                options[-1].append(piece)
                self.words.add(piece)
        # Most options start with a word, and need not be tried at any other.
        first = [parts[0] if parts and isinstance(parts[0], str) else '' for parts in options]
        at_word = {
            word: [
                parts for parts, start in zip(options, first, strict=True) if start in (word, '')
            ]
            for word in ('', *first)
        }

        def match(text: Text, start: int) -> _Readings:
            likely = at_word.get(text.words[start] if start < len(text.words) else '', at_word[''])
            if len(likely) == 1:
                return _sequence(likely[0], text, start)
            return _cheapest([_sequence(parts, text, start) for parts in likely])

        return match

    def _reference(self, piece: str) -> _Matcher:
        slot, _, name = piece.strip('<>*+').rpartition(':')

        def once(text: Text, start: int) -> _Readings:
            return {
                end: (cost, ((slot, value),) if slot else ())
                for end, (cost, value) in self._read(name, text, start).items()
            }

        def repeated(text: Text, start: int) -> _Readings:
            reached: _Readings = {start: (0.0, ())}
            fewest = {start: 0}
            for position in range(start, len(text.words)):
                if fewest.get(position, _MOST_REPEATS) < _MOST_REPEATS:
                    following = once(text, position)
                    _extend(reached, reached[position], following)
                    for end in following:
                        fewest[end] = min(fewest.get(end, _MOST_REPEATS), fewest[position] + 1)
            return {end: best for end, best in reached.items() if end > start or piece[-1] == '*'}

        return once if piece[-1] == '>' else repeated


def _openers(pieces: Iterator[str]) -> set[str]:
    """Return the words and `<rules` that a pattern can start with; `''` if it can be empty."""
    found, own = set[str](), {''}
    for piece in pieces:
        if piece in ')]|':
            found, own = found | own | ({''} if piece == ']' else set()), {''}
            if piece != '|':
                break
            continue
        name = piece.strip('<>*+').rpartition(':')[2]
        if piece in '([':
            first = _openers(pieces)
        else:
            first = {f'<{name}', *[''] * (piece[-1] == '*')} if piece[0] == '<' else {piece}
        own = own - {''} | first if '' in own else own
    return found


def _sequence(parts: list[_Part], text: Text, start: int) -> _Readings:
    reached: _Readings = {start: (0.0, ())}
    for part in parts:
        further: _Readings = {}
        for position in sorted(reached, reverse=True) if len(reached) > 1 else reached:
            if not isinstance(part, str):
                _extend(further, reached[position], part(text, position))
            elif text.words[position : position + 1] == (part,):
                further[position + 1] = reached[position]
        if not further:
            return further
        reached = further
    return reached


def _extend(best: _Readings, so_far: tuple[float, _Captures], following: _Readings) -> None:
    for end, (cost, captures) in following.items():
        if end not in best or so_far[0] + cost < best[end][0] - 1e-9:
            best[end] = (so_far[0] + cost, so_far[1] + captures)


def _cheapest(alternatives: Iterable[_Readings]) -> _Readings:
    best: _Readings = {}
    for readings in alternatives:
        for end, reading in readings.items():
            if end not in best or reading[0] < best[end][0] - 1e-9:
                best[end] = reading
    return best
