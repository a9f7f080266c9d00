"""The `vlm` node: the one loaded model, in a process of its own so that it can be restarted."""

import faulthandler
import logging
import os
import threading
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from std_msgs.msg import String

import ego3d_ros.msg as msg
import ego3d_ros.srv as srv
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import Ego3dError, ModelError, UnavailableError
from ego3d_ros.core.health import Health
from ego3d_ros.core.settings.nodes import VlmClientSettings
from ego3d_ros.core.settings.vlm import VlmSettings
from ego3d_ros.core.vlm import WeakModelError
from ego3d_ros.models.vlm.loader import LazyVlm, describe_vlm
from ego3d_ros.models.vlm.scheduler import Scheduler
from ego3d_ros.ros import names
from ego3d_ros.ros.conversions.basic import error_to_msg, notices_to_msg
from ego3d_ros.ros.conversions.prompts import prompt_from_msg
from ego3d_ros.ros.parameters import declare
from ego3d_ros.ros.process import every, run_node
from ego3d_ros.ros.publishers.diagnostics import Diagnostics
from ego3d_ros.ros.services import outcome, timeout_or

_log = logging.getLogger(__name__)

_PROGRESS_PERIOD_S = 0.25
_LAST_REPLY_S = 1.0
_LEAST_FREEZE_S = 10.0


@dataclass(frozen=True)
class _Request:
    deadline: Deadline
    pieces: list[str] = field(default_factory=list)


class VlmNode(Node):
    """Serves prompts from any number of robots, questions before captions."""

    def __init__(self) -> None:
        super().__init__('vlm')
        settings = declare(self, VlmSettings)
        self._name = describe_vlm(settings)
        self._model = LazyVlm(settings)
        self._freeze_s = max(settings.vlm_hang_s, _LEAST_FREEZE_S)
        self._scheduler = Scheduler(
            self._model,
            queue_size=settings.vlm_queue_size,
            hang_s=settings.vlm_hang_s,
            background_share=settings.vlm_caption_share,
            on_broken=_exit_to_be_respawned,
        )
        self._requests: dict[str, _Request] = {}
        self._progress = self.create_publisher(msg.Generation, names.GENERATION_TOPIC, 100)
        self.create_subscription(String, names.CANCEL_TOPIC, self._on_cancel, 100)
        self.create_service(
            srv.Generate, names.GENERATE, self._generate, callback_group=ReentrantCallbackGroup()
        )
        every(self, _PROGRESS_PERIOD_S, self._publish_progress)
        Diagnostics(self, self._health)
        threading.Thread(target=self._load, daemon=True).start()

    def _load(self) -> None:
        try:
            self._model.load()
        except ModelError:
            return  # It is in the diagnostics, and in each reply.
        _log.info('The VLM is ready')

    async def _generate(
        self, request: srv.Generate.Request, response: srv.Generate.Response
    ) -> srv.Generate.Response:
        running = self._requests[request.id] = _Request(Deadline(timeout_or(request.timeout)))
        try:
            if not (self._model.loaded or self._model.problem):
                raise UnavailableError(f'the VLM is still loading ({self._name})')
            prompt = prompt_from_msg(request)
            self._guard_against_freezing()
            job = self._scheduler.submit(prompt, running.deadline, running.pieces.append)
            reply = await outcome(self, job, running.deadline)
            response.text, response.is_cut = reply.text, reply.is_cut
            response.warnings = notices_to_msg(reply.warnings)
        except Ego3dError as error:
            response.error = error_to_msg(error)
            response.too_weak = isinstance(error, WeakModelError)
        finally:
            self._requests.pop(request.id, None)
        return response

    def _on_cancel(self, request_id: String) -> None:
        if running := self._requests.get(request_id.data):
            running.deadline.cancel()

    def _guard_against_freezing(self) -> None:
        """Native code that hangs with the GIL stops every watchdog but this one, which is in C."""
        if self._requests or self._scheduler.status().running_s:
            faulthandler.dump_traceback_later(self._freeze_s, exit=True)
        else:
            faulthandler.cancel_dump_traceback_later()

    def _publish_progress(self) -> None:
        self._guard_against_freezing()
        for request_id, running in self._requests.items():
            self._progress.publish(msg.Generation(id=request_id, text=''.join(running.pieces)))

    def _health(self) -> Iterator[Health]:
        values = {'model': self._name, **asdict(self._scheduler.status())}
        if self._model.problem:
            yield Health('model', 'error', self._model.problem, values)
        else:
            yield Health('model', 'ok', 'ready' if self._model.loaded else 'loading', values)


def _vlm_if_wanted() -> Node:
    """A launch file cannot see what its parameter file says, so it starts this node regardless."""
    idle = Node('vlm')
    choice = declare(idle, VlmClientSettings).vlm
    if choice != 'local' and choice.strip('/') != idle.get_namespace().strip('/'):
        _log.info("Loading no VLM, since the parameter 'vlm' is '%s'", choice)
        return idle
    idle.destroy_node()
    return VlmNode()


def _exit_to_be_respawned(reason: str) -> None:
    _log.error('Exiting so as to be restarted: %s', reason)
    time.sleep(_LAST_REPLY_S)
    os._exit(1)


def main() -> None:
    """Run the node."""
    run_node(_vlm_if_wanted)
