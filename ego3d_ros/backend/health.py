"""Each robot's health, from its nodes' reports and its memory, with the fix for each fault."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ego3d_ros.core.arrays import Vector
from ego3d_ros.core.health import NOT_COPIED, Health, Level, causes
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.stamps import to_ns
from ego3d_ros.doctor.fixes import FIXES
from ego3d_ros.memory.place_store import stored_places
from ego3d_ros.memory.site.entries import SiteKey, site_key
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.sync import peers

_CODES = {NOT_COPIED, *(each.value for each in NoticeCode)}
_SILENT_S = 5.0
_ROBOT_NODES, _BASE_NODES = ('perception', 'memory', 'reasoner'), ('fleet', 'reasoner')
_NODE_FIX = (
    'See that they are launched and that their machine is on the network, and read their log.'
)
_ANY_FIX = 'Run `ego3d doctor` on that machine, and see docs/troubleshooting.md.'


@dataclass(frozen=True)
class Fault:
    """Something that is wrong, and what to do about it."""

    level: Level
    code: str
    cause: str
    fix: str


@dataclass(frozen=True, kw_only=True)
class StoredRobot:
    """A robot as its last episode left it.

    Attributes:
        heard_ns: When that ended.
        battery: From 0 to 1.
        down: The cameras that were missing.
        notices: What is wrong with a base's copy of its memory.
    """

    name: str
    heard_ns: int | None = None
    site: SiteKey | None = None
    position: Vector | None = None
    place: str = ''
    battery: float | None = None
    down: Sequence[str] = ()
    notices: Sequence[Notice] = ()


@dataclass(frozen=True)
class NodeReport:
    """What a node last said of itself, `age_s` ago and at `stamp_ns` on its own clock."""

    agent: str
    node: str
    age_s: float
    parts: Sequence[Health]
    stamp_ns: int = 0

    @property
    def is_of_base(self) -> bool:
        """Whether it shows that its agent is the base."""
        return self.node == 'fleet' or any(e.values.get('is_base') == 'True' for e in self.parts)


@dataclass(frozen=True, kw_only=True)
class RobotHealth:
    """A robot or the base.

    Attributes:
        is_live: Its nodes are heard. If not, no fault does not mean that all is well.
        working: What its nodes say is in order.
        clock_ns: What its nodes' clock shows now, if they have been heard.
    """

    name: str
    stored: StoredRobot
    faults: Sequence[Fault]
    is_live: bool = False
    is_base: bool = False
    working: Sequence[str] = ()
    clock_ns: int | None = None

    @property
    def level(self) -> Level:
        """That of its worst fault."""
        levels = {each.level for each in self.faults}
        return 'error' if 'error' in levels else 'warn' if levels else 'ok'


def stored_robots(reader: MemoryReader, now_ns: int, out_of_date_s: float) -> list[StoredRobot]:
    """Return every robot that a memory holds or expects."""
    copies = {peer.name: peer for peer in peers.peers(reader)}
    places, robots = stored_places(reader), []
    for name in sorted({*reader.agents(), *copies}):
        notices = peers.notices_of(copies[name], now_ns, out_of_date_s) if name in copies else []
        robot = StoredRobot(name=name, notices=notices)
        if last := reader.last_episode(name):
            position = last.path[-1][1:4] if last.path and last.space.epoch else None
            robot = StoredRobot(
                name=name,
                heard_ns=last.end_ns,
                site=site_key(last.space, name) if position else None,
                position=position,
                place=places.at(position, last.space) if position else '',
                battery=last.battery,
                down=last.down,
                notices=notices,
            )
        robots.append(robot)
    return robots


def health_of(
    stored: Iterable[StoredRobot], reports: Sequence[NodeReport], *, expect_nodes: bool = False
) -> list[RobotHealth]:
    """Return the base, if it reports, and the robots by name.

    With `expect_nodes`, the reports have been listened to for long enough that a node which is
    not among its robot's is not running.
    """
    known = {each.name: each for each in stored}
    found = []
    for name in {*known, *(each.agent for each in reports)}:
        robot = known.get(name, StoredRobot(name=name))
        own = {each.node: each for each in reports if each.agent == name}
        heard = {node: each for node, each in own.items() if each.age_s < _SILENT_S}
        # The base tells of each robot under that robot's name.
        parts = [p for e in heard.values() for p in e.parts if not p.name.startswith('agent ')]
        parts += [p for e in reports for p in e.parts if p.name == f'agent {name}']
        faults = [fault for part in parts for fault in _faults_of(part)]
        notices = list(robot.notices)
        if robot.down and 'perception' not in heard:
            text = f'Down when last heard: {", ".join(robot.down)}.'
            notices.append(Notice(NoticeCode.CAMERA_MISSING, text))
        told = {each.code for each in faults}  # The base's report says what its file does.
        faults += (_fault(k, v) for k, v in causes(notices).items() if k not in told)
        is_base = any(each.is_of_base for each in own.values())
        expected = (_BASE_NODES if is_base else _ROBOT_NODES) if own and expect_nodes else ()
        if silent := [node for node in dict.fromkeys((*expected, *own)) if node not in heard]:
            cause = f'Nothing is heard from these nodes: {", ".join(silent)}.'
            faults.insert(0, Fault('error', 'node_silent', cause, _NODE_FIX))
        found.append(
            RobotHealth(
                name=name,
                stored=robot,
                faults=faults,
                is_live=bool(heard),
                is_base=is_base,
                clock_ns=max((e.stamp_ns + to_ns(e.age_s) for e in own.values()), default=None),
                working=[f'{part.name}: {part.message}' for part in parts if part.level == 'ok'],
            )
        )
    return sorted(found, key=lambda each: (not each.is_base, each.name))


def _faults_of(part: Health) -> Iterator[Fault]:
    if part.level != 'ok':
        coded = {code: str(text) for code, text in part.values.items() if code in _CODES}
        for code, text in (coded or {part.name: part.message}).items():
            yield _fault(code, text, part.level)


def _fault(code: str, cause: str, level: Level = 'warn') -> Fault:
    return Fault(level, code, cause, FIXES.get(code, _ANY_FIX))
