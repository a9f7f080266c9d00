"""A robot and a base, as six processes, and the record of what happened to them."""

import threading
import time
from collections import Counter, defaultdict

from ego3d_ros import msg, srv
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import DeadlineError, UnavailableError
from ego3d_ros.ros import names
from ego3d_ros.ros.conversions.basic import time_from_msg
from ego3d_ros.ros.services import Caller
from test.ros.soak.drivers import Drivers

ROBOT, BASE = 'robot_a', 'fleet'
_NODES = (
    *((ROBOT, executable) for executable in ('perception', 'memory', 'reasoner', 'vlm')),
    *((BASE, executable) for executable in ('fleet', 'reasoner')),
)
# The networks run seldom, so that two cores can carry the whole graph beside other work.
_PARAMETERS = {
    'autostart': True,
    'join_fleet': True,
    'profile': 'cpu',
    'tiling': False,
    'compute_budget': 0.025,
    'vlm_caption_share': 0.05,
    'max_vlm_views': 1,
    'embedding_model': 'none',
}
_REQUEST_TIMEOUT_S = 60.0
_PATIENCE_S = 300.0
"""Long enough for a machine that something else is starving."""


class Site:
    """Thread-safe.

    Attributes:
        nodes: The running processes, by a name such as `robot_a/memory`.
        replies: How often each service gave each status.
        failures: One sentence for each broken promise.
    """

    def __init__(self, ros, folder, parameters):
        self.ros = ros
        self.files = {namespace: folder / f'{namespace}.db' for namespace in (ROBOT, BASE)}
        self.nodes = {}
        self.replies = defaultdict(Counter)
        self.failures = []
        self.map = None
        self.map_count = 0
        self._parameters = _PARAMETERS | parameters
        self._callers = {}
        self._lock = threading.Lock()
        for namespace, executable in _NODES:
            self.start(f'{namespace}/{executable}')
        topic = names.within(ROBOT, names.MAP_TOPIC)
        ros.node.create_subscription(msg.CognitiveMap, topic, self._on_map, names.MAP_QOS)
        self.drivers = Drivers(ros, ROBOT)

    def start(self, name):
        namespace, executable = name.split('/')
        own = {
            'memory_file': self.files[namespace],
            **({'vlm': 'none'} if namespace == BASE else {}),
        }
        self.nodes[name] = self.ros.start(executable, namespace, **self._parameters | own)

    def expect(self, what, condition):
        """Wait for a condition, and note a failure if it never holds."""
        deadline = Deadline(_PATIENCE_S)
        while not (result := condition()):
            if deadline.expired:
                self.failures.append(f'still waiting after {_PATIENCE_S:g} s for {what}')
                break
            time.sleep(0.25)
        return result

    def expect_whole_map(self, after):
        """Wait for a new map that has both cameras."""
        since_ns = self.ros.node.get_clock().now().nanoseconds + self.drivers.offset_ns

        def arrived():
            world = self.map
            working = world and [each for each in world.cameras if each.state != 'missing']
            return world and time_from_msg(world.observed) > since_ns and len(working) == 2

        self.expect(f'a whole map after {after}', arrived)

    def request(self, kind, namespace, name, /, **fields):
        """Return a service's answer or response, or `None` if there was no reply."""
        service = names.within(namespace, name)
        caller = self._caller(kind, service)
        self.expect(service, lambda: caller.ready)
        if 'timeout' in kind.Request.get_fields_and_field_types():
            fields.setdefault('timeout', _REQUEST_TIMEOUT_S)
        try:
            response = caller.call(kind.Request(**fields), Deadline(_PATIENCE_S))
        except (DeadlineError, UnavailableError) as error:
            self.failures.append(f'no reply from {service}: {error}')
            reply, status = None, 'no reply'
        else:
            reply = getattr(response, 'answer', response)
            status = reply.status
            if 'internal error' in reply.text.lower() or 'fault in ego3d_ros' in reply.text:
                self.failures.append(f'{service}: {reply.text}')
        with self._lock:
            self.replies[service][status] += 1
        return reply

    def ask(self, question, namespace=ROBOT, **fields):
        return self.request(srv.Ask, namespace, names.ASK, question=question, **fields)

    def is_heard(self, kind, namespace, name):
        """Whether an empty request is answered. DDS lists a killed server for a while longer."""
        try:
            return self._caller(kind, names.within(namespace, name)).call(
                kind.Request(), Deadline(3.0)
            )
        except (DeadlineError, UnavailableError):
            return False

    def _caller(self, kind, service):
        with self._lock:
            if service not in self._callers:
                self._callers[service] = Caller(self.ros.node, kind, service)
            return self._callers[service]

    def _on_map(self, world):
        self.map = world
        self.map_count += 1
