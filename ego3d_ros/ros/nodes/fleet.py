"""The `fleet` node: a copy of every agent's memory, and the shared events made from it."""

import logging
import re
from array import array
from collections.abc import Iterator
from contextlib import contextmanager

import ego3d_ros.srv as srv
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import InputError, StoreError
from ego3d_ros.core.health import NOT_COPIED, Health, causes
from ego3d_ros.core.settings.memory import FleetSettings
from ego3d_ros.core.stamps import MAX_STAMP_NS, to_seconds
from ego3d_ros.memory.place_editor import PlaceEditor
from ego3d_ros.memory.sync import peers
from ego3d_ros.memory.sync.fleet import Fleet
from ego3d_ros.ros import names
from ego3d_ros.ros.clients.vlm import connect_vlm
from ego3d_ros.ros.conversions.basic import raise_if_error
from ego3d_ros.ros.parameters import declare
from ego3d_ros.ros.process import every, run_node
from ego3d_ros.ros.publishers.diagnostics import Diagnostics
from ego3d_ros.ros.servers.place import running_clock_ns, serve_places
from ego3d_ros.ros.services import Caller
from ego3d_ros.ros.store_node import StoreNode, store_health

_log = logging.getLogger(__name__)

_LOOK_S = 1.0
_NAMESPACE = re.compile(r'([A-Za-z_]\w*(/[A-Za-z_]\w*)*)?', re.ASCII)


class FleetNode(StoreNode):
    """Follows each agent that it discovers or is given, and serves `forget` and `place`."""

    def __init__(self) -> None:
        super().__init__('fleet')
        settings = declare(self, FleetSettings)
        listed = [name.strip().strip('/') for name in settings.fleet_agents if name.strip()]
        for namespace in listed:
            if not _NAMESPACE.fullmatch(namespace):
                raise InputError(f"parameter 'fleet_agents': '{namespace}' is not a namespace")
        vlm = connect_vlm(self)
        # An agent sends a summary when its window is over, so there is never a reason to wait.
        self._memory = self.open_store(lambda: MAX_STAMP_NS, vlm if settings.vlm_events else None)
        agents = [_agent(namespace) for namespace in listed]
        self._fleet = Fleet(self._memory, settings, self.terms, self.now_ns, agents)
        for namespace in listed:
            self._follow(namespace)
        if not listed:
            every(self, _LOOK_S, self._discover)
        self.serve_forget(self._memory, owner='')
        serve_places(self, self._editing)
        Diagnostics(self, self._health)

    def destroy_node(self) -> None:
        """Stop copying, and release the memory."""
        self._fleet.close()
        try:
            self._memory.close()
        except StoreError as error:
            _log.error('%s', error)
        super().destroy_node()

    @contextmanager
    def _editing(self) -> Iterator[PlaceEditor]:
        yield PlaceEditor(self._memory.store, running_clock_ns(self))

    def _discover(self) -> None:
        for name, kinds in self.get_service_names_and_types():
            if name.endswith(f'/{names.SYNC}') and 'ego3d_ros/srv/Sync' in kinds:
                self._follow(name.removesuffix(names.SYNC).strip('/'))

    def _follow(self, namespace: str) -> None:
        agent = _agent(namespace)
        if agent in self._fleet.followers:
            return
        caller = Caller(self, srv.Sync, names.within(namespace, names.SYNC))

        def exchange(request: bytes, deadline: Deadline) -> bytes:
            response = caller.call(srv.Sync.Request(payload=array('B', request)), deadline)
            raise_if_error(response.error)
            return bytes(response.payload)

        self._fleet.add(agent, exchange)
        _log.info('Following %s', agent)

    def _health(self) -> Iterator[Health]:
        yield from store_health(self._memory, self._fleet.problem)
        known, followers, share = self._fleet.peers, self._fleet.followers, self._fleet.share
        now_ns = self.now_ns()
        if share and share.nodes > 1:
            text = f'Following {len(share.agents)} of {len(followers)} robots'
            yield Health('share', 'ok', text, {'nodes': share.nodes, 'upkeep': share.is_keeper})
        if not known and not followers:
            yield Health('agents', 'warn', 'No robot found: start them with join_fleet:=true')
        for agent in sorted({*known, *followers}):
            peer, follower = known.get(agent), followers.get(agent)
            values: dict[str, object] = {'bytes': follower.transferred if follower else 0}
            problems = []
            if peer:
                notices = peers.notices_of(peer, now_ns, self.history_settings.out_of_date_s)
                problems += [notice.text for notice in notices]
                values.update(causes(notices), store=peer.store, cursor=peer.cursor)
                if peer.synced_ns is not None:
                    values['lag_s'] = round(to_seconds(now_ns - peer.synced_ns), 1)
            if follower and follower.problem and share and agent in share.agents:
                values[NOT_COPIED] = why = f'{agent} cannot be copied: {follower.problem}.'
                problems.append(why)
                if names.SYNC in follower.problem:
                    problems.append('Is it running, with join_fleet:=true?')
            text = ' '.join(problems) or ('Up to date' if peer else 'Connecting')
            yield Health(f'agent {agent}', 'warn' if problems else 'ok', text, values)


def _agent(namespace: str) -> str:
    return namespace or 'ego'


def main() -> None:
    """Run the node."""
    run_node(FleetNode)
