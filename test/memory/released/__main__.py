"""Adds the files for the present format, from made-up maps: `python -m test.memory.released`."""

import tempfile
from pathlib import Path

from ego3d_benchmarks.accuracy.true_boxes import TrueBoxDetector
from ego3d_ros.core.cognitive_map import View
from ego3d_ros.core.geometry.boxes import project_cuboid
from ego3d_ros.core.records import Tombstone
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.demo.street import ROUTES, Street
from ego3d_ros.memory.exchange import export_jsonl
from ego3d_ros.memory.places import Places
from ego3d_ros.memory.store.schema import MIGRATIONS
from ego3d_ros.memory.store.tombstones import forget
from ego3d_ros.memory.store.writer import MemoryStore
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.pipeline.memory import remembering, shared, sync_fleet
from test.memory.samples import line

SECOND_NS = 10**9


def drive(agent, file):
    street, detector = Street(0, 4, agent, period_s=1.5), TrueBoxDetector()
    perceiver = Perceiver(PerceptionSettings(tiling=False), detector=detector, agent=agent)
    with remembering(file, scene=perceiver, places=Places(street.places)) as recorder:
        for frame_set in street.frame_sets():
            boxes = [
                (thing.label, 0.9, View(frame.camera, seen[0]))
                for thing in street.truth(frame_set)
                for frame in frame_set.frames
                if (seen := project_cuboid(frame, thing.pose, thing.size)) and seen[1] > 0.5
            ]
            world = perceiver.process(detector.expect(frame_set, boxes))
            recorder.battery(agent, world.stamp_ns, 0.8)
            recorder.add(shared(world, 'street'))
        end_ns = world.stamp_ns
        recorder.note(agent, 'The café gate sticks.', end_ns)
        recorder.speech(agent, 'speech', 'Mind the step', end_ns)
        recorder.action(agent, 'dock', 'succeeded', end_ns)
        recorder.charging(agent, end_ns, True)
        recorder.charging(agent, end_ns + 5 * SECOND_NS, False)
        recorder.note(agent, 'A secret.', end_ns + 900 * SECOND_NS)
    with MemoryStore(file) as store:
        # Two show the format, and keep the files small.
        store.erase("seq IN (SELECT seq FROM records WHERE kind = 'keyframe' LIMIT -1 OFFSET 2)")
        store.add([line('Unloaded a pallet.', 0, agent, 'dock')])
        forget(store, [Tombstone(agent, end_ns + 890 * SECOND_NS, end_ns + 910 * SECOND_NS)])


fleet = Path(__file__).with_name(f'version_{len(MIGRATIONS)}.sqlite')
if fleet.exists():
    raise SystemExit(f'{fleet} exists, and must stay as it is')
with tempfile.TemporaryDirectory() as folder:
    files = {agent: Path(folder, f'{agent}.db') for agent in ROUTES}
    for agent, file in files.items():
        drive(agent, file)
    sync_fleet(fleet, files)
with MemoryStore(fleet) as store:
    lines = ''.join(f'{each}\n' for each in export_jsonl(store))
fleet.with_suffix('.jsonl').write_text(lines, encoding='utf-8')
