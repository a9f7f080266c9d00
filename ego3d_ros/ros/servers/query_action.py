"""Serves `ego3d/query` as `services.serve` does a service: off the executor, and by a deadline."""

from collections.abc import Callable
from concurrent import futures
from contextlib import suppress

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node

import ego3d_ros.action as action
import ego3d_ros.msg as msg
from ego3d_ros.core.answer import Answer, Progress
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import DeadlineError, Ego3dError
from ego3d_ros.query.progress import reporting
from ego3d_ros.ros import names
from ego3d_ros.ros.conversions.answers import answer_to_error
from ego3d_ros.ros.services import SERVICE_QOS, Workers, outcome, timeout_or

ACTION_QOS = {f'{part}_service_qos_profile': SERVICE_QOS for part in ('goal', 'result', 'cancel')}
"""Arguments for both ends of the action."""

_KEEP_RESULTS_S = 60


class QueryServer:
    """Accepts every goal, so that a refusal too is an answer that says why."""

    def __init__(
        self,
        node: Node,
        ask: Callable[[action.Query.Goal, Deadline], Answer],
        respond: Callable[[Answer], msg.Answer],
        *,
        workers: Workers,
        default_timeout_s: float,
    ) -> None:
        """`ask` runs on one of `workers`. `respond` gets every answer that is sent."""
        self._node = node
        self._ask = ask
        self._respond = respond
        self._workers = workers
        self._default_timeout_s = default_timeout_s
        self._replies: dict[bytes, futures.Future[Answer]] = {}
        ActionServer(
            node,
            action.Query,
            names.QUERY,
            self._execute,
            cancel_callback=self._cancel,
            callback_group=ReentrantCallbackGroup(),
            result_timeout=_KEEP_RESULTS_S,
            **ACTION_QOS,
        )

    async def _execute(self, goal: ServerGoalHandle) -> action.Query.Result:
        try:
            answer = await self._answer(goal)
        except Ego3dError as error:
            answer = answer_to_error(error)
        if goal.is_cancel_requested:
            answer = Answer(status='timeout', text='The question was cancelled.')
            goal.canceled()
        else:
            goal.succeed()
        return action.Query.Result(answer=self._respond(answer))

    async def _answer(self, goal: ServerGoalHandle) -> Answer:
        if goal.is_cancel_requested:
            raise DeadlineError('cancelled')
        deadline = Deadline(timeout_or(goal.request.timeout, self._default_timeout_s))
        # Apart from the job, since a future can be cancelled only while it is not running.
        reply: futures.Future[Answer] = futures.Future()

        def tell(progress: Progress) -> None:
            if not reply.done():
                feedback = action.Query.Feedback(stage=progress.stage, text=progress.text)
                goal.publish_feedback(feedback)

        def work() -> None:
            with suppress(futures.InvalidStateError), reporting(tell):
                try:
                    reply.set_result(self._ask(goal.request, deadline))
                except Exception as error:
                    reply.set_exception(error)

        tell(Progress('waiting'))
        job = self._workers.submit(work)
        self._replies[_key(goal)] = reply
        try:
            return await outcome(self._node, reply, deadline)
        finally:
            del self._replies[_key(goal)]
            deadline.cancel()
            job.cancel()

    def _cancel(self, goal: ServerGoalHandle) -> CancelResponse:
        if reply := self._replies.get(_key(goal)):
            reply.cancel()
        return CancelResponse.ACCEPT


def _key(goal: ServerGoalHandle) -> bytes:
    return bytes(goal.goal_id.uuid)
