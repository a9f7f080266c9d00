"""The launch files under the real `ros2 launch`, alone and in a bringup."""

import importlib.util
import os
import re
import signal
from pathlib import Path

import pytest
from rcl_interfaces.srv import GetParameters

from ego3d_benchmarks.browser import address_in
from ego3d_ros import srv
from ego3d_ros.ros import names
from test.browser import Operator, open_chromium
from test.cli.test_own_detector import RANGE_M, params_file, yolo_bag
from test.doctor.rigs import rig_bag
from test.ros.test_replay import finished

pytestmark = pytest.mark.skipif(
    not importlib.util.find_spec('launch_ros'), reason='needs launch_ros'
)

# `sleep` stands for a motor driver, and what follows the include for Nav2.
BRINGUP = """
from ament_index_python import get_package_share_directory
from launch import LaunchDescription
from launch.actions import *
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import PushRosNamespace

def ego3d(name, **arguments):
    file = get_package_share_directory('ego3d_ros') + '/launch/' + name + '.launch.py'
    return IncludeLaunchDescription(file, launch_arguments=arguments.items())

def generate_launch_description():
    later = ('params_file', 'namespace', 'use_sim_time', 'autostart')
    return LaunchDescription([
        ExecuteProcess(cmd=['sh', '-c', 'trap "exit 0" INT; while sleep 0.2; do :; done'],
                       name='motors'),
        %s,
        *(DeclareLaunchArgument(name, default_value='its own') for name in later),
        *(LogInfo(msg=['later ', name, ': ', LaunchConfiguration(name)]) for name in later),
    ])
"""
NO_MODELS = '/**:\n  ros__parameters:\n    embedding_model: none\n    vlm: none\n'


def launch(ros, *arguments):
    return ros.run('ros2', 'launch', '--noninteractive', *arguments)


def bringup(ros, folder, actions, *arguments):
    file = folder / 'bringup.launch.py'
    file.write_text(BRINGUP % actions)
    process = launch(ros, file, *arguments)
    ros.wait(lambda: 'later autostart' in process.log and pids(process, 'motors'))
    return process


def pids(process, name):
    return [
        int(pid) for pid in re.findall(rf'\[{name}-\d+\].*started with pid .(\d+)', process.log)
    ]


def is_alive(pid):
    return Path(f'/proc/{pid}').exists()


def later(process):
    return dict(re.findall(r'later (\w+): (.*)', process.log))


def parameter(ros, node, name):
    [value] = ros.call(GetParameters, f'{node}/get_parameters', names=[name]).values
    return value.string_value or value.bool_value


def write(folder, text):
    file = folder / 'my rig.yaml'
    file.write_text(text)
    return str(file)


def test_a_robot_and_a_base_live_in_a_bringup_and_a_crashed_node_returns(ros, tmp_path):
    foreign = '    wheel_radius: 0.1\n    max_range: 12.0\n    allow_forget: true\n'
    file = write(tmp_path, NO_MODELS + foreign)
    process = bringup(
        ros,
        tmp_path,
        f"""GroupAction([
            PushRosNamespace('site'),
            GroupAction([PushRosNamespace('robot_a'), ego3d(
                'robot', params_file={file!r}, autostart='false', vlm='none', join_fleet='true')]),
            ego3d('fleet', params_file={file!r}, vlm='none', allow_forget='false'),
        ])""",
    )
    assert set(later(process).values()) == {'its own'}
    remember = f'/site/robot_a/{names.REMEMBER}'
    assert ros.call(srv.Remember, remember, text='The gate is open.').status == 'ok'
    assert parameter(ros, '/site/robot_a/memory', 'join_fleet') is True
    assert parameter(ros, '/site/robot_a/memory', 'allow_forget') is True
    assert parameter(ros, '/site/fleet/fleet', 'allow_forget') is False
    assert parameter(ros, '/site/fleet/reasoner', 'fleet_namespace') == '/site/fleet'

    os.kill(pids(process, 'memory')[0], signal.SIGKILL)
    ros.wait(lambda: process.log.count('Remembering in') == 3)
    assert is_alive(pids(process, 'motors')[0])


@pytest.mark.parametrize(
    ('parameters', 'arguments', 'message'),
    [
        ('    max_rang_m: 5.0\n', {}, "did you mean 'max_range_m'"),
        ('    question_threads: 0\n', {}, "'question_threads' is 0"),
        ('    use_sim_time: 3\n', {}, 'use_sim_time'),
        ('', {'params_file': '/absent.yaml'}, "'/absent.yaml' does not exist"),
        ('', {'namespace': 'robot-a'}, "'robot-a' is not a ROS name"),
    ],
)
def test_a_refusal_stops_our_nodes_for_good_and_no_others(
    ros, tmp_path, parameters, arguments, message
):
    file = write(tmp_path, NO_MODELS + parameters)
    arguments = {'params_file': file, 'autostart': 'false', 'vlm': 'none'} | arguments
    process = bringup(ros, tmp_path, f"ego3d('robot', **{arguments!r})")
    ros.wait(lambda: message in process.log)
    ours = ('perception', 'memory', 'reasoner')
    ros.wait(lambda: not any(is_alive(pid) for name in ours for pid in pids(process, name)))
    # The launch ends by itself only if nothing is left to respawn.
    os.kill(pids(process, 'motors')[0], signal.SIGINT)
    assert process.wait() == 0
    assert "sending signal 'SIGINT' to process[motors" not in process.log
    assert all(len(pids(process, name)) <= 1 for name in ours)


def test_without_a_group_no_default_leaks_and_the_bringups_own_arguments_stay(ros, tmp_path):
    file = write(tmp_path, NO_MODELS)
    actions = "PushRosNamespace(LaunchConfiguration('namespace')), ego3d('robot', vlm='none')"
    given = {'namespace': 'robot_a', 'autostart': 'False', 'params_file': file}
    process = bringup(ros, tmp_path, actions, *map(':='.join, given.items()))
    assert later(process) == given | {'use_sim_time': 'its own'}
    for node in ('perception', 'memory', 'reasoner'):
        assert parameter(ros, f'/robot_a/{node}', 'use_sim_time') is False


def test_a_replay_keeps_out_of_the_memory_that_a_nodes_own_section_names(ros, tmp_path):
    real = tmp_path / 'real.db'
    own = f'/**/memory: {{ros__parameters: {{memory_file: {real}}}}}\n'
    file = write(tmp_path, NO_MODELS + '    detector_model: /absent\n' + own)
    rig_bag(tmp_path / 'bag')
    launch(
        ros,
        *('ego3d_ros', 'nuscenes.launch.py', f'dataroot:={tmp_path / "bag"}'),
        *(f'params_file:={file}', 'vlm:=none', 'scene:=0916'),
    )
    assert parameter(ros, '/replay', 'scene') == '0916'
    used = {parameter(ros, node, 'memory_file') for node in ('/memory', '/reasoner')}
    assert len(used) == 1
    ros.wait(Path(used.pop()).exists)
    ros.wait(lambda: 'perception: state' in ros.diagnostics())
    assert not real.exists()


@pytest.mark.parametrize('asked', [(), ('use_lidar:=true',)])
def test_replay_and_perception_agree_on_the_lidar(ros, tmp_path, asked):
    file = write(tmp_path, NO_MODELS + '    detector_model: /absent\n')
    given = f'dataroot:={rig_bag(tmp_path / "bag")}', f'params_file:={file}', 'vlm:=none'
    launch(ros, 'ego3d_ros', 'nuscenes.launch.py', *given, *asked)
    for node in ('/replay', '/perception'):
        assert parameter(ros, node, 'use_lidar') is bool(asked)


def test_the_users_own_detector_is_set_up_by_the_parameter_file(ros, tmp_path):
    given = f'dataroot:={yolo_bag(tmp_path / "bag")}', f'params_file:={params_file(tmp_path)}'
    launch(ros, 'ego3d_ros', 'nuscenes.launch.py', *given, 'namespace:=robot_a', 'vlm:=none')
    ros.wait(lambda: finished(ros, 'robot_a/replay'), 300)
    reply = ros.call(srv.Ask, f'/robot_a/{names.ASK}', question='How far is the person?')
    assert reply.answer.value == pytest.approx(RANGE_M, rel=0.1)


@pytest.mark.model
def test_nuscenes_plays_and_keeps_answering(ros, shared_data, tmp_path):
    file = write(tmp_path, '/**: {ros__parameters: {cameras: [CAM_FRONT/image_raw/compressed]}}')
    launch(
        ros,
        *('ego3d_ros', 'nuscenes.launch.py', f'dataroot:={shared_data / "nuscenes"}'),
        *('scene:=scene-0003', 'profile:=cpu', f'params_file:={file}'),
        *('namespace:=robot_a', 'vlm:=none'),
    )
    ros.wait(lambda: finished(ros, 'robot_a/replay'), 600)
    reply = ros.call(srv.Ask, f'/robot_a/{names.ASK}', question='How far is the nearest car?')
    assert (reply.answer.status, reply.answer.unit) == ('ok', 'm')


def test_alone_a_bad_parameter_ends_the_launch(ros):
    process = launch(ros, 'ego3d_ros', 'robot.launch.py', 'profile:=fast', 'vlm:=none')
    process.wait()
    assert "parameter 'profile' is 'fast'" in process.log


@pytest.mark.parametrize('name', ['robot', 'fleet', 'nuscenes'])
def test_the_console_is_served_and_its_token_stays_out_of_the_logs(ros, tmp_path, name):
    own = [f'dataroot:={yolo_bag(tmp_path / "bag")}'] * (name == 'nuscenes')
    given = 'console:=true', 'vlm:=none', 'namespace:=site', f'params_file:={params_file(tmp_path)}'
    process = launch(ros, 'ego3d_ros', f'{name}.launch.py', *given, *own)
    address = address_in(lambda: process.log)
    with open_chromium() as browser:
        page = Operator(browser, address)
        page.find('header .badge', 'Live')
        page.find('.source', 'site')
    logs = Path(re.search(r'can be found below (\S+)', process.log)[1])
    assert not [each for each in logs.iterdir() if address in each.read_text()]
