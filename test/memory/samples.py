"""Records and maps for the memory's tests."""

import math
import subprocess

from ego3d_ros.core.cognitive_map import CognitiveMap, MapObject, View
from ego3d_ros.core.frames import Intrinsics
from ego3d_ros.core.pose import BODY_FROM_OPTICAL, Pose
from ego3d_ros.core.records import Episode, Event, Imported, Keyframe, Note, Summary
from ego3d_ros.core.stamps import to_ns
from ego3d_ros.memory.places import Places
from ego3d_ros.memory.store.location import Database
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.memory.sync import replication
from ego3d_ros.memory.sync.wire import Reply, Request

START_S = 1_700_000_400  # A window starts here.
START_NS = to_ns(START_S)
DAY_S = 86400
YEAR_S = 365 * DAY_S
LATER_S = 100 * DAY_S  # The present, unless a test says otherwise.
LATER_NS = to_ns(START_S + LATER_S)
OPEN = replication.Terms(allow_forget=True)
YARD = Places(
    {'dock': ((-1, -5), (10, -5), (10, 5), (-1, 5)), 'gate': ((30, -5), (60, -5), (60, 5), (30, 5))}
)


def at(seconds):
    return to_ns(START_S + seconds)


def note(text, seconds=0, agent='a'):
    stamp_ns = at(seconds)
    return Note(
        id=f'{agent} {text}'[:99], agent=agent, start_ns=stamp_ns, end_ns=stamp_ns, text=text
    )


def line(text, seconds=0, agent='a', place=''):
    span = {'start_ns': at(seconds), 'end_ns': at(seconds + 30)}
    return Imported(id=f'{agent} {seconds}', agent=agent, text=text, place=place, **span)


def episode(text, seconds=0, agent='a'):
    span = {'start_ns': at(seconds), 'end_ns': at(seconds + 30)}
    return Episode(id=f'{agent} episode {seconds}', agent=agent, text=text, caption=text, **span)


def keyframe(seconds=0, x=0.0, yaw_rad=0.0, **fields):
    """From a level camera, 1 m above the ground, that sees 90 degrees."""
    pose = Pose.from_yaw(yaw_rad, (x, 0.0, 1.0)) @ BODY_FROM_OPTICAL
    lens = Intrinsics(width=800, height=450, fx=400.0, fy=400.0, cx=400.0, cy=225.0)
    fields = {'id': f'view {seconds}', 'agent': 'a', 'camera': 'front', 'lens': lens} | fields
    span = {'start_ns': at(seconds), 'end_ns': at(seconds)}
    return Keyframe(text='', position=pose.position, orientation=pose.orientation, **span, **fields)


def thing(name, label, x, y=0.0, **fields):
    fields = {'views': (View('front', (0, 0, 10, 10)),), 'motion': 'still'} | fields
    return MapObject(id=name, label=label, score=0.9, position=(x, y, 0.5), **fields)


def world(seconds, x=0.0, objects=(), yaw_rad=0.0, **fields):
    fields = {'frame_id': 'map', 'agent': 'a', 'epoch': 'one'} | fields
    ego = Pose.from_yaw(yaw_rad, (x, 0.0, 0.0))
    return CognitiveMap(stamp_ns=at(seconds), ego=ego, objects=tuple(objects), **fields)


def drive(**fields):
    """70 s: from the dock past a truck, a 10 s stop for a person at x = 20, then to the gate."""
    for step in range(141):
        seconds = step / 2
        x = min(seconds, 20) + max(0, seconds - 30)
        objects = [
            thing('t', 'truck', 35, 4, colour='red'),
            thing('p', 'person', 24, (seconds - 25) / 2, motion='moving'),
        ]
        near = [item for item in objects if math.dist(item.position[:2], (x, 0)) < 12]
        yield world(seconds, x, near, vocabulary=('truck', 'person'), **fields)


def exchange(
    fleet, agent, store, now_ns=LATER_NS, max_bytes=100_000, agent_ns=None, base=OPEN, robot=OPEN
):
    """One round of replication through the wire format. Returns whether there is more."""
    pull = replication.ask(fleet, agent, now_ns, max_bytes, base)
    request = Request.decode(pull.request.encode())
    reply = replication.answer(store, request, agent_ns or now_ns, robot)
    return replication.receive(fleet, pull, Reply.decode(reply.encode()), now_ns, base)


def catch_up(fleet, agent, store, **options):
    while exchange(fleet, agent, store, **options):
        pass


def texts(store, *types):
    """The text of each record of these types; by default, of all that are not derived."""
    found = store.records(*types)
    return [r.text for r in found if types or not isinstance(r, Summary | Event)]


def raw_bytes(location):
    """All that erasure answers for: a file's every byte, or whatever SQL can read of a database."""
    if isinstance(location, Database):
        with MemoryReader(location) as reader:
            tables = reader.query("SELECT tablename FROM pg_tables WHERE schemaname = 'ego3d'")
            reads = [f'SELECT * FROM {table}' for (table,) in tables]
            reads.append("SELECT stats::text FROM pg_stats AS stats WHERE schemaname = 'ego3d'")
            return repr([reader.query(each) for each in reads]).encode()
    # In another process: closing a file drops SQLite's locks on it.
    files = sorted(location.parent.glob(f'{location.name}*'))
    return subprocess.run(['cat', *files], capture_output=True, check=True).stdout
