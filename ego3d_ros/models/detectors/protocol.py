"""What perception may ask of a detector."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
from scipy.special import expit, logit

from ego3d_ros.core.arrays import Floats, Rgb

FAINTEST = 0.3
"""Of the threshold: weaker boxes are not even offered to the tracker."""


@dataclass(frozen=True, eq=False)
class Proposals:
    """Every box that a detector proposes in one image, scored against every phrase.

    A detector on a GPU leaves out the boxes that score under 0.005 for all of them.

    Attributes:
        boxes: N x 4: left, top, right and bottom, as fractions of the image.
        scores: N x phrases, from 0 to 1.
        features: From a survey, a row for each box: its unit embedding, shift and scale. A phrase's
            logit is (embedding . phrase + shift) * scale.
    """

    boxes: Floats
    scores: Floats
    features: Floats | None = None


@dataclass(frozen=True, kw_only=True)
class ScoreScale:
    """What one detector's scores mean.

    Attributes:
        threshold: From here its boxes are more often right than wrong.
        faintest: From here a box may be believed, if it keeps coming back.
    """

    threshold: float
    faintest: float

    @classmethod
    def around(cls, threshold: float) -> 'ScoreScale':
        """Return the scale of an open-vocabulary detector, on which perception works."""
        return cls(threshold=threshold, faintest=FAINTEST * threshold)

    def convert(self, scores: Floats, other: 'ScoreScale') -> Floats:
        """Return the scores that mean the same on another scale."""
        own, theirs = (logit([each.faintest, each.threshold]) for each in (self, other))
        shares = (logit(np.clip(scores, 1e-9, 1 - 1e-9)) - own[0]) / (own[1] - own[0])
        return np.asarray(expit(theirs[0] + shares * (theirs[1] - theirs[0])))


class Look(Protocol):
    """One image, with as much of the work done as the model can do before it has the phrases."""

    def match(self, phrases: Sequence[str]) -> Proposals:
        """Score the image's boxes. Safe to call while the detector looks at other images."""


@runtime_checkable
class EmbeddingLook(Protocol):
    """A look whose boxes have embeddings, which can be kept and asked about a phrase later."""

    def survey(self, nouns: Sequence[str]) -> Proposals:
        """Return the boxes that score best for any of many nouns, with their features."""


class Detector(Protocol):
    """A model that boxes whatever a phrase names."""

    @property
    def threshold(self) -> float:
        """The score from which this model's boxes are more often right than wrong."""

    def look(self, images: Sequence[Rgb]) -> list[Look]:
        """Take in images of any size. This and `match` raise `ModelError` if the model fails."""


class ClosedSetDetector(Protocol):
    """A model that boxes the classes it was trained on.

    Attributes:
        classes: Their names, as the checkpoint spells them.
        wants_squares: Whether it squeezes any image into one size, and so gains from tiles.
    """

    classes: tuple[str, ...]
    scale: ScoreScale
    wants_squares: bool

    def detect(self, images: Sequence[Rgb]) -> list[Proposals]:
        """Return each image's boxes with a score for each class, or raise `ModelError`."""
