import pytest

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.pipeline.parameters import load_parameters


def test_flags_beat_overrides_which_beat_a_ros_file(tmp_path):
    path = tmp_path / 'rig.yaml'
    path.write_text(
        '/**:\n  ros__parameters:\n    use_sim_time: true\n    profile: gpu\n'
        'robot_a:\n  perception:\n    ros__parameters:\n      max_range_m: 5\n      tiling: true\n'
    )
    values = load_parameters(path, ['tiling:=false', 'vocabulary:=Car, dog'], profile='cpu')
    assert PerceptionSettings.pick(values) == PerceptionSettings(
        profile='cpu', max_range_m=5.0, tiling=False, vocabulary=('car', 'dog')
    )


@pytest.mark.parametrize(
    ('override', 'cause'),
    [
        ('max_rang_m:=5', "did you mean 'max_range_m'"),
        ('max_range_m:=-5', "'max_range_m' is -5"),
        ('footprint:=[1, 2, 3]', 'three corners'),
        ('tiling', 'NAME:=VALUE'),
        ('cues:=[size', 'cannot be read'),
    ],
)
def test_a_bad_parameter_is_named(override, cause):
    with pytest.raises(InputError, match=cause):
        load_parameters(None, [override])


def test_other_stacks_are_ignored_and_two_robots_are_not_mixed(tmp_path):
    path = tmp_path / 'robot.yaml'
    ours = '/{}/perception: {{ros__parameters: {{ground_z_m: {}}}}}\n'.format
    path.write_text('controller: {ros__parameters: {frequency: 20}}\n' + ours('a', -0.3))
    assert load_parameters(path) == {'ground_z_m': -0.3}
    path.write_text(ours('a', -0.3) + ours('b', -1.0))
    with pytest.raises(InputError, match="'ground_z_m' two values"):
        load_parameters(path)


def shared_file(folder, line, section='/**'):
    path = folder / 'bringup.yaml'
    path.write_text(f'{section}:\n  ros__parameters:\n    ground_z_m: -0.3\n    {line}\n')
    return path


@pytest.mark.parametrize(
    'name', ['wheel_radius', 'max_range', 'base_frame_id', 'camera_name', 'llm_model', 'timing']
)
def test_another_nodes_wildcard_parameter_is_ignored_by_name(name, tmp_path, caplog):
    caplog.set_level('INFO')
    assert load_parameters(shared_file(tmp_path, f'{name}: 1')) == {'ground_z_m': -0.3}
    assert f"'{name}'" in caplog.text
    with pytest.raises(InputError, match=f"unknown parameter '{name}'"):
        load_parameters(shared_file(tmp_path, f'{name}: 1', 'perception'))


def test_one_that_resembles_ours_gets_a_warning_with_our_name(tmp_path, caplog):
    load_parameters(shared_file(tmp_path, 'max_range: 5.0'))
    assert "did you mean 'max_range_m'" in caplog.text


@pytest.mark.parametrize(
    ('typo', 'name'),
    [
        ('enviroment', 'environment'),
        ('thumbnials', 'thumbnails'),
        ('cammeras', 'cameras'),
        ('timezone', 'time_zone'),
        ('Memory-File', 'memory_file'),
    ],
)
def test_a_typo_under_a_wildcard_is_refused(typo, name, tmp_path):
    with pytest.raises(InputError, match=f"'{typo}'; did you mean '{name}'"):
        load_parameters(shared_file(tmp_path, f'{typo}: x'))
