"""A base's followers, over any transport. In a database, it follows only its share."""

from collections.abc import Callable, Sequence

from ego3d_ros.core.settings.memory import FleetSettings
from ego3d_ros.core.worker import BackgroundWorker
from ego3d_ros.memory.maintenance import MaintainedStore
from ego3d_ros.memory.store.location import Database
from ego3d_ros.memory.sync import peers
from ego3d_ros.memory.sync.follower import Bandwidth, Exchange, Follower
from ego3d_ros.memory.sync.replication import Terms
from ego3d_ros.memory.sync.shares import Membership, Reach, Share, share_of

_LOOK_S = 1.0


class Fleet:
    """Copies the agents that it is given into a memory.

    Attributes:
        followers: By agent. Those outside `share` are idle.
        peers: By name, as of a second ago, since the store may be busy for longer.
    """

    def __init__(
        self,
        memory: MaintainedStore,
        settings: FleetSettings,
        terms: Terms,
        clock: Callable[[], int],
        listed: Sequence[str] = (),
    ) -> None:
        """Begin. Answers name the `listed` agents as out of date even if they never answer."""
        self.followers: dict[str, Follower] = {}
        self.peers: dict[str, peers.Peer] = {}
        self.share: Share | None = None
        self._memory = memory
        self._settings = settings
        self._terms = terms
        self._clock = clock
        self._listed = tuple(listed)
        self._bandwidth = Bandwidth(settings.sync_bytes_per_s)
        self._membership: Membership | None = None
        self._expected: frozenset[str] | None = None
        self._sharing = BackgroundWorker('sharing', self._take_share, _LOOK_S)
        self._roll_call = BackgroundWorker('roll call', self._read_peers, _LOOK_S)
        self._sharing.start()
        self._roll_call.start()

    @property
    def problem(self) -> str:
        """Why it cannot tell which robots are its own, or empty."""
        return self._sharing.problem

    def add(self, agent: str, exchange: Exchange) -> None:
        """Take on an agent. Call it from one thread."""
        follower = Follower(
            agent,
            exchange,
            store=lambda: self._memory.store,
            clock=self._clock,
            bandwidth=self._bandwidth,
            settings=self._settings,
            terms=self._terms,
            is_paused=True,
        )
        self.followers = self.followers | {agent: follower}
        self._sharing.wake()

    def close(self) -> None:
        """Stop copying, and leave the robots to any other node."""
        self._sharing.stop()
        self._roll_call.stop()
        for follower in self.followers.values():
            follower.pause(True)
        if self._membership:
            self._membership.close()
        for follower in self.followers.values():
            follower.close()

    def _take_share(self) -> float:
        followers, memory = self.followers, self._memory
        failing = tuple(agent for agent, each in followers.items() if each.has_failed)
        reach = Reach(tuple(followers), self._listed, failing)
        if isinstance(memory.location, Database):
            self._membership = self._membership or Membership(memory.location, memory.settings)
            share = self._membership.renew(reach)
            memory.limits = self._membership.limits() if share.is_keeper else None
        else:
            share = share_of('', {'': reach})
        for agent, follower in followers.items():
            follower.pause(agent not in share.agents)
        is_first, self.share = self.share is None, share
        if is_first:
            self._roll_call.wake()
        return _LOOK_S

    def _read_peers(self) -> float:
        if (share := self.share) and share.expected != self._expected:
            peers.expect(self._memory.store, sorted(share.expected))
            self._expected = share.expected
        self.peers = {peer.name: peer for peer in peers.peers(self._memory.store)}
        return _LOOK_S
