"""Finds a clause in records that are only text: captions, notes and imported logs.

All of its words must be in one sentence, and not be denied there. The sentence's subject says who
did it, since "I watched Ana open the door" is in one agent's memory and about another.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from ego3d_ros.core.colours import COLOUR_WORDS
from ego3d_ros.core.records import Record
from ego3d_ros.memory.search.passages import sentences
from ego3d_ros.memory.search.words import stem, words_of
from ego3d_ros.query.nouns import KNOWN_NOUNS, canonical, is_a, plural, singular
from ego3d_ros.query.sources.rows import Piece

Role = Literal['seen', 'own', 'done']
"""What the words are: a thing that the writer saw, its own state, or anything that was done."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_FORMS = tuple(
    forms.split('/')
    for forms in _set(
        'take/took/taken find/found leave/left bring/brought buy/bought give/gave/given get/got '
        'go/went/gone come/came eat/ate/eaten drink/drank/drunk drive/drove/driven '
        'fall/fell/fallen break/broke/broken hold/held say/said tell/told speak/spoke/spoken '
        'write/wrote/written hear/heard run/ran sit/sat stand/stood throw/threw/thrown lose/lost '
        'meet/met send/sent ring/rang/rung sing/sang/sung sweep/swept build/built catch/caught '
        'wear/wore/worn pay/paid begin/began/begun stick/stuck hang/hung spill/spilt feed/fed '
        'draw/drew/drawn sleep/slept fridge/refrigerator tv/television charging/recharging '
        'moving/driving/drove stopped/halted/stationary/idle/waiting'
    )
)
_DENIALS = _set('no not never without nothing neither nor t cannot')
_BREAKS = _set(', ; but and then so')
_DETERMINERS = _set('a an the its my')
_SELF = _set('i we')
_OTHERS = _set('he she they someone somebody')
_WATCHING = frozenset(map(stem, _set('see saw seen watch notice observe spot spotted detect')))
_TOKEN = re.compile(r'[^\W_]+|[,;]')


@dataclass(frozen=True)
class Wanted:
    """One group of spellings for each word that a sentence must hold."""

    groups: tuple[tuple[str, ...], ...]
    role: Role
    colours: int = 0

    @classmethod
    def words(cls, words: Iterable[str], role: Role) -> 'Wanted':
        """Want each word, in any of its forms."""
        return cls(tuple(_forms(part) for word in words for part in words_of(word)), role)

    @classmethod
    def thing(cls, phrase: str) -> 'Wanted':
        """Want a noun by any name for it, with its adjectives. The colours come first."""
        colours, words = split_colours(phrase)
        shades = [
            tuple(word for word, name in COLOUR_WORDS.items() if name == COLOUR_WORDS[colour])
            for colour in colours
        ]
        if len(words) > 1 and canonical(' '.join(words)) in KNOWN_NOUNS:
            nouns = _nouns(' '.join(words))
            if nouns:
                return cls((*shades, nouns), 'seen', len(shades))
        return cls((*shades, *(_forms(word) for word in words)), 'seen', len(shades))


def split_colours(phrase: str) -> tuple[list[str], list[str]]:
    """Return a noun phrase's colour words, and its other words. An orange alone is a thing."""
    words = [word for word in words_of(phrase) if word not in ('coloured', 'colored')]
    colours = [word for word in words if word in COLOUR_WORDS]
    rest = [word for word in words if word not in colours]
    if colours and rest[1:] == ['wearing']:
        rest.pop()
    return (colours, rest) if rest else (colours[:-1], colours[-1:])


def _nouns(noun: str) -> tuple[str, ...]:
    names = sorted(name for name in KNOWN_NOUNS if ' ' not in name and is_a(name, singular(noun)))
    return tuple(form for name in names for form in (name, plural(name)))


def _forms(word: str) -> tuple[str, ...]:
    forms = [form for group in _FORMS if stem(word) in map(stem, group) for form in group]
    return (word, singular(word), *forms, *(_nouns(word) if canonical(word) != 'object' else ()))


def mentions(
    texts: Iterable[tuple[Record, str]], wanted: Wanted, agents: Sequence[str]
) -> Iterator[Piece]:
    """Yield a piece for each agent that a record's text says it of."""
    stems = [frozenset(map(stem, group)) for group in wanted.groups]
    names = {tuple(words_of(agent)): agent for agent in agents if len(agent) > 1}
    for record, text in texts:
        pieces: dict[tuple[str, bool], Piece] = {}
        for sentence in sentences(text):
            words = _TOKEN.findall(sentence.lower())
            at = _position(words, stems, wanted)
            if at is not None:
                doer = _doer(words[:at], wanted.role, names)
                key = doer or record.agent, doer is None
                pieces.setdefault(key, Piece(record, key[0], record.place, sentence, key[1]))
        yield from pieces.values()


def _position(words: list[str], stems: list[frozenset[str]], wanted: Wanted) -> int | None:
    """Return where a sentence starts to say what is wanted."""
    terms = [stem(word) for word in words]
    places = [
        [at for at, term in enumerate(terms) if term in group and not _is_denied(words, at)]
        for group in stems
    ]
    if not all(places):
        return None
    colours, others = places[: wanted.colours], places[wanted.colours :]
    if wanted.role == 'own':  # "the charging dock" is not charging.
        others[0] = [at for at in others[0] if not _is_noun(words, at)]
    nouns = [at for group in others for at in group]
    if not others[0] or not all(_describes(words, colour, nouns) for colour in colours):
        return None
    return min(nouns)


def _is_denied(words: list[str], at: int) -> bool:
    for word in reversed(words[max(at - 5, 0) : at]):
        if word in _BREAKS:
            break
        if word in _DENIALS:
            return True
    return ' '.join(words[at + 1 : at + 4]).startswith(
        ('is not ', 'was not ', 'is gone', 'was gone')
    )


def _is_noun(words: list[str], at: int) -> bool:
    before, after = words[max(at - 1, 0)], words[at + 1 : at + 2]
    return before in _DETERMINERS or after in (['station'], ['dock'], ['bay'], ['area'], ['sign'])


def _describes(words: list[str], colours: list[int], nouns: list[int]) -> bool:
    """Whether a colour is said of the noun, as it is not in "a red car behind a white truck"."""
    for colour in colours:
        for noun in nouns:
            if 0 < noun - colour <= 3:
                between = set(words[colour + 1 : noun])
                if not between & (_DETERMINERS | KNOWN_NOUNS - {'pickup'} | {'near', 'by', 'on'}):
                    return True
            elif re.fullmatch(
                r'(is|was|in|wearing|painted)( a)?', ' '.join(words[noun + 1 : colour])
            ):
                return True
    return False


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
        if role == 'done' and (word in _OTHERS or is_a(singular(word), 'person')):
            return None
    return ''
