"""Lets the doctor listen to a running graph, through the perception node's own input."""

import logging
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from rclpy.utilities import get_rmw_implementation_identifier

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.settings.inputs import InputSettings
from ego3d_ros.core.settings.nodes import PerceptionNodeSettings
from ego3d_ros.doctor.examination import NoRigError, Values, examine, one_of_several
from ego3d_ros.doctor.findings import Diagnosis, Finding
from ego3d_ros.doctor.middleware import Offer, check_offers, check_settings
from ego3d_ros.doctor.survey import Survey
from ego3d_ros.ros import names
from ego3d_ros.ros.background_node import BackgroundNode
from ego3d_ros.ros.subscribers.sensor_input import SensorInput, checked_inputs
from ego3d_ros.sensors.discovery.robots import SeveralRobotsError

_log = logging.getLogger(__name__)

_NAME = 'ego3d_doctor'
_DISCOVERY_S = 3.0
_POLL_S = 0.1
_TF_TOPICS = ('tf', 'tf_static')
_TOPIC_PARAMETERS = (
    'cameras',
    'camera_info_topics',
    'depth_topics',
    'lidar_topics',
    'detection_topics',
)


def examine_graph(given: Values, *, namespace: str, seconds: float) -> Diagnosis:
    """Examine the sensors in a namespace, listening for `seconds` with each set of parameters."""
    with closing(BackgroundNode(_NAME, namespace)) as scout:
        time.sleep(_DISCOVERY_S)
        node, namespace = scout.node, scout.node.get_namespace()
        published = {t for t, _ in node.get_topic_names_and_types() if node.count_publishers(t)}
    try:
        return _examine_robot(given, namespace, published, seconds)
    except SeveralRobotsError as error:
        first, second, *_ = error.cameras
        diagnosis = _examine_robot(given, first.rstrip('/'), published, seconds)
        fix = f"The file's topics are relative. For another: `ego3d doctor --namespace {second}`."
        found = one_of_several(error.cameras, fix)
        return replace(diagnosis, findings=(found, *diagnosis.findings))


def _examine_robot(given: Values, namespace: str, published: set[str], seconds: float) -> Diagnosis:
    tf_homes = {t.rpartition('/')[0] for t in published if t.endswith(('/tf', '/tf_static'))}
    if namespace == '/' and len(tf_homes) == 1 and not given.get('cameras'):
        [home] = tf_homes  # A robot whose TF is in a namespace cannot be heard from outside it.
        namespace = home or '/'
    launch = {}
    if namespace != '/':
        launch['namespace'] = namespace.strip('/')
        if namespace in tf_homes:
            launch['namespaced_tf'] = 'true'
    if '/clock' in published:
        launch['use_sim_time'] = 'true'
    diagnosis = examine(partial(_listen, launch, seconds), given, 'Start the camera drivers')
    found = (
        *check_settings(get_rmw_implementation_identifier(), os.environ),
        *_check_namespaces(sorted(tf_homes), launch),
        *diagnosis.findings,
    )
    values = {name: _relative(name, v, namespace) for name, v in diagnosis.parameters.items()}
    return replace(diagnosis, findings=found, parameters=values, launch_arguments=launch)


def _relative(name: str, value: object, namespace: str) -> object:
    """Take the namespace off topics, so that the file serves each robot of the same build."""
    if name not in _TOPIC_PARAMETERS or not isinstance(value, list | tuple):
        return value
    return [topic.removeprefix(f'{namespace}/') for topic in value]


def _check_namespaces(tf_homes: list[str], launch: Mapping[str, str]) -> Iterator[Finding]:
    if tf_homes and '' not in tf_homes and 'namespaced_tf' not in launch:
        text = f'TF is published only in {", ".join(tf_homes)}'
        fix = f'Examine one robot: `ego3d doctor --namespace {tf_homes[0]}`.'
        yield Finding('ros', 'warn', 'tf_elsewhere', text, fix)


def _listen(launch: Mapping[str, str], seconds: float, values: Values) -> Survey:
    _log.info('Listening for %g s', seconds)
    settings = checked_inputs(InputSettings.pick(values))
    reliability = PerceptionNodeSettings.pick(values).sensor_reliability
    arguments = ['-p', f'use_sim_time:={launch.get("use_sim_time", "false")}']
    if 'namespaced_tf' in launch:
        arguments += [word for topic in _TF_TOPICS for word in ('-r', f'/{topic}:={topic}')]
    with closing(BackgroundNode(_NAME, launch.get('namespace', ''), arguments)) as background:
        node = background.node
        # Or the first images would be blamed for a /clock that has not been discovered yet.
        patience = Deadline(_DISCOVERY_S)
        while not (node.get_clock().now().nanoseconds or patience.expired):
            time.sleep(_POLL_S)
        sensors = background.run(
            lambda: SensorInput(node, settings, reliability, lambda _: None, Survey)
        )
        _wait_for_survey(sensors, seconds)
        background.run(sensors.close)
        survey = sensors.assembler
        if isinstance(sensors.rig_error, SeveralRobotsError):
            raise sensors.rig_error
        if sensors.rig_error or not sensors.rig or not isinstance(survey, Survey):
            raise NoRigError(str(sensors.rig_error))
        survey.rig = sensors.rig  # The same sensors, with the latest word on the other topics.
        survey.note(sensors.poses.problems())
        tf_topics = (node.resolve_topic_name(f'/{topic}') for topic in _TF_TOPICS)
        offers = {topic: _offers(node, topic) for topic in (*survey.rig.topics, *tf_topics)}
    rmw = get_rmw_implementation_identifier()
    survey.findings += check_offers(survey, offers, rmw, reliability)
    return survey


def _wait_for_survey(sensors: SensorInput, seconds: float) -> None:
    """Wait until one rig has been heard for some seconds. A change to it starts a new survey."""
    # A new node that misses the first announcements has to wait for DDS to repeat them.
    survey, settled = None, Deadline(2 * _DISCOVERY_S)
    limit = Deadline(3 * (_DISCOVERY_S + seconds))
    while not (settled.expired or limit.expired):
        time.sleep(_POLL_S)
        if sensors.assembler is not survey:
            survey, settled = sensors.assembler, Deadline(seconds)


def _offers(node: Node, topic: str) -> list[Offer]:
    return [
        Offer(
            node=names.within(each.node_namespace, each.node_name),
            reliable=each.qos_profile.reliability == ReliabilityPolicy.RELIABLE,
            latched=each.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL,
        )
        for each in node.get_publishers_info_by_topic(topic)
    ]
