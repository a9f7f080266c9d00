"""Reads the text of options: their letters, and the yes, no or number that each says."""

import math
import re
import string
from collections.abc import Sequence

from ego3d_ros.query.tokens import tokenise
from ego3d_ros.query.units import UNITS, quantities

_LETTER = re.compile(r'\s*\(?([A-Za-z])\s*[.):\]]\s*(?=\S)')
_AT_MOST = re.compile(r'\b(no|not) more than|at most|up to|within|or (less|fewer|under)\b')
_AT_LEAST = re.compile(r'\b(no|not) (less|fewer) than|at least|or (more|over|above|longer)\b')
_BELOW = re.compile(r'\b(less|fewer|under|below|shorter|closer|nearer|slower)\b')
_ABOVE = re.compile(r'\b(more|over|above|greater|longer|beyond|farther|further|faster)\b')
_NONE_OF_THESE = re.compile(r'(none|neither) of (the above|these|them)$')
_COUNT_WORDS = {'none': '0', 'nobody': '0', 'never': '0', 'once': '1', 'twice': '2'}
_TRUTH = {'yes': True, 'true': True, 'no': False, 'false': False}
_OPEN_END = 1e-9


def letters(count: int) -> tuple[str, ...]:
    """Return A, B, C and so on."""
    return tuple(string.ascii_uppercase[:count])


def strip_letters(options: Sequence[str]) -> tuple[str, ...]:
    """Remove labels such as `A.` or `(b)`, if every option has its own."""
    found = [match for option in options if (match := _LETTER.match(option))]
    if len({match[1].upper() for match in found}) != len(options):
        return tuple(option.strip() for option in options)
    return tuple(match.string[match.end() :].strip() for match in found)


def lettered(options: Sequence[str]) -> str:
    """Return the options as lines for a prompt."""
    pairs = zip(letters(len(options)), strip_letters(options), strict=False)
    return '\n'.join(f'{letter}. {option}' for letter, option in pairs)


def choose_bool(options: Sequence[str], truth: bool) -> int | None:
    """Return the one option that starts with yes, or with no."""
    said = [_TRUTH.get((*tokenise(option), '')[0]) for option in strip_letters(options)]
    return said.index(truth) if said.count(truth) == 1 else None


def choose_number(options: Sequence[str], value: float, unit: str, bare: str = '') -> int | None:
    """Return the option nearest to an SI value. A count must fit its option exactly.

    Args:
        options: Numbers, ranges or bounds, with or without units.
        value: What was computed.
        unit: Its SI unit, or `count`.
        bare: The unit of options that name none; by default SI, or degrees for an angle.
    """
    if UNITS.get(bare, ('',))[0] != unit:
        bare = 'degrees' if unit == 'rad' else unit
    misses = {}
    for index, option in enumerate(strip_letters(options)):
        if span := _span(option, unit, bare):
            misses[index] = (max(span[0] - value, value - span[1], 0.0), span[1] - span[0])
    best = min(misses, key=misses.__getitem__, default=None)
    if best is None or (unit == 'count' and misses[best][0] > 0):
        return _none_of_these(options) if misses else None
    return best


def choose_text(options: Sequence[str], text: str) -> int | None:
    """Return the option that a reply names, by its words or by its letter."""
    said = tokenise(text)
    words = [tokenise(option) for option in strip_letters(options)]
    if said in words:
        return words.index(said)
    named = re.match(r'\s*(?:(?i:answer|option)\W+)?\(?([A-Z])\s*(?:[.):]|$)', text)
    if named and named[1] in letters(len(options)):
        return string.ascii_uppercase.index(named[1])
    padded = f' {" ".join(said)} '
    inside = [index for index, option in enumerate(words) if f' {" ".join(option)} ' in padded]
    return inside[0] if len(inside) == 1 else None


def _none_of_these(options: Sequence[str]) -> int | None:
    texts = (' '.join(tokenise(option)) for option in strip_letters(options))
    return next((index for index, text in enumerate(texts) if _NONE_OF_THESE.match(text)), None)


def _span(option: str, unit: str, bare: str) -> tuple[float, float] | None:
    """Return the lowest and highest SI value that an option allows."""
    tokens = tokenise(option)
    text = ' '.join(tokens)
    if _NONE_OF_THESE.match(text):
        return None
    if unit == 'count':
        tokens = ('0',) if text == 'no one' else tuple(_COUNT_WORDS.get(t, t) for t in tokens)
    else:
        pairs = zip(tokens, (*tokens[1:], ''), strict=False)
        tokens = tuple(
            '1' if word in ('a', 'an') and after in UNITS and 'half' not in tokens else word
            for word, after in pairs
        )
    found = quantities(tokens)
    if not 1 <= len(found) <= 2:
        return None
    read = [(value, *UNITS.get(word or found[-1][1] or bare, (unit, 1.0))) for value, word in found]
    if any(kind != unit for _, kind, _ in read):
        return None
    values = [value * factor for value, _, factor in read]
    if len(read) == 2 and read[0][2] > read[1][2] and not {'to', 'between'} & set(tokens):
        values = [sum(values)]  # One minute 30 seconds.
    if len(values) == 2:
        return min(values), max(values)
    if unit == 'rad' and 'right' in tokens:
        values = [-values[0]]
    for pattern, span in (
        (_AT_MOST, (-math.inf, values[0])),
        (_AT_LEAST, (values[0], math.inf)),
        (_BELOW, (-math.inf, values[0] - _OPEN_END)),
        (_ABOVE, (values[0] + _OPEN_END, math.inf)),
    ):
        if pattern.search(text):
            return span
    return values[0], values[0]
