"""Scores answers to spatial questions. An abstention counts as wrong."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ego3d_ros.core.answer import Answer

_ROUNDING_M = 1e-9


@dataclass(frozen=True)
class Outcome:
    """An answer beside the truth, which is an option's index for a choice and otherwise metres."""

    category: str
    is_choice: bool
    truth: float
    answer: Answer

    @property
    def given(self) -> float | None:
        """The choice or the metres; `None` for an abstention or an answer in another form."""
        if self.answer.status != 'ok':
            return None
        if self.is_choice:
            return self.answer.choice
        return self.answer.value if self.answer.unit in ('m', '') else None


def score_outcomes(outcomes: Sequence[Outcome]) -> dict[str, object]:
    """Return accuracy over the choices, and the error of the distances that were given."""
    choices = [each for each in outcomes if each.is_choice]
    right = sum(each.given == each.truth for each in choices)
    errors = [
        (abs(each.given - each.truth), each.answer.stddev or _ROUNDING_M)
        for each in outcomes
        if not each.is_choice and each.given is not None
    ]
    mean_square = _share(sum(error**2 for error, _ in errors), len(errors))
    return {
        'n': len(outcomes),
        'choices': len(choices),
        'accuracy': _share(right, len(choices)),
        'coverage': _share(sum(each.given is not None for each in outcomes), len(outcomes)),
        'accuracy_when_answered': _share(right, sum(each.given is not None for each in choices)),
        'rmse_m': mean_square and math.sqrt(mean_square),
        'within_two_deviations': _share(sum(e <= 2 * stddev for e, stddev in errors), len(errors)),
    }


def break_down(outcomes: Sequence[Outcome]) -> dict[str, object]:
    """Return how often each status came, and the figures of each category."""
    categories = {}
    for name in sorted({each.category for each in outcomes}):
        figures = score_outcomes([each for each in outcomes if each.category == name])
        shown = ('n', 'accuracy' if figures['choices'] else 'rmse_m', 'coverage')
        categories[name] = {key: figures[key] for key in shown}
    statuses = Counter(each.answer.status for each in outcomes)
    return {'statuses': dict(statuses.most_common()), 'categories': categories}


def _share(count: float, total: int) -> float | None:
    return count / total if total else None
