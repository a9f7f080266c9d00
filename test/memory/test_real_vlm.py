import pytest

from ego3d_ros.core.records import Episode, Event
from ego3d_ros.core.settings.vlm import VlmSettings
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.models.vlm.loader import load_vlm
from ego3d_ros.pipeline.memory import remembering, sync_fleet
from test.memory.recording.test_recorder import GreyScene
from test.memory.samples import YARD, drive


@pytest.mark.model
def test_a_real_vlm_captions_an_episode_and_writes_events_under_the_schema(tmp_path):
    vlm = load_vlm(VlmSettings(profile='cpu'))
    with remembering(tmp_path / 'a.db', scene=GreyScene(), vlm=vlm, places=YARD) as recorder:
        for world in list(drive())[90:100]:
            recorder.add(world)
    sync_fleet(tmp_path / 'fleet.db', {'a': tmp_path / 'a.db'}, vlm=vlm)
    with MemoryReader(tmp_path / 'fleet.db') as fleet:
        (episode,) = fleet.records(Episode)
        assert episode.caption
        events = fleet.records(Event)
        assert {(e.method, e.who, e.place, e.sources) for e in events} == {
            ('vlm', ('a',), 'gate', (episode.id,))
        }
