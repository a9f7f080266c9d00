"""How records are put into words, and which sentences stand for many."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from ego3d_ros.core.colours import COLOURS
from ego3d_ros.core.records import Sighting

_WORD = re.compile(r'\w{4,}')
_THINGS_LISTED = 12
_SENTENCE_CHARS = 300
_CANDIDATES = 60


def canonical(text: str) -> str:
    """Return one spelling for texts that look the same: composed accents, plain spaces."""
    return text if text.isascii() else unicodedata.normalize('NFC', text).replace('\xa0', ' ')


def listed(phrases: Sequence[str]) -> str:
    """Return `a, b and c`."""
    return ' and '.join(filter(None, (', '.join(phrases[:-1]), *phrases[-1:])))


def named(phrase: str) -> str:
    """Reword `black person` as `person in black`: what was measured is their clothes."""
    colour, _, noun = phrase.partition(' ')
    return f'person in {colour}' if noun == 'person' and colour in COLOURS else phrase


def counted(count: int, phrase: str) -> str:
    """Return `an orange cone` or `3 people in blue`."""
    phrase = named(phrase)
    if count == 1:
        return f'{"an" if phrase[:1] in "aeiou" else "a"} {phrase}'
    if 'person' in phrase.split():
        return f'{count} {phrase.replace("person", "people")}'
    return f'{count} {phrase}{"es" if phrase.endswith(("s", "x", "ch", "sh")) else "s"}'


def things(sightings: Iterable[Sighting]) -> str:
    """List what was seen. Every label is named, and colours too if there are not too many."""
    objects = {(seen.agent, seen.object_id): seen for seen in sightings}.values()
    counts = Counter(f'{seen.colour} {seen.label}'.strip() for seen in objects)
    if len(counts) > _THINGS_LISTED:
        counts = Counter(seen.label for seen in objects)
    return listed([counted(count, phrase) for phrase, count in counts.most_common(200)])


def words(text: str) -> frozenset[str]:
    """Return the longer words, which in any language carry most of the meaning."""
    return frozenset(_WORD.findall(text.lower()))


def digest(texts: Sequence[str], max_chars: int) -> str:
    """Return the sentences that say most between them, in their order, at most one from a text."""
    step = len(texts) // _CANDIDATES + 1
    lines = [_longest_sentence(text) for text in texts[::step]]
    unsaid = {index: words(line) or frozenset(line.split()) for index, line in enumerate(lines)}
    chosen = []
    while unsaid:
        index = max(unsaid, key=lambda index: len(unsaid[index]))
        said = unsaid.pop(index)
        max_chars -= len(lines[index]) + 1
        if not said or max_chars < 0:
            break
        chosen.append(index)
        unsaid = {index: rest - said for index, rest in unsaid.items()}
    return ' '.join(lines[index] for index in sorted(chosen))


def _longest_sentence(text: str) -> str:
    # No regular expression: one took a third of the time of a large import.
    for stop in ('.', '!', '?', '."'):
        text = text.replace(f'{stop} ', f'{stop}\n')
    longest = max(text.splitlines(), key=len, default='').strip()
    return longest if len(longest) <= _SENTENCE_CHARS else f'{longest[:_SENTENCE_CHARS]}...'
