"""Cuts a record's text into the pieces that are embedded."""

import re

_SENTENCE_END = re.compile(r'(?<=[.!?])\s+|(?<=[.!?]["\u201d])\s+|\n+')
_PASSAGE_WORDS = 25
_MAX_PASSAGES = 32


def sentences(text: str) -> list[str]:
    """Split at full stops and line ends."""
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def passages(text: str) -> list[str]:
    """Group sentences in twos or so, since one vector for a long text blurs each event in it."""
    groups: list[list[str]] = [[]]
    for sentence in sentences(text):
        if len(groups[-1]) >= _PASSAGE_WORDS:
            groups.append([])
        groups[-1] += sentence.split()
    return [' '.join(words) for words in groups[:_MAX_PASSAGES]]
