"""Keeps apart the memories of robots that have one name.

A new store under a known name is taken for the same robot, reflashed. If the earlier store then
answers again, they were two robots all along, and the later one's records get a name of their own.
"""

from dataclasses import replace

from ego3d_ros.core.records import WINDOW_NS
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.sync import peers
from ego3d_ros.memory.sync.peers import Peer

_PAGE = 1000


def separate_namesakes(store: MemoryStore, agent: str, answered: str, now_ns: int) -> Peer:
    """Rename the stores that spoke for an agent while this one was silent, and return this one."""
    known = peers.stores_of(store, agent)
    peer = next((each for each in known if each.store == answered), None)
    if peer is None:
        return Peer(agent, answered)
    meanwhile = known[: known.index(peer)]
    aliases = sum(bool(each.alias) for each in known)
    for rival in reversed(meanwhile):
        if not (peer.alias or rival.alias):
            aliases += 1
            # No ROS name has a hyphen, so no robot can have this one.
            renamed = replace(rival, alias=f'{agent}-{aliases + 1}', clash_ns=now_ns)
            _rename(store, renamed)
            peers.save(store, renamed)
            theirs = 'UPDATE tombstones SET agent = ? WHERE origin = ? RETURNING 1'
            if store.query(theirs, [renamed.alias, renamed.store]):
                peer = replace(peer, cursor=0, run='')  # They took our copy of this one too.
    return replace(peer, clash_ns=now_ns) if meanwhile else peer


def _rename(store: MemoryStore, peer: Peer) -> None:
    clauses = 'seq > ? AND origin = ? AND +agent = ? ORDER BY seq LIMIT ?'
    after = 0
    while page := store.select(clauses, [after, peer.store, peer.agent, _PAGE]):
        after = page[-1].seq
        store.erase('seq IN ?', [[record.seq for record in page]])
        store.add(
            (replace(each, agent=peer.alias) for each in page), origin=peer.store, keep_out=()
        )
        for window in {record.start_ns // WINDOW_NS for record in page}:
            store.erase_events(window * WINDOW_NS)
