"""Settings as ROS parameters."""

import itertools

import pytest
from rclpy.parameter import Parameter

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.settings.memory import StoreSettings
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.pipeline.parameters import settings_groups
from ego3d_ros.ros.launch_arguments import parameter_files
from ego3d_ros.ros.parameters import declare


def node_with(ros, **values):
    overrides = [Parameter(name, value=value) for name, value in values.items()]
    return ros.add_node('configured', parameter_overrides=overrides)


def test_every_group_can_be_declared_with_its_defaults(ros):
    for group in settings_groups():
        assert declare(ros.node, group) == group()


def test_whole_numbers_serve_as_doubles(ros):
    node = node_with(ros, max_range_m=5, footprint=[1, 1, -1, 1, 0, -1])
    settings = declare(node, PerceptionSettings)
    assert settings.footprint == (1.0, 1.0, -1.0, 1.0, 0.0, -1.0)
    assert node.get_parameter('max_range_m').get_parameter_value().double_value == 5.0


def test_a_parameter_is_described_with_its_bounds(ros):
    declare(ros.node, PerceptionSettings)
    described = ros.node.describe_parameter('max_range_m')
    assert 'farther' in described.description
    assert described.floating_point_range[0].to_value == 1000
    assert 'jetson' in ros.node.describe_parameter('profile').additional_constraints


def test_another_nodes_parameter_is_no_mistake(ros):
    node = node_with(ros, question_threads=2, wheel_radius=0.1, max_range=12.0, **{'pid.p': 1.0})
    assert declare(node, PerceptionSettings) == PerceptionSettings()


@pytest.mark.parametrize('sections', list(itertools.permutations(['/**', '/**/own', '/own'])))
def test_a_launch_argument_beats_every_section_of_the_file(ros, tmp_path, sections):
    file = tmp_path / 'rig.yaml'
    real = '{ros__parameters: {memory_file: real.db}}'
    file.write_text(''.join(f'{section}: {real}\n' for section in sections))
    users, ours = map(str, parameter_files(str(file), {'memory_file': '0916'}))
    arguments = ['--ros-args', '--params-file', users, '--params-file', ours]
    assert declare(ros.add_node('own', cli_args=arguments), StoreSettings).memory_file == '0916'


def test_a_value_out_of_bounds_is_named(ros):
    with pytest.raises(InputError, match="'max_range_m' is -1"):
        declare(node_with(ros, max_range_m=-1), PerceptionSettings)


def test_only_live_parameters_change_and_only_to_valid_values(ros):
    changes = []
    declare(ros.node, PerceptionSettings, live=['score_threshold'], on_change=changes.append)

    def set_to(name, value):
        return ros.node.set_parameters([Parameter(name, value=value)])[0]

    assert set_to('score_threshold', 1).successful
    assert not set_to('score_threshold', 'high').successful
    assert 'when the node starts' in set_to('profile', 'gpu').reason
    assert [settings.score_threshold for settings in changes] == [1.0]


def test_a_misspelt_parameter_stops_the_node_with_one_line(ros):
    node = ros.start('vlm', vlm_modle='x')
    assert node.wait() == 2
    (line,) = node.log.splitlines()
    assert "unknown parameter 'vlm_modle'; did you mean 'vlm_model'?" in line


def test_a_file_that_ros_cannot_parse_is_named_with_its_line(ros, tmp_path):
    file = tmp_path / 'rig.yaml'
    file.write_text('/**:\n  ros__parameters:\n    footprint: [1, 0.5]\n')
    node = ros.start('vlm', arguments=['--params-file', file])
    assert node.wait() == 2
    assert 'rig.yaml' in node.log
    assert 'line_num 3' in node.log
    assert 'Traceback' not in node.log
