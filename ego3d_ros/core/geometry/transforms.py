"""Where poses come from: tf2_ros on a robot, or the transforms in a recording."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from scipy.spatial.transform import Rotation, Slerp

from ego3d_ros.core.arrays import as_vector
from ego3d_ros.core.errors import TransformError
from ego3d_ros.core.pose import Pose
from ego3d_ros.core.stamps import NS_PER_S, to_seconds

_HISTORY_NS = 30 * NS_PER_S
_REWIND_NS = NS_PER_S


class PoseLookup(Protocol):
    """A tree of frames that move over time. Neither method blocks."""

    def lookup(self, target: str, source: str, stamp_ns: int) -> Pose:
        """Return `target_from_source` at a moment, or raise `TransformError`."""

    def parents(self) -> Mapping[str, str]:
        """Return the parent of every frame that has one."""


def ancestry(parents: Mapping[str, str], frame: str) -> list[str]:
    """Return a frame, its parent, and so on up to the root, or to where a loop closes."""
    chain = [frame]
    while chain[-1] in parents and parents[chain[-1]] not in chain:
        chain.append(parents[chain[-1]])
    return chain


def interpolate(before: Pose, after: Pose, fraction: float) -> Pose:
    """Return the pose part of the way from one to another, turning the short way round."""
    turn = Slerp([0, 1], Rotation.from_quat([before.orientation, after.orientation]))
    x, y, z, w = map(float, turn(fraction).as_quat())
    position = before.translation + fraction * (after.translation - before.translation)
    return Pose(as_vector(position), (x, y, z, w))


@dataclass
class _Link:
    parent: str
    static: bool
    stamps_ns: list[int] = field(default_factory=list)
    poses: list[Pose] = field(default_factory=list)


class RecordedTransforms:
    """A `PoseLookup` fed from a recording. Like tf2, it interpolates and never extrapolates.

    It keeps the last 30 s of each moving link, and starts a link afresh when its time goes back.
    """

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}

    def add(self, parent: str, child: str, parent_from_child: Pose, stamp_ns: int | None) -> None:
        """Record one transform. With no stamp it is static, and holds at every moment."""
        parent, child = parent.lstrip('/'), child.lstrip('/')
        if stamp_ns is None:
            self._links[child] = _Link(parent, True, [0], [parent_from_child])
            return
        link = self._links.get(child)
        if (
            link is None
            or link.static
            or link.parent != parent
            or stamp_ns < link.stamps_ns[-1] - _REWIND_NS
        ):
            link = self._links[child] = _Link(parent, False)
        at = bisect_left(link.stamps_ns, stamp_ns)
        if link.stamps_ns[at : at + 1] != [stamp_ns]:
            link.stamps_ns.insert(at, stamp_ns)
            link.poses.insert(at, parent_from_child)
        old = max(0, bisect_left(link.stamps_ns, stamp_ns - _HISTORY_NS) - 1)
        del link.stamps_ns[:old], link.poses[:old]

    def parents(self) -> Mapping[str, str]:
        """Return the parent of every frame that has one."""
        return {child: link.parent for child, link in self._links.items()}

    def lookup(self, target: str, source: str, stamp_ns: int) -> Pose:
        """Return `target_from_source` at a moment, or raise `TransformError`."""
        parents = self.parents()
        down, up = (ancestry(parents, frame.lstrip('/')) for frame in (target, source))
        common = next((frame for frame in up if frame in down), None)
        if common is None:
            raise TransformError(f"'{target}' and '{source}' are not connected in TF")
        common_from_target = self._along(down[: down.index(common)], stamp_ns)
        return common_from_target.inverse @ self._along(up[: up.index(common)], stamp_ns)

    def _along(self, chain: list[str], stamp_ns: int) -> Pose:
        pose = Pose()
        for child in chain:
            pose = self._at(child, stamp_ns) @ pose
        return pose

    def _at(self, child: str, stamp_ns: int) -> Pose:
        link = self._links[child]
        if link.static:
            return link.poses[0]
        stamps_ns = link.stamps_ns
        if not stamps_ns[0] <= stamp_ns <= stamps_ns[-1]:
            raise TransformError(
                f"'{link.parent}' to '{child}' is known from {to_seconds(stamps_ns[0]):.3f} to "
                f'{to_seconds(stamps_ns[-1]):.3f} s, not at {to_seconds(stamp_ns):.3f} s'
            )
        at = bisect_left(stamps_ns, stamp_ns)
        if stamps_ns[at] == stamp_ns:
            return link.poses[at]
        fraction = (stamp_ns - stamps_ns[at - 1]) / (stamps_ns[at] - stamps_ns[at - 1])
        return interpolate(link.poses[at - 1], link.poses[at], fraction)
