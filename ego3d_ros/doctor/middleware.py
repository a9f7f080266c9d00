"""Checks the middleware's settings, and the quality of service that publishers offer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.doctor.findings import Finding
from ego3d_ros.doctor.survey import Survey
from ego3d_ros.doctor.timing import MOST_LOST, lost_share
from ego3d_ros.sensors.rig import IMAGE

PROFILE_VARIABLES = ('FASTRTPS_DEFAULT_PROFILES_FILE', 'FASTDDS_DEFAULT_PROFILES_FILE')
_LARGE_BYTES = 128 * 1024  # A few of these fill Fast DDS's segment, and Linux's socket buffer.
_LEAST_RECEIVE_BUFFER = 10 * 2**20
_SHARE = '$(ros2 pkg prefix --share ego3d_ros)/config'


@dataclass(frozen=True)
class Offer:
    """One publisher's quality of service."""

    node: str
    reliable: bool
    latched: bool


def check_settings(
    rmw: str, environment: Mapping[str, str], kernel: Path = Path('/proc/sys/net/core')
) -> Iterator[Finding]:
    """Yield what is wrong with how this shell would start the middleware."""
    facts = [f'ROS 2 {environment.get("ROS_DISTRO", "")}'.strip(), rmw]
    facts.append(f'domain {environment.get("ROS_DOMAIN_ID") or 0}')
    reach = environment.get('ROS_AUTOMATIC_DISCOVERY_RANGE', '')
    if reach in ('LOCALHOST', 'OFF') or environment.get('ROS_LOCALHOST_ONLY') == '1':
        facts.append('this machine only')
    yield Finding('ros', 'ok', 'middleware', ', '.join(facts))
    for variable in (*PROFILE_VARIABLES, 'CYCLONEDDS_URI'):
        name = environment.get(variable, '').removeprefix('file://')
        is_one_file = name and not set(name) & set('<,')  # Cyclone also takes XML, and lists.
        if is_one_file and not Path(name).is_file():
            text = f'{variable} names {name}, which does not exist'
            yield Finding('ros', 'warn', 'dds_profile_missing', text, 'Correct it, or unset it.')
    limit = kernel / 'rmem_max'
    if 'cyclone' in rmw and limit.exists() and int(limit.read_text()) < _LEAST_RECEIVE_BUFFER:
        text = f'net.core.rmem_max is {int(limit.read_text())}, which is too little for images'
        fix = '`sudo sysctl -w net.core.rmem_max=67108864`, and keep it in /etc/sysctl.d.'
        yield Finding('ros', 'warn', 'receive_buffer', text, fix)


def check_offers(
    survey: Survey, offers: Mapping[str, Sequence[Offer]], rmw: str, reliability: str
) -> Iterator[Finding]:
    """Yield what is wrong with the publishers of a rig's sensors, and of TF.

    Args:
        survey: What came from them.
        offers: By topic.
        rmw: The middleware's name.
        reliability: The parameter `sensor_reliability`.
    """
    for sensor in survey.rig.sensors:
        topic, traffic = sensor.topic, survey.traffic[sensor.topic]
        offered = offers.get(topic, ())
        if len(offered) > 1:
            text = f'{topic} has several publishers: {", ".join(each.node for each in offered)}'
            fix = 'Give each sensor a topic of its own.'
            yield Finding('ros', 'warn', 'several_publishers', text, fix, topic)
        if all(each.reliable for each in offered) and reliability != 'best_effort':
            continue
        if reliability == 'reliable':
            text = f"{topic} is best effort, and 'sensor_reliability' asks for reliable"
            yield Finding(
                'ros', 'fail', 'qos_mismatch', text, '', topic, {'sensor_reliability': 'auto'}
            )
        elif traffic.size_bytes > _LARGE_BYTES and lost_share(traffic) > MOST_LOST:
            text = (
                f'{topic}: {lost_share(traffic):.0%} of its best-effort messages, of '
                f'{traffic.size_bytes / 1e6:.1f} MB each, are lost'
            )
            yield Finding('ros', 'warn', 'messages_lost', text, _large_image_fix(rmw), topic)
        elif offered and sensor.type == IMAGE and not traffic.stamps_ns:
            text = f'{topic} has a publisher, but nothing comes: large images may be dropped'
            yield Finding(
                'ros', 'fail', NoticeCode.TOPIC_SILENT, text, _large_image_fix(rmw), topic
            )
    for topic, offered in offers.items():
        if topic.endswith(('/tf', '/tf_static')):
            yield from _transforms(topic, offered)


def _transforms(topic: str, offered: Sequence[Offer]) -> Iterator[Finding]:
    is_static = topic.endswith('_static')
    unheard = [each.node for each in offered if not each.reliable or is_static > each.latched]
    if unheard:
        wanted = 'reliable and transient local' if is_static else 'reliable'
        text = f'tf2 cannot hear {", ".join(unheard)} on {topic}, which must be {wanted}'
        yield Finding('ros', 'warn', 'qos_mismatch', text, "Use tf2_ros's broadcasters.", topic)


def _large_image_fix(rmw: str) -> str:
    if 'fastrtps' in rmw:
        setting = f'{PROFILE_VARIABLES[0]}={_SHARE}/fastdds_large_images.xml'
        return f'Start the driver with {setting}, or use its compressed topic.'
    if 'cyclone' in rmw:
        return f'Set CYCLONEDDS_URI=file://{_SHARE}/cyclonedds.xml, or use its compressed topic.'
    return 'Make the driver reliable, or use its compressed topic.'
