"""Checks the values of launch arguments. Launch would shut a whole bringup down over a bad one.

`ros2 launch` runs on the system's Python, so this imports nothing but the standard library.
"""

import atexit
import json
import posixpath
import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from ego3d_ros.core.database_url import checked_memory_name
from ego3d_ros.core.errors import InputError

_BOOLEANS = {
    **dict.fromkeys(('true', 'yes', 'on', '1'), True),
    **dict.fromkeys(('false', 'no', 'off', '0'), False),
}
_KINDS = {bool: 'true or false', int: 'a whole number', float: 'a number'}
# rclpy merges the sections of all files by name, and applies them as they first appeared. Under
# launch's own `/**`, an argument would lose to a node's section. This matches every node too.
_LAST_SECTION = '/**/**'


def typed_values(given: Mapping[str, str], **types: type) -> dict[str, object]:
    """Return those of the named arguments that are not empty, each as its type."""
    values: dict[str, object] = {}
    for name, kind in types.items():
        if text := given.get(name):
            try:
                values[name] = _BOOLEANS[text.lower()] if kind is bool else kind(text)
            except (KeyError, ValueError):
                raise InputError(f'argument {name!r} is {text!r}, not {_KINDS[kind]}') from None
    return values


def parameter_files(params_file: str, values: Mapping[str, object]) -> list[Path]:
    """Return the user's file, if there is one, and a file of `values`, which beat all of it."""
    files = [Path(params_file).expanduser()] if params_file else []
    if files and not files[0].is_file():  # launch_ros would only warn, and start with the defaults.
        raise InputError(f'params_file {params_file!r} does not exist')
    checked_memory_name(str(values.get('memory_file', '')))
    if values:
        files.append(scratch_folder() / 'arguments.yaml')
        # As JSON every string is quoted, so a scene called 0916 does not become a number.
        document = json.dumps({_LAST_SECTION: {'ros__parameters': values}}, ensure_ascii=False)
        files[-1].write_text(document, encoding='utf-8')
    return files


def resolve_namespace(namespace: str, pushed: str = '/') -> str:
    """Return the absolute form of a namespace, under what PushRosNamespace has pushed."""
    if not re.fullmatch(r'([A-Za-z_]\w*(/[A-Za-z_]\w*)*)?', namespace.strip('/'), re.ASCII):
        raise InputError(f'namespace {namespace!r} is not a ROS name: use letters, digits and _')
    # A bringup that pushes its own `namespace` argument hands that argument down as well.
    is_pushed = pushed.endswith(f'/{namespace}'.rstrip('/'))
    return '/' + (pushed if is_pushed else posixpath.join(pushed, namespace)).strip('/')


def wants_rviz(given: Mapping[str, str]) -> bool:
    """Whether the `rviz` argument is true. If so, RViz must be installed."""
    wanted = bool(typed_values(given, rviz=bool).get('rviz'))
    if wanted and not shutil.which('rviz2'):
        raise InputError('rviz:=true needs RViz: apt install ros-$ROS_DISTRO-rviz2')
    return wanted


def console_arguments(given: Mapping[str, str], namespace: str) -> list[str]:
    """Return what to run `ego3d` with if the `console` argument is true, and otherwise nothing."""
    values = typed_values(given, console=bool, console_port=int)
    port = str(values.get('console_port', 0))
    wanted = values.get('console')
    return ['console', '--live', '--namespace', namespace, '--port', port] if wanted else []


def view_frame(namespace: str) -> str:
    """Return the frame that perception puts on the robot, for RViz to open in on any robot."""
    return posixpath.join(namespace.strip('/'), 'ego3d_upright')


def scratch_folder() -> Path:
    """Return a private folder that is deleted when the launch ends."""
    folder = tempfile.mkdtemp(prefix='ego3d-')
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
