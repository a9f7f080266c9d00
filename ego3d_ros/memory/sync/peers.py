"""What a fleet's store knows of the stores that it copies, and the warnings that follow."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields

from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.stamps import DAY_NS, NS_PER_S, to_seconds
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.memory.sync.links import format_notices

MAX_LEAD_NS = DAY_NS
"""How far ahead of the fleet's clock a record may be stamped."""
_SKEW_NS = 2 * NS_PER_S
_CLASH_REPORTED_NS = 600 * NS_PER_S


@dataclass(frozen=True)
class Peer:
    """One store that answered under an agent's name. Times are on the fleet's clock.

    Attributes:
        store: Its UUID; empty for an agent that is expected but has never answered.
        alias: What its records are filed under, if another robot had the name first.
        cursor: Its records have been copied up to this sequence number.
        run: The token that its log had at `cursor`.
        heard: Its tombstones have been dealt with up to this one, which had `heard_run`.
        told: It has our tombstones up to this sequence number of ours.
        contact_ns: When it last answered.
        synced_ns: When it last had nothing more to send.
        skew_ns: How far its clock is ahead of ours, at least.
        clash_ns: When two stores last took turns under this name.
        rejected: How many of its records were not valid.
        unerased_there: It holds something that we have forgotten.
        unerased_here: We hold something that it has forgotten.
    """

    agent: str
    store: str = ''
    alias: str = ''
    cursor: int = 0
    run: str = ''
    heard: int = 0
    heard_run: str = ''
    told: int = 0
    contact_ns: int | None = None
    synced_ns: int | None = None
    skew_ns: int = 0
    clash_ns: int | None = None
    rejected: int = 0
    unerased_there: bool = False
    unerased_here: bool = False

    @property
    def name(self) -> str:
        """What its records are filed under."""
        return self.alias or self.agent


_COLUMNS = [field.name for field in fields(Peer)]
_FIRST_COLUMNS = [name for name in _COLUMNS if not name.startswith(('alias', 'heard', 'unerased'))]


def stores_of(reader: MemoryReader, agent: str) -> list[Peer]:
    """Return each store that has answered for an agent, the last to do so first."""
    return _select(reader, "agent = ? AND store != '' ORDER BY number DESC", [agent])


def peers(reader: MemoryReader) -> list[Peer]:
    """Return each robot's current store, by name."""
    latest = {peer.name: peer for peer in _select(reader, 'true ORDER BY number')}
    return [latest[name] for name in sorted(latest)]


def _select(reader: MemoryReader, clauses: str, values: Sequence[object] = ()) -> list[Peer]:
    # A file of an earlier format, which a reader cannot upgrade, has fewer columns.
    columns = _COLUMNS if reader.format > 1 else _FIRST_COLUMNS
    rows = reader.query(f'SELECT {", ".join(columns)} FROM peers WHERE {clauses}', values)
    return [Peer(**dict(zip(columns, row, strict=True))) for row in rows]


def save(store: MemoryStore, peer: Peer) -> None:
    """Note a peer's state. Replacing its row makes it the newest, whatever the clock did."""
    with store.transaction():
        store.query(
            "DELETE FROM peers WHERE agent = ? AND store IN ('', ?)", [peer.agent, peer.store]
        )
        store.query(
            f'INSERT INTO peers ({", ".join(_COLUMNS)}) VALUES ({", ".join("?" * len(_COLUMNS))})',
            astuple(peer),
        )


def expect(store: MemoryStore, agents: Sequence[str]) -> None:
    """Have answers name these agents as out of date even if they never answer."""
    with store.transaction():
        store.query("DELETE FROM peers WHERE store = ''")
        for agent in agents:
            if not stores_of(store, agent):
                save(store, Peer(agent))


def sync_notices(
    reader: MemoryReader, now_ns: int, agents: Sequence[str] = (), out_of_date_s: float = 60.0
) -> tuple[Notice, ...]:
    """Say which of these agents (empty: all) are behind, share a name or have a bad clock."""
    concerned = (peer for peer in peers(reader) if not agents or peer.name in agents)
    found = (each for peer in concerned for each in notices_of(peer, now_ns, out_of_date_s))
    return tuple(dict.fromkeys((*format_notices(reader, now_ns, agents), *found)))


def notices_of(peer: Peer, now_ns: int, out_of_date_s: float) -> list[Notice]:
    """Say what is wrong with the copy of one agent's memory."""
    name, found = peer.name, []
    if peer.synced_ns is None:
        state = 'has never been reached' if peer.contact_ns is None else 'is still being copied'
        found.append(Notice(NoticeCode.AGENT_OUT_OF_DATE, f"{name}'s memory {state}."))
    elif (age_s := to_seconds(now_ns - peer.synced_ns)) > out_of_date_s:
        text = f"{name}'s memory is out of date: last copied {_duration(age_s)} ago."
        found.append(Notice(NoticeCode.AGENT_OUT_OF_DATE, text))
    if peer.clash_ns is not None and now_ns - peer.clash_ns < _CLASH_REPORTED_NS:
        text = (
            f'Two robots are named {peer.agent}, and the later is {peer.alias or f"{name}-2"} '
            'here; give each its own namespace.'
        )
        found.append(Notice(NoticeCode.AGENT_NAME_CLASH, text))
    if abs(peer.skew_ns) > _SKEW_NS:
        side = 'ahead of' if peer.skew_ns > 0 else 'behind'
        off = _duration(abs(to_seconds(peer.skew_ns)))
        so = 'and so are its times'
        if peer.skew_ns > MAX_LEAD_NS:
            so = 'and it is not copied until they agree'
        found.append(
            Notice(NoticeCode.CLOCK_SKEW, f"{name}'s clock is {off} {side} the fleet's, {so}.")
        )
    if peer.rejected:
        text = (
            f"{peer.rejected} of {name}'s records were not copied: they were under another name, "
            'in the future or not valid.'
        )
        found.append(Notice(NoticeCode.RECORDS_REJECTED, text))
    if peer.unerased_there:
        text = (
            f'{name} still holds what the base has forgotten; it erases that once it has '
            'allow_forget:=true.'
        )
        found.append(Notice(NoticeCode.ERASURE_REFUSED, text))
    if peer.unerased_here:
        text = (
            f'The base still holds what {name} has forgotten; it erases that once it has '
            'allow_forget:=true.'
        )
        found.append(Notice(NoticeCode.ERASURE_REFUSED, text))
    return found


def _duration(seconds: float) -> str:
    for unit, size_s in (('days', 86400), ('h', 3600), ('min', 60)):
        if seconds >= 2 * size_s:
            return f'{seconds / size_s:.0f} {unit}'
    return f'{seconds:.0f} s'
