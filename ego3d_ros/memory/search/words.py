"""Words as the memory's search index sees them."""

import re
import sqlite3
import threading
from collections.abc import Iterable, Sequence
from functools import lru_cache

_WORD = re.compile(r'[^\W_]+')
STOP_WORDS = frozenset(
    [
        'a',
        'about',
        'an',
        'and',
        'are',
        'as',
        'at',
        'be',
        'been',
        'being',
        'but',
        'by',
        'can',
        'could',
        'did',
        'do',
        'does',
        'doing',
        'done',
        'during',
        'event',
        'events',
        'following',
        'for',
        'from',
        'had',
        'happen',
        'happened',
        'has',
        'have',
        'having',
        'he',
        'her',
        'him',
        'his',
        'how',
        'i',
        'if',
        'in',
        'into',
        'is',
        'it',
        'its',
        'me',
        'my',
        'of',
        'on',
        'or',
        'our',
        's',
        'she',
        'should',
        'so',
        't',
        'than',
        'that',
        'the',
        'their',
        'them',
        'then',
        'there',
        'these',
        'they',
        'this',
        'those',
        'to',
        'was',
        'we',
        'were',
        'what',
        'when',
        'where',
        'which',
        'while',
        'who',
        'whom',
        'whose',
        'why',
        'will',
        'with',
        'would',
        'you',
        'your',
    ]
)


class _Tokenizer:
    """SQLite's own, which Python can reach only by indexing the text in a scratch table."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._connection = sqlite3.connect(':memory:', check_same_thread=False)
        self._connection.executescript(
            'CREATE VIRTUAL TABLE t USING fts5('
            "text, content='', tokenize='porter unicode61 remove_diacritics 2');"
            'CREATE VIRTUAL TABLE found USING fts5vocab(t, instance)'
        )

    def __call__(self, texts: Iterable[tuple[int, str]]) -> list[tuple[str, int, int]]:
        with self._lock:
            try:
                self._connection.executemany('INSERT INTO t (rowid, text) VALUES (?, ?)', texts)
                return self._connection.execute('SELECT term, doc, offset FROM found').fetchall()
            finally:
                self._connection.rollback()


index_terms = _Tokenizer()
"""Takes (number, text) pairs, and returns each word as (term, number, offset), in that order."""


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """Return the term that one word is indexed under."""
    found = index_terms([(1, word)])
    return found[0][0] if len(found) == 1 else word


def terms_in_order(texts: Sequence[str]) -> list[list[str]]:
    """Return the term of every word of each text."""
    terms: list[list[str]] = [[] for _ in texts]
    for term, number, _ in sorted(index_terms(enumerate(texts)), key=lambda use: use[2]):
        terms[number].append(term)
    return terms


def words_of(text: str) -> list[str]:
    """Return the runs of letters and digits, in lower case. Nothing else has any meaning."""
    return _WORD.findall(text.lower())


def terms_of(text: str) -> list[str]:
    """Return the terms that are worth searching for, in order."""
    return [stem(word) for word in words_of(text) if word not in STOP_WORDS]
