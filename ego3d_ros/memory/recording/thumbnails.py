"""Chooses the views that illustrate an episode, and makes thumbnails of them."""

import io
import logging
from dataclasses import dataclass

from PIL import Image

from ego3d_ros.core.cognitive_map import CognitiveMap, MapObject
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import Ego3dError
from ego3d_ros.core.records import Episode, Thumbnail, detail_id
from ego3d_ros.core.scene import KeyframeRequest, KeyframeSource
from ego3d_ros.core.text_map import describe
from ego3d_ros.core.vlm import Picture

_log = logging.getLogger(__name__)

_SHOTS = 3
_ATTEMPTS = 6
_TIMEOUT_S = 30.0
"""On a CPU, the open-vocabulary detector may first need seconds for each image."""
_CAPTION_PX = 768
_THUMBNAIL_PX = 256
_THUMBNAIL_QUALITY = 60


@dataclass(frozen=True)
class _Shot:
    stamp_ns: int
    camera: str
    objects: list[MapObject]
    picture: Picture
    thumbnail: bytes


class ThumbnailPicker:
    """A few views of one episode, each showing a kind of thing that the others do not."""

    def __init__(self, scene: KeyframeSource) -> None:
        """Start empty."""
        self._scene = scene
        self._shots: list[_Shot] = []
        self._attempts = 0

    def consider(self, world: CognitiveMap) -> None:
        """Fetch one of a map's views if it adds something. It must be one of the latest maps."""
        if len(self._shots) == _SHOTS or self._attempts == _ATTEMPTS:
            return
        shown = [thing for shot in self._shots for thing in shot.objects]
        by_camera: dict[str, list[MapObject]] = {
            c.name: [] for c in world.cameras if c.state == 'ok'
        }
        for thing in world.objects:
            for view in thing.views:
                if not view.predicted:
                    by_camera.setdefault(view.camera, []).append(thing)

        def news(camera: str) -> tuple[int, int]:
            here = by_camera[camera]
            labels = {thing.label for thing in here} - {thing.label for thing in shown}
            return len(labels), len(set(map(describe, here)) - set(map(describe, shown)))

        camera = max(by_camera, key=news, default=None)
        if camera is None or (self._shots and not any(news(camera))):
            return
        self._attempts += 1
        request = KeyframeRequest(camera, _CAPTION_PX, regions=False)
        try:
            (picture,) = self._scene.keyframes(world, [request], Deadline(_TIMEOUT_S))
            small = _shrunk(picture.jpeg)
        except (Ego3dError, OSError, ValueError) as error:
            _log.debug('no picture from %s: %s', camera, error)
            return
        titled = Picture(camera, picture.jpeg)
        self._shots.append(_Shot(world.stamp_ns, camera, by_camera[camera], titled, small))

    @property
    def pictures(self) -> tuple[Picture, ...]:
        """The views at their full size, for a caption."""
        return tuple(shot.picture for shot in self._shots)

    def thumbnails(self, episode: Episode) -> list[Thumbnail]:
        """Return the records to keep."""
        return [
            Thumbnail(
                id=detail_id(episode.id, 'thumbnail', shot.stamp_ns),
                agent=episode.agent,
                start_ns=shot.stamp_ns,
                end_ns=shot.stamp_ns,
                text=f'Picture from {shot.camera}.',
                episode=episode.id,
                camera=shot.camera,
                jpeg=shot.thumbnail,
                object_ids=tuple(thing.id for thing in shot.objects),
            )
            for shot in self._shots
        ]


def _shrunk(jpeg: bytes) -> bytes:
    image = Image.open(io.BytesIO(jpeg), formats=['JPEG'])
    image.thumbnail((_THUMBNAIL_PX, _THUMBNAIL_PX))
    encoded = io.BytesIO()
    image.save(encoded, 'JPEG', quality=_THUMBNAIL_QUALITY, optimize=True)
    return encoded.getvalue()
