"""What kind of answer the words of a question call for, when the grammar cannot read it."""

import re
from collections.abc import Collection, Sequence

from ego3d_ros.query.directions import SIDE_WORDS
from ego3d_ros.query.tokens import tokenise
from ego3d_ros.query.units import UNITS, quantities

SCENE_WORDS = frozenset(tokenise(
    'scene scenery view views surroundings environment place area room image images picture '
    'pictures camera cameras weather sky light lighting road street ground floor surface terrain '
    'outside around'
))  # fmt: skip
"""What any picture shows, with no need to find it."""

_LONGEST_NAME = 4
_DESCRIBING = frozenset(
    ('describe', 'description', 'see', 'like', 'happening', 'going', *SIDE_WORDS)
)
_NEUTRAL = frozenset(tokenise(
    "what how is are do does can could would you your i me my we us our the a an this it 's of in "
    'on to at from for with and about all everything there here tell give look looks side robot '
    'brief briefly short detail great words hey hi hello thanks current'
))  # fmt: skip
_REQUEST = re.compile(
    r'^((hey|hi|hello|ok|so|robot) )*((can|could|would) you (?=describe|tell|give))?'
)
_WHETHER = re.compile(
    r'^(is|are|am|was|were|do|does|did|can|could|has|have|had|should|will|would)\b|\b(if|whether)\b'
)
_OPEN = re.compile(
    r'\b(what(?! time)|which|who|where|describe|description|summari[sz]e|summary|tell|list'
    r'|how(?! (many|much|long|often|far)))\b'
)
_WHY = re.compile(
    r'\b(why|how come|reasons?|caus(e|es|ed|ing)|purpose|explain|blame|what (made|makes|led))\b'
    r'|^what\b.* for$'
)
_READING = re.compile(
    r'\bwhat (does|do) the .*\b(say|read)\b|\b(written|printed)\b|^read\b'
    r'|\bwhat (number|text|words?) (is|are) on\b|\b(number|licen[cs]e) plate\b|\bspeed limit\b'
)
_LENGTHS = '|'.join(word for word, (unit, _) in UNITS.items() if unit != 's' and len(word) > 1)
_MEASURABLE = re.compile(
    r'\bhow (far|many|much (?!traffic)|fast|long|close|near|distant|tall|high|wide|big|large|soon'
    r'|quick|rapid|slow|deep|low|heavy)'
    r'|\b(distances?|speed(?! limit)|velocity|pace|angle|bearing|count|tally|number of'
    r'|clearance|gap|range|stretch|proximity|(space|room|ground) between|separation|separates?'
    r'|apart|height|width|length|coordinates|eta|ttc|collision|collide'
    r'|closer|nearer|farther|further|faster|slower|within|percent|percentage|fraction|ratio'
    rf'|approaching|receding|{_LENGTHS})\b|\d m\b'
    r'|^(where|whereabouts)\b(?! (am i|are we))|^(which|is|are)\b.*\b(nearest|closest|farthest)$'
    r'|\bsafe to (move|drive|go|reverse|proceed|turn|back)\b'
    r'|\b(way|path|route|lane)\b.*\b(clear|free|blocked)\b'
)


def is_measurable(words: tuple[str, ...], options: Sequence[str] = ()) -> bool:
    """Whether it asks for a number or a geometric fact, which a VLM could only guess."""
    if options and all(any(unit for _, unit in quantities(tokenise(each))) for each in options):
        return not asks_to_read(words)
    return bool(_MEASURABLE.search(' '.join(words)))


def asks_to_read(words: tuple[str, ...]) -> bool:
    """Whether it asks what is written on something."""
    return bool(_READING.search(_bare(words)))


def asks_why(words: tuple[str, ...]) -> bool:
    """Whether any answer would be a cause."""
    return bool(_WHY.search(_bare(words)))


def asks_whether(words: tuple[str, ...]) -> bool:
    """Whether the answer is a yes or a no."""
    return bool(_WHETHER.search(_bare(words)))


def asks_for_an_account(words: tuple[str, ...]) -> bool:
    """Whether an answer could be other than a yes or no, a quantity or a cause."""
    return bool(_OPEN.search(_bare(words))) and not (asks_whether(words) or asks_why(words))


def asks_for_a_description(words: tuple[str, ...], in_view: Collection[str]) -> bool:
    """Whether it asks only what the scene looks like, or something that `in_view` has words for."""
    wanted = set(words) - _NEUTRAL - set(in_view)
    return asks_for_an_account(words) and bool(wanted) and wanted <= _DESCRIBING | SCENE_WORDS


def needs_no_query(words: tuple[str, ...], options: Sequence[str], known: Collection[str]) -> bool:
    """Whether it plainly asks for a cause, a description, a reading or one of some statements."""
    has_statements = any(len(each.split()) > _LONGEST_NAME for each in options)
    is_open = has_statements or asks_to_read(words) or asks_for_a_description(words, known)
    return asks_why(words) or (is_open and not is_measurable(words, options))


def _bare(words: tuple[str, ...]) -> str:
    return _REQUEST.sub('', ' '.join(words))
