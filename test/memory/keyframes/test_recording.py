import json
from dataclasses import replace

import numpy as np
import pytest

from ego3d_ros.core.errors import InputError, UnavailableError
from ego3d_ros.core.records import Episode, Keyframe, Region, Sighting, Thumbnail, Tombstone
from ego3d_ros.memory.exchange import export_jsonl, import_file
from ego3d_ros.memory.recording import allowance
from ego3d_ros.memory.store import codec
from ego3d_ros.memory.store.tombstones import forget
from test.memory.keyframes.patrols import patrol
from test.memory.samples import DAY_S, at, catch_up, keyframe, raw_bytes
from test.perception.world import thing

CAR, OTHER = thing('car', 30, 4), thing('car', 26, -4)
EMBEDDED = keyframe(
    regions=(Region(box=(0.1, 0.2, 0.3, 0.4), label='ladder', score=0.5, position=(4, 1, 1)),),
    dimensions=16,
    embeddings=b'sixteen of these',
    jpeg=b'a picture',
)


def taken(store, since_s=0):
    return store.records(Keyframe, start_ns=at(since_s))


def test_a_second_patrol_adds_nothing_and_another_site_does(store):
    patrol(store, 0, [CAR])
    first = taken(store)
    assert 4 <= len(first) < 30
    assert {each.episode for each in first} == {each.id for each in store.records(Episode)}
    patrol(store, 600, [CAR])
    assert not taken(store, 600)
    assert set(store.records(Episode)[-1].revisited) <= {each.id for each in first}
    assert store.records(Episode)[-1].revisited
    patrol(store, 1200, [CAR], map_id='elsewhere')
    assert len(taken(store, 1200)) == len(first)


def test_a_still_camera_stores_what_comes_and_goes_and_no_walker(store):
    def things(seconds):
        walker = thing('person', 8, seconds % 12 - 6)
        return [CAR, walker, *[OTHER] * (20 <= seconds < 40 or seconds >= 60 or seconds == 10)]

    patrol(store, 0, things, speed=0, seconds=70)
    front = [each for each in taken(store) if each.camera == 'front']
    assert [len(each.regions) for each in front] == [1, 2, 1, 2]
    for frame, changed_s in zip(front, (0, 20, 40, 60), strict=True):
        assert at(changed_s) <= frame.start_ns <= at(changed_s + 6)
    assert {region.label for each in taken(store) for region in each.regions} == {'car'}


def test_a_view_that_was_forgotten_or_pruned_is_taken_again(store):
    def things(seconds):
        if seconds == 10:
            store.erase("kind = 'keyframe'")
        if seconds == 20:
            assert len(taken(store, 10)) == 2
            forget(store, [Tombstone('', at(0), at(19))])
        return [CAR]

    patrol(store, 0, things, speed=0, seconds=30)
    assert len(taken(store)) == len(taken(store, 20)) == 2


def test_without_thumbnails_no_picture_is_kept(store):
    patrol(store, 0, [CAR], thumbnails=False)
    assert {each.jpeg for each in taken(store)} == {b''}
    assert not store.records(Thumbnail)


@pytest.mark.files_only
def test_no_input_and_no_restart_gets_past_the_daily_limit(store, monkeypatch):
    monkeypatch.setattr(allowance, 'BURST_BYTES', 1_000_000)
    monkeypatch.setattr(allowance, 'BYTES_A_DAY', 2_000_000)

    class Noisy:
        """Stands in for perception, with the largest pictures that a keyframe may have."""

        def __init__(self, perceiver):
            self._perceiver, self._chance = perceiver, np.random.default_rng(0)

        def keyframes(self, *asked):
            found = self._perceiver.keyframes(*asked)
            return tuple(replace(e, jpeg=self._chance.bytes(codec.MAX_JPEG_BYTES)) for e in found)

    for hour in range(0, 24, 3):
        patrol(store, 3600 * hour, [], speed=20, seconds=3, scene=Noisy, map_id=f'site {hour}')
    assert 2.4e6 < store.used_bytes() < 3.4e6
    patrol(store, 2 * DAY_S, [], speed=20, seconds=3, scene=Noisy)
    assert taken(store, DAY_S)


def test_a_perception_that_does_not_answer_is_seldom_asked_and_costs_only_keyframes(store):
    class Silent:
        asked = 0

        def keyframes(self, pinned, requests, deadline):
            self.asked += requests[0].regions
            raise UnavailableError('nothing serves it')

    silent = Silent()
    patrol(store, 0, [CAR], seconds=20, scene=lambda _: silent)
    assert silent.asked < 10
    assert store.records(Sighting)


def test_an_episode_is_written_after_its_details(store):
    patrol(store, 0, [CAR])
    (episode,) = store.records(Episode)
    assert episode.seq > max(each.seq for each in store.records() if each.episode == episode.id)


@pytest.mark.parametrize('jpeg', [b'', b'a picture'])
def test_a_keyframe_is_copied_exported_and_erased(store, fleet, open_store, tmp_path, jpeg):
    store.add([frame := replace(EMBEDDED, jpeg=jpeg)])
    catch_up(fleet, 'a', store)
    (export := tmp_path / 'a.jsonl').write_text('\n'.join(export_jsonl(store)))
    import_file(copy := open_store('copy'), export)
    assert store.records(Keyframe) == fleet.records(Keyframe) == copy.records(Keyframe) == [frame]
    forget(store, [Tombstone('a', at(0), at(1))])
    catch_up(fleet, 'a', store)
    assert not fleet.records(Keyframe)
    assert frame.embeddings not in raw_bytes(store.location)


@pytest.mark.parametrize(
    'wrong',
    [
        {'dimensions': 15},
        {'dimensions': -16},
        {'embeddings': '%'},
        {'orientation': [0, 0, 0, 0]},
        {'position': None},
        {'position': [1e200, 0, 0]},
        {'turns': 9},
        {'people': [[0, 0, 2, 1]]},
        {'lens': {'width': 0, 'height': 1, 'fx': 1, 'fy': 1, 'cx': 0, 'cy': 0}},
    ],
)
def test_a_keyframe_that_makes_no_sense_is_refused(wrong):
    fields = json.loads(json.dumps(codec.to_json(EMBEDDED)))
    assert codec.from_json(fields) == EMBEDDED
    with pytest.raises(InputError):
        codec.from_json(fields | wrong)
