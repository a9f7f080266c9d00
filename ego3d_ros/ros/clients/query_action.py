"""The calling end of `ego3d/query`."""

import queue
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rclpy.action import ActionClient

import ego3d_ros.action as action
from ego3d_ros.core.answer import Answer, Progress, Question
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import UnavailableError
from ego3d_ros.ros import names
from ego3d_ros.ros.background_node import BackgroundNode
from ego3d_ros.ros.conversions.answers import answer_from_msg, question_to_msg
from ego3d_ros.ros.servers.query_action import ACTION_QOS

_POLL_S = 0.05
_CANCEL_S = 2.0


class QueryClient:
    """For any thread but the executor's."""

    def __init__(self, background: BackgroundNode) -> None:
        # rclpy's ActionClient has no lock, and drops a reply that beats its own bookkeeping.
        self._run = background.run
        self._client = ActionClient(background.node, action.Query, names.QUERY, **ACTION_QOS)

    @property
    def ready(self) -> bool:
        """Whether a server has been discovered."""
        return bool(self._client.server_is_ready())

    def ask(
        self, question: Question, deadline: Deadline, on_progress: Callable[[Progress], None]
    ) -> Answer:
        """Call `on_progress` on this thread. Any exception meanwhile cancels the question."""
        news: queue.SimpleQueue[Any] = queue.SimpleQueue()

        def wait(future: Any, until: Deadline, tell: Callable[[Progress], None]) -> Any:
            future.add_done_callback(lambda _: news.put(None))
            while not (future.done() and news.empty()):
                until.check()
                if not (future.done() or self.ready):
                    raise UnavailableError(f'the server of {names.QUERY} went away')
                with suppress(queue.Empty):
                    if message := news.get(timeout=_POLL_S):
                        tell(Progress(message.feedback.stage, message.feedback.text))
            return future.result()

        request = question_to_msg(question, action.Query.Goal)
        sent = self._run(lambda: self._client.send_goal_async(request, news.put))
        try:
            goal = wait(sent, deadline, on_progress)
            result = wait(self._run(goal.get_result_async), deadline, on_progress).result
        except BaseException:  # Ctrl-C too, or the VLM would go on writing for nobody.
            with suppress(Exception):
                patience = Deadline(_CANCEL_S)
                goal = wait(sent, patience, lambda _: None)
                wait(self._run(goal.cancel_goal_async), patience, lambda _: None)
            raise
        return answer_from_msg(result.answer)

    def close(self) -> None:
        """Give the client back."""
        self._run(self._client.destroy)
