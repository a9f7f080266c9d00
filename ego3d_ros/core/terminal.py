"""Makes text safe to show on a terminal."""

import re

# Controls but for tab and line feed, whatever reorders or breaks a line, and the surrogates that
# stand for a file name's raw bytes. Joiners stay, since Persian and emoji are spelt with them.
_UNSAFE = re.compile(
    r'[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u206f\ud800-\udfff]'
)


def printable(text: str) -> str:
    """Return text in which each character that a terminal would obey is spelt out, as in Python."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)
