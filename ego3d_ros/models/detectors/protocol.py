"""What perception may ask of a detector."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from ego3d_ros.core.arrays import Floats, Rgb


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
