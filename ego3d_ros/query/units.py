"""Quantities as people write them, to and from SI."""

import math
from dataclasses import dataclass

from ego3d_ros.query.tokens import read_number


@dataclass(frozen=True)
class Estimate:
    """A value in SI units, and its standard deviation where the map gives one."""

    value: float
    stddev: float | None = None

    def is_close_to(self, other: 'Estimate') -> bool:
        """Whether their order could easily be the other way round."""
        return abs(self.value - other.value) < math.hypot(self.stddev or 0, other.stddev or 0)


_SPELLINGS = (
    ('m', 1.0, 'm metre metres meter meters'),
    ('m', 0.01, 'cm centimetre centimetres centimeter centimeters'),
    ('m', 0.001, 'mm millimetre millimetres millimeter millimeters'),
    ('m', 1000.0, 'km kilometre kilometres kilometer kilometers'),
    ('m', 0.3048, 'ft foot feet'),
    ('m', 0.0254, 'inches inch'),
    ('m', 0.9144, 'yd yds yard yards'),
    ('m', 1609.344, 'miles mile'),
    ('s', 1.0, 's sec secs second seconds'),
    ('s', 60.0, 'min mins minute minutes'),
    ('s', 3600.0, 'h hr hrs hour hours'),
    ('s', 86400.0, 'days day'),
    ('m/s', 1.0, 'm/s mps'),
    ('m/s', 1 / 3.6, 'km/h kmh'),
    ('m/s', 0.44704, 'mph'),
    ('m/s', 0.3048, 'ft/s fps'),
    ('m/s', 1852 / 3600, 'knots knot'),
    ('rad', math.pi / 180, 'degrees degree deg'),
    ('rad', 1.0, 'rad radian radians'),
)
UNITS = {word: (unit, factor) for unit, factor, words in _SPELLINGS for word in words.split()}
"""Each spelling's SI unit, and how many of those it is."""

_SYMBOLS = {word: words.split()[0] for _, _, words in _SPELLINGS for word in words.split()}


def quantities(tokens: tuple[str, ...]) -> list[tuple[float, str]]:
    """Return each number as written, with the unit word after it or else an empty string."""
    found = []
    position = 0
    while position < len(tokens):
        read = read_number(tokens, position)
        if read is None:
            position += 1
            continue
        sign = -1 if tokens[position - 1 : position] == ('minus',) else 1
        value, position = read
        word = tokens[position] if position < len(tokens) else ''
        found.append((sign * value, word if word in UNITS else ''))
    return found


def spoken(value: float, unit: str, stddev: float | None = None, say_in: str = '') -> str:
    """Return an SI value for a sentence, in the unit `say_in` if that measures the same thing."""
    if unit not in UNITS:
        return f'{value:g}' if unit in ('', 'count') else f'{value:.1f} {unit}'
    if say_in not in UNITS or UNITS[say_in][0] != unit:
        say_in = 'degrees' if unit == 'rad' else unit
    factor = UNITS[say_in][1]
    digits = 0 if _SYMBOLS[say_in] == 'degrees' else 1 if abs(value / factor) >= 1 else 2
    spread = round((stddev or 0.0) / factor, digits)
    error = f' \u00b1 {spread:.{digits}f}' if spread else ''
    return f'{value / factor:.{digits}f}{error} {_SYMBOLS[say_in]}'
