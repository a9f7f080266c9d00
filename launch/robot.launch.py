"""Starts perception, memory, the reasoner and the VLM of one robot.

In a bringup, include this inside a GroupAction. Without one, launch keeps the arguments that are
passed to an include for everything that comes after it.
"""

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
    typed_values,
    view_frame,
    wants_rviz,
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
            'use_sim_time',
            default_value='',
            description='true to follow /clock, for a simulator or a bag',
        ),
        DeclareLaunchArgument(
            'rviz',
            default_value='false',
            description='true to open RViz on the map, the views and the last answer',
        ),
        DeclareLaunchArgument(
            'namespaced_tf',
            default_value='false',
            description='true if tf and tf_static are in the namespace too',
        ),
        DeclareLaunchArgument(
            'autostart',
            default_value='true',
            description='false to leave perception to a lifecycle manager',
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
    try:
        namespace = resolve_namespace(given['namespace'], given.get('ros_namespace', '/'))
        values = {
            **typed_values(given, profile=str, vlm=str, memory_file=str, environment=str),
            **typed_values(given, use_sim_time=bool, autostart=bool),
            **typed_values(given, join_fleet=bool, allow_forget=bool),
        }
        parameters = parameter_files(given['params_file'], values)
        namespaced_tf = typed_values(given, namespaced_tf=bool).get('namespaced_tf')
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

    remappings = [('/tf', 'tf'), ('/tf_static', 'tf_static')] if namespaced_tf else []
    executables = ['perception', 'memory', 'reasoner']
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
            respawn=True,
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
