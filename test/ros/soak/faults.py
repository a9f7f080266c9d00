"""What is done to the site. Each fault ends when it has been noticed, and must then heal."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState

from ego3d_ros import srv
from ego3d_ros.core.stamps import NS_PER_S
from ego3d_ros.ros import names
from test.ros.soak.site import BASE, ROBOT

PERCEPTION = f'{ROBOT}/perception'
_PROBES = {
    f'{ROBOT}/memory': (srv.Remember, ROBOT, names.REMEMBER),
    PERCEPTION: (srv.Locate, ROBOT, names.LOCATE),
}
_BEHIND = 'How many cars are behind me?'
_FREEZE_S = 5.0
_FLOOD = 60


def _expect_named(site, fault, code, words):
    """Look for the same cause in the diagnostics, in the log and in an answer."""

    def diagnosed():
        status = site.ros.diagnostics().get(f'{PERCEPTION}: {code}')
        return status and words in status.message

    def answered():
        answer = site.ask(_BEHIND)
        return answer and any(words in warning.text for warning in answer.warnings)

    site.expect(f'{fault} in /diagnostics', diagnosed)
    site.expect(f'{fault} in the log', lambda: words in site.nodes[PERCEPTION].log)
    site.expect(f'{fault} in an answer', answered)


def _spoil_messages(fault, code, words, site):
    site.drivers.fault = fault
    _expect_named(site, fault, code, words)
    site.drivers.fault = ''


def _step_time_back(site):
    epoch = site.map.epoch
    site.drivers.offset_ns = -3 * NS_PER_S
    site.expect('a new epoch', lambda: site.map.epoch != epoch)
    site.drivers.offset_ns = 0


def _change_state(labels, site):
    for label in labels:
        service, transition = f'/{PERCEPTION}/change_state', Transition(label=label)
        if not site.ros.call(ChangeState, service, 600, transition=transition).success:
            site.failures.append(f'perception refused to {label}')


def _flood(site):
    with ThreadPoolExecutor(_FLOOD) as pool:
        list(pool.map(site.ask, [f'How far is the {n} m ladder?' for n in range(_FLOOD)]))


def _ask_too_much(site):
    for answer in (site.ask(''), site.ask('why ' * 250_000), site.ask('?', options=['a'] * 10_000)):
        if answer and answer.status not in ('invalid', 'busy'):
            site.failures.append(f'a question over the limit was {answer.status}')


def _freeze(name, site):
    """To its peers, a stopped process is a link that has dropped."""
    os.kill(site.nodes[name].pid, signal.SIGSTOP)
    try:
        time.sleep(_FREEZE_S)
    finally:
        os.kill(site.nodes[name].pid, signal.SIGCONT)


def _crash(name, site):
    site.nodes.pop(name).kill()
    site.ask(_BEHIND, timeout=5.0)
    site.start(name)
    ready = {'perception': 'is active', 'vlm': 'is ready'}.get(name.split('/')[1], 'Remembering in')
    site.expect(f'{name} to start again', lambda: ready in site.nodes[name].log)
    if probe := _PROBES.get(name):
        site.expect(f'{name} to serve again', lambda: site.is_heard(*probe))


_SPOILT = {
    'camera_dies': ('topic_silent', '/back/image_raw/compressed has been silent'),
    'truncated_jpeg': ('bad_message', 'the JPEG is cut short'),
    'zero_stamps': ('zero_stamp', 'stamps are zero'),
    'odometry_stops': ('no_transform', "from 'front' to 'odom'"),
    'short_data': ('bad_message', '1000 bytes are too few'),
    'skewed_clock': ('clock_skew', 's ahead of'),
    'calibration_lost': ('no_calibration', 'K and P are both zero'),
    'all_cameras_die': ('topic_silent', '/front/image_raw has been silent'),
    'absurd_size': ('bad_message', '2147483648 x 2147483648'),
    'nan_pose': ('bad_transform', "'odom' to 'base_link'"),
}
FAULTS = {
    **{fault: partial(_spoil_messages, fault, *named) for fault, named in _SPOILT.items()},
    'time_steps_back': _step_time_back,
    'flood_of_questions': _flood,
    'questions_over_the_limit': _ask_too_much,
    'base_out_of_reach': partial(_freeze, f'{BASE}/fleet'),
    'perception_deactivated': partial(_change_state, ('deactivate', 'activate')),
    'models_reloaded': partial(_change_state, ('deactivate', 'cleanup', 'configure', 'activate')),
}
CRASHES = {
    f'{name.split("/")[1]}_killed': partial(_crash, name)
    for name in (f'{ROBOT}/memory', f'{BASE}/fleet', f'{ROBOT}/vlm', PERCEPTION)
}
"""These come once, in the warm-up, since a new process would hide a leak."""
