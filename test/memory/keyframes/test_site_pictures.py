from dataclasses import replace

import pytest

from ego3d_ros.core.records import Keyframe, Thumbnail
from ego3d_ros.core.site import Origin, SiteChange
from ego3d_ros.memory.keyframes.projection import in_picture
from ego3d_ros.memory.site import pictures
from ego3d_ros.memory.site.reader import SiteReader
from test.memory.keyframes.patrols import patrol
from test.memory.samples import at
from test.perception.world import thing

STAYS, LEAVES, COMES = thing('car', 28, 12), thing('car', 24, 5), thing('car', 26, -5)


@pytest.fixture
def changes(store):
    for number, there in enumerate((LEAVES, LEAVES, COMES, COMES)):
        patrol(store, 600 * number, [STAYS, there])
    return {each.kind: each for each in SiteReader(store).latest().changes()}


@pytest.fixture
def unmarked(monkeypatch):
    """The pictures are all grey, so take the keyframe and the box in place of each."""
    monkeypatch.setattr(pictures, 'marked', lambda frame, box: (frame, box))


def shows(picture, actual, patrols):
    frame, (left, top, right, bottom) = picture
    ((x, y),) = in_picture(frame, [actual.pose.position])
    return left < x < right and top < y < bottom and (frame.start_ns - at(0)) // 600e9 in patrols


def test_each_picture_marks_the_spot_from_its_own_side_of_the_change(store, changes, unmarked):
    for kind, actual in (('gone', LEAVES), ('appeared', COMES)):
        before, after = pictures.change_pictures(store, changes[kind])
        assert shows(before, actual, (0, 1))
        assert shows(after, actual, (2, 3))


def test_a_move_is_pictured_at_the_old_spot_and_then_at_the_new(store, changes, unmarked):
    old, new = changes['gone'].object, changes['appeared'].object
    origin = Origin(old.key, old.id, old.position, old.last_seen_ns)
    moved = SiteChange('moved', replace(new, origin=origin), old.last_seen_ns, new.first_seen_ns)
    before, after = pictures.change_pictures(store, moved)
    assert shows(before, LEAVES, (0, 1))
    assert shows(after, COMES, (2, 3))


def test_no_picture_is_better_than_one_from_the_wrong_side(store, changes):
    assert all(
        each.startswith(b'\xff\xd8') for each in pictures.change_pictures(store, changes['gone'])
    )
    store.erase("kind = 'keyframe' AND start_ns >= ?", [at(1200)])
    assert store.records(Keyframe)
    assert pictures.change_pictures(store, changes['gone'])[1] == b''


def test_a_memory_without_keyframes_has_thumbnails_of_what_was_there(store, changes):
    store.erase("kind = 'keyframe'")
    item = changes['gone'].object
    tracks = {track for each in item.passes for track in each.tracks}
    listing = [each.jpeg for each in store.records(Thumbnail) if tracks & set(each.object_ids)]
    before, after = pictures.change_pictures(store, changes['gone'])
    assert before in listing
    assert after == b''
    store.erase("kind = 'thumbnail' AND start_ns < ?", [at(1200)])
    assert pictures.object_picture(store, item) == b''
