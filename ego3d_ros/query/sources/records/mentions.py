"""Finds a subject in records that are only text: captions, notes and imported logs.

All of its words must be in one sentence, and not be denied there. The sentence's subject says who
did it, since "I watched Ana open the door" is in one agent's memory and about another.
"""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from ego3d_ros.core.colours import COLOUR_WORDS, colour_match
from ego3d_ros.core.nouns import KNOWN_NOUNS, canonical, head_of, is_a, plural, singular
from ego3d_ros.core.recall import Scope, Span
from ego3d_ros.core.records import Episode, Imported, Note, Record, Summary
from ego3d_ros.memory.search.passages import sentences
from ego3d_ros.memory.search.words import STOP_WORDS, stem, words_of
from ego3d_ros.query.sources.records.memory import Memory
from ego3d_ros.query.sources.records.reads import MOST_TEXTS, note_unread
from ego3d_ros.query.sources.rows import Piece
from ego3d_ros.query.tokens import read_number, tokenise, word_set

Role = Literal['seen', 'own', 'done']
"""What the words are: a thing that the writer saw, its own state, or anything that was done."""


PLAIN = (Imported, Note, Summary)


_FORMS = tuple(
    forms.split('/')
    for forms in word_set(
        'arrive/arrived/came return/returned depart/departed/left take/took/taken find/found '
        'leave/left bring/brought buy/bought give/gave/given get/got '
        'go/went/gone come/came eat/ate/eaten drink/drank/drunk drive/drove/driven '
        'fall/fell/fallen break/broke/broken hold/held say/said tell/told speak/spoke/spoken '
        'write/wrote/written hear/heard run/ran sit/sat stand/stood throw/threw/thrown lose/lost '
        'meet/met send/sent ring/rang/rung sing/sang/sung sweep/swept build/built catch/caught '
        'wear/wore/worn pay/paid begin/began/begun stick/stuck hang/hung spill/spilt feed/fed '
        'draw/drew/drawn sleep/slept charging/recharging '
        'moving/driving/drove stopped/halted/stationary/idle/waiting'
    )
)
PAST_FORMS = frozenset(
    form for forms in _FORMS for form in forms[1:] if not form.endswith('ing')
) - {'stationary', 'idle', 'left', 'lost', 'run', 'come'}
# What is only wished, planned or tried did not happen, no more than what is denied.
_DENIALS = word_set(
    'no not never without nothing neither nor t cannot unable fail fails failed failing will '
    'would should must might shall if unless awaiting expecting expected missing'
)
_ONLY_INTENDED = re.compile(
    r'\b(?:(?:need|want|plan|hop|intend|attempt|ask|forg[eo]t|refus|suppos|schedul|tr[yi])\w*|going'
    r'|about|has|have|due|yet|told)(?: \w+)? to(?: be)?$'
    r'|\b(?:look|search|wait)\w* for(?: \w+){0,2}$'
)
_BREAKS = word_set(', ; but and then so')
_DETERMINERS = word_set('a an the its my')
_SELF = word_set('i we')
_OTHERS = word_set('he she they someone somebody')
_WATCHING = frozenset(map(stem, word_set('see saw seen watch notice observe spot spotted detect')))
_IDLE = STOP_WORDS | word_set(
    'use uses used using make made any some anything something ever already yet still also back'
)
_HEADS = word_set(
    'rack racks lane lanes path park stop station sign stand shed door key keys driver'
)
_ON_THE_SPOT = re.compile(
    r'(?i)\bhere\b|\bth(?:is|ese) (?:is|are|spot|place|room)\b'
    r'|(?:^|\b(?:i|we) (?:\w+ )?)(?:found|saw|spotted|noticed|left|put|placed|dropped|parked)\b'
    r'|\b(?:is|are) (?:in|inside|on|under|behind|beside|by|next to) (?:the|this|my)\b'
)
_TOKEN = re.compile(r'[^\W_]+|[,;]')


@dataclass(frozen=True)
class Wanted:
    """One group of spellings for each word that a sentence must hold."""

    groups: tuple[tuple[str, ...], ...]
    role: Role
    colour: str = ''

    @classmethod
    def deed(cls, text: str, role: Role = 'done') -> 'Wanted':
        """Want each word that matters, in any form. A record of using a thing seldom says "use"."""
        return cls(tuple(_forms(word) for word in telling_words(text)), role)

    @classmethod
    def thing(cls, noun: str, colour: str = '', details: Sequence[str] = ()) -> 'Wanted':
        """Want a noun by any name for it, and the words of its details."""
        *first, head = (*noun.removesuffix(head_of(noun)).split(), head_of(noun))
        rest = (*first, *telling_words(' '.join(details)))
        return cls((_forms(head), *map(_forms, rest)), 'seen', colour)


def telling_words(text: str) -> list[str]:
    """Return the words that a record must have to say the same."""
    return [word for word in words_of(text) if word not in _IDLE or word in ('up', 'off', 'out')]


def records_with(
    memory: Memory,
    wanted: Wanted,
    scope: Scope,
    types: Sequence[type[Record]],
    *,
    beside_runs: bool = False,
) -> list[Record]:
    """Return the records that have all the words, in order. Of too many, those at one end."""
    found = memory.recall.containing(
        wanted.groups,
        scope,
        types,
        beside_runs=beside_runs,
        newest_first=not memory.reads_forward,
        limit=MOST_TEXTS,
    )
    if len(found) == MOST_TEXTS:
        note_unread(memory, scope.span, found[-1].start_ns)
    return sorted(found, key=lambda record: record.start_ns)


def written(
    memory: Memory,
    wanted: Wanted,
    span: Span,
    place: str = '',
    types: Sequence[type[Record]] = PLAIN,
    *,
    beside_runs: bool = False,
) -> list[Piece]:
    """Return what any agent's text says, where the record is of the place or names it."""
    records = records_with(memory, wanted, memory.scope(span), types, beside_runs=beside_runs)
    places, pieces = memory.places_in(place), []
    for piece in _mentions(memory, records, wanted):
        is_note = wanted.role == 'seen' and isinstance(piece.record, Note)
        if is_note or not piece.place or (places and piece.place not in places):
            said = f' {" ".join(map(stem, words_of(piece.quote)))} '
            names = memory.contents.places if is_note else places or memory.contents.places
            named = [e for e in names if f' {" ".join(map(stem, words_of(e)))} ' in said][-1:]
            if is_note and (is_hearsay(piece) or named not in ([], [piece.place])):
                piece = replace(piece, record=replace(piece.record, position=None), place='')
            piece = replace(piece, place=named[0]) if named else piece
        if not places or piece.place in places:
            pieces.append(piece)
    return pieces


def is_hearsay(piece: Piece) -> bool:
    """Whether it is a note that only mentions a thing, which need not be where the writer was."""
    return isinstance(piece.record, Note) and not _ON_THE_SPOT.search(piece.quote)


def uncaptioned(record: Record) -> str:
    """Return a record's text without what a VLM wrote, on which nothing computed may rest."""
    return record.text.removesuffix(record.caption if isinstance(record, Episode) else '')


def number_said(piece: Piece, noun: str) -> float | None:
    """Return how many of a thing a sentence speaks of, if it says."""
    words, forms = tokenise(piece.quote), {*map(stem, _forms(head_of(noun)))}
    for at in (at for at, word in enumerate(words) if stem(word) in forms):
        for start in range(at - 1, max(at - 4, -1), -1):
            if number := read_number(words, start):
                return number[0]
        if singular(words[at]) == words[at]:
            return 1.0
    return None


def _nouns(noun: str) -> tuple[str, ...]:
    names = sorted(name for name in KNOWN_NOUNS if is_a(name, singular(noun)))
    return tuple(form for name in names for form in (name, plural(name)))


@lru_cache(maxsize=1024)
def _forms(word: str) -> tuple[str, ...]:
    forms = [form for group in _FORMS if stem(word) in map(stem, group) for form in group]
    return (word, singular(word), *forms, *(_nouns(word) if canonical(word) != 'object' else ()))


def _mentions(memory: Memory, records: Iterable[Record], wanted: Wanted) -> Iterator[Piece]:
    """Yield a piece for each agent that a record's text says it of."""
    stems = [{tuple(map(stem, form.split())) for form in group} for group in wanted.groups]
    names = {tuple(words_of(agent)): agent for agent in memory.contents.agents if len(agent) > 1}
    for record in records:
        memory.deadline.check()
        pieces: dict[tuple[str, bool], Piece] = {}
        for sentence in sentences(uncaptioned(record)):
            words = _TOKEN.findall(sentence.lower())
            found = _positions(words, stems, wanted.role)
            colours = [_colour_of(words, at) for at in found[0]] if found else []
            if wanted.colour:
                colours = [each for each in colours if colour_match(wanted.colour, each) == 1]
            if colours:
                doer = _doer(words[: min(found[0])], wanted.role, names)
                key = doer or record.agent, doer is None
                piece = Piece(record, key[0], record.place, sentence, key[1], colours[0])
                pieces.setdefault(key, piece)
        yield from pieces.values()


def _positions(words: list[str], stems: list[set[tuple[str, ...]]], role: Role) -> list[list[int]]:
    """Return where a sentence has each wanted word, or nothing if it lacks or denies one."""
    terms = tuple(map(stem, words))
    found = [
        [
            at
            for at in range(len(terms))
            if any(terms[at : at + n] in group for n in (1, 2))
            and words[at] not in STOP_WORDS - {'for'}  # A short word's stem may be one of these.
            and not _is_denied(words, at)
        ]
        for group in stems
    ]
    if role == 'own' and found:  # "the charging dock" is not charging.
        found[0] = [at for at in found[0] if not _is_noun(words, at)]
    elif role == 'seen' and found:  # A bike rack is no bike.
        found[0] = [
            at
            for at in found[0]
            if _HEADS.isdisjoint(words[at + 1 : at + 2]) or terms[at : at + 2] in stems[0]
        ]
    return found if all(found) else []


def denies(sentence: str) -> bool:
    """Whether any of a sentence is denied, or only intended."""
    words = _TOKEN.findall(sentence.lower())
    return any(_is_denied(words, at) for at in range(len(words)))


def _is_denied(words: list[str], at: int) -> bool:
    clause = list(itertools.takewhile(lambda w: w not in _BREAKS, reversed(words[:at])))[:5]
    after = ' '.join(words[at + 1 : at + 4])
    return bool(
        not _DENIALS.isdisjoint(clause)
        or _ONLY_INTENDED.search(' '.join(reversed(clause)))
        or after.startswith(('is not ', 'was not ', 'is gone', 'was gone', 'is missing', 'failed'))
    )


def _is_noun(words: list[str], at: int) -> bool:
    before, after = words[max(at - 1, 0)], words[at + 1 : at + 2]
    return before in _DETERMINERS or after in (['station'], ['dock'], ['bay'], ['area'], ['sign'])


def _colour_of(words: list[str], noun: int) -> str:
    """Return the colour that is said of a noun, which in "a red car by a truck" is the car's."""
    for word in reversed(words[max(noun - 3, 0) : noun]):
        if word in COLOUR_WORDS:
            return word
        if word in _DETERMINERS | _BREAKS | KNOWN_NOUNS - {'pickup', 'semi'} | {'near', 'by', 'on'}:
            break
    after = re.match(r'(?:is|was|in|wearing|painted)(?: an?)? (\w+)', ' '.join(words[noun + 1 :]))
    return after[1] if after and after[1] in COLOUR_WORDS else ''


def _doer(before: list[str], role: Role, names: dict[tuple[str, ...], str]) -> str | None:
    """Return the agent that is named last, '' for the writer, or `None` for somebody else."""
    watched = False
    for end in range(len(before), 0, -1):
        word = before[end - 1]
        if word in _SELF:
            break
        named = next(
            (
                name
                for parts, name in names.items()
                if tuple(before[end - len(parts) : end]) == parts
            ),
            '',
        )
        if named and (role != 'seen' or watched):
            return named
        watched = watched or stem(word) in _WATCHING
        is_subject = end >= len(before) - 2 and singular(word) in KNOWN_NOUNS
        if role == 'own' and (watched or word in _OTHERS or is_subject):
            return None
        is_passive = word in ('was', 'were') and before[0] in ('the', 'a', 'an')
        if role == 'done' and (is_passive or word in _OTHERS or is_a(singular(word), 'person')):
            return None
    return ''
