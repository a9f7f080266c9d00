"""Starts the base: the fleet's memory, its reasoner and a VLM.

In a bringup, include this inside a GroupAction. Without one, launch keeps the arguments that are
passed to an include for everything that comes after it.
"""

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
    typed_values,
)


def generate_launch_description():
    """Declare the arguments. One that is empty leaves the choice to the parameter file."""
    arguments = [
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
            'memory_file', default_value='', description='A SQLite file, or postgresql://...'
        ),
        DeclareLaunchArgument(
            'namespace', default_value='fleet', description="The base's namespace"
        ),
        DeclareLaunchArgument(
            'use_sim_time',
            default_value='',
            description='true to follow /clock, for a simulator or a bag',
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
    try:
        # A bringup may hand down an empty namespace of its own.
        name = given['namespace'] or 'fleet'
        namespace = resolve_namespace(name, given.get('ros_namespace', '/'))
        values = {
            **typed_values(given, profile=str, vlm=str, memory_file=str),
            **typed_values(given, use_sim_time=bool, allow_forget=bool),
            'fleet_namespace': namespace,
        }
        parameters = parameter_files(given['params_file'], values)
        console = console_arguments(given, namespace)
    except InputError as error:
        get_logger('ego3d_ros').error(f'ego3d_ros is not started: {error}')
        return []

    def stop_on_refusal(event, _):
        """Respawning does not mend a wrong parameter, so stop these nodes, and no others."""
        if event.returncode == 2:
            return EmitEvent(event=ShutdownProcess(process_matcher=lambda each: each in nodes))
        return None

    executables = ['fleet', 'reasoner']
    if given['vlm'] in ('', 'local'):  # It idles if the parameter file says otherwise.
        executables.append('vlm')
    nodes = [
        Node(
            package='ego3d_ros',
            executable=executable,
            namespace=namespace,
            parameters=parameters,
            output='screen',
            respawn=True,
            respawn_delay=2.0,
            on_exit=stop_on_refusal,
        )
        for executable in executables
    ]
    if console:
        ego3d = ExecutableInPackage('ego3d', 'ego3d_ros')
        nodes.append(ExecuteProcess(cmd=[ego3d, *console], name='console', output='screen'))
    return nodes
