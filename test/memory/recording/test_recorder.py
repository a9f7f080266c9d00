import io
import math
import threading
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image

from ego3d_ros.core.cognitive_map import MapCamera, View
from ego3d_ros.core.errors import InputError, ModelError, StoreError
from ego3d_ros.core.pose import BODY_FROM_OPTICAL, Pose
from ego3d_ros.core.records import Activity, Episode, Sighting, Thumbnail, Tombstone, Visit
from ego3d_ros.core.settings.memory import MemorySettings
from ego3d_ros.core.vlm import Reply
from ego3d_ros.memory.exchange import export_jsonl
from ego3d_ros.memory.intervals import joined
from ego3d_ros.memory.recording import recorder as recorder_module
from ego3d_ros.memory.recording.captions import Captioner
from ego3d_ros.memory.recording.recorder import Recorder
from ego3d_ros.memory.store.tombstones import forget
from ego3d_ros.perception.pictures import make_picture
from test.memory.samples import START_NS, YARD, at, catch_up, drive, keyframe, thing, world


def record(store, maps, *, replaying=True, settings=None, **options):
    recorder = Recorder(store, settings or MemorySettings(), YARD, **options)
    recorder.replaying = replaying
    for each in maps:
        recorder.add(each)
    recorder.flush()
    return recorder


def spans(records):
    return [((r.start_ns - START_NS) / 1e9, (r.end_ns - START_NS) / 1e9) for r in records]


def test_a_drive_becomes_episodes_visits_stops_and_sightings(store):
    record(store, drive())
    episodes = store.records(Episode)
    assert spans(episodes) == [(0, 30), (30, 60), (60, 70)]
    assert episodes[0].text.startswith('At dock. Moved 20 m. Stopped with a person in front.')
    assert 'a red truck at gate' in episodes[1].text
    assert episodes[0].path == ((0, 0, 0, 0, 0), (20, 20, 0, 0, 0), (30, 20, 0, 0, 0))
    assert episodes[0].vocabulary == ('truck', 'person')

    visits = joined(store.records(Visit))
    assert ([v.place for v in visits], spans(visits)) == (['dock', 'gate'], [(0, 10.5), (40, 70)])
    motion = joined(store.records(Activity))
    assert spans(motion) == [(0, 20), (20, 30), (30, 70)]
    assert (motion[1].label, motion[1].object_id) == ('stopped', 'p')

    person, truck = joined(store.records(Sighting))
    assert (truck.text, truck.position, truck.path) == ('red truck at gate', (35, 4, 0.5), ())
    assert (spans([truck]), truck.episode) == ([(34, 56)], episodes[1].id)
    times, _, ys, *_ = np.array(person.path).T
    assert np.interp(25 - spans([person])[0][0], times, ys) == pytest.approx(0, abs=0.01)


def test_only_what_a_camera_detected_is_a_sighting(store):
    objects = [
        thing('remembered', 'car', 5, views=()),
        thing('predicted', 'car', 6, views=(View('front', (0, 0, 1, 1), predicted=True),)),
        thing('broken', 'car', math.nan),
    ]
    blinking = thing('real', 'car', 7, covariance=(4, 0, 0, 0, 1, 0, 0, 0, 9))
    record(store, (world(s, 0, objects + [blinking] * (s in (0, 2, 20))) for s in range(25)))
    sightings = store.records(Sighting)
    assert [(s.object_id, s.stddev_m) for s in sightings] == [('real', 2.0)] * 2
    assert spans(sightings) == [(0, 2), (20, 20)]


def test_a_persons_colour_is_worded_as_their_clothes(store):
    people = [
        thing(str(i), 'person', 20 + i, colour=c) for i, c in enumerate(['black'] * 2 + ['red'])
    ]
    record(store, [world(0, 15, people)])
    assert store.records(Episode)[0].text == 'Saw 2 people in black and a person in red.'


def test_maps_predicted_from_one_frame_set_see_once(store):
    car = [thing('c', 'car', 40)]
    record(store, (world(s, s, car, observed_ns=at(s // 8 * 8)) for s in range(23)))
    assert spans(store.records(Sighting)) == [(0, 16)]
    assert spans(store.records(Activity)) == [(0, 22)]


def test_jitter_is_not_motion_and_turning_on_the_spot_is(store):
    jittering = [world(step / 10, 0.01 * (step % 2)) for step in range(100)]
    turning = [world(10 + step / 10, yaw_rad=step / 20) for step in range(100)]
    record(store, jittering + turning)
    assert [activity.label for activity in store.records(Activity)] == ['stopped', 'moving']


def test_coverage_has_a_gap_while_a_camera_is_down(store):
    def cameras(seconds):
        pose = Pose.from_yaw(1 + math.pi / 2) @ BODY_FROM_OPTICAL
        state = 'missing' if 5 <= seconds < 8 else 'ok'
        return (MapCamera(name='left', state=state, pose=pose, horizontal_fov_rad=1.2),)

    record(store, (world(s, yaw_rad=1, cameras=cameras(s)) for s in range(11)))
    coverage = store.records(Episode)[0].coverage
    assert spans(coverage) == [(0, 5), (8, 10)]
    assert (coverage[0].yaw_rad, coverage[0].fov_rad) == (1.571, 1.2)


def test_a_recording_that_loops_seeks_or_runs_again_is_remembered_once(store):
    maps = list(drive())
    again = [replace(each, epoch='two') for each in maps]
    record(store, maps[80:100] + again[1::2] + maps)
    covered = spans(store.records(Episode))
    assert all(before[1] <= after[0] for before, after in pairwise(covered))
    assert all(any(start <= s <= end for start, end in covered) for s in np.arange(0, 70.1, 0.5))
    everything = store.records()
    assert record(store, again).skipped == len(again)
    assert store.records() == everything


def test_a_live_robot_whose_clock_was_set_back_loses_nothing(store):
    record(store, drive(), replaying=False)
    latched = record(store, list(drive())[-1:], replaying=False)
    record(store, drive(epoch='rebooted'), replaying=False)
    assert (latched.skipped, len(store.records(Episode))) == (1, 6)


def test_positions_compare_only_within_an_epoch_or_a_site(store):
    site = {'shared_frame': 'map', 'shared_from_fixed': Pose((40, 0, 0)), 'frame_id': 'odom'}
    runs = [
        {'frame_id': 'odom'},
        {'frame_id': 'odom', 'epoch': 'rebooted'},
        {'frame_id': 'base_link'},
        {**site, 'map_id': 'north'},
        {**site, 'map_id': 'south'},
        {**site, 'map_id': 'north', 'epoch': 'rebooted'},
    ]
    car = [thing('c', 'car', 1)]
    record(store, (world(2 * i + s, 0, car, **run) for i, run in enumerate(runs) for s in (0, 1)))
    seen = store.records(Sighting)
    comparable = [[i for i, b in enumerate(seen) if a.space.matches(b.space)] for a in seen]
    assert comparable == [[0], [1], [], [3, 5], [4], [3, 5]]
    assert [(s.position[0], s.place) for s in seen[2:4]] == [(1, ''), (41, 'gate')]
    assert len(store.records(Activity)) == 5  # With no odometry it is not known to have stopped.


def test_charging_actions_and_speech_need_no_maps_and_replay_once(store):
    for jitter_s in (0, 0.1):
        recorder = Recorder(store, MemorySettings(), YARD)
        recorder.charging('a', at(10 + jitter_s), True)
        recorder.action('a', 'nav/go_to', 'executing', at(20 + jitter_s))
        recorder.speech('a', 'voice', ' hello ', at(25 + jitter_s))
        recorder.action('a', 'nav/go_to', 'aborted', at(40 + jitter_s))
        recorder.charging('a', at(100 + jitter_s), False)
        recorder.flush()
    whole = joined(store.records(Activity))
    assert [(a.label, a.value) for a in whole] == [
        ('charging', ''),
        ('action', 'executing'),
        ('speech', 'hello'),
        ('action', 'aborted'),
    ]
    assert spans(whole) == [(10, 100), (20, 40), (25, 25), (40, 40)]


def test_a_note_knows_where_the_robot_was_if_that_is_recent(store):
    recorder = record(store, [world(0, 3)])
    assert recorder.note('a', 'spill', at(5)).place == 'dock'
    assert recorder.note('a', 'spill', at(500)).position is None
    for text, reason in [(' ', 'empty'), ('x' * 10**6, '20,000')]:
        with pytest.raises(InputError, match=reason):
            recorder.note('a', text, at(0))


def test_a_forgotten_range_costs_no_more_than_itself(store):
    forget(store, [Tombstone('a', at(10), at(20))])
    record(store, drive())
    assert spans(store.records(Episode))[:2] == [(0, 9.5), (20, 30)]


def test_an_episode_that_cannot_be_stored_does_not_block_the_next(store):
    recorder = Recorder(store, MemorySettings(), YARD)
    recorder.add(world(0, 0, [thing('1', 'car', 5, colour='x' * 30_000)]))
    with pytest.raises(InputError, match='limit'):
        recorder.flush()
    recorder.add(world(1))
    recorder.flush()
    assert spans(store.records(Episode)) == [(1, 1)]


@pytest.mark.files_only
def test_episodes_wait_out_a_full_disk(store):
    recorder, failures = Recorder(store, MemorySettings(), YARD), 0
    crowd = [thing(str(i), 'cone', i) for i in range(200)]
    store.query('PRAGMA max_page_count = 1')
    for seconds in range(70):
        try:
            recorder.add(world(seconds, 0, crowd))
        except StoreError:
            failures += 1
    store.query('PRAGMA max_page_count = 100000')
    recorder.flush()
    assert failures
    assert spans(store.records(Episode)) == [(0, 30), (30, 60), (60, 69)]


@pytest.mark.files_only
def test_records_that_a_full_disk_costs_are_counted(store, monkeypatch):
    monkeypatch.setattr(recorder_module, '_UNWRITTEN_LIMIT', 5)
    recorder = Recorder(store, MemorySettings(), YARD)
    store.query('PRAGMA max_page_count = 1')
    for seconds in range(8):
        with pytest.raises(StoreError, match='full'):
            recorder.speech('a', 'voice', f'{seconds} {"é" * 3900}', at(seconds))
    store.query('PRAGMA max_page_count = 100000')
    recorder.flush()
    assert [each.text[0] for each in store.records(Activity)] == list('34567')
    assert recorder.dropped == 3


@pytest.mark.parametrize('replaying', [False, True])
def test_drafts_can_be_read_at_once_and_leave_no_trace(store, open_store, fleet, replaying):
    (plain := open_store('plain')).query('UPDATE store SET uuid = ?', [store.uuid])
    recorders = [Recorder(each, MemorySettings(), YARD) for each in (store, plain)]
    for step, each in enumerate(drive()):
        for recorder in recorders:
            recorder.replaying = replaying
            recorder.add(each)
            recorder.charging('a', each.stamp_ns, 10 < step < 90)
        if step % 7 == 0:
            recorders[0].draft()
            assert store.records(Episode)[-1].end_ns == each.stamp_ns
            assert list(export_jsonl(store)) == list(export_jsonl(plain))
            catch_up(fleet, 'a', store)
    for recorder in recorders:
        recorder.flush()
    catch_up(fleet, 'a', store)
    assert store.records() == plain.records() == fleet.records()


def test_the_draft_that_a_crash_leaves_is_kept_and_copied(store, fleet):
    recorder = Recorder(store, MemorySettings(), YARD)
    for each in list(drive())[:21]:
        recorder.add(each)
    recorder.draft()
    catch_up(fleet, 'a', store)
    store.keep_drafts()
    catch_up(fleet, 'a', store)
    assert spans(fleet.records(Episode)) == [(0, 10)]
    assert fleet.records() == store.records()


class GreyScene:
    """Stands in for perception: every view is a grey picture."""

    def keyframes(self, pinned, requests, deadline):
        jpeg = make_picture(np.full((450, 800, 3), 128, np.uint8), '').jpeg
        return tuple(keyframe(camera=each.camera, jpeg=jpeg) for each in requests)


class HeldVlm:
    """Stands in for a VLM, to make it slow or broken. It runs out of tokens, as they do."""

    def __init__(self, reply):
        self.reply, self.prompts, self.released = reply, [], threading.Event()

    def generate(self, prompt, deadline):
        self.prompts.append(prompt)
        self.released.wait(60)
        if not self.reply:
            raise ModelError('out of memory')
        return Reply(f'{self.reply} Beyond it, a', is_cut=True)


def test_each_sighting_has_a_small_picture_that_shows_it(store):
    record(store, drive(), scene=GreyScene())
    for sighting in store.records(Sighting):
        picture = store.thumbnail(sighting)
        assert sighting.object_id in picture.object_ids
        assert Image.open(io.BytesIO(picture.jpeg)).size == (256, 144)


@pytest.mark.parametrize('reply', ['A quiet yard.', ''])
def test_captions_come_later_or_never_and_do_not_revive_the_forgotten(store, reply):
    vlm = HeldVlm(reply)
    captioner = Captioner(store, vlm)
    no_pictures = MemorySettings(thumbnails=False)
    record(store, drive(), settings=no_pictures, scene=GreyScene(), captioner=captioner)
    assert [episode.caption for episode in store.records(Episode)] == [''] * 3
    forget(store, [Tombstone('a', at(1), at(2))])
    vlm.released.set()
    captioner.close(wait=True)
    (episode,) = store.records(Episode, end_ns=at(59))
    assert episode.caption == reply
    assert episode.text.endswith(reply)
    assert {prompt.priority for prompt in vlm.prompts} == {'background'}
    assert captioner.problem == ('' if reply else 'out of memory')
    assert not store.records(Thumbnail)
