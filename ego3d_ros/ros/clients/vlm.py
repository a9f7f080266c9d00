"""The `Vlm` protocol, across ROS."""

import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from rclpy.node import Node
from std_msgs.msg import String

import ego3d_ros.msg as msg
import ego3d_ros.srv as srv
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import DeadlineError, UnavailableError
from ego3d_ros.core.settings.nodes import VlmClientSettings
from ego3d_ros.core.vlm import Prompt, Reply, WeakModelError
from ego3d_ros.ros import names
from ego3d_ros.ros.conversions.basic import notices_from_msg, raise_if_error
from ego3d_ros.ros.conversions.prompts import prompt_to_msg
from ego3d_ros.ros.parameters import declare
from ego3d_ros.ros.process import agent_name
from ego3d_ros.ros.services import Caller, timeout_or

# DDS takes longer than this to notice a crash, and by then a respawned node hides it.
_SILENCE_S = 10.0


@dataclass
class _Progress:
    text: str = ''
    heard_s: float = field(default_factory=time.monotonic)


class RemoteVlm:
    """Sends prompts to the `vlm` node of a namespace. Use it from worker threads."""

    def __init__(self, node: Node, namespace: str) -> None:
        self._agent = agent_name(node)
        self._running: dict[str, _Progress] = {}
        self._caller = Caller(node, srv.Generate, names.within(namespace, names.GENERATE))
        self._cancel = node.create_publisher(
            String, names.within(namespace, names.CANCEL_TOPIC), 10
        )
        node.create_subscription(
            msg.Generation, names.within(namespace, names.GENERATION_TOPIC), self._on_progress, 100
        )

    @property
    def ready(self) -> bool:
        """Whether the node has been discovered."""
        return self._caller.ready

    def generate(
        self, prompt: Prompt, deadline: Deadline, on_text: Callable[[str], None] | None = None
    ) -> Reply:
        """Return the reply, passing each new piece to `on_text` on the way."""
        prompt = replace(prompt, agent=prompt.agent or self._agent)
        request = prompt_to_msg(prompt, uuid.uuid4().hex, timeout_or(deadline.remaining_s))
        progress, told = _Progress(), ''

        def tell(text: str) -> None:
            nonlocal told
            if on_text and text != told and text.startswith(told):
                on_text(text[len(told) :])
                told = text

        def watch() -> None:
            tell(progress.text.strip())
            if time.monotonic() - progress.heard_s > _SILENCE_S:
                raise UnavailableError('the VLM stopped responding')

        self._running[request.id] = progress
        try:
            response = self._caller.call(request, deadline, watch)
        except (DeadlineError, UnavailableError):
            self._cancel.publish(String(data=request.id))
            raise
        finally:
            del self._running[request.id]
        if response.too_weak:
            raise WeakModelError(response.error.text)
        raise_if_error(response.error)
        tell(response.text)
        return Reply(response.text, response.is_cut, notices_from_msg(response.warnings))

    def _on_progress(self, message: msg.Generation) -> None:
        if progress := self._running.get(message.id):
            progress.text, progress.heard_s = message.text, time.monotonic()


def connect_vlm(node: Node) -> RemoteVlm | None:
    """Declare the parameter `vlm`, and return the model that it names, if any."""
    choice = declare(node, VlmClientSettings).vlm
    if choice == 'none':
        return None
    return RemoteVlm(node, node.get_namespace() if choice == 'local' else choice)
