"""The words of an utterance, and which of them are beside the point: fillers and asides."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise

from ego3d_ros.core.colours import COLOUR_WORDS
from ego3d_ros.query import ir
from ego3d_ros.query.frontends.grammar.terminals import is_free
from ego3d_ros.query.tokens import as_written, read_number, word_set
from ego3d_ros.query.units import UNITS

FILLERS = word_set(
    'please pls plz kindly roughly approximately approx precisely currently actually really '
    'directly just somewhere slightly exactly now approximate'
)
DETERMINERS = word_set('the a an any that this those these some all of my our your')
_OF_NOW = (('right', 'now'), ('at', 'the', 'moment'), ('at', 'this', 'moment'), ('at', 'present'))
_LIMITING = word_set(
    'only except excluding exclude ignore ignoring without instead unless assume assuming suppose '
    'imagine pretend mean means meant treat count consider'
)
_DENYING = word_set('not never no if when until after before or avoid')
_OPENS_A_CLAUSE = word_set(
    'i we he she it they that there this so because and then let thanks thank sorry to'
)
_ASKS = word_set('what which who where when why how is are am do does did was were can')
_INSTRUCTS = word_set('answer reply respond give keep be round use choose select')
_VERBS = word_set('is are am was were will would should have has refer refers')


@dataclass(frozen=True)
class Sentence:
    """An utterance.

    Attributes:
        marks: The punctuation that stands before each position.
        slips: The words that were read as others.
        unit: The one that it wants the answer in.
    """

    words: tuple[str, ...]
    marks: Mapping[int, str]
    slips: str = ''
    unit: str = ''

    def ends_at(self, position: int) -> bool:
        """Whether one sentence ends, and the next begins, at a position."""
        is_edge = position in (0, len(self.words))
        return is_edge or not set(self.marks.get(position, '')).isdisjoint('.?!;')

    def questions(
        self, read_from: Callable[[int], dict[int, ir.Query]]
    ) -> list[tuple[int, int, ir.Query]]:
        """Return the stretches that are a question by themselves, the longest first.

        A question starts after punctuation. People run an order on from anything.
        """
        found = [
            (start, end, query)
            for start in range(len(self.words))
            if start == 0 or start in self.marks or self.words[start] in ORDER_VERBS
            for end, query in read_from(start).items()
            if start == 0 or start in self.marks or isinstance(query, ir.Goal)
        ]
        return sorted(found, key=lambda each: (not isinstance(each[2], ir.Goal), each[0] - each[1]))

    def asides(
        self, start: int, end: int, is_order: bool, is_thing: Callable[[str], bool]
    ) -> list[str] | None:
        """Return what stands around a question, or `None` if any of it could change it."""
        words = self.words
        cuts = sorted({start, end, *filter(self.ends_at, range(len(words) + 1))})
        if is_order and start and words[start] == 'then':
            return None
        asides = []
        for first, last in pairwise(cuts):
            part = words[first:last]
            if start <= first < end:
                continue
            is_attached = not self.ends_at(last if last <= start else first)
            is_instruction = first >= end and part[0] in _INSTRUCTS and not any(map(is_thing, part))
            is_run_on = is_attached and first >= end and first not in self.marks
            could_change_it = (
                not _LIMITING.isdisjoint(part)
                or (is_attached and not _DENYING.isdisjoint(part) and (is_order or 'if' in part))
                or not (is_order or self._is_remark(part, first >= end, is_attached, is_thing))
                or (is_run_on and part[0] not in _OPENS_A_CLAUSE)
                or (is_order and _alters_an_order(part, first >= end, is_attached, is_thing))
            )
            if could_change_it and not is_instruction:
                return None
            asides.append(as_written(part))
        return asides

    @staticmethod
    def _is_remark(
        part: tuple[str, ...], is_after: bool, is_attached: bool, is_thing: Callable[[str], bool]
    ) -> bool:
        """Whether it is a statement of its own. One that follows must not add to the question."""
        if part[0] in _ASKS or (is_attached and part[0] in ('and', 'that', 'then')):
            return False
        is_purpose = part[0] == 'to' and part[1:] and is_free(part[1])
        is_statement = is_purpose or (
            part[0] in _OPENS_A_CLAUSE - {'to'} or not _VERBS.isdisjoint(part)
        )
        adds = any(is_thing(word) or word in COLOUR_WORDS for word in part)
        is_stance = not is_after and ('if' in part or any(word[0].isdigit() for word in part))
        return bool(is_statement) and not (is_after and adds and not is_purpose) and not is_stance


def _alters_an_order(
    part: tuple[str, ...], is_after: bool, is_attached: bool, is_thing: Callable[[str], bool]
) -> bool:
    """Whether it makes the order a question, a condition or one of several, or takes it back."""
    is_question = is_attached and not is_after and part[0] in _ASKS - {'can'}
    is_second = (
        is_after and part[0] in ('and', 'or') and 'to' in part[:3] and any(map(is_thing, part))
    )
    is_taken_back = is_after and not {'no', 'not', 'rather', 'sorry'}.isdisjoint(part[:2])
    is_step = 'then' in part or part[0] in ('if', 'when', 'wait', 'first')
    return is_question or is_second or is_taken_back or is_step


ORDER_VERBS = word_set(
    'go drive navigate move head get take bring park stop wait pull drop let pick find approach '
    'try follow stay'
)


def without_fillers(sentence: Sentence) -> Sentence:
    """Take out the words that say nothing, and the unit that the answer is wanted in."""
    words, kept, marks, unit = sentence.words, list[str](), dict[int, str](), ''
    at = 0
    while at < len(words):
        if at in sentence.marks:
            marks[len(kept)] = marks.get(len(kept), '') + sentence.marks[at]
        word, before, after = words[at], ''.join(kept[-1:]), ''.join(words[at + 1 : at + 2])
        skip = next((len(each) for each in _OF_NOW if words[at : at + len(each)] == each), 0)
        if word == 'right' and before in ('my', 'the', 'our', 'your', 'or'):
            skip = 0
        elif word in FILLERS:
            is_meant = (word, before) == ('now', 'than') or (
                word == 'exactly' and read_number(words, at + 1)
            )
            skip = 0 if is_meant else 1
        elif word == 'in' and after in UNITS and after not in ('yard', 's', 'day', 'second'):
            unit, skip = after, 2
            kept[-1:] = [each for each in kept[-1:] if each not in ('measured', 'expressed')]
        elif word == 'many' and after in UNITS:
            unit = after
        kept += [word] * (not skip)
        at += skip or 1
    return Sentence(tuple(kept), marks, sentence.slips, unit)
