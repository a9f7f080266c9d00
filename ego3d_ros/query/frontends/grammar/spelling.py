"""Undoes slips of the finger. A word that English, the map or the memory has is never one."""

from collections.abc import Callable, Collection
from functools import cache

from rapidfuzz import process
from rapidfuzz.distance import OSA
from spellchecker import SpellChecker

from ego3d_ros.core.nouns import singular

_LONG_WORD = 8


@cache
def _dictionary() -> SpellChecker:
    return SpellChecker()  # A quarter of a second, once some word looks like a slip.


def corrected(word: str, lexicon: Collection[str], is_used: Callable[[str], bool]) -> str:
    """Return the word of a lexicon that one was meant as. The likeliest come first in it."""
    if word in lexicon or len(word) < 3 or not (word.isalpha() and word.isascii()):
        return word
    edits = 2 if len(word) >= _LONG_WORD else 1
    close = process.extract(word, list(lexicon), scorer=OSA.distance, score_cutoff=edits, limit=20)
    likely = [
        (distance, sorted(word) != sorted(meant), order, meant)
        for meant, distance, order in close
        # A short word that differs in more than its order may well be an abbreviation.
        if sorted(word) == sorted(meant) or (len(word) > 3 and word[0] == meant[0])
    ]
    if not likely or word in _dictionary() or singular(word) in _dictionary() or is_used(word):
        return word
    return min(likely)[-1]
