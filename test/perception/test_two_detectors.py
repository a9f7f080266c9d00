"""A closed-set detector on every image, an open one on some, and the user's own."""

from dataclasses import dataclass, field, replace
from types import SimpleNamespace

import numpy as np
import pytest

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import UnavailableError
from ego3d_ros.core.frames import ReportedBoxes
from ego3d_ros.core.scene import KeyframeRequest
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.models.detectors.protocol import Proposals, ScoreScale
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.perception.priors import Priors, Repertoire
from test.perception.world import LENS, frame_set

CAR = (0.4, 0.49, 0.55, 0.7)
CONE = (0.2, 0.62, 0.225, 0.72)


@dataclass
class Told:
    """A stand-in for either kind of detector, which is told each box's scores."""

    boxes: list = field(default_factory=list)
    looked: int = 0
    threshold = 0.12
    classes = ('N/A', 'person', 'car', 'truck', 'kite')
    scale = ScoreScale(threshold=0.85, faintest=0.2)
    wants_squares = False

    def look(self, images):
        self.looked += len(images)
        return [Told(list(self.boxes)) for _ in images]

    def match(self, phrases):
        scores = [[told.get(phrase, 0.0) for phrase in phrases] for _, told in self.boxes]
        boxes = np.reshape([box for box, _ in self.boxes], (-1, 4))
        return Proposals(boxes, np.reshape(scores, (len(boxes), len(phrases))))

    def detect(self, images):
        return [look.match(self.classes) for look in self.look(images)]


class Robot:
    def __init__(self, closed=(), phrases=(), cameras=('front',), **settings):
        self.closed, self.open, self.cameras = Told(list(closed)), Told(list(phrases)), cameras
        settings = PerceptionSettings(tiling=False, ground_z_m=0.0, **settings)
        self.perceiver = Perceiver(settings, detector=self.open, closed_detector=self.closed)
        self.seconds = 0

    def see(self, times=1):
        for _ in range(times):
            self.seconds += 1
            self.map = self.perceiver.process(frame_set(self.seconds, cameras=self.cameras))
        return sorted(each.label for each in self.map.objects if each.views)

    def locate(self, phrase):
        return self.perceiver.locate(self.map, phrase, Deadline()).hits


def test_the_open_detector_takes_the_first_set_whole_and_then_its_share():
    robot = Robot(cameras=('front', 'left', 'right', 'back'), open_budget=0.25)
    robot.see(9)
    assert (robot.closed.looked, robot.open.looked) == (36, 4 + 8)


def test_what_both_find_is_one_object_in_the_tighter_box():
    robot = Robot([(CAR, {'car': 0.99})], [((0.39, 0.47, 0.57, 0.72), {'car': 0.4})])
    assert robot.see() == ['car']
    box = np.divide(robot.map.objects[0].views[0].box, (LENS.width, LENS.height) * 2)
    assert box == pytest.approx(CAR)


def test_a_cone_stays_between_the_looks_that_can_find_it_and_goes_when_they_do_not():
    robot = Robot(phrases=[(CONE, {'traffic cone': 0.3})])
    assert [robot.see() for _ in range(7)] == [['traffic cone']] * 7
    robot.open.boxes = []
    assert robot.see(3) == []


def test_a_forklift_is_no_truck_because_one_detector_lacks_the_word():
    boxes = [(CAR, {'truck': 0.99})], [(CAR, {'forklift': 0.3, 'truck': 0.1})]
    robot = Robot(*boxes, extra_vocabulary=['Forklift'])
    assert [robot.see() for _ in range(9)] == [['forklift']] * 9
    assert {'car', 'forklift'} < set(robot.map.vocabulary)


def test_a_faint_box_renames_nothing():
    boxes = [(CAR, {'car': 0.99})], [(CAR, {'forklift': 0.06})]
    assert Robot(*boxes, extra_vocabulary=['forklift']).see(4) == ['car']


def test_a_stored_view_is_of_an_image_that_the_open_detector_took_anyway():
    robot = Robot(open_budget=0.1)
    robot.see(3)
    (keyframe,) = robot.perceiver.keyframes(robot.map, [KeyframeRequest('front')], Deadline())
    assert (robot.open.looked, keyframe.start_ns) == (1, 10**9)


def test_the_networks_also_look_for_what_the_users_detector_reports():
    priors = Priors(PerceptionSettings(), None, Repertoire(reported=('forklift', 'class 3')))
    assert set(priors.vocabulary) - set(priors.sought) == {'class 3'}


def test_what_the_user_asked_for_is_not_lost_to_a_look_alike_of_another_group():
    boxes = [(CAR, {'car': 0.99})], [(CAR, {'skip': 0.3})]
    assert 'skip' in Robot(*boxes, extra_vocabulary=['skip']).see()


def test_a_box_that_may_be_a_car_or_a_truck_is_believed_and_a_kite_is_left_out():
    assert Robot([(CAR, {'car': 0.5, 'truck': 0.45}), (CONE, {'kite': 0.99})]).see() == ['car']


def test_a_vocabulary_that_the_closed_detector_lacks_is_searched_in_every_image():
    robot = Robot(vocabulary=['pallet'])
    robot.see(6)
    assert (robot.closed.looked, robot.open.looked) == (0, 6)


def test_only_the_latest_image_may_say_that_a_phrase_is_not_there():
    robot = Robot(phrases=[(CONE, {'fire hydrant': 0.5})], open_budget=0.1)
    robot.see()
    robot.open.boxes = [(CAR, {'fire truck': 0.5})]
    robot.see(2)
    located = robot.perceiver.locate(robot.map, 'fire hydrant', Deadline())
    ((hydrant,), (warning,)) = located.hits, located.warnings
    assert '2.0 s before' in warning.text
    assert (robot.open.looked, hydrant.object.last_seen_ns) == (1, 10**9)
    assert len(robot.locate('fire truck')) == 1
    assert (robot.locate('fire hydrant'), robot.open.looked) == ((), 2)


def test_a_hit_is_as_clear_for_a_detector_whose_scores_run_high():
    def is_clear(score):
        robot = Robot(phrases=[(CAR, {'bench': score})])
        robot.open.threshold = 0.4
        robot.perceiver = Perceiver(PerceptionSettings(tiling=False), detector=robot.open)
        robot.see()
        return robot.locate('bench')[0].is_clear

    assert (is_clear(0.3), is_clear(0.7)) == (False, True)


@pytest.mark.parametrize(
    ('name', 'label'),
    [
        *[('couch', 'sofa'), ('diningtable', 'table'), ('dining table', 'table')],
        *[('refrigerator', 'fridge'), ('pottedplant', 'plant'), ('tvmonitor', 'tv')],
        *[('motorbike', 'motorcycle'), ('handbag', 'bag'), ('hot dog', ''), ('N/A', '')],
    ],
)
def test_a_checkpoints_classes_get_our_labels(name, label):
    assert Priors(PerceptionSettings(), 'indoor', Repertoire(classes=(name,))).classes == (label,)


def reporting(seconds, *boxes):
    frames = frame_set(seconds, cameras=['front', 'back'])
    pixels = np.reshape([box for box, _ in boxes], (-1, 4)) * ((LENS.width, LENS.height) * 2)
    reported = ReportedBoxes(boxes=pixels, scores=tuple(scores for _, scores in boxes))
    return replace(frames, frames=(replace(frames.frames[0], reported=reported), frames.frames[1]))


def test_with_no_network_only_what_is_reported_counts_as_looked_for():
    perceiver = Perceiver(PerceptionSettings(), detector=None)
    built = perceiver.process(reporting(0, (CAR, {'car': 0.8}), (CONE, {'widget': 0.6})))
    assert {each.label: each.score for each in built.objects} == pytest.approx(
        {'car': 0.8, 'widget': 0.6}
    )
    assert built.vocabulary == ('car', 'widget')
    assert {each.name: each.state for each in built.cameras} == {'front': 'ok', 'back': 'missing'}
    with pytest.raises(UnavailableError, match='open_detector_model'):
        perceiver.locate(built, 'bench', Deadline())
    (keyframe,) = perceiver.keyframes(built, [KeyframeRequest('front', 256)], Deadline())
    assert keyframe.jpeg == b''  # Nothing could find the heads to blur.

    between = perceiver.process(frame_set(0.5, cameras=['front']))
    assert [view.predicted for each in between.objects for view in each.views] == [True, True]
    dead = perceiver.process(frame_set(5, cameras=['front']))
    assert {each.state for each in dead.cameras} == {'missing'}


@pytest.mark.parametrize(
    ('looks', 'after', 'is_missing'),
    [((0, 3), 2.9, False), ((0, 3), 5, True), ((0, 1, 9), 2.9, True), ((0, 30), 11, True)],
)
def test_a_slow_detectors_look_stands_until_the_next_is_overdue(looks, after, is_missing):
    perceiver = Perceiver(PerceptionSettings(), detector=None)
    for seconds in looks:
        perceiver.process(reporting(seconds, (CAR, {'car': 0.8})))
    built = perceiver.process(frame_set(looks[-1] + after, cameras=['front']))
    assert any('looked at it lately' in each.text for each in built.warnings) == is_missing
    assert is_missing or [each.label for each in built.objects] == ['car']


def test_the_users_labels_that_no_network_can_find_are_named_once(caplog):
    closed = SimpleNamespace(classes=('car', 'couch'))
    settings = PerceptionSettings(extra_vocabulary=('forklift', 'sofa'))
    Perceiver(settings, detector=None, closed_detector=closed).reset()
    Perceiver(settings, detector=None)  # They are then what the user's own detector looks for.
    (said,) = caplog.messages
    assert 'can find forklift;' in said
