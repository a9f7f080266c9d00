"""The launch files, as far as they can be checked without ROS. test/ros runs them."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from ego3d_ros.core.errors import InputError
from ego3d_ros.pipeline.parameters import settings_groups
from ego3d_ros.ros.launch_arguments import (
    parameter_files,
    resolve_namespace,
    typed_values,
    wants_rviz,
)

ROOT = Path(__file__).parents[2]
LAUNCH_FILES = sorted(ROOT.glob('launch/*.launch.py'))
NOT_PARAMETERS = {'params_file', 'namespace', 'namespaced_tf', 'rviz', 'dataroot'}
NOT_PARAMETERS |= {'console', 'console_port'}


def calls(file, function):
    found = (each for each in ast.walk(ast.parse(file.read_text())) if isinstance(each, ast.Call))
    return [call for call in found if ast.unparse(call.func) == function]


@pytest.mark.parametrize('file', LAUNCH_FILES, ids=lambda file: file.name)
def test_each_argument_becomes_the_parameter_of_its_name_and_type(file):
    declared = {call.args[0].value for call in calls(file, 'DeclareLaunchArgument')}
    passed = {k.arg: k.value.id for call in calls(file, 'typed_values') for k in call.keywords}
    assert declared - NOT_PARAMETERS == passed.keys() - NOT_PARAMETERS
    defaults = {'use_sim_time': False}
    for group in settings_groups():
        defaults |= dict(group())
    for name in declared - NOT_PARAMETERS:
        assert passed[name] == type(defaults[name]).__name__, name


@pytest.mark.parametrize('file', LAUNCH_FILES, ids=lambda file: file.name)
def test_a_file_is_one_group_and_shuts_nothing_else_down(file):
    [description] = calls(file, 'LaunchDescription')
    assert [ast.unparse(each.func) for each in description.args[0].elts] == ['GroupAction']
    assert not calls(file, 'Shutdown')


def test_an_empty_argument_is_left_to_the_file():
    given = {'profile': '', 'scene': '0916', 'loop': 'False', 'rate': '2'}
    values = typed_values(given, profile=str, scene=str, loop=bool, rate=float)
    assert values == {'scene': '0916', 'loop': False, 'rate': 2.0}


def test_the_arguments_come_after_the_users_file(tmp_path):
    file = tmp_path / 'my rig.yaml'
    file.touch()
    values = {'scene': '0916', 'memory_file': '/tmp/día "1": #.db', 'loop': True}
    users, ours = parameter_files(str(file), values)
    assert users == file
    assert list(yaml.safe_load(ours.read_bytes()).values()) == [{'ros__parameters': values}]


@pytest.mark.parametrize(
    ('namespace', 'pushed', 'resolved'),
    [
        ('', '/', '/'),
        ('robot_a/', '/', '/robot_a'),
        ('', '/robot_a', '/robot_a'),
        ('robot_a', '/site', '/site/robot_a'),
        ('robot_a', '/site/robot_a', '/site/robot_a'),
        ('a', '/robot_a', '/robot_a/a'),
        ('/robot_a', '/site', '/robot_a'),
    ],
)
def test_a_namespace_goes_under_the_pushed_one_and_is_not_doubled(namespace, pushed, resolved):
    assert resolve_namespace(namespace, pushed) == resolved


@pytest.mark.parametrize(
    ('check', 'message'),
    [
        (lambda: parameter_files('/absent.yaml', {}), 'params_file.*/absent.yaml'),
        (lambda: resolve_namespace('robot-a'), 'namespace.*robot-a'),
        (lambda: typed_values({'rate': 'fast'}, rate=float), 'rate.*fast.*a number'),
        (lambda: typed_values({'loop': 'maybe'}, loop=bool), 'loop.*maybe.*true or false'),
        (lambda: wants_rviz({'rviz': 'true'}), 'needs RViz'),
    ],
)
def test_a_bad_argument_is_named(check, message, monkeypatch, tmp_path):
    monkeypatch.setenv('PATH', str(tmp_path))
    with pytest.raises(InputError, match=message):
        check()


def test_it_imports_with_no_third_party_library():
    command = [sys.executable, '-S', '-c', 'import ego3d_ros.ros.launch_arguments']
    assert subprocess.run(command, cwd=ROOT).returncode == 0
