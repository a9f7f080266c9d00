"""Checks where the ground is, and the range sensors, as the perception node does."""

from collections.abc import Mapping

from ego3d_ros.core.frames import FrameSet
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.doctor.findings import Finding
from ego3d_ros.doctor.fixes import FIXES
from ego3d_ros.doctor.survey import fullness
from ego3d_ros.perception.calibration.ground_finder import GroundFinder


def check_ground(
    samples: Mapping[str, FrameSet], values: Mapping[str, object]
) -> tuple[float, list[Finding]]:
    """Return the height in the base frame of the ground that would be used, and the findings."""
    given_m = PerceptionSettings.pick(values).given_ground_z_m
    if not samples:
        return given_m or 0.0, []
    sample, finder = max(samples.values(), key=fullness), GroundFinder()
    finder.measure(sample, given_m)
    found = []
    for notice in finder.notices():
        text = notice.text.removesuffix('.')
        fix = FIXES[notice.code]
        if notice.code == NoticeCode.GROUND_HEIGHT:
            found.append(Finding('tf', 'warn', notice.code, text, fix, '', {'ground_z_m': 'auto'}))
        else:
            found.append(Finding('sensors', 'warn', notice.code, text, fix, text.split()[0]))
    z_m = finder.ground_z_m if given_m is None else given_m
    if all(each.code != NoticeCode.GROUND_HEIGHT for each in found):
        text = f"the ground is at z = {round(z_m, 2) + 0.0:.2f} m in '{sample.base_frame}', "
        if given_m is not None:
            text += "by 'ground_z_m'"
        elif finder.estimated.source == 'points':
            text += 'by the depth or LiDAR points'
        elif finder.estimated.source == 'tf':
            text += 'by TF, until the floor or objects of a usual size show otherwise'
        else:
            text = 'the ground is not known yet; the floor or objects of a usual size will show it'
        found.append(Finding('tf', 'ok', 'ground', text))
    return z_m, found
