"""Plays a nuScenes scene, or a bag, into the nodes of one robot.

In a bringup, include this inside a GroupAction. Without one, launch keeps the arguments that are
passed to an include for everything that comes after it.
"""

from pathlib import Path

from ament_index_python import get_package_share_directory
from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    EmitEvent,
    ExecuteProcess,
    GroupAction,
    OpaqueFunction,
)
from launch.events.process import ShutdownProcess
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.substitutions import ExecutableInPackage

from ego3d_ros.core.errors import InputError
from ego3d_ros.ros.launch_arguments import (
    console_arguments,
    parameter_files,
    resolve_namespace,
    scratch_folder,
    typed_values,
    view_frame,
    wants_rviz,
)


def generate_launch_description():
    """Declare the arguments. One that is empty leaves the choice to the parameter file."""
    arguments = [
        DeclareLaunchArgument('dataroot', description='A nuScenes root, a rosbag2 or a ROS 1 bag'),
        DeclareLaunchArgument(
            'scene', default_value='', description='Which scene of the root, by name'
        ),
        DeclareLaunchArgument(
            'params_file', default_value='', description='A ROS parameter file for all of the nodes'
        ),
        DeclareLaunchArgument(
            'profile', default_value='', description='Which models: auto, cpu, jetson, gpu or paper'
        ),
        DeclareLaunchArgument(
            'vlm',
            default_value='',
            description='local to start a VLM, none, or the namespace of one that runs',
        ),
        DeclareLaunchArgument(
            'memory_file', default_value='', description='The SQLite file to remember in'
        ),
        DeclareLaunchArgument(
            'namespace',
            default_value='',
            description="The robot's namespace, which is its name in a fleet",
        ),
        DeclareLaunchArgument(
            'environment', default_value='', description='auto, outdoor, indoor or warehouse'
        ),
        DeclareLaunchArgument(
            'rviz',
            default_value='false',
            description='true to open RViz on the map, the views and the last answer',
        ),
        DeclareLaunchArgument(
            'use_lidar', default_value='', description='true to range with the LiDAR too'
        ),
        DeclareLaunchArgument(
            'rate', default_value='', description='How many times faster than real time to play'
        ),
        DeclareLaunchArgument(
            'loop', default_value='', description='true to start again at the end'
        ),
        DeclareLaunchArgument(
            'lockstep',
            default_value='true',
            description='false to play on without waiting for each map',
        ),
        DeclareLaunchArgument(
            'frames', default_value='', description='Stop, or loop, after this many frame sets'
        ),
        DeclareLaunchArgument(
            'join_fleet',
            default_value='',
            description="true to share the memory with a fleet's base, and pass questions on to it",
        ),
        DeclareLaunchArgument(
            'allow_forget',
            default_value='',
            description='true to let this memory be erased over ROS',
        ),
        DeclareLaunchArgument(
            'console',
            default_value='false',
            description='true to serve the console on this machine, and print its address',
        ),
        DeclareLaunchArgument(
            'console_port', default_value='0', description="The console's port; 0 for any"
        ),
    ]
    # The group keeps these defaults from whatever a bringup includes next.
    return LaunchDescription([GroupAction([*arguments, OpaqueFunction(function=start_nodes)])])


def start_nodes(context):
    """Return the nodes that the arguments call for."""
    given = context.launch_configurations
    source = Path(given['dataroot']).expanduser()
    try:
        if not given['dataroot'] or not source.exists():
            raise InputError(f'dataroot {given["dataroot"]!r} does not exist')
        namespace = resolve_namespace(given['namespace'], given.get('ros_namespace', '/'))
        values = {
            # Not the parameter file's, which may be the robot's real memory.
            'memory_file': str(scratch_folder() / 'memory.db'),
            **typed_values(given, profile=str, vlm=str, memory_file=str, environment=str),
            **typed_values(given, scene=str, use_lidar=bool, frames=int),
            **typed_values(given, rate=float, loop=bool, lockstep=bool),
            **typed_values(given, join_fleet=bool, allow_forget=bool),
            'source': str(source.resolve()),
            'wait_for_services': ['ego3d/ask', 'ego3d/remember'],
            'autostart': True,
            'use_sim_time': True,
        }
        # As with `ego3d map`, a recording's LiDAR is used only if something says so.
        parameters = [{'use_lidar': False}, *parameter_files(given['params_file'], values)]
        rviz = wants_rviz(given)
        console = console_arguments(given, namespace)
    except InputError as error:
        get_logger('ego3d_ros').error(f'ego3d_ros is not started: {error}')
        return []

    def stop_on_refusal(event, _):
        """Respawning does not mend a wrong parameter, so stop these nodes, and no others."""
        if event.returncode == 2:
            return EmitEvent(event=ShutdownProcess(process_matcher=lambda each: each in nodes))
        return None

    remappings = [('/tf', 'tf'), ('/tf_static', 'tf_static')]
    executables = ['perception', 'memory', 'reasoner', 'replay']
    if given['vlm'] in ('', 'local'):  # It idles if the parameter file says otherwise.
        executables.append('vlm')
    nodes = [
        Node(
            package='ego3d_ros',
            executable=executable,
            namespace=namespace,
            parameters=parameters,
            remappings=remappings,
            output='screen',
            respawn=executable != 'replay',
            respawn_delay=2.0,
            on_exit=stop_on_refusal,
        )
        for executable in executables
    ]
    if rviz:
        displays = f'{get_package_share_directory("ego3d_ros")}/config/ego3d.rviz'
        nodes.append(
            Node(
                executable='rviz2',
                namespace=namespace,
                parameters=parameters,
                remappings=remappings,
                arguments=['-d', displays, '-f', view_frame(namespace)],
            )
        )
    if console:
        ego3d = ExecutableInPackage('ego3d', 'ego3d_ros')
        nodes.append(ExecuteProcess(cmd=[ego3d, *console], name='console', output='screen'))
    return nodes
