"""The rules that match words by a function: nouns, names, numbers, units and free text."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ego3d_ros.core.colours import COLOUR_WORDS
from ego3d_ros.core.nouns import CLOTHES, KNOWN_NOUNS, SCENERY, singular
from ego3d_ros.query.directions import COMPASS, SIDE_WORDS
from ego3d_ros.query.frontends.grammar.chart import Grammar, Terminal, Text
from ego3d_ros.query.frontends.grammar.lexicon import Lexicon, squeezed
from ego3d_ros.query.tokens import NUMBER_WORDS, as_written, read_number, tokenise, word_set
from ego3d_ros.query.units import UNITS

ORDINALS = 'first second third fourth fifth sixth seventh eighth ninth tenth'.split()  # noqa: SIM905

LOGIC = word_set("""
    all each every both either neither other another same different no not never none nor without
    except excluding besides but or if unless when while whether because so than also only too
    plus minus times divided multiplied squared twice half double total combined average mean
    median sum difference ratio percent percentage minimum maximum most least more less fewer many
    much few what which who whom whose where why how will would can could should shall may might
    must between within now ago before after earlier later soon yesterday today tomorrow tonight
    future previous last first again until since during week fortnight weekend month year oclock
    farther further farthest furthest closer closest nearer nearest faster fastest slower slowest
    bigger biggest larger largest smaller smallest taller tallest shorter shortest longer longest
    wider widest higher highest lower lowest leftmost rightmost usually always nothing nobody
""")  # fmt: skip
"""Words that change what is asked, and so are never swallowed as a description of something."""
_FUNCTION_WORDS = """
    a an the this that these those my our your its his her their some any and then as very is are
    am was were be been being do does did has have had get gets got i me we us you it they them he
    she him one ones there here ego robot myself to from of in on at by with for into onto over
    under above below beneath underneath among beyond near next beside around about past along
    across through toward towards away apart off up down out outside inside opposite relative
    compared morning afternoon evening noon midnight night ever already yet time moment far close
    nearby fast slow middle centre center speed velocity colour color height width length size
    direction angle bearing heading headed facing pointing looking going coming doing position
    location view camera perspective moving moves move moved parked stopped stationary still
    approaching receding see seen saw visible safe clear free blocked blocking assuming using
    counting ignoring including given considering id number anything something anyone someone
    anybody somebody everything everyone straight lie lies sits stands seem seems appear appears
    happen happens happened happening means status state vertically horizontally recently robots
    like everybody help thanks
"""
RESERVED = LOGIC.union(
    _FUNCTION_WORDS.split(), SIDE_WORDS, COMPASS, UNITS, NUMBER_WORDS, ORDINALS, COLOUR_WORDS
)
_VERB_LIKE = re.compile(r'\w{3,}(ing|ed)|\w+ly')
_NOUNS_ALL_THE_SAME = frozenset(
    {'ceiling', 'railing', 'awning', 'opening', 'scaffolding', 'dolly', 'painting'} | SCENERY
)
_AGENT_LIKE = re.compile(r'(?!id_|date_)[a-z]\w*_[a-z0-9]{1,3}|(robot|agent)(_\w+| ?\d+| [b-hj-z])')
_LONGEST_NAME = 6
_LONGEST_RUN = 40


def is_free(word: str) -> bool:
    """Whether the grammar gives a word no meaning of its own."""
    return word not in RESERVED and word.replace('_', '').isalpha()


def one_word(test: Callable[[str], object]) -> Terminal:
    """Return the terminal that matches any single word which passes a test."""
    return lambda text, at: [(at + 1, text.words[at])] if test(text.words[at]) else []


def _unless_agent(terminal: Terminal) -> Terminal:
    def match(text: Text, at: int) -> Iterable[tuple[int, Any]]:
        word = text.words[at]
        is_agent = is_free(word) and squeezed(word) in text.known.agent_keys
        return [] if is_agent and word not in text.known.labels else terminal(text, at)

    return match


def _starts(text: Text, start: int, most: int = _LONGEST_NAME) -> Iterator[tuple[int, str]]:
    for end in range(start + 1, min(start + most, len(text.words)) + 1):
        yield end, ' '.join(text.words[start:end])


def _known_noun(text: Text, start: int) -> Iterator[tuple[int, str]]:
    for end, said in _starts(text, start, 4):
        if singular(said) in KNOWN_NOUNS or singular(said) in text.known.labels:
            yield end, said


def _is_noun(word: str) -> bool:
    return is_free(word) and (not _VERB_LIKE.fullmatch(word) or word in _NOUNS_ALL_THE_SAME)


def _camera(text: Text, start: int) -> Iterator[tuple[int, str]]:
    for name in text.known.cameras:
        for words in (tokenise(name), tokenise(name.replace('_', ' '))):
            if words and text.words[start : start + len(words)] == words:
                yield start + len(words), name


def _agent(text: Text, start: int) -> Iterator[tuple[int, str]]:
    """Match a robot's name, or what looks like one: the answer then says that it is unknown."""
    known = text.known.agent_keys
    for end, said in _starts(text, start, 4):
        key = squeezed(said)
        short = key.removeprefix('robot').removeprefix('agent')
        if key in known and not key.isdigit() and (said == 'ego' or said not in RESERVED):
            yield end, known[key]
        elif short != key and short in known:
            yield end, known[short]
        elif _is_stranger(said, text.known):
            yield end, said.replace(' ', '_')


def _agent_like_a_word(text: Text, start: int) -> list[tuple[int, str]]:
    """A robot may be called "a" or "red"."""
    name = text.known.agent_keys.get(text.words[start])
    return [(start + 1, name)] if name else []


def _is_stranger(said: str, known: Lexicon) -> bool:
    stem = said.rstrip('0123456789')
    if stem != said and any(stem == each.rstrip('0123456789') for each in known.agent_keys):
        return True
    is_other = said.replace('_', ' ') in KNOWN_NOUNS | known.labels or said in map(
        str.lower, known.cameras
    )
    return bool(_AGENT_LIKE.fullmatch(said)) and not is_other


def _place(text: Text, start: int) -> Iterator[tuple[int, str]]:
    for end, said in _starts(text, start) if text.known.places else ():
        if name := text.known.place_keys.get(squeezed(said)):
            yield end, name


def _place_for_short(text: Text, start: int) -> Iterator[tuple[int, str]]:
    """Match "the gate" for "north gate", unless gates are things that the robots track."""
    for end, said in _starts(text, start, 2) if text.known.places else ():
        if (
            singular(said) not in text.known.labels
            and any(place.lower().endswith(f' {said}') for place in text.known.places)
            and not said.isdigit()
        ):
            yield end, said


def _number(text: Text, start: int) -> Iterator[tuple[int, float]]:
    if (read := read_number(text.words, start)) and read[0] < 1e6:
        yield read[1], read[0]


def _identifier(text: Text, start: int) -> Iterator[tuple[int, str]]:
    for end, said in _starts(text, start):
        if not re.fullmatch(r'[\w.]*\d[\w.]*|[a-f]+', text.words[end - 1]):
            return
        if any(letter.isdigit() for letter in said):
            yield end, as_written(said.split())


def _ordinal(text: Text, start: int) -> Iterator[tuple[int, int]]:
    word = text.words[start]
    if word in ORDINALS:
        yield start + 1, ORDINALS.index(word) + 1
    elif re.fullmatch(r'[1-9][0-9]{0,3}(st|nd|rd|th)', word):
        yield start + 1, int(word[:-2])


def _run(may_start: Callable[[str], object], least: int = 1) -> Terminal:
    """Return the terminal for free text, which ends at a word that changes the question."""

    def match(text: Text, start: int) -> Iterator[tuple[int, str]]:
        for end, said in _starts(text, start, _LONGEST_RUN) if may_start(text.words[start]) else ():
            if text.words[end - 1] in LOGIC or text.words[end - 1] in ORDINALS:
                return
            if end - start >= least:
                yield end, as_written(said.split())

    return match


def _any_words(text: Text, start: int) -> Iterator[tuple[int, str]]:
    yield from ((end, as_written(said.split())) for end, said in _starts(text, start, _LONGEST_RUN))


def _is_verb(word: str) -> bool:
    """Whether a word can start a deed that only text could tell of. Seeing is never one."""
    is_usable = is_free(word) or word in ('get', 'got', 'using', 'move', 'moved', 'close', 'clear')
    return is_usable and not word.startswith(('spot', 'detect', 'notic', 'observ', 'encounter'))


def _starts_a_statement(word: str) -> bool:
    return word in ('the', 'a', 'an', 'any', 'there') or (is_free(word) and '_' not in word)


def _unit(kind: str) -> Terminal:
    def match(text: Text, start: int) -> Iterator[tuple[int, float]]:
        unit, factor = UNITS.get(text.words[start], ('', 0.0))
        if unit == kind:
            yield start + 1, factor

    return match


def add_terminals(grammar: Grammar) -> None:
    """Add them. An unknown word costs, so that a reading which understands it is preferred."""
    add = grammar.add_terminal
    add('word', _unless_agent(one_word(is_free)), 1.0)
    add('participle', one_word(lambda w: is_free(w) and re.fullmatch(r'\w{2,}(ing|ed)', w)), 1.0)
    add('verb', one_word(lambda word: is_free(word) and word.endswith('s')), 1.5)
    add('noun', _known_noun)
    add('noun', _unless_agent(one_word(_is_noun)), 1.1)
    add('garment', one_word(lambda word: singular(word) in CLOTHES))
    add('colour_word', one_word(COLOUR_WORDS.__contains__))
    add('compass_word', one_word(COMPASS.__contains__))
    add('plain_words', _run(bool), 2.0, each_word=1.2)
    add('deed_words', _run(_is_verb), 2.0, each_word=1.2)
    add('statement_words', _unless_agent(_run(_starts_a_statement, least=2)), 2.0, each_word=1.2)
    add('any_words', _any_words, 3.0, each_word=1.3)
    add('camera', _camera)
    add('identifier', _identifier)
    add('agent', _agent, -0.2)
    add('agent', _agent_like_a_word, 0.9)
    add('place_name', _place, -0.1)
    add('place_name', _place_for_short, 0.3)
    add('number', _number)
    add('ordinal', _ordinal)
    for name, unit in (('length', 'm'), ('speed', 'm/s'), ('angle', 'rad'), ('duration', 's')):
        add(f'{name}_unit', _unit(unit))
