"""The smallest rules of the grammar: nouns, names, numbers, colours, directions and comparatives."""

import re
from collections.abc import Callable, Collection, Iterator

from ego3d_ros.core.colours import COLOUR_WORDS
from ego3d_ros.query.directions import COMPASS, SIDE_WORDS
from ego3d_ros.query.frontends.grammar.chart import Grammar, Terminal, Text
from ego3d_ros.query.frontends.grammar.lexicon import squeezed
from ego3d_ros.query.nouns import CLOTHES, KNOWN_NOUNS, SCENERY, singular
from ego3d_ros.query.tokens import NUMBER_WORDS, as_written, read_number, tokenise
from ego3d_ros.query.units import UNITS

ORDINALS = 'first second third fourth fifth sixth seventh eighth ninth tenth'.split()  # noqa: SIM905

LOGIC = frozenset("""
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
""".split())  # fmt: skip  # noqa: SIM905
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
"""
RESERVED = LOGIC.union(
    _FUNCTION_WORDS.split(), SIDE_WORDS, COMPASS, UNITS, NUMBER_WORDS, ORDINALS, COLOUR_WORDS
)
_VERB_LIKE = re.compile(r'\w{3,}(ing|ed)|\w+ly')
_NOUNS_ALL_THE_SAME = frozenset(
    {'ceiling', 'railing', 'awning', 'opening', 'scaffolding', 'dolly', 'painting'} | SCENERY
)
_AGENT_LIKE = re.compile(r'[a-z]\w*_[a-z0-9]{1,3}|(?:robot|agent)(?:_\w+|\d+)')
_LONGEST_NAME = 6
_LONGEST_RUN = 40


def is_free(word: str) -> bool:
    """Whether the grammar gives a word no meaning of its own."""
    return word not in RESERVED and word.replace('_', '').isalpha()


def one_word(test: Callable[[str], object]) -> Terminal:
    """Return the terminal that matches any single word which passes a test."""
    return lambda text, at: [(at + 1, text.words[at])] if test(text.words[at]) else []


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
    known, first = text.known.agent_keys, text.words[start]
    for end, said in _starts(text, start, 4):
        key = squeezed(said)
        short = key.removeprefix('robot').removeprefix('agent')
        if (
            key in known
            and (end > start + 1 or is_free(first) or not first.isalpha())
            and not key.isdigit()
        ):
            yield end, known[key]
        elif short != key and short in known:
            yield end, known[short]
        elif re.fullmatch(r'(robot|agent) ([b-hj-z]|\d+)', said) or (
            end == start + 1
            and not first.startswith(('id_', 'date_', 'cam'))
            and _is_stranger(first, known)
        ):
            yield end, said.replace(' ', '_')


def _is_stranger(word: str, known: Collection[str]) -> bool:
    stem = word.rstrip('0123456789')
    is_sibling = stem != word and any(stem == each.rstrip('0123456789') for each in known)
    return is_sibling or bool(_AGENT_LIKE.fullmatch(word))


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
    if read := read_number(text.words, start):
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


def _plain_words(text: Text, start: int) -> Iterator[tuple[int, str]]:
    for end, said in _starts(text, start, _LONGEST_RUN):
        if text.words[end - 1] in LOGIC or text.words[end - 1] in ORDINALS:
            return
        yield end, as_written(said.split())


def _any_words(text: Text, start: int) -> Iterator[tuple[int, str]]:
    yield from ((end, as_written(said.split())) for end, said in _starts(text, start, _LONGEST_RUN))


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
        grammar.add(name, f'(<n:number> | a | an) <unit:{name}_unit>', lambda unit, n=1.0: n * unit)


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
    going = '[moving | going | driving | travelling | traveling]'
    more = '(farther | further | more)'
    grammar.add_each('comparative', {
        ('distance', False): 'closer [by] | nearer | less (far | distant) [away]',
        ('distance', True): '(farther | further | more distant | more far) [away | off]',
        ('speed', True): f'{going} (faster | quicker)', ('speed', False): f'{going} slower',
        ('height', True): 'taller', ('height', False): 'shorter', ('length', True): 'longer',
        ('width', True): 'wider | broader', ('width', False): 'narrower | thinner | slimmer',
        ('size', True): 'bigger | larger', ('size', False): 'smaller',
        ('leftness', True): f'{more} [(to | on) the] left',
        ('leftness', False): f'{more} [(to | on) the] right',
        ('elevation', True): 'higher [up]', ('elevation', False): 'lower [down]',
        ('depth', False): f'{more} (forward | in front | to the front)',
        ('depth', True): f'{more} (back | backward | behind | to the back)',
    })  # fmt: skip
    grammar.add_each('superlative', {
        ('distance', False): 'closest | nearest',
        ('distance', True): '(farthest | furthest | most distant) [away | off]',
        ('speed', True): f'{going} (fastest | quickest) [moving]',
        ('speed', False): f'{going} slowest [moving]',
        ('height', True): 'tallest', ('height', False): 'shortest', ('length', True): 'longest',
        ('width', True): 'widest', ('width', False): 'narrowest | thinnest',
        ('size', True): 'biggest | largest', ('size', False): 'smallest',
        ('leftness', True): 'leftmost | left most | (farthest | furthest) [to the] left',
        ('leftness', False): 'rightmost | right most | (farthest | furthest) [to the] right',
        ('elevation', True): 'highest | topmost', ('elevation', False): 'lowest',
    })  # fmt: skip
    grammar.add_each('measure', {
        'height': 'height', 'width': 'width', 'length': 'length', 'size': 'size | volume',
        'speed': 'speed | velocity', 'distance': 'distance', 'elevation': 'elevation | altitude',
    })  # fmt: skip
    grammar.add_each('greater', {
        True: 'greater | larger | bigger | higher | longer | more',
        False: 'lesser | smaller | lower | shorter | less',
    })  # fmt: skip
    grammar.add(
        'comparative',
        '[a | the] <more:greater> <measure:measure> | <more:greater> in <measure:measure>',
        lambda more, measure: (measure, more),
    )


def add_words(grammar: Grammar) -> None:
    """Add the rules for single words and names."""
    # An unknown word costs, so that a reading which understands it is preferred.
    grammar.add_terminal('word', one_word(is_free), cost=1.0)
    is_participle = re.compile(r'\w{2,}(ing|ed)').fullmatch
    grammar.add_terminal('participle', one_word(lambda w: is_free(w) and is_participle(w)), 1.0)
    grammar.add_terminal('noun', _known_noun)
    grammar.add_terminal('noun', one_word(_is_noun), cost=1.1)
    grammar.add_terminal('garment', one_word(lambda word: singular(word) in CLOTHES))
    grammar.add_terminal('plain_words', _plain_words, cost=2.0, each_word=1.2)
    grammar.add_terminal('any_words', _any_words, cost=3.0, each_word=1.3)
    grammar.add_terminal('camera', _camera)
    grammar.add_terminal('identifier', _identifier)
    grammar.add_terminal('agent', _agent, cost=-0.2)
    grammar.add_terminal('place_name', _place, cost=-0.1)
    grammar.add_terminal('place_name', _place_for_short, cost=0.3)
    grammar.add('place', '[the | a | an | that | this] <name:place_name>')
    grammar.add('colour_word', ' | '.join(COLOUR_WORDS))
    grammar.add_each('shade', {'dark': 'dark | deep', 'light': 'light | pale', '': 'bright'})
    grammar.add('be', 'is | are | am | was | were')
    _quantities(grammar)
    _directions(grammar)
    _orders(grammar)
