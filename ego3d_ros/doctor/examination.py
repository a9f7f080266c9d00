"""Examines a rig, and tries out the parameters that should mend it."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.settings.inputs import MAX_CAMERAS
from ego3d_ros.doctor.findings import Diagnosis, Finding
from ego3d_ros.doctor.frames import check_frames, check_shared_frame, frame_values
from ego3d_ros.doctor.ground import check_ground
from ego3d_ros.doctor.notices import check_notices
from ego3d_ros.doctor.survey import Survey, fullness
from ego3d_ros.doctor.timing import check_timing
from ego3d_ros.doctor.views import check_ranges, check_views, describe_view, mounts
from ego3d_ros.sensors.rig import Sensor

Values = Mapping[str, object]

_MOST_TRIALS = 4  # One fault can hide another: calibration, then TF, then the ground.


class NoRigError(InputError):
    """The source can be read, but no cameras can be chosen from it."""


def examine(listen: Callable[[Values], Survey], given: Values, no_rig_fix: str) -> Diagnosis:
    """Survey a rig with the given parameters, and again with each remedy that turns up.

    A remedy is kept only if its problem was gone from the last survey.

    Args:
        listen: Makes a survey with some parameters, or raises `NoRigError`.
        given: The user's.
        no_rig_fix: What to do if the source has no camera.
    """
    values = dict(given)
    try:
        survey = listen(values)
    except NoRigError as error:
        fix = f'{no_rig_fix}, or name the image topics: -p cameras:=/a/image,/b/image'
        return Diagnosis(findings=(Finding('sensors', 'fail', 'no_camera', str(error), fix),))
    unused = survey.rig.unused
    values |= _cameras(survey)
    latest = _check(survey, values, given)
    problems = {each.key: each for each in latest if each.level != 'ok'}
    for _ in range(_MOST_TRIALS):
        trial = values | {name: value for each in latest for name, value in each.parameters.items()}
        if trial == values:
            break
        values, survey = trial, listen(trial)
        latest = _check(survey, values, given)
        for each in latest:
            # That guessed values are approximate is no news.
            if each.level != 'ok' and each.code != NoticeCode.CALIBRATION_APPROXIMATE:
                problems.setdefault(each.key, each)
    left = {each.key for each in latest}
    found = [
        replace(each, parameters={} if key in left else {n: values[n] for n in each.parameters})
        for key, each in problems.items()
    ]
    remedies = {name: value for each in found for name, value in each.parameters.items()}
    discovered = _cameras(survey) | _ranges(survey) | frame_values(survey, given)
    return Diagnosis(
        findings=(*(each for each in latest if each.level == 'ok'), *found),
        parameters=discovered | dict(given) | remedies,
        unused=unused,
    )


def one_of_several(robots: Collection[str], fix: str) -> Finding:
    """Return the finding that only the first of several robots was examined."""
    text = f'{" and ".join(robots)} are separate robots; only {next(iter(robots))} was examined'
    return Finding('sensors', 'warn', 'several_robots', text, fix)


def _check(survey: Survey, values: Values, given: Values) -> list[Finding]:
    ground_z_m, of_ground = check_ground(survey.samples, values)
    doubted = {each.topic for each in of_ground if each.topic}
    found = [each for each in _inventory(survey, ground_z_m) if each.topic not in doubted]
    found += [*check_notices(survey), *check_timing(survey)]
    if survey.samples:
        sample = max(survey.samples.values(), key=fullness)
        found += check_views(survey.samples, {each.name: each.topic for each in survey.rig.cameras})
        found += check_ranges(sample)
        found += check_frames(sample, survey.poses)
        found += check_shared_frame(sample, survey.poses, given)
        found += of_ground
    elif all(each.level != 'fail' for each in (*found, *survey.findings)):
        fix = 'Listen for longer with --seconds.'
        found.append(Finding('sensors', 'fail', 'no_frame_set', 'no frame set was made', fix))
    named = {each.topic for each in (*found, *survey.findings)}
    found += (
        _idle(sensor)
        for sensor in survey.rig.sensors + survey.rig.detectors
        if sensor.topic not in named
    )
    # Of two checks that see one problem, the later knows the remedy, and either how bad it is.
    merged: dict[tuple[str, str], Finding] = {}
    for each in (*found, *survey.findings):
        is_fatal = merged.get(each.key, each).level == 'fail'
        merged[each.key] = replace(each, level='fail') if is_fatal else each
    return list(merged.values())


def _inventory(survey: Survey, ground_z_m: float) -> Iterator[Finding]:
    rig, mounted = survey.rig, mounts(survey.samples)
    for code, sensors in (('camera', rig.cameras), ('depth', rig.depths), ('lidar', rig.lidars)):
        for sensor in (each for each in sensors if survey.is_usable(each.topic)):
            facts = [sensor.topic]
            if period_s := survey.traffic[sensor.topic].period_s:
                facts.append(f'{1 / period_s:.3g} Hz')
            if code == 'camera' and sensor.name in mounted:
                facts.append(describe_view(*mounted[sensor.name], ground_z_m))
            if code == 'depth' and sensor.info_topic in {each.info_topic for each in rig.cameras}:
                facts.append(f'calibrated by {sensor.info_topic}')
            text = f'{code} {sensor.name}: {", ".join(facts)}'
            yield Finding('sensors', 'ok', code, text, topic=sensor.topic)
    for detector in (each for each in rig.detectors if survey.is_usable(each.topic)):
        cameras = ', '.join(each.name for each in survey.cameras_of(detector))
        text = f'boxes: {detector.topic}, {survey.received[detector.topic]} messages, for {cameras}'
        yield Finding('sensors', 'ok', 'detector', text, topic=detector.topic)
    if survey.set_count:
        yield Finding('timing', 'ok', 'frame_sets', f'{survey.set_count} frame sets were made')


def _idle(sensor: Sensor) -> Finding:
    text = f'{sensor.topic} was in no frame set'
    fix = "See that it publishes, with stamps within 'sync_tolerance_s' of the cameras'."
    return Finding('sensors', 'warn', 'sensor_unused', text, fix, sensor.topic)


def _cameras(survey: Survey) -> dict[str, object]:
    cameras = survey.rig.cameras
    return {
        'cameras': [camera.topic for camera in cameras],
        'camera_names': [camera.name for camera in cameras],
        'camera_info_topics': [camera.info_topic for camera in cameras],
    }


def _ranges(survey: Survey) -> dict[str, object]:
    """List the depth cameras and LiDARs that work. Every frame set would wait for the others."""

    def working(sensors: tuple[Sensor, ...]) -> list[str]:
        return [each.topic for each in sensors if survey.is_usable(each.topic)][:MAX_CAMERAS]

    values: dict[str, object] = {}
    if depths := working(survey.rig.depths):
        values['depth_topics'] = depths
    elif survey.rig.depths:
        values['use_depth'] = False
    if lidars := working(survey.rig.lidars):
        values['lidar_topics'] = lidars
    elif survey.rig.lidars:
        values['use_lidar'] = False
    return values
