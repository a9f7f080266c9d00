"""Checks the base and fixed frames."""

import re
import socket
from collections.abc import Iterator, Mapping

from ego3d_ros.core.frames import FrameSet
from ego3d_ros.core.geometry.transforms import PoseLookup, ancestry
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.doctor.findings import Finding
from ego3d_ros.doctor.fixes import FIXES
from ego3d_ros.doctor.notices import static_transform
from ego3d_ros.doctor.survey import Survey, fullness
from ego3d_ros.sensors.frame_choice import UPRIGHT
from ego3d_ros.sensors.frame_tree import FrameTree, has_word
from ego3d_ros.sensors.robot_frames import detached_base


def check_frames(sample: FrameSet, poses: PoseLookup) -> Iterator[Finding]:
    """Yield what is wrong with the frames that a frame set was placed in."""
    base, tree = sample.base_frame, FrameTree(poses.links())
    if robot := detached_base(tree, base):
        root = base.removesuffix(UPRIGHT)
        text = f"the cameras hang from '{root}', which TF does not join to '{robot}'"
        command = static_transform(robot, root, optical=base.endswith(UPRIGHT))
        fix = f'Add the mount to the URDF, or with your own offsets: `{command}`.'
        yield Finding('tf', 'warn', 'rig_detached', text, fix)
    elif sample.frame_id == base:
        text = f"there is no odometry above '{base}', so objects are tracked in that frame"
        fix = (
            "If the robot moves, publish 'odom' to the base frame, or name its frame in "
            "'fixed_frame'. A rig that stands still needs nothing."
        )
        yield Finding('tf', 'warn', 'no_odometry', text, fix)
    else:
        text = f"distances are from '{base}', and tracking is in '{sample.frame_id}'"
        yield Finding('tf', 'ok', 'frames', text)


def frame_values(survey: Survey, given: Mapping[str, object]) -> dict[str, object]:
    """Return the parameters that name the frames. A stopgap or a guess is not written down."""
    sample = max(survey.samples.values(), key=fullness, default=None)
    if sample is None or sample.frame_id == sample.base_frame:
        return {}
    shared = {} if 'shared_frame' in given else _shared_frame_values(sample, survey.poses)
    names = {'base_frame': sample.base_frame, 'fixed_frame': sample.frame_id}
    is_guess = any(each.code == NoticeCode.FRAMES_UNCLEAR for each in sample.notices)
    is_made = any(name.endswith(UPRIGHT) for name in names.values())
    return shared if is_guess or is_made else {**names, **shared}


def _shared_frame_values(sample: FrameSet, poses: PoseLookup) -> dict[str, object]:
    """Return `shared_frame` and `map_id`, if TF joins a map frame to the fixed frame."""
    tree = FrameTree(poses.links())
    above = tree.chain(sample.frame_id)
    # The highest is the one that robots share. Where odometry is upside down, it hangs below.
    near = [*reversed(above), *tree.below(sample.frame_id), *tree.below(sample.base_frame)]
    frame = next((each for each in near if has_word(each, 'map$')), None)
    if frame is None or sample.frame_id == sample.base_frame:
        return {}
    # This machine's own: whether two robots have one map is not something to guess.
    host = re.sub(r'\W', '_', socket.gethostname().partition('.')[0])
    return {'shared_frame': frame, 'map_id': f'site_of_{host}'}


def check_shared_frame(
    sample: FrameSet, poses: PoseLookup, given: Mapping[str, object]
) -> Iterator[Finding]:
    """Say whether places and objects will outlast a restart, and on what condition."""
    frame = str((_shared_frame_values(sample, poses) | dict(given)).get('shared_frame', ''))
    frame, parents = frame.lstrip('/'), poses.parents()
    if not frame:
        if sample.frame_id != sample.base_frame:
            text = "with no map frame as 'shared_frame', places and positions last for one run"
            yield Finding('tf', 'ok', 'shared_frame', text)
    elif ancestry(parents, frame)[-1] != ancestry(parents, sample.frame_id)[-1]:
        text = f"'shared_frame' is '{frame}', which TF does not join to '{sample.frame_id}'"
        yield Finding('tf', 'warn', NoticeCode.NOT_LOCALISED, text, FIXES[NoticeCode.NOT_LOCALISED])
    else:
        text = (
            f"places and objects are kept in '{frame}', as 'shared_frame'. It must be the same map "
            "after a restart, and robots on one site need one 'map_id'"
        )
        yield Finding('tf', 'ok', 'shared_frame', text)
