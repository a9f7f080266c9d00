"""Keeps the benchmark's made-up cameras and transforms away from any real robot.

This imports no rclpy, which reads some of these variables as soon as it is imported.
"""

import os
from pathlib import Path

from ament_index_python import get_package_share_directory

_DOMAINS = range(60, 100)  # Seldom chosen, and with ports below the kernel's ephemeral ones.
_WAYS_OUT = (
    *('ROS_STATIC_PEERS', 'ROS_DISCOVERY_SERVER', 'FASTDDS_ENVIRONMENT_FILE'),
    *('CYCLONEDDS_URI', 'RMW_IMPLEMENTATION'),
)


def isolate(folder: Path) -> None:
    """Put this process and its children on localhost, in a domain of their own."""
    profile = Path(get_package_share_directory('ego3d_ros'), 'config', 'fastdds_large_images.xml')
    domains = [str(each) for each in _DOMAINS if str(each) != os.environ.get('ROS_DOMAIN_ID')]
    for name in _WAYS_OUT:
        os.environ.pop(name, None)
    os.environ.update(
        ROS_DOMAIN_ID=domains[os.getpid() % len(domains)],
        ROS_AUTOMATIC_DISCOVERY_RANGE='LOCALHOST',
        ROS_LOG_DIR=str(folder),
        FASTRTPS_DEFAULT_PROFILES_FILE=str(profile),
        FASTDDS_DEFAULT_PROFILES_FILE=str(profile),
    )
    if os.environ.get('ROS_DISTRO') == 'humble':
        os.environ['ROS_LOCALHOST_ONLY'] = '1'
