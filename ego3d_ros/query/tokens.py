"""Splits text into lower-case words and numbers, with one spelling for each unit of speed."""

import re
import unicodedata
from collections.abc import Iterable

_SMALL = (
    'zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen '
    'fifteen sixteen seventeen eighteen nineteen'
)
_TENS = 'twenty thirty forty fifty sixty seventy eighty ninety'
NUMBER_WORDS = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), 2)
}

_PER = r'\s*(?:/|per |an? )\s*'
_START = r'(?<![a-z])'
_REWRITES = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r'\b([0-9a-f]{8})-(\d+)\b', r'id_\1_\2'),  # A track's id is one word, and no range.
        (r'\b(\d{4})[-/](\d\d?)[-/](\d\d?)(?:t(?=\d)|\b)', r'date_\1_\2_\3 '),
        (r'(?<=\d) ?([ap])\.?m\b(?:\.(?! *$))?', r'\1m'),
        (r'\bday(?=\d)', 'day '),
        (r'(?<=\w)\(e?s\)', 's'),
        ('[\u2018\u2019`]', "'"),
        (r"\bcan'?t\b|\bcannot\b", 'can not'),
        (r"\bwon't\b", 'will not'),
        (r'\bno[ -]?one\b', 'nobody'),
        (
            r"n't\b|(?:(?<=\bis)|(?<=\bare)|(?<=\bdo)|(?<=\bdoes)|(?<=\bdid)|(?<=\b[hw]as))nt\b",
            ' not',
        ),
        (r"\b(what|where|who)'s (?=been|seen|visited|passed|happened)", r'\1 has '),
        (r"\b(where|when|what|who|how)'d\b", r'\1 did'),
        (r"'ve\b", ' have'),
        (r"\blet's\b", 'let us'),
        (r"\b(what|where|when|who|how|there|that)'?s\b|\b(it)'s\b", r'\1\2 is'),
        (r"\bfar's\b", 'far is'),
        (r"\bi'?m\b", 'i am'),
        (r"'re\b| r\b", ' are'),
        (r' u\b', ' you'),
        (r"'ll\b", ' will'),
        (r"'d\b", ' would'),
        (r"\bo'? ?clock\b", 'oclock'),
        (rf'{_START}(?:km|kilomet(?:er|re)s?){_PER}(?:hour|hr|h)\b|{_START}km?ph\b', ' kmh '),
        (rf'{_START}(?:m|met(?:er|re)s?){_PER}(?:second|sec|s)\b', ' mps '),
        (rf'{_START}(?:mi|miles?){_PER}(?:hour|hr|h)\b', ' mph '),
        (rf'{_START}(?:ft|feet|foot){_PER}(?:second|sec|s)\b', ' fps '),
        (r'\b(north|south)[ -]?(east|west)', r'\1\2'),
        (r'(?<=\d),(?=\d{3}(?!\d))', ''),
        (r'(?<=\d),(?=\d{1,2}(?!\d))', '.'),
        (r'(?<![\w.])(?<!\d )[-\u2212](?=\d)', ' minus '),
        (r'(?<=\d)([a-z]*)\s*[-\u2013\u2014]\s*(?=\d)', r'\1 to '),
        ('\u00b0', ' degrees '),
        ('<=?|\u2264', ' under '),
        ('>=?|\u2265', ' over '),
        ('&', ' and '),
        (r'(?<=\d)\+(?!\s*\d)', ' or more '),
        (r'#(?=\w)', ' id '),
    )
)
_TOKEN = re.compile(
    r"\d+(?:st|nd|rd|th)\b|\d\d?(?::\d\d){1,2}|(?:\d+\.|(?<![\w.])\.)?\d+|'s\b|[^\W\d]\w*|[+*=%]"
    r'|([.?!;:,()\n])'
)
_NUMBER = re.compile(r'[0-9]{0,12}\.?[0-9]{1,20}')


def word_set(text: str) -> frozenset[str]:
    """Return the words of a list that is written with spaces."""
    return frozenset(text.split())


def tokenise(text: str) -> tuple[str, ...]:
    """Return the words of `text`, without punctuation."""
    return punctuated(text)[0]


def punctuated(text: str) -> tuple[tuple[str, ...], dict[int, str]]:
    """Return the words of `text`, and the punctuation that stands before each position."""
    text = ' '.join(unicodedata.normalize('NFKC', text).lower().replace('\n', ' . ').split())
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    words: list[str] = []
    marks: dict[int, str] = {}
    for token in _TOKEN.finditer(text):
        if token[1]:
            marks[len(words)] = marks.get(len(words), '') + token[1]
        else:
            words.append(token[0])
    return tuple(words), marks


def as_written(words: Iterable[str]) -> str:
    """Join words again, with possessives and track ids as people write them."""
    return re.sub(r'\bid_([0-9a-f]{8})_', r'\1-', ' '.join(words).replace(" 's", "'s"))


def read_number(tokens: tuple[str, ...], start: int) -> tuple[float, int] | None:
    """Return the number that starts at a token, in digits or words, and where it ends."""

    def follows(at: int, words: str) -> bool:
        return tokens[at : at + words.count(' ') + 1] == tuple(words.split())

    if start >= len(tokens):
        return None
    if _NUMBER.fullmatch(tokens[start]):
        return float(tokens[start]), start + 1
    for words, worth in (
        ('half a', 0.5),
        ('half an', 0.5),
        ('a dozen', 12.0),
        ('a couple of', 2.0),
        ('a couple', 2.0),
    ):
        if follows(start, words):
            return worth, start + len(words.split())
    value, end = (1, start + 1) if follows(start, 'a hundred') else _below_100(tokens, start)
    if end == start:
        return None
    if follows(end, 'hundred'):
        after = end + 1 + follows(end + 1, 'and')
        rest, rest_end = _below_100(tokens, after)
        value, end = value * 100 + rest, rest_end if rest_end > after else end + 1
    if follows(end, 'and a half'):
        return value + 0.5, end + 3
    return float(value), end


def _below_100(tokens: tuple[str, ...], start: int) -> tuple[int, int]:
    first, second = (
        NUMBER_WORDS.get(word, -1) for word in (*tokens[start : start + 2], '', '')[:2]
    )
    if first < 0:
        return 0, start
    return (first + second, start + 2) if first >= 20 and 0 < second < 10 else (first, start + 1)
