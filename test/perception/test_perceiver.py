from dataclasses import replace

import numpy as np
import pytest

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import InputError, UnavailableError
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.scene import Mentions, ViewRequest
from ego3d_ros.perception.perceiver import Perceiver
from test.perception.world import World, error_m, frame_set, thing

CAR, CRATE = thing('car', 15, 2), thing('crate', 8, -2)


def test_a_hit_on_a_track_takes_its_id_and_another_is_one_off():
    world = World()
    built = world.see(0, [CAR, CRATE])
    (car,) = world.perceiver.locate(built, 'Parked  Car', Deadline()).hits
    (crate,) = world.perceiver.locate(built, 'crate', Deadline()).hits
    assert (car.object, car.rival) == (built.objects[0], 'car')
    assert (crate.object.label, crate.rival_score) == ('crate', pytest.approx(0, abs=1e-6))
    assert error_m(crate.object, CRATE) < 0.4
    after = world.see(0.5, [CAR, CRATE])
    assert [item.id for item in after.objects] == [car.object.id]
    assert after.vocabulary == built.vocabulary


def test_what_no_cue_can_range_is_reported_and_not_guessed():
    world = World()
    built = world.see(0, [thing('crate', 8, 0, lift=2)])
    located = world.perceiver.locate(built, 'crate', Deadline())
    assert (located.hits, [each.code for each in located.warnings]) == ((), ['not_ranged'])


def test_a_map_in_use_outlives_the_recent_ones():
    world = World()
    used, unused = world.see(0, [CAR]), world.see(1, [CAR])
    world.perceiver.pinned(used.epoch, used.stamp_ns)
    for seconds in range(2, 12):
        world.see(seconds, [CAR])
    (picture,) = world.perceiver.views(used, [ViewRequest('front', 'ahead')], Deadline())
    assert picture.jpeg.startswith(b'\xff\xd8')
    with pytest.raises(UnavailableError):
        world.perceiver.locate(unused, 'car', Deadline())


@pytest.mark.parametrize('wrong_by', [0.6, 1.0, 1.6])
def test_the_published_method_rescales_depth_by_familiar_heights(wrong_by):
    person = thing('person', 12.5, 1)
    world = World(lambda _: np.full((45, 80), 11.75 * wrong_by, np.float32))
    built = world.see(0, [person], cameras=['front'])
    (hit,) = world.perceiver.locate_as_published(built, Mentions('?', ('person',)), Deadline()).hits
    assert hit.object.cues == ('depth_network',)
    assert error_m(hit.object, person) < 0.3


def test_a_runtime_fallback_is_told_for_a_while_and_a_missing_network_for_good():
    world, notices = World(), [Notice(NoticeCode.DEPTH_UNAVAILABLE, 'No weights.')]
    world.perceiver = Perceiver(world.settings, detector=world.detector, notices=notices)
    world.see(0, [CAR])
    notices.append(Notice(NoticeCode.RUNTIME_FALLBACK, 'No engine.'))
    told = [[each in world.see(at, [CAR]).warnings for each in notices] for at in (20, 25, 31)]
    assert told == [[True, True], [True, True], [True, False]]


def test_the_published_method_says_when_it_has_no_depth_network():
    world = World()
    built = world.see(0, [CAR])
    located = world.perceiver.locate_as_published(built, Mentions('?', ('car',)), Deadline())
    assert len(located.hits) == 1
    assert [each.code for each in located.warnings] == ['depth_unavailable']


def test_the_vocabulary_can_change_while_running_but_not_the_models():
    world = World()
    world.see(0, [CAR, CRATE])
    world.perceiver.reconfigure(world.settings.model_copy(update={'vocabulary': ('crate',)}))
    assert [item.label for item in world.see(1, [CAR, CRATE]).objects] == ['crate']
    with pytest.raises(InputError, match='detector_model'):
        world.perceiver.reconfigure(world.settings.model_copy(update={'detector_model': 'x'}))


def test_a_damaged_image_costs_only_its_own_camera():
    def damaged():
        raise InputError('truncated JPEG')

    frames = frame_set(0, cameras=['front', 'back'])
    broken = replace(frames, frames=(frames.frames[0], replace(frames.frames[1], decode=damaged)))
    built = World().process(broken, [CAR])
    assert [item.label for item in built.objects] == ['car']
    assert {camera.name: camera.state for camera in built.cameras} == {
        'front': 'ok',
        'back': 'missing',
    }
    assert 'truncated JPEG' in built.warnings[0].text
