"""The detectors in use, and what each is shown of a frame set."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ego3d_ros.core.arrays import Rgb
from ego3d_ros.core.errors import UnavailableError
from ego3d_ros.core.frames import CameraFrame
from ego3d_ros.models.detectors.protocol import ClosedSetDetector, Detector
from ego3d_ros.perception.detection import REPORTED_SCALE
from ego3d_ros.perception.priors import Repertoire
from ego3d_ros.perception.tiling import Classified, Looks, Shot, Tiling, turns_to_upright


@dataclass(frozen=True, kw_only=True)
class Detectors:
    """Either may be absent, or both where the user's own detector reports the boxes.

    Attributes:
        closed: Looks at every image, for the classes that it knows.
        open: Takes any phrase. With `closed`, it looks at some images at once, and at the others
            only if a question needs them.
    """

    closed: ClosedSetDetector | None = None
    open: Detector | None = None

    @property
    def any(self) -> bool:
        """Whether there is one."""
        return bool(self.closed or self.open)

    @property
    def threshold(self) -> float:
        """On the scale to which all scores are brought, which is that of `open` if it is there."""
        return self.open.threshold if self.open else REPORTED_SCALE.threshold

    @property
    def repertoire(self) -> Repertoire:
        """What they can find."""
        return Repertoire(
            classes=self.closed.classes if self.closed else (),
            is_open=self.open is not None,
            sensitivities=getattr(self.open, 'sensitivities', {}),
        )

    def for_phrases(self) -> Detector:
        """Return `open`, or raise `UnavailableError`."""
        if self.open is None:
            raise UnavailableError("no detector takes phrases: see 'open_detector_model'")
        return self.open

    def take_shots(
        self,
        images: Sequence[tuple[CameraFrame, Rgb]],
        searched: Collection[CameraFrame],
        *,
        tiled: bool,
        classify: bool,
    ) -> list[Shot]:
        """Run `closed` on all images if `classify`, and `open` on the `searched`, in batches."""
        turns = [turns_to_upright(frame) for frame, _ in images]
        uprights = [np.rot90(image, turn) for (_, image), turn in zip(images, turns, strict=True)]
        tilings = [Tiling.of(each, squares=tiled) for each in uprights]
        now = [index for index, (frame, _) in enumerate(images) if self.open and frame in searched]
        crops = [crop for index in now for crop in tilings[index].crops]
        looks = iter(self.open.look(crops) if self.open and crops else ())
        classified = self._classify(uprights, tiled) if classify else [None] * len(images)
        not_yet = None if self.open else ()
        return [
            Shot(
                frame=frame,
                image=image,
                turns=turns[index],
                tiles=tiling.places,
                looks=Looks(
                    partial(self.open.look, tiling.crops) if self.open else list,
                    [next(looks) for _ in tiling.crops] if index in now else not_yet,
                ),
                searched=index in now,
                classified=classified[index],
            )
            for index, ((frame, image), tiling) in enumerate(zip(images, tilings, strict=True))
        ]

    def _classify(self, uprights: Sequence[Rgb], tiled: bool) -> Sequence[Classified | None]:
        closed = self.closed
        if closed is None:
            return [None] * len(uprights)
        tilings = [Tiling.of(each, squares=tiled and closed.wants_squares) for each in uprights]
        found = iter(closed.detect([crop for each in tilings for crop in each.crops]))
        return [
            Classified(closed.scale, each.places, tuple(next(found) for _ in each.crops))
            for each in tilings
        ]
