"""Undoes slips of the finger, without turning one real word into another."""

from collections.abc import Collection

from rapidfuzz import process
from rapidfuzz.distance import OSA

_KEY_ROWS = ('qwertyuiop', 'asdfghjkl', 'zxcvbnm')
_KEYS = {
    key: (row, column) for row, keys in enumerate(_KEY_ROWS) for column, key in enumerate(keys)
}
_VOWELS = set('aeiouy')
_LONG_WORD = 8
COMMONEST = tuple('how far is the are what where which many from to of and there car bus'.split())  # noqa: SIM905

# Ordinary words that lie one slip away from a word of the grammar.
_REAL_WORDS = frozenset("""
    act bag bank bar barrel base bat beach beaches bean bear bed bee belt bend bid bike bin blank
    block boat bolt bone book boot brick broom buck buggy bull bun bunch bush cable cage cake can
    cane cap card care cart cartoon case cast cat cave chain char chart choir clean clock clone
    cloth coat code coin cole come cook core corn couple cove cow crane crate crow cub cup cut dear
    deck desk disk dock doll drum duck estimate fan farm fat feed fence fire flag flat fog font food
    fork frost goat god golf good goose gray greet grill hat head heat horn hose house lamp lay lead
    leaf lift line load lock loft log mail main mall map mat meat meet mirror moon moose mop motor
    mouse mug neat nest net office pack pail pan parcel path pen pet pile pin pipe plane planet
    plant plate pool post pot rail rain ramp read reed ride ring river rock rod roof room rope rug
    sack salon sand seat seed self shed sheep ship shooter sigh sink slide slope snow spot stair
    star steel step stick stone stool store strip tale tank tap tax tent thin tire toy track trail
    train trainer tram trash tray trick trunk tuck tyre vase vat vent violent wash waste water well
    wet whale wheel whenever while wire write
""".split())  # fmt: skip  # noqa: SIM905


def corrected(
    words: tuple[str, ...], lexicon: Collection[str], *, boldly: bool = False
) -> tuple[str, ...]:
    """Replace each unknown word that is a likely slip for a word of the lexicon.

    Args:
        words: The text.
        lexicon: The words that are understood, likeliest first.
        boldly: Also take any one edit to a commonest word, for a text that is otherwise unread.
    """
    return tuple(
        word
        if word in lexicon or not word.isalpha() or {word, word.removesuffix('s')} & _REAL_WORDS
        else _nearest(word, lexicon, boldly)
        for word in words
    )


def _nearest(word: str, lexicon: Collection[str], boldly: bool) -> str:
    edits = 2 if len(word) >= _LONG_WORD else 1
    close = process.extract(word, list(lexicon), scorer=OSA.distance, score_cutoff=edits, limit=20)
    # Verbs lie close together: talking and walking, packed and parked.
    worst = 0 if len(word) < 3 or (len(word) > 5 and word.endswith(('ing', 'ed'))) else 2
    likely = [
        (cost, order, meant)
        for meant, _, order in close
        if (cost := _unlikeliness(word, meant)) <= worst
        or (boldly and cost == 3 and len(word) > 1 and meant in COMMONEST)
    ]
    return min(likely)[2] if likely else word


def _unlikeliness(typed: str, meant: str) -> int:
    """Return 0 for swapped or doubled letters, up to 3 for what may well be another word."""
    is_longer = len(typed) > len(meant) and typed.startswith(meant.rstrip('e'))
    if is_longer and typed.endswith(('ing', 'ed', 'er', 'ly', 's')):
        return 0 if typed == meant + meant[-1] else 4  # An inflection is not a slip.
    if OSA.distance(typed, meant) > 1:
        return 2 if typed[:3] == meant[:3] and typed[-2:] == meant[-2:] else 4
    if sorted(typed) == sorted(meant) or _squeezed(typed) == _squeezed(meant):
        return 0
    if typed[0] != meant[0] or len(meant) < 4 or typed.endswith('ed') > meant.endswith('ed'):
        return 3
    if len(typed) != len(meant):
        return 3 if is_longer and typed[:-1] == meant else 1  # A tablet is no table.
    wrong, right = next(pair for pair in zip(typed, meant, strict=True) if pair[0] != pair[1])
    (row, column), (other_row, other_column) = _KEYS.get(wrong, (9, 9)), _KEYS.get(right, (5, 5))
    is_beside = abs(row - other_row) <= 1 and abs(column - other_column) <= 1
    return 2 if is_beside or {wrong, right} <= _VOWELS or len(meant) >= 7 else 3


def _squeezed(word: str) -> str:
    return ''.join(letter for letter, last in zip(word, ' ' + word, strict=False) if letter != last)
