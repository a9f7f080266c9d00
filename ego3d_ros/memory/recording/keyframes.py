"""Chooses the views that are new: those from a new viewpoint, and those that have changed."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import compress

import numpy as np

from ego3d_ros.core.arrays import Vector, as_vector
from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import Ego3dError, InputError
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.records import Keyframe, Space, record_id
from ego3d_ros.core.scene import KeyframeRequest, KeyframeSource
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.memory.keyframes.difference import is_plain, look_for
from ego3d_ros.memory.recording.allowance import Allowance
from ego3d_ros.memory.recording.viewpoints import Viewpoint, Viewpoints, reach_of
from ego3d_ros.memory.store import codec
from ego3d_ros.memory.store.reader import MemoryReader

_log = logging.getLogger(__name__)

_PICTURE_PX = 512
_TIMEOUT_S = 2.0
_LEAST_GAP_NS = 4 * NS_PER_S // 10
"""A camera is asked for no more often than this, so that a fast robot costs perception little."""
_CHECK_NS = 2 * NS_PER_S
_LONGEST_PAUSE_NS = 30 * NS_PER_S
_MOST_COMPARED = 4
_THRIFT = 0.5
"""With less of the allowance left than this, viewpoints lie up to twice as far apart."""


@dataclass
class _Watch:
    """When a camera's image was last asked for and taken, and what seemed to have changed in it."""

    asked_ns: int = -_CHECK_NS
    image_ns: int | None = None
    suspect: frozenset[str] = frozenset()


class KeyframePicker:
    """One agent's. A change has to show in two images running, so a flicker stores nothing."""

    def __init__(self, source: KeyframeSource, reader: MemoryReader, *, pictures: bool) -> None:
        """`reader` is of the store that the keyframes go to."""
        self._source = source
        self._reader = reader
        self._picture_px = _PICTURE_PX * pictures
        # Two spaces, since a robot that keeps losing its localisation goes back and forth.
        self._viewpoints = lru_cache(2)(partial(Viewpoints, reader))
        self._allowance: Allowance | None = None
        self._watches: dict[str, _Watch] = {}
        self._stamp_ns = self._resume_ns = self._pause_ns = 0

    def consider(self, world: CognitiveMap) -> tuple[list[Keyframe], list[str]]:
        """Return the keyframes to store of one of the latest maps, and the ids of those that hold.

        If perception or the store fails, keyframes are lost and nothing else.
        """
        if world.stamp_ns < self._stamp_ns:
            self._allowance, self._watches, self._resume_ns = None, {}, 0
        self._stamp_ns = world.stamp_ns
        if world.stamp_ns < self._resume_ns or not world.cameras:
            return [], []
        try:
            return self._pick(world)
        except Ego3dError as error:
            _log.debug('no keyframes: %s', error)
            self._resume_ns = world.stamp_ns + self._pause_ns
            self._pause_ns = min(2 * self._pause_ns or _LEAST_GAP_NS, _LONGEST_PAUSE_NS)
            return [], []

    def _pick(self, world: CognitiveMap) -> tuple[list[Keyframe], list[str]]:
        now_ns, (space, space_from_fixed) = world.stamp_ns, Space.of(world)
        viewpoints = self._viewpoints(world.agent, space)
        self._allowance = allowance = self._allowance or Allowance(
            self._reader, world.agent, now_ns
        )
        if (share := allowance.share_left(now_ns)) <= 0:
            return [], []
        spacing = 2 - min(share / _THRIFT, 1.0)
        requests = self._requests(world, space_from_fixed, viewpoints, spacing)
        if not requests:
            return [], []
        found = self._source.keyframes(world, requests, Deadline(_TIMEOUT_S))
        if [each.camera for each in found] != [each.camera for each in requests]:
            raise InputError('perception sent keyframes of other cameras')
        frames = [_placed(each, world) for each in found]
        self._pause_ns = 0

        new: dict[str, Keyframe] = {}
        unchanged = []
        for request, frame in zip(requests, frames, strict=True):
            watch = self._watches[frame.camera]
            if frame.start_ns == watch.image_ns:  # The detector has not got round to it again.
                watch.asked_ns = now_ns
                continue
            watch.image_ns = frame.start_ns
            near = self._compared(frame.pose, viewpoints, new)
            is_known = bool(near) and near[0][0] < spacing
            differs = _differences(frame, [each for _, each in near]) if is_known else frozenset()
            is_new = not is_known or differs & watch.suspect
            # Traffic differs in every image, and is not to be looked at more often for that.
            watch.asked_ns, watch.suspect = now_ns, frozenset() if watch.suspect else differs
            if is_new and request.picture_px == self._picture_px:
                watch.suspect = frozenset()
                new[frame.id] = frame
                viewpoints.add(Viewpoint.at(frame.id, frame.pose, frame.reach_m))
                allowance.spend(now_ns, sum(map(len, codec.to_row(frame, 0)[-2:])))
            elif is_known and not differs:
                unchanged.append(near[0][1].id)
        return list(new.values()), unchanged

    def _requests(
        self, world: CognitiveMap, space_from_fixed: Pose, viewpoints: Viewpoints, spacing: float
    ) -> list[KeyframeRequest]:
        requests = []
        for camera in world.cameras:
            watch = self._watches.setdefault(camera.name, _Watch())
            waited_ns = world.stamp_ns - watch.asked_ns
            if camera.state != 'ok' or camera.pose is None or waited_ns < _LEAST_GAP_NS:
                continue
            near = viewpoints.near(space_from_fixed @ camera.pose)
            if watch.suspect or not near or near[0][0] >= spacing:
                requests.append(KeyframeRequest(camera.name, self._picture_px))
            elif waited_ns >= _CHECK_NS:
                requests.append(KeyframeRequest(camera.name))
        return requests

    def _compared(
        self, pose: Pose, viewpoints: Viewpoints, unstored: dict[str, Keyframe]
    ) -> list[tuple[float, Keyframe]]:
        """Return the nearest keyframes, each after its offset, and drop those that were pruned."""
        near = viewpoints.near(pose)[:_MOST_COMPARED]
        stored = self._reader.select('id IN ?', [[each.id for _, each in near]])
        frames = {each.id: each for each in stored if isinstance(each, Keyframe)} | unstored
        for _, each in near:
            if each.id not in frames:
                viewpoints.remove(each)
        return [(offset, frames[each.id]) for offset, each in near if each.id in frames]


def _differences(frame: Keyframe, known: Sequence[Keyframe]) -> frozenset[str]:
    """Name what has come that none of the known shows, and what has gone from the nearest."""
    nearest = known[0]
    if frame.detector != nearest.detector:
        return frozenset({'detector'})
    in_view, shown = look_for(nearest, frame)
    gone = compress(nearest.regions, is_plain(nearest) & in_view & ~shown)
    is_known = np.any([look_for(frame, each)[1] for each in known], axis=0)
    is_inside = look_for(frame, frame)[0]
    come = compress(frame.regions, is_plain(frame) & is_inside & ~is_known)
    return frozenset([*(f'-{each.label}' for each in gone), *(f'+{each.label}' for each in come)])


def _placed(frame: Keyframe, world: CognitiveMap) -> Keyframe:
    """Return it as a record of the map's most widely comparable space."""
    space, space_from_fixed = Space.of(world)

    def moved(point: Vector | None) -> Vector | None:
        return None if point is None else as_vector(space_from_fixed.apply(point).round(2))

    x, y, z, w = (round(each, 5) for each in (space_from_fixed @ frame.pose).orientation)
    # A simulator that runs again gives the same stamps, with the same images or with others.
    content = hashlib.blake2b(frame.embeddings + frame.jpeg).hexdigest()
    stamp_ns = min(frame.start_ns, world.stamp_ns)
    placed = replace(
        frame,
        id=record_id('keyframe', world.agent, stamp_ns, frame.camera, space.map_id, content),
        agent=world.agent,
        start_ns=stamp_ns,
        end_ns=stamp_ns,
        space=space,
        position=moved(frame.position),
        orientation=(x, y, z, w),
        reach_m=reach_of(frame),
        regions=tuple(replace(each, position=moved(each.position)) for each in frame.regions),
    )
    codec.check(placed)
    return placed
