"""The doctor on bags. A remedy counts only if the file that it writes then gives whole sets."""

import pytest

from ego3d_ros.core.cognitive_map import CognitiveMap
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.settings.inputs import InputSettings
from ego3d_ros.datasets.source import open_recording
from ego3d_ros.doctor.parameter_file import parameter_text, write_new
from ego3d_ros.doctor.recording import examine_recording
from ego3d_ros.pipeline.parameters import load_parameters
from ego3d_ros.pipeline.playback import play
from test.doctor.rigs import rig_bag
from test.sensors.ros_messages import T0, transform, write_bag


def examine(bag, **given):
    return examine_recording(bag, given, scene=None, seconds=5)


def problems(diagnosis):
    return {each.code: each for each in diagnosis.findings if each.level != 'ok'}


def test_a_healthy_rig_is_described_and_has_no_problem(tmp_path):
    diagnosis = examine(rig_bag(tmp_path / 'bag'))
    assert problems(diagnosis) == {}
    assert (
        'camera rear: /rear/image_raw, 10 Hz, 64x48, 65 deg wide, yaw 180, pitch 0, 1.00 m up'
        in [each.text for each in diagnosis.findings]
    )
    assert diagnosis.parameters['camera_names'] == ['front', 'rear']
    assert diagnosis.parameters['fixed_frame'] == 'odom'
    assert 'shared_frame' not in diagnosis.parameters


class Blind:
    """Stands in for perception: its maps have only the robot in them."""

    def in_stages(self, frames):
        yield from (None, None)
        where = {'frame_id': frames.frame_id, 'ego': frames.fixed_from_base}
        return CognitiveMap(stamp_ns=frames.stamp_ns, agent='a', objects=(), **where)


def test_a_map_frame_becomes_the_shared_frame_and_the_file_works_offline(tmp_path):
    bag = rig_bag(tmp_path / 'bag', localised_ms=(1050, 2050))
    diagnosis = examine(bag)
    text = parameter_text(diagnosis)
    assert problems(diagnosis) == {}
    for said in (' '.join(text.replace('#', '').split()), str(diagnosis.findings)):
        assert 'same map after a restart' in said
        assert 'on one site need one' in said

    values = load_parameters(write_new(text, tmp_path / 'rig.yaml'))
    recording = open_recording(bag, settings=InputSettings.pick(values))
    first, *_, last = (built for _, built in play(recording, Blind(), values))
    assert (first.shared_from_fixed, first.warnings[0].code) == (None, 'not_localised')
    assert (last.frame_id, last.shared_frame, last.map_id) == ('odom', 'map', values['map_id'])
    assert last.shared_from_fixed.position == (7, 2, 0)

    own = {'shared_frame': 'world', 'map_id': 'north'}
    diagnosis = examine(bag, **own)
    assert own.items() <= diagnosis.parameters.items()
    assert 'not_localised' in problems(diagnosis)
    with pytest.raises(InputError, match='never has it'):
        next(play(recording, Blind(), own))


@pytest.mark.parametrize(
    ('fault', 'code', 'parameter'),
    [
        ({'uncalibrated': ['rear']}, 'no_calibration', 'fallback_fov_deg'),
        ({'unmounted': ['rear']}, 'no_transform', 'fallback_yaw_deg'),
        ({'uncalibrated': ['rear'], 'unmounted': ['rear']}, 'no_transform', 'fallback_yaw_deg'),
        ({'body_framed': ['rear']}, 'body_frame', 'body_frame_cameras'),
        ({'lag_ms': 600}, 'image_late', 'set_deadline_s'),
        ({'period_ms': 500, 'offset_ms': 160}, 'out_of_step', 'sync_tolerance_s'),
    ],
    ids=lambda value: value if isinstance(value, str) else '',
)
@pytest.mark.slow
def test_the_file_that_it_writes_mends_the_rig(tmp_path, fault, code, parameter):
    bag = rig_bag(tmp_path / 'bag', **fault)
    diagnosis = examine(bag)
    assert parameter in problems(diagnosis)[code].parameters
    assert not any(each.is_fatal for each in diagnosis.findings)

    values = load_parameters(write_new(parameter_text(diagnosis), tmp_path / 'rig.yaml'))
    assert problems(examine(bag, **values)).keys() <= {'calibration_approximate'}
    middle = list(open_recording(bag, settings=InputSettings.pick(values)).frame_sets())[4]
    looking = {frame.camera: frame.fixed_from_camera.rotation[0, 2] for frame in middle.frames}
    assert looking == pytest.approx({'front': 1, 'rear': -1})


@pytest.mark.parametrize(
    ('fault', 'code'),
    [
        ({'odometry': False}, 'no_odometry'),
        ({'blank': ['rear']}, 'image_blank'),
        ({'lag_ms': 1500}, 'clock_skew'),
    ],
    ids=lambda value: value if isinstance(value, str) else '',
)
def test_what_no_parameter_mends_comes_with_advice(tmp_path, fault, code):
    found = problems(examine(rig_bag(tmp_path / 'bag', **fault)))[code]
    assert found.fix
    assert not found.parameters


def test_a_bag_with_no_camera_gives_no_parameters(tmp_path):
    diagnosis = examine(write_bag(tmp_path / 'bag', [('/tf', T0, transform('odom', 'base_link'))]))
    assert (problems(diagnosis)['no_camera'].is_fatal, diagnosis.parameters) == (True, {})


def test_nuscenes_has_six_cameras_and_a_lidar(shared_data):
    diagnosis = examine_recording(shared_data / 'nuscenes', {}, scene='scene-0003', seconds=5)
    codes = [each.code for each in diagnosis.findings]
    assert (codes.count('camera'), codes.count('lidar'), problems(diagnosis)) == (6, 1, {})


def test_another_file_is_never_replaced(tmp_path):
    names = [write_new(text, tmp_path / 'rig.yaml').name for text in 'abab']
    assert names == ['rig.yaml', 'rig-2.yaml'] * 2
    assert (tmp_path / 'rig.yaml').read_text() == 'a'
