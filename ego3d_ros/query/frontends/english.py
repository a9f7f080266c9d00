"""Reads a question or a phrase: every word of it, or not at all."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.query.frontends.grammar.chart import Text
from ego3d_ros.query.frontends.grammar.questions import QUESTIONS
from ego3d_ros.query.frontends.grammar.spelling import COMMONEST, corrected
from ego3d_ros.query.frontends.grammar.words import RESERVED
from ego3d_ros.query.ir import Choose, Find, Plan
from ego3d_ros.query.nouns import (
    ANYTHING,
    CLOTHES,
    KNOWN_NOUNS,
    ROLES,
    SCENERY,
    plural,
    singular,
)
from ego3d_ros.query.render.options import strip_letters
from ego3d_ros.query.subjects import EGO, IT, Rank, Thing
from ego3d_ros.query.tokens import tokenise
from ego3d_ros.query.units import UNITS

MAX_WORDS = 120

_FILLERS = (
    'please|pls|plz|kindly|roughly|approximately|approx|exactly(?! (?:\\d|one|two|three|four|five))'
    '|precisely|currently|actually|really|directly|just|somewhere|slightly'
    '|(?<!my )(?<!the )(?<!our )(?<!your )right now|(?<!than )now|at (?:the|this) moment|at present'
)
_FILLER = re.compile(rf'\b(?:{_FILLERS})\b')
_IN_UNIT = re.compile(rf'\b(?:(?:measured |expressed )?in|(?<=how many)) ({"|".join(UNITS)})\b')
_NOUNS = sorted(KNOWN_NOUNS | SCENERY | CLOTHES | ROLES)
_LEXICON = dict.fromkeys(
    word
    for group in (
        COMMONEST,
        _NOUNS,
        map(plural, _NOUNS),
        sorted(QUESTIONS.words | RESERVED),
        re.findall('[a-z]{3,}', _FILLERS),
    )
    for words in group
    for word in words.split()
)


@dataclass(frozen=True)
class Reading:
    """A plan, and what the asker should know about how it was arrived at."""

    plan: Plan
    warnings: tuple[Notice, ...] = ()


class Parser:
    """Knows the labels and camera names of one map, beside the words of the grammar."""

    def __init__(self, world: CognitiveMap | None = None, deadline: Deadline | None = None) -> None:
        """Collect the map's names."""
        objects = world.objects if world else ()
        labels = {thing.label for thing in objects} | set(world.vocabulary if world else ())
        self._labels = {singular(' '.join(tokenise(name.replace('_', ' ')))) for name in labels}
        self._cameras = {view.camera for thing in objects for view in thing.views}
        self._cameras |= {camera.name for camera in (world.cameras if world else ())}
        self._deadline = deadline or Deadline()
        names = (*self._labels, *map(plural, self._labels), *self._cameras)
        self._lexicon = _LEXICON | dict.fromkeys(
            word for name in sorted(names) for word in tokenise(f'{name} {name.replace("_", " ")}')
        )

    def words(self, text: str) -> tuple[str, ...]:
        """Return the words of a text, with slips undone and without those that say nothing."""
        return _plain(corrected(tokenise(text), self._lexicon))

    def phrase(self, text: str, rule: Literal['thing', 'predicate'] = 'thing') -> Thing | None:
        """Return what a referring phrase says, or a predicate such as `on the left`."""
        things = (self._parse(rule, words) for words, _ in self._spellings(text))
        return next((thing for thing in things if thing not in (None, IT)), None)

    def mentions(self, text: str, *, definite: bool = False) -> list[Thing]:
        """Return the phrases for things in any text, understood as a whole or not.

        Args:
            text: A question or an option.
            definite: Only "the" and a class of object, up to its noun: what is taken to be there.
        """
        words = self.words(text)[:MAX_WORDS]
        chart = Text(words, self._labels, self._cameras, self._deadline)
        things, start = [], 0
        while start < len(words):
            readings = QUESTIONS.prefixes('thing', chart, start)
            if definite and words[start] != 'the':
                readings = {}
            fitting = {
                end: thing
                for end, thing in readings.items()
                if thing in (EGO, IT) or self._is_mention(thing, definite=definite)
            }
            end = (min if definite else max)(fitting, default=start + 1)
            if fitting and fitting[end] not in (EGO, IT):
                things.append(fitting[end])
            start = end
        return list(dict.fromkeys(things))

    def _is_mention(self, thing: Thing, *, definite: bool) -> bool:
        is_class = thing.noun in KNOWN_NOUNS or thing.noun in self._labels
        if definite:
            return is_class and thing.noun not in SCENERY
        return thing.noun not in QUESTIONS.words - KNOWN_NOUNS and thing.noun != ANYTHING

    def question(self, text: str, options: Sequence[str] = ()) -> Reading | None:
        """Return the plan for a question, or `None` if any of it is not understood."""
        for words, warnings in self._spellings(text):
            said = ' '.join(words)
            unit = _IN_UNIT.search(said)
            if unit and not unit[0].startswith(' '):
                said = said.replace(unit[0], '', 1)
            plan = self._parse('question', tuple(said.split()))
            if isinstance(plan, Choose) and not plan.among:
                plan = self._with_candidates(plan, options, words)
            if plan is not None:
                return Reading(
                    plan.model_copy(update={'say_in': unit[1] if unit else ''}), warnings
                )
        return None

    def _with_candidates(
        self, plan: Choose, options: Sequence[str], words: tuple[str, ...]
    ) -> Plan | None:
        """Complete "which is closer?" from the options, or else from all that is in the map."""
        noun = next((singular(word) for word in words[:4] if singular(word) in KNOWN_NOUNS), '')
        noun = noun or ('person' if 'who' in words else ANYTHING)
        among = [self.phrase(option) for option in strip_letters(options)]
        if len(among) > 1 and all(among):
            return plan.model_copy(update={'among': tuple(among)})
        if plan.moves:
            return None
        rank = Rank(plan.measure, plan.more, origin=None if plan.origin == EGO else plan.origin)
        return Find(target=replace(Thing(noun=noun, said=noun), rank=rank), ahead=plan.ahead)

    def _spellings(self, text: str) -> Iterator[tuple[tuple[str, ...], tuple[Notice, ...]]]:
        typed = tokenise(text)
        if len(typed) > MAX_WORDS:
            return
        careful, bold = (corrected(typed, self._lexicon, boldly=flag) for flag in (False, True))
        for words in dict.fromkeys((careful, typed, bold)):
            pairs = dict(zip(typed, words, strict=True))
            changes = ', '.join(f"'{a}' as '{b}'" for a, b in pairs.items() if a != b)
            yield (
                _plain(words),
                (Notice(NoticeCode.SPELLING, f'I read {changes}.'),) if changes else (),
            )

    def _parse(self, rule: str, words: tuple[str, ...]) -> Any:
        return QUESTIONS.parse(rule, Text(words, self._labels, self._cameras, self._deadline))


def _plain(words: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(_FILLER.sub('', ' '.join(words)).split())
