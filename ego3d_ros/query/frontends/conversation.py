"""Follows "it" and "that one" from one question to the next.

The reasoner keeps nothing between questions, so a follow-up is reworded to stand on its own.
"""

import re
from collections.abc import Iterator

from ego3d_ros.core.answer import Answer, Question
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.text_map import named
from ego3d_ros.query.frontends.english import Parser
from ego3d_ros.query.frontends.intents import is_measurable
from ego3d_ros.query.history.history import about_the_past

_PRONOUN = re.compile(
    r"\b(?:(?:that|this|the same) one|(?P<owner>its|his|their)|it(?!'s)|he|she|him|her|they|them"
    r'|that(?=\W*$| (?:from|to|moving|approaching)\b))\b',
    re.IGNORECASE,
)
# The grammar reads this as any object, which is right only if more words then single one out.
_THAT_ONE = re.compile(
    r'\b(?:that|this) one\b(?! (?:on|in|by|near|next|beside|with|at)\b)', re.IGNORECASE
)
# "It" stands for nothing in these.
_EMPTY = re.compile(
    r'\bit (?:is |was |be )?(?:takes?|took|rain|snow|fog|sunny|cloudy|dark\W*$|day|night|morning'
    r'|evening|safe|possible|true|clear|ok|okay|light\W*$|wet\W*$|busy|crowded)'
    r'|\b(?:time|day|date) (?:is|was) it\b|\bfar is it (?:to|between)\b'
    r'|\b(?:after|before|since) that\b',
    re.IGNORECASE,
)
# In a question about the past, these are who saw, and not what was seen.
_ASKED_OF = re.compile(
    r'(?:any|some|every|no) ?(?:one|body)|(?:\w+ )?(?:robots?|agents?)\b|\w+_\w+'
)
_ACTS = re.compile(
    r'\b(did|has|had) it (?=(?:\w+ )?(?:see|seen|do|done|say|said|stop for)\b)', re.IGNORECASE
)
_ANOTHER = re.compile(
    r'\b(?:(which) (?:one|of (?:them|those))|(next|second|third|nearest|closest|farthest) one)\b',
    re.IGNORECASE,
)
_OWN_CLAUSE = re.compile(
    r'\w_\w.* (?:when|while|after|before|because) (?:it|they)\b', re.IGNORECASE
)
_WHEN_OR_WHERE = re.compile(r'(when|where) was (?:that|it)\W*', re.IGNORECASE)


class Conversation:
    """Knows what the last answer was about."""

    def __init__(self) -> None:
        self._parser = Parser()
        self._phrase = ''
        self._object_id = ''
        self._noun = ''
        self._agent = ''

    def resolve(self, text: str) -> str:
        """Return a question with its pronoun replaced, or as it is if it needs nothing earlier."""
        if self._agent:
            text = _ACTS.sub(lambda match: f'{match[1]} {self._agent} ', text)
        if self._noun and not self._parser.mentions(_ANOTHER.sub('', text)):
            text = _ANOTHER.sub(self._of_that_kind, text)
        if not self._phrase or (self._parser.question(text) and not _THAT_ONE.search(text)):
            return text
        if again := _WHEN_OR_WHERE.fullmatch(text):
            return f'{again[1]} was the {self._phrase} last seen?'
        is_past = about_the_past(Question(text=text))
        if self._object_id and not is_past:
            for wording in _rewordings(text, f'object {self._object_id}'):
                if self._parser.question(wording):
                    return wording
        if is_past and _OWN_CLAUSE.search(text):
            return text
        # "What is the man holding in his hand?" has a subject of its own.
        if not is_past and not is_measurable(self._parser.words(text)):
            first = _PRONOUN.search(text)
            if first and self._parser.mentions(text[: first.start()], definite=True):
                return text
        return next(_rewordings(text, f'the {self._phrase}'), text)

    def note(self, text: str, answer: Answer) -> None:
        """Take in a question, as `resolve` returned it, and its answer."""
        objects = [each for each in answer.evidence if each.kind == 'object']
        agents = {each.agent.lower() for each in answer.evidence}
        mentions = [
            each
            for each in self._parser.mentions(text)
            if each.noun not in agents and not _ASKED_OF.match(each.said)
        ]
        if mentions and not mentions[0].id:
            self._noun = mentions[0].name
        if answer.method == 'memory' and len(agents) == 1:
            self._agent = answer.evidence[0].agent
        if answer.status == 'ok' and objects and (len(objects) == 1 or answer.unit != 'count'):
            is_tracked = all(notice.code != NoticeCode.NOT_TRACKED for notice in answer.warnings)
            self._phrase, self._object_id = named(objects[0].text), objects[0].id * is_tracked
        elif mentions and answer.status not in ('invalid', 'unsupported'):
            first = mentions[0]
            if first.said != self._phrase and not first.id:
                self._phrase, self._object_id = first.said, ''

    def _of_that_kind(self, match: re.Match[str]) -> str:
        word = match[1] or match[2]
        return f'{"second nearest" if word.lower() == "next" else word} {self._noun}'


def _rewordings(text: str, name: str) -> Iterator[str]:
    """Yield the text with each of its pronouns replaced in turn."""
    empty = [match.span() for match in _EMPTY.finditer(text)]
    for match in _PRONOUN.finditer(text):
        if not any(start <= match.start() < end for start, end in empty):
            owner = "'s" * bool(match['owner'])
            yield f'{text[: match.start()]}{name}{owner}{text[match.end() :]}'
