"""Keeps what a thinking model says to itself out of its reply."""

import re

OPENING, CLOSING = '<think>', '</think>'

# A model that is asked for both tags may go on to its answer without closing the first.
_END = re.compile(f'{CLOSING}|(?=<answer>)')


def is_thinking(written: str) -> bool:
    """Whether a reply began with a thought."""
    return written.lstrip().startswith(OPENING)


def spoken(written: str) -> str:
    """Return the part of a reply so far that is no thought. It only ever grows."""
    text = written.lstrip()
    if OPENING.startswith(text):
        return ''
    if not is_thinking(text):
        return text
    end = _END.search(text)
    return text[end.end() :].lstrip() if end else ''
