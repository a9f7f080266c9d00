"""What every source of frame sets offers."""

from collections.abc import Iterator
from typing import Protocol, runtime_checkable

from ego3d_ros.core.frames import FrameSet
from ego3d_ros.datasets.ground_truth import TrueObject


class Recording(Protocol):
    """Frame sets that can be played any number of times."""

    @property
    def name(self) -> str:
        """What to call it in messages."""

    @property
    def count(self) -> int | None:
        """About how many frame sets it has, if that is known."""

    def frame_sets(self) -> Iterator[FrameSet]:
        """Yield them in the order recorded. Images are decoded only on demand."""


@runtime_checkable
class AnnotatedRecording(Recording, Protocol):
    """A recording that knows what was really there."""

    def truth(self, frame_set: FrameSet) -> tuple[TrueObject, ...]:
        """Return the objects at the moment of one of its own frame sets."""
