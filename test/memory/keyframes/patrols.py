"""Drives the real perceiver and recorder past cuboids, whose true boxes are the detector."""

from ego3d_ros.core.pose import Pose
from ego3d_ros.core.settings.memory import MemorySettings
from ego3d_ros.memory.places import Places
from ego3d_ros.memory.recording.recorder import Recorder
from ego3d_ros.pipeline.memory import shared
from test.memory.samples import START_S
from test.perception.world import World


def patrol(store, start_s, things, *, speed=2.0, seconds=10, scene=None, map_id='yard', **settings):
    """From a restart, along x. `things` may be a function of the seconds since then."""
    world = World(vocabulary=('car', 'person'))
    scene = scene(world.perceiver) if scene else world.perceiver
    recorder = Recorder(store, MemorySettings(**settings), Places({}), scene=scene)
    for step in range(2 * seconds):
        ego = Pose.from_yaw(0.0, (speed * step / 2, 0.0, 0.0))
        there = things(step / 2) if callable(things) else things
        built = world.see(START_S + start_s + step / 2, there, ego=ego, cameras=('front', 'left'))
        recorder.add(shared(built, map_id))
    recorder.flush()
