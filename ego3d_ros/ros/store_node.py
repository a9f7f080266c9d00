"""What the `memory` and `fleet` nodes have in common: a store, its site map, and `forget`."""

import logging
from collections.abc import Callable, Iterator

from rclpy.node import Node

import ego3d_ros.srv as srv
from ego3d_ros.core.errors import Ego3dError
from ego3d_ros.core.health import Health
from ego3d_ros.core.settings.history import HistorySettings
from ego3d_ros.core.settings.memory import StoreSettings
from ego3d_ros.core.vlm import Vlm
from ego3d_ros.memory.maintenance import MaintainedStore
from ego3d_ros.memory.store.erasure import forget_range, strangers_note
from ego3d_ros.memory.sync.replication import Terms
from ego3d_ros.pipeline.memory import memory_location
from ego3d_ros.ros import names
from ego3d_ros.ros.conversions.basic import optional_time_from_msg
from ego3d_ros.ros.parameters import declare
from ego3d_ros.ros.process import agent_name, now_ns
from ego3d_ros.ros.publishers.site_topics import SiteTopics
from ego3d_ros.ros.servers.browse import BrowseServer
from ego3d_ros.ros.services import Workers, serve

_log = logging.getLogger(__name__)

_FORGET_TIMEOUT_S = 600.0
_NOT_ALLOWED = (
    'Nothing was erased: erasing over ROS is off. Start this node with allow_forget:=true, '
    'or run `ego3d memory forget` on its machine.'
)
_WITHOUT = {
    'events': 'Shared events are extractive',
    'embeddings': 'New records are searched by their words alone',
}


class PublishedStore(MaintainedStore):
    """A store whose site map is on the node's topics for as long as it is open."""

    topics: SiteTopics
    browsing: BrowseServer

    def close(self) -> None:
        """The readers go first, since only a file's last connection folds its log into it."""
        self.topics.close()
        self.browsing.close()
        super().close()


class StoreNode(Node):
    """A node that writes a memory. One that cannot be used is reported, and never replaced."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.store_settings = declare(self, StoreSettings)
        self.history_settings = declare(self, HistorySettings)
        self.sim_time = bool(self.get_parameter('use_sim_time').value)
        self.terms = Terms(self.store_settings.allow_forget, self.sim_time)

    def now_ns(self) -> int:
        """Read the ROS clock, which is zero until simulated time begins."""
        return now_ns(self) or 0

    def open_store(self, settled_ns: Callable[[], int], vlm: Vlm | None = None) -> PublishedStore:
        """Open the store, and start its upkeep and its topics."""
        memory = PublishedStore(
            memory_location(self.store_settings, agent_name(self), sim_time=self.sim_time),
            self.store_settings,
            self.now_ns,
            embedding_model=self.history_settings.embedding_model,
            settled_ns=settled_ns,
            vlm=vlm,
            simulated=self.sim_time,
        )
        memory.topics = SiteTopics(self, memory, agent_name(self))
        memory.browsing = BrowseServer(self, memory, self.history_settings)
        if not memory.problem:
            _log.info('Remembering in %s', memory.location)
        return memory

    def serve_forget(
        self, memory: MaintainedStore, owner: str, before: Callable[[], None] = lambda: None
    ) -> None:
        """Offer `forget`, for a robot's store or, with no owner, the fleet's."""

        def forget(request: srv.Forget.Request, _: object) -> srv.Forget.Response:
            if not self.terms.allow_forget:
                return srv.Forget.Response(status='invalid', text=_NOT_ALLOWED)
            before()
            note = strangers_note(memory.store, request.agents)
            erased = forget_range(
                memory.store,
                start_ns=optional_time_from_msg(request.start),
                end_ns=optional_time_from_msg(request.end),
                agents=request.agents,
                owner=owner,
                now_ns=self.now_ns(),
            )
            text = f'Records erased here: {erased}. Other copies that allow it follow when reached.'
            _log.info('%s', text)
            return srv.Forget.Response(status='ok', text=text + note, erased=erased)

        def refuse(error: Ego3dError) -> srv.Forget.Response:
            return srv.Forget.Response(status=error.status, text=error.sentence)

        serve(
            self,
            srv.Forget,
            names.FORGET,
            forget,
            refuse,
            workers=Workers(1, 8),
            timeout_s=lambda _: _FORGET_TIMEOUT_S,
        )


def store_health(memory: PublishedStore, write_problem: str = '') -> Iterator[Health]:
    """Report on a store and on the models that serve it."""
    values = {'file': memory.location, 'size_mb': round(memory.size_bytes / 1e6, 1)}
    problem = memory.problem or write_problem
    yield Health('store', 'error' if problem else 'ok', problem or 'Open', values)
    if not problem and memory.topics.problem:
        yield Health('site map', 'warn', f'Its topics are out of date: {memory.topics.problem}')
    for name, reason in memory.model_problems.items():
        yield Health(name, 'warn', f'{_WITHOUT[name]}: {reason}')
