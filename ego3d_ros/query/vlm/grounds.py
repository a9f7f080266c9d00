"""Keeps the quantities, verdicts and causes that a VLM made up out of an answer.

One sentence of the evidence must hold all that such a claim says. That refuses some true claims
in other words, which costs less than passing a false one.
"""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ego3d_ros.memory.search.passages import sentences
from ego3d_ros.memory.search.words import STOP_WORDS, stem
from ego3d_ros.query.frontends.intents import asks_why
from ego3d_ros.query.tokens import read_number, tokenise
from ego3d_ros.query.units import UNITS

_VERDICTS = {
    **dict.fromkeys(('yes', 'yeah', 'yep', 'true', 'correct'), True),
    **dict.fromkeys(('no', 'nope', 'false', 'incorrect'), False),
}
_VERDICT = re.compile(rf'(?i)\W*({"|".join(_VERDICTS)})\s*(?:[^\w\s]+\s*|$)')
_CLOCK_OR_DATE = re.compile(r'\b\d{4}-\d\d-\d\d\b|\b\d\d?:\d\d(?::\d\d)?\b')
_AMOUNT = re.compile(
    r'\d.*|half|quarters?|twice|thrice|dozens?|(?:hundred|thousand|million|billion)s?|noon|midnight'
    r'|percent|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth|couple|pair'
)
_CAUSE = r'because|due to|owing to|thanks to|caus(?:e|es|ed|ing)|reason|therefore|so that|in order'
_CLAIMS_CAUSE = re.compile(rf'\b(?:{_CAUSE}|since|as a result|to (?:avoid|let|allow|prevent))\b')
_GIVES_CAUSE = re.compile(rf'\b(?:{_CAUSE}|since|so|for(?! \d)|to(?! (?:the|an?|\d+)\b))\b')
_CLAUSE_END = re.compile(r'(?i)[,;] | (?:and|but|while|because|although) ')
_DENIALS = frozenset(('no', 'not', 'never', 'nothing', 'nobody', 'none', 'without', 'neither'))
_IDLE_WORDS = STOP_WORDS | frozenset(tokenise(
    "am any 's many much because due owing thanks reason since order record records says said "
    'according shows approximately around tell explain whether please'
))  # fmt: skip


@dataclass(frozen=True)
class _Statement:
    """A sentence, as far as it can be compared with another.

    Attributes:
        order: Its words that matter, as they come.
        figures: Each number, with its unit or with what it counts.
    """

    order: tuple[str, ...]
    figures: frozenset[tuple[str, str]]
    denies: bool
    said: str

    @property
    def terms(self) -> frozenset[str]:
        return frozenset(self.order)

    @classmethod
    def of(cls, text: str, *, reach: int = 1, counted: str = '') -> '_Statement':
        """A number counts one of the next `reach` words, or else `counted`."""
        figures = set()
        for moment in _CLOCK_OR_DATE.findall(text):
            whole = moment.zfill(5 if moment.count(':') == 1 else 8)
            figures |= {(whole, ''), (whole[:5] if reach > 1 and ':' in whole else whole, '')}
        plain = _CLOCK_OR_DATE.sub(' ', text).replace('%', ' percent ')
        words = tokenise(re.sub(r'(?i)\bper cent\b', 'percent', plain))
        terms, at = [], 0
        while at < len(words):
            if number := read_number(words, at):
                value, at = f'{number[0]:f}', number[1]
                unit = ''.join(words[at : at + 1])
                if unit in UNITS or unit == 'percent':
                    figures.add((value, str(UNITS.get(unit, unit))))
                    at += 1
                    continue
                following = itertools.takewhile(lambda w: w not in _IDLE_WORDS, words[at:][:reach])
                nouns = [*map(stem, following), *[''] * (reach > 1)] or [counted]
                figures |= {(value, noun) for noun in nouns}
                continue
            if _AMOUNT.fullmatch(words[at]):
                figures.add((words[at], ''))
            elif words[at] not in _IDLE_WORDS | _DENIALS:
                terms.append(stem(words[at]))
            at += 1
        denies = not _DENIALS.isdisjoint(words)
        return cls(tuple(terms), frozenset(figures), denies, ' '.join(words))


class Grounds:
    """What a model was given to answer one question from."""

    def __init__(
        self,
        question: str,
        evidence: Sequence[tuple[str, str]],
        *,
        may_describe: bool,
        may_judge: bool = False,
        may_read: bool = False,
    ) -> None:
        """Take what no model wrote as evidence.

        Args:
            question: What was asked.
            evidence: Texts, each after a heading that holds for all of its sentences.
            may_describe: What is no quantity, verdict or cause stands in the model's own words.
            may_judge: So does a yes or no, since the pictures show what it is about.
            may_read: So does a number, since the pictures show what it is written on.
        """
        self._asked = asked = _Statement.of(question)
        self._why = asks_why(tokenise(question))
        self._may_describe = may_describe and not self._why
        self._may_judge = may_judge and not self._why
        self._may_read = may_read
        counted = re.search(r'\bhow many (\w+)', asked.said)
        self._counted = stem(counted[1]) if counted else ''
        self._facts = [
            (_Statement.of(f'{heading} : {sentence}', reach=3), _Statement.of(sentence))
            for heading, text in evidence
            for sentence in sentences(text)
        ]
        self._clauses = [
            (_Statement.of(heading, reach=3), _Statement.of(clause, reach=3))
            for heading, text in evidence
            for sentence in sentences(text)
            for clause in _CLAUSE_END.split(sentence)
        ]
        self._subject = asked.terms & {term for fact, _ in self._facts for term in fact.terms}

    def kept(self, reply: str) -> str:
        """Return the sentences of a reply that stand."""
        return ' '.join(filter(self._stands, _parts(reply)))

    def draft(self, written: str) -> str:
        """Return what may be shown of an unfinished reply. A claim waits for its sentence's end."""
        *finished, rest = _parts(re.sub(r'\S*$', '', written)) or ['']
        starts = itertools.accumulate(rest.split(), '{} {}'.format)
        begun = list(itertools.takewhile(self._is_free, starts))[-1:]
        return ' '.join([*filter(self._stands, finished), *begun])

    def allows(self, option: str) -> bool:
        """Whether a chosen option stands."""
        return all(map(self._stands, _parts(option)))

    def echoes(self, option: str) -> bool:
        """Whether a sentence has an option's numbers and most of its words, being the asker's."""
        claim = _Statement.of(option, counted=self._counted)
        return verdict_of(option) is None and any(
            claim.figures <= fact.figures
            and claim.denies == fact.denies
            and 2 * len(claim.terms & fact.terms) > len(claim.terms)
            for fact, _ in self._facts
        )

    def _is_free(self, sentence: str) -> bool:
        claim = _Statement.of(sentence)
        return (
            self._may_describe
            and verdict_of(sentence) is None
            and claim.said not in ('', 'unknown')
            and (self._may_read or not claim.figures)
            and not _CLAIMS_CAUSE.search(claim.said)
        )

    def _stands(self, sentence: str) -> bool:
        if (verdict := verdict_of(sentence)) is not None:
            return self._may_judge or (
                not (self._why or self._asked.denies)
                and any(self._decides(*each) == verdict for each in self._clauses)
            )
        if self._is_free(sentence):
            return True
        claim = _Statement.of(sentence, counted=self._counted)
        is_cause = self._why or _CLAIMS_CAUSE.search(claim.said)
        return bool(claim.terms or claim.figures) and any(
            _holds(fact, claim)
            and fact.denies == claim.denies
            and self._subject <= fact.terms
            # A bare number or reason must come from a sentence about what was asked.
            and (self._subject & own.terms or (claim.terms and not self._why))
            and (not is_cause or _GIVES_CAUSE.search(own.said))
            for fact, own in self._facts
        )

    def _decides(self, heading: _Statement, clause: _Statement) -> bool | None:
        """Return a clause's yes or no, if it starts with the question's words in their order."""
        asked = [term for term in self._asked.order if term not in heading.terms]
        told = [term for term in clause.order if term not in heading.terms]
        is_same = asked and told[: len(asked)] == asked
        figures = heading.figures | clause.figures
        return not clause.denies if is_same and self._asked.figures <= figures else None


def verdict_of(reply: str) -> bool | None:
    """Return the yes or no that a reply starts with."""
    found = _VERDICT.match(reply)
    return _VERDICTS[found[1].lower()] if found else None


def _holds(fact: _Statement, claim: _Statement) -> bool:
    return claim.terms <= fact.terms and claim.figures <= fact.figures


def _parts(reply: str) -> Sequence[str]:
    """Split into sentences. A yes or no is one of its own, since it stands or falls alone."""
    parts = []
    for sentence in sentences(reply):
        if found := _VERDICT.match(sentence):
            rest = sentence[found.end() :]
            parts += [f'{found[1].capitalize()}.', rest[:1].upper() + rest[1:]]
        else:
            parts.append(sentence)
    return [part.strip() for part in parts if part.strip()]
