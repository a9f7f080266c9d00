"""The smallest rules of the grammar: nouns, numbers, colours, directions and comparatives."""

import re
from collections.abc import Iterator

from ego3d_ros.core.colours import COLOUR_WORDS
from ego3d_ros.query.directions import COMPASS, SIDE_WORDS
from ego3d_ros.query.frontends.grammar.chart import Grammar, Terminal, Text
from ego3d_ros.query.nouns import CLOTHES, KNOWN_NOUNS, SCENERY, singular
from ego3d_ros.query.tokens import NUMBER_WORDS, read_number, tokenise
from ego3d_ros.query.units import UNITS

_ORDINALS = 'first second third fourth fifth sixth seventh eighth ninth tenth'.split()  # noqa: SIM905

# A word that changes what is asked must never be swallowed as a description of something.
_LOGIC = """
    a an the this that these those my our your its his her their some any all each every both
    either neither other another same different no not never none nor without except excluding
    but and or if unless when while whether because so than then as also only too very plus minus
    times divided multiplied squared twice half double total combined average mean median sum
    difference ratio percent percentage minimum maximum most least more less fewer many much few
    what which who whom whose where why how is are am was were be been being do does did has have
    had will would can could should shall may might must get gets got i me we us you it they them
    he she him one ones there here ego robot myself to from of in on at by with for into onto over
    under above below beneath between among within beyond near next beside around about past
    along across through toward towards away apart off up down out outside inside opposite
    relative compared now ago before after earlier later soon yesterday today tomorrow tonight
    morning afternoon evening noon midnight night future previous last again ever already yet
    until since during time moment week month year oclock far farther further farthest furthest
    close closer closest nearer nearest nearby fast faster fastest slow slower slowest bigger
    biggest larger largest smaller smallest taller tallest shorter shortest longer longest wider
    widest higher highest lower lowest leftmost rightmost middle centre center speed velocity
    colour color height width length size direction angle bearing heading headed facing pointing
    looking going coming doing position location view camera perspective moving moves move moved
    parked stopped stationary still approaching receding see seen saw visible safe clear free
    blocked blocking assuming using counting ignoring including given considering id number
    anything something anyone someone anybody somebody everything nothing nobody straight
    lie lies sits stands seem seems appear appears happen happens happening mean means
"""
RESERVED = frozenset(
    (*_LOGIC.split(), *SIDE_WORDS, *COMPASS, *UNITS, *NUMBER_WORDS, *_ORDINALS, *COLOUR_WORDS)
)
_VERB_LIKE = re.compile(r'\w{3,}(ing|ed)|\w+ly')
_NOUNS_ALL_THE_SAME = {
    'ceiling',
    'railing',
    'awning',
    'opening',
    'scaffolding',
    'dolly',
    'painting',
}


def _is_free(word: str) -> bool:
    return word not in RESERVED and word.replace('_', '').isalpha()


def _free_word(text: Text, start: int) -> Iterator[tuple[int, str]]:
    if _is_free(word := text.words[start]):
        yield start + 1, word


def _participle(text: Text, start: int) -> Iterator[tuple[int, str]]:
    word = text.words[start]
    if _is_free(word) and re.fullmatch(r'\w{2,}(ing|ed)', word):
        yield start + 1, word


def _known_noun(text: Text, start: int) -> Iterator[tuple[int, str]]:
    for end in range(start + 1, min(start + 4, len(text.words)) + 1):
        said = ' '.join(text.words[start:end])
        if singular(said) in KNOWN_NOUNS or singular(said) in text.labels:
            yield end, said


def _new_noun(text: Text, start: int) -> Iterator[tuple[int, str]]:
    word = text.words[start]
    is_noun = not _VERB_LIKE.fullmatch(word) or word in _NOUNS_ALL_THE_SAME or word in SCENERY
    if _is_free(word) and is_noun:
        yield start + 1, word


def _garment(text: Text, start: int) -> Iterator[tuple[int, str]]:
    if singular(text.words[start]) in CLOTHES:
        yield start + 1, text.words[start]


def _camera(text: Text, start: int) -> Iterator[tuple[int, str]]:
    for name in text.cameras:
        for words in (tokenise(name), tokenise(name.replace('_', ' '))):
            if words and text.words[start : start + len(words)] == words:
                yield start + len(words), name


def _number(text: Text, start: int) -> Iterator[tuple[int, float]]:
    if read := read_number(text.words, start):
        yield read[1], read[0]


def _identifier(text: Text, start: int) -> Iterator[tuple[int, str]]:
    for end in range(start + 1, min(start + 6, len(text.words)) + 1):
        word = text.words[end - 1]
        if not (re.search(r'\d', word) or re.fullmatch('[a-f]+', word)):
            return
        if any(letter.isdigit() for part in text.words[start:end] for letter in part):
            yield end, ' '.join(text.words[start:end])


def _ordinal(text: Text, start: int) -> Iterator[tuple[int, int]]:
    word = text.words[start]
    if word in _ORDINALS:
        yield start + 1, _ORDINALS.index(word) + 1
    elif re.fullmatch(r'[1-9][0-9]{0,3}(st|nd|rd|th)', word):
        yield start + 1, int(word[:-2])


def _unit(kind: str) -> Terminal:
    def match(text: Text, start: int) -> Iterator[tuple[int, float]]:
        unit, factor = UNITS.get(text.words[start], ('', 0.0))
        if unit == kind:
            yield start + 1, factor

    return match


def _quantities(grammar: Grammar) -> None:
    grammar.add_terminal('number', _number)
    grammar.add_terminal('ordinal', _ordinal)
    for name, unit in (('length', 'm'), ('speed', 'm/s'), ('angle', 'rad'), ('duration', 's')):
        grammar.add_terminal(f'{name}_unit', _unit(unit))
        grammar.add(name, f'(<n:number> | a) <unit:{name}_unit>', lambda unit, n=1.0: n * unit)


def _directions(grammar: Grammar) -> None:
    grammar.add_each('lengthways', {
        'front': 'front | forward | forwards | ahead | frontal',
        'back': 'back | rear | backward | backwards',
    })  # fmt: skip
    grammar.add('sideways', '(left | right)')
    grammar.add('side', '<way:lengthways> | <way:sideways>')
    grammar.add(
        'side',
        '<x:lengthways> [and] <y:sideways> | <y:sideways> <x:lengthways>',
        lambda x, y: f'{x} {y}',
    )
    grammar.add_each('compass', {point: f'[due] {point}' for point in COMPASS})
    grammar.add_each('compass', {point: f'{point}ward | {point}wards' for point in COMPASS[::2]})
    grammar.add('way', '<way:side> | <way:compass>')


def _orders(grammar: Grammar) -> None:
    grammar.add_each('comparative', {
        ('distance', False): 'closer [by] | nearer | less (far | distant) [away]',
        ('distance', True): '(farther | further | more distant | more far) [away | off]',
        ('speed', True): '[moving | going | driving | travelling | traveling] (faster | quicker)',
        ('speed', False): '[moving | going | driving | travelling | traveling] slower',
        ('height', True): 'taller', ('height', False): 'shorter', ('length', True): 'longer',
        ('width', True): 'wider', ('width', False): 'narrower',
        ('size', True): 'bigger | larger', ('size', False): 'smaller',
        ('leftness', True): '(farther | further | more) [to the] left',
        ('leftness', False): '(farther | further | more) [to the] right',
    })  # fmt: skip
    grammar.add_each('superlative', {
        ('distance', False): 'closest | nearest',
        ('distance', True): '(farthest | furthest | most distant) [away | off]',
        ('speed', True): '[moving | going] (fastest | quickest) [moving]',
        ('speed', False): '[moving | going] slowest [moving]',
        ('height', True): 'tallest', ('height', False): 'shortest', ('length', True): 'longest',
        ('width', True): 'widest', ('width', False): 'narrowest',
        ('size', True): 'biggest | largest', ('size', False): 'smallest',
        ('leftness', True): 'leftmost | left most | (farthest | furthest) [to the] left',
        ('leftness', False): 'rightmost | right most | (farthest | furthest) [to the] right',
    })  # fmt: skip


def _build() -> Grammar:
    grammar = Grammar()
    # An unknown word costs, so that a reading which understands it is preferred.
    grammar.add_terminal('word', _free_word, cost=1.0)
    grammar.add_terminal('participle', _participle, cost=1.0)
    grammar.add_terminal('noun', _known_noun)
    grammar.add_terminal('noun', _new_noun, cost=1.1)
    grammar.add_terminal('garment', _garment)
    grammar.add_terminal('camera', _camera)
    grammar.add_terminal('identifier', _identifier)
    grammar.add('colour_word', ' | '.join(COLOUR_WORDS))
    grammar.add_each('shade', {'dark': 'dark | deep', 'light': 'light | pale', '': 'bright'})
    grammar.add('be', 'is | are | am')
    _quantities(grammar)
    _directions(grammar)
    _orders(grammar)
    return grammar


WORDS = _build()
