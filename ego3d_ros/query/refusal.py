"""How any step of answering says that there is no answer, and why."""

from dataclasses import replace

from ego3d_ros.core.answer import Answer, Evidence
from ego3d_ros.core.errors import Status
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.nouns import ROLES


class Refusal(Exception):  # noqa: N818 - It is an outcome, not an error.
    """Carries the answer to give instead."""

    def __init__(
        self,
        status: Status,
        text: str,
        candidates: tuple[Evidence, ...] = (),
        evidence: tuple[Evidence, ...] = (),
    ) -> None:
        super().__init__(text)
        self.answer = Answer(status=status, text=text, candidates=candidates, evidence=evidence)


class NotLookedFor(Refusal):
    """The map lacks a noun, and nothing can look for it. A memory might still have it."""

    def __init__(self, noun: str) -> None:
        text = f'The map has no {noun}, but nothing was looking for one.'
        super().__init__('no_data', text)
        self.answer = replace(self.answer, warnings=(Notice(NoticeCode.NOT_LOOKED_FOR, text),))


class NeedsLooking(Refusal):
    """The map holds candidates, but not what the question asks of them. A VLM might see it."""


def unchecked_refusal(
    words: tuple[str, ...], text: str, candidates: tuple[Evidence, ...]
) -> Refusal:
    """Refuse for words that cannot be tested. A small VLM's yes is no proof of a police car."""
    kind = Refusal if ROLES.intersection(' '.join(words).split()) else NeedsLooking
    return kind('ambiguous', text, candidates)


def is_absence(answer: Answer) -> bool:
    """Whether an answer says only that a thing is not here, so that it may be known elsewhere."""
    is_unsought = any(each.code == NoticeCode.NOT_LOOKED_FOR for each in answer.warnings)
    return answer.status == 'not_found' or (answer.status == 'no_data' and is_unsought)
