"""Workers that are actors of a Ray cluster. They share the bags with the driver, and no more."""

import logging
from collections import deque
from collections.abc import Generator, Mapping, Sequence
from typing import Any

from ego3d_ros.batch.task import BagTask, Failure, Outcome, Recipe
from ego3d_ros.batch.worker import BagWorker
from ego3d_ros.core.errors import UnavailableError
from ego3d_ros.core.settings.perception import PerceptionSettings

_log = logging.getLogger(__name__)

_MOST_CPUS = 4
"""Of a worker without a GPU. Each has its own copy of the models, so one a core is too many."""
_PATIENCE_S = 60.0


def share_out(nodes: Sequence[Mapping[str, float]], *, use_gpus: bool) -> tuple[int, int, int]:
    """Return how many workers some nodes' resources hold, and the CPUs and GPUs of each.

    If any node has a GPU, only GPUs work, or a bag's models would depend on where it landed.
    """
    if with_gpus := [node for node in nodes if use_gpus and node.get('GPU', 0) >= 1]:
        cpus = min(int(node.get('CPU', 0) // node['GPU']) for node in with_gpus)
        return sum(int(node['GPU']) for node in with_gpus), min(cpus, _MOST_CPUS), 1
    cores = [int(node['CPU']) for node in nodes if node.get('CPU', 0) >= 1] or [1]
    cpus = min(*cores, _MOST_CPUS)
    return sum(each // cpus for each in cores), cpus, 0


def map_on_ray(
    recipe: Recipe, tasks: Sequence[BagTask]
) -> Generator[tuple[BagTask, Outcome], None, None]:
    """Yield each bag's outcome as it comes, from the cluster that this process is connected to.

    An actor gets a bag only once it runs, so none waits for a node that is busy or has gone.
    """
    import ray

    nodes = [node['Resources'] for node in ray.nodes() if node['Alive']]
    use_gpus = PerceptionSettings.pick(recipe.values).device != 'cpu'
    count, cpus, gpus = share_out(nodes, use_gpus=use_gpus)
    actors = ray.remote(num_cpus=cpus, num_gpus=gpus, scheduling_strategy='SPREAD')(_Actor)
    waiting = deque(tasks)
    calls: dict[Any, tuple[Any, BagTask | None]] = {}

    def hire() -> None:
        actor = actors.remote(recipe)
        calls[actor.start.remote()] = actor, None

    try:
        for _ in range(min(count, len(tasks))):
            hire()
        while waiting or any(task for _, task in calls.values()):
            call = _next_finished(calls)
            actor, task = calls.pop(call)
            try:
                outcome = ray.get(call)
            except ray.exceptions.RayError as error:
                ray.kill(actor)
                outcome = Failure(f'its worker died ({type(error).__name__})')
                if not task:
                    _give_up_actor(error, is_last=not calls)
                elif waiting:
                    hire()
            else:
                if waiting:
                    following = waiting.popleft()
                    calls[actor.map.remote(following)] = actor, following
                else:
                    ray.kill(actor)
            if task:
                yield task, outcome
    finally:
        for actor, _ in calls.values():
            ray.kill(actor)


class _Actor(BagWorker):
    def start(self) -> None:
        """Return once the actor has its place."""


def _next_finished(calls: Mapping[Any, tuple[Any, BagTask | None]]) -> Any:
    import ray

    while not (finished := ray.wait(list(calls), timeout=_PATIENCE_S)[0]):
        if not any(task for _, task in calls.values()):
            _log.warning('Waiting for the Ray cluster to have room for a worker')
    return finished[0]


def _give_up_actor(error: Exception, *, is_last: bool) -> None:
    cause = str(error).strip().rpartition('\n')[2]
    text = f'a Ray worker cannot start; every node needs this release of ego3d_ros: {cause}'
    if is_last:
        raise UnavailableError(text) from error
    _log.warning('%s', text)
