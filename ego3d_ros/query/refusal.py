"""How any step of answering says that there is no answer, and why."""

from ego3d_ros.core.answer import Answer, Evidence
from ego3d_ros.core.errors import Status
from ego3d_ros.query.nouns import ROLES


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


class NeedsLooking(Refusal):
    """The map holds candidates, but not what the question asks of them. A VLM might see it."""


def unchecked_refusal(
    words: tuple[str, ...], text: str, candidates: tuple[Evidence, ...]
) -> Refusal:
    """Refuse for words that cannot be tested. A small VLM's yes is no proof of a police car."""
    kind = Refusal if ROLES.intersection(' '.join(words).split()) else NeedsLooking
    return kind('ambiguous', text, candidates)
