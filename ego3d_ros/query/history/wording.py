"""Tidies a question, and swaps the names and times in it for marks that the grammar can match.

The text is lower case by then, so a mark such as `AGENT0` cannot be typed.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ego3d_ros.core.colours import COLOUR_WORDS, COLOURS
from ego3d_ros.core.recall import ALWAYS, Contents, Span
from ego3d_ros.memory.search.words import STOP_WORDS, words_of
from ego3d_ros.query.calendar import Calendar
from ego3d_ros.query.frontends.grammar.spelling import corrected
from ego3d_ros.query.frontends.grammar.times import TIME_WORDS, mark_times, names_a_day
from ego3d_ros.query.nouns import KNOWN_NOUNS, canonical, is_a, singular

_REWRITES = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        ('[\u2018\u2019`]', "'"),
        (r"n't\b|(?:(?<=\bdid)|(?<=\bhas)|(?<=\bhave)|(?<=\bwas))nt\b", ' not'),
        (r"\b(what|where|when|who)'?s\b(?! (?:been|seen|visited|passed))", r'\1 is'),
        (r"\b(what|where|who)'s\b|(?<=\w)'ve\b", r'\1 has'),
        (r"\b(where|when|what|who|how)'d\b", r'\1 did'),
        (r"(?<=\w)'d\b", ' would'),
        (r'\b(any|some|no)body\b|\b(any|some|no) one\b', r'\1\2one'),
        (r'\b(?:please|exactly|roughly|approximately|actually|again(?= ?\?))\b', ''),
        (
            r'^\W*(?:(?:hey|hi|ok|okay|so)\b\W*)?(?:(?:can|could|would|do) you )? ?(?:(?:tell|show'
            r'|remind) (?:me|us)|let me know|(?:i (?:want|need|would like) to )?know|remember'
            r'|recall|find out|check|i wonder)\b,? *',
            '',
        ),
        (r'^if (?!.*,)(?=.*\b(?:saw|seen|has|was|were|\w+ed)\b)', 'whether '),
    )
)
_ITEM = re.compile(r'(?<![\w.:-])\(?([a-z1-9])(?:\)|[.:](?=\s))')
_TOKEN = re.compile(r'[^\W_]+(?:_[^\W_]+)*|[,:;]')
_STRANGER = re.compile(
    r'\b(?:[a-z]\w*_[a-z0-9]{1,3}|(?:robot|agent)(?:_\w+|[ -]?\d+|[ -][b-hj-z]|-a))\b'
)
_MARK = re.compile(r'(AGENT|PLACE|TIME)(\d+)')
_SPELLED = words_of(
    'where which while when what how who the did was saw see seen before after between first last '
    'anyone someone robot robots many times long doing happened charging stopped moving passed '
    'visited entered reached spotted detected could order recently'
)
_COMMON_NOUNS = words_of('person people forklift truck pallet bicycle vehicle pedestrian')
# Words that lie one slip away from those above, and mean something else.
_UNSPELLED = frozenset(
    words_of(
        'least lost list here hour minute time tonight changing parsed paused stepped shopped spot '
        'older longer cold cloud going sees too whole wore wear sew she hoe now cloud tuesday gray '
        'border recent mourning blown lone along past passes visits reaches enters hours whereas'
    )
)


@dataclass(frozen=True, kw_only=True)
class Wording:
    """A question as words and marks with one space between. `ITEM` starts each item of a list.

    Attributes:
        dated: Its times are of a stated day.
    """

    text: str
    agents: tuple[str, ...]
    places: tuple[str, ...]
    labels: tuple[str, ...]
    spans: tuple[Span, ...]
    dated: bool
    strangers: tuple[str, ...]
    corrections: tuple[tuple[str, str], ...]

    def is_thing(self, words: str) -> bool:
        """Whether words are a known kind of object, with at most a colour in front."""
        noun = ' '.join(word for word in words.split() if word not in COLOUR_WORDS)
        known = singular(noun) in KNOWN_NOUNS or canonical(noun) in KNOWN_NOUNS
        return bool(noun) and (known or any(is_a(label, noun) for label in self.labels))

    def agents_in(self, text: str) -> tuple[str, ...]:
        """Return the agents that part of the text names, in order."""
        return tuple(dict.fromkeys(self.agents[int(n)] for n in re.findall(r'AGENT(\d+)', text)))

    def places_in(self, text: str) -> tuple[str, ...]:
        """Return the places that part of the text names, in order."""
        return tuple(dict.fromkeys(self.places[int(n)] for n in re.findall(r'PLACE(\d+)', text)))

    def span_in(self, text: str) -> Span:
        """Return the time that the phrases in part of the text allow together."""
        span = ALWAYS
        for number in re.findall(r'TIME(\d+)', text):
            span &= self.spans[int(number)]
        return span

    def plain(self, text: str) -> str:
        """Return part of the text with its names put back and its times left out."""
        names = {'AGENT': self.agents, 'PLACE': self.places, 'TIME': ('',) * len(self.spans)}
        text = _MARK.sub(lambda mark: names[mark[1]][int(mark[2])], text.replace('ITEM', ''))
        return ' '.join(text.split()).replace(' ,', ',').strip(' ,:;')


def read_wording(
    text: str, contents: Contents, calendar: Calendar, is_word: Callable[[str], bool] | None = None
) -> Wording:
    """Mark up a question. Words for which `is_word` is false may be taken for misspellings."""
    text = ' '.join(unicodedata.normalize('NFKC', text).lower().split())
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    text = _mark_names(_mark_items(' '.join(text.split())), contents)
    corrections = _corrections(text, contents, is_word) if is_word else {}
    if corrections:
        text = re.sub(r'[a-z]+', lambda word: corrections.get(word[0], word[0]), text)
        text = _mark_names(text, contents)
    strangers = tuple(dict.fromkeys(_STRANGER.findall(text)))
    dated = names_a_day(text)
    text, spans = mark_times(text, calendar)
    return Wording(
        text=' '.join(_TOKEN.findall(re.sub(r"'s\b", '', text))).strip(' ,:;'),
        agents=contents.agents,
        places=contents.places,
        labels=contents.labels,
        spans=spans,
        dated=dated,
        strangers=strangers,
        corrections=tuple(corrections.items()),
    )


def _mark_items(text: str) -> str:
    """Mark `A) ... B) ...` or `1. ... 2. ...`."""
    for labels in ('abcdefghijklmnopqrstuvwxyz', '123456789'):
        found: list[re.Match[str]] = []
        for label in _ITEM.finditer(text):
            if label[1] == labels[len(found) : len(found) + 1]:
                found.append(label)
        if len(found) > 1 and not text[: found[0].start()].endswith(('robot ', 'agent ', 'day ')):
            for label in reversed(found):
                text = f'{text[: label.start()]} ITEM {text[label.end() :]}'
            return text
    return text


def _mark_names(text: str, contents: Contents) -> str:
    for pattern, mark in _name_patterns(contents.agents, contents.places):
        text = pattern.sub(mark, text)
    return text


@lru_cache(maxsize=8)
def _name_patterns(
    agents: Sequence[str], places: Sequence[str]
) -> list[tuple[re.Pattern[str], str]]:
    """Match `robot_b` as "Robot B" too. The longest go first, so none takes part of another."""
    named = [(name, f'AGENT{n}') for n, name in enumerate(agents)]
    named += [(name, f'PLACE{n}') for n, name in enumerate(places)]
    patterns = []
    for name, mark in sorted(named, key=lambda pair: -len(pair[0])):
        parts = re.findall(r'\d+|[^\W\d_]+', unicodedata.normalize('NFKC', name).lower())
        if mark.startswith('PLACE') and parts[:1] == ['the']:
            parts = parts[1:]
        body = r"[ _/'.-]{0,2}".join(map(re.escape, parts))
        if mark.startswith('AGENT'):
            is_common = body in STOP_WORDS or body.isdigit() or body == 'robot'
            body = f'(?:(?:robot|agent)[ _-]){"" if is_common else "?"}{body}'
        if parts:
            patterns.append((re.compile(rf'(?<!\w){body}(?!\w)'), mark))
    return patterns


def _corrections(text: str, contents: Contents, is_word: Callable[[str], bool]) -> dict[str, str]:
    """Return how to read each likely slip. A word that some record uses is never one."""
    names = words_of(' '.join((*contents.agents, *contents.places, *contents.labels)))
    lexicon = dict.fromkeys((*names, *_SPELLED, *sorted(TIME_WORDS), *COLOURS, *_COMMON_NOUNS))
    typed = tuple(
        word
        for word in dict.fromkeys(re.findall(r'(?<![a-zA-Z])[a-z]{3,}', text))
        if word not in STOP_WORDS and word not in _UNSPELLED and singular(word) not in KNOWN_NOUNS
    )
    pairs = zip(typed, corrected(typed, lexicon), strict=True)
    return {word: meant for word, meant in pairs if word != meant and not is_word(word)}
