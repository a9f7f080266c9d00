"""Choosing the environment, and keeping a room's clutter off the map."""

import itertools
from dataclasses import dataclass, replace
from types import MappingProxyType

import numpy as np
import pytest

from ego3d_benchmarks.simulators.warehouse import Warehouse
from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.nouns import labels_for
from ego3d_ros.core.settings.perception import ENVIRONMENTS, PerceptionSettings
from ego3d_ros.datasets.source import open_recording
from ego3d_ros.demo.street import Street
from ego3d_ros.models.detectors.loader import load_detector
from ego3d_ros.models.detectors.protocol import Proposals
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.perception.priors import Priors
from ego3d_ros.perception.ranging.network_depth import DepthModel
from ego3d_ros.pipeline.perceiver import model_names
from test.perception.world import World, frame_set

PERSON = (0.47, 0.46, 0.53, 0.83)
TABLE = (0.35, 0.67, 0.65, 0.83)
STREET = {'tree': 0.4, 'building': 0.5, 'street light': 0.4}
ROOM = {'ceiling light': 0.4, 'room': 0.3, 'curtain': 0.5}
RACKS = {'ceiling light': 0.4, 'warehouse': 0.5, 'pallet rack': 0.5}


@dataclass
class ToldDetector:
    """A stand-in for OWL, and for its looks, that is told each box's score for each phrase."""

    boxes: tuple = ()
    threshold = 0.12
    sensitivities = MappingProxyType({'person': 1.6})

    def look(self, images):
        return [replace(self) for _ in images]

    def match(self, phrases):
        scores = [[told.get(phrase, 0.0) for phrase in phrases] for _, told in self.boxes]
        boxes = np.reshape([box for box, _ in self.boxes], (-1, 4))
        return Proposals(boxes, np.reshape(scores, (len(boxes), len(phrases))))

    survey = match


class Robot:
    def __init__(self, period_s=0.5, depth_models=None, **settings):
        self.detector, self.times_s = ToldDetector(), itertools.count(1, period_s)
        self.perceiver = Perceiver(
            PerceptionSettings(tiling=False, **settings),
            detector=self.detector,
            depth_models=depth_models,
        )

    def see(self, signs, *boxes, times=1):
        scenery = [((0, 0, 1, 1), {sign: score}) for sign, score in signs.items()]
        self.detector.boxes = (*scenery, *boxes)
        for _ in range(times):
            built = self.perceiver.process(frame_set(next(self.times_s), cameras=['front']))
        return built

    def labels(self, *boxes):
        return [each.label for each in self.see({}, *boxes, times=12).objects]

    @property
    def where(self):
        return self.perceiver.environment


@pytest.mark.parametrize(
    ('signs', 'where'), [(STREET, 'outdoor'), (ROOM, 'indoor'), (RACKS, 'warehouse')]
)
def test_the_first_images_that_show_anything_decide(signs, where):
    robot = Robot()
    robot.see({'ceiling': 0.05}, times=5)
    assert robot.where == 'outdoor'
    built = robot.see(signs)
    assert built.vocabulary == Priors(PerceptionSettings(environment=where)).vocabulary
    assert not built.warnings
    robot.see({'sky': 0.05}, times=100)
    assert robot.where == where


@pytest.mark.parametrize('period_s', [0.1, 0.5, 10])
def test_a_glance_through_a_window_changes_nothing_and_driving_out_does(period_s):
    robot, person = Robot(period_s), (PERSON, {'person': 0.5})
    (before,) = robot.see(ROOM, person, times=5).objects
    robot.see(STREET, person)
    assert robot.where == 'indoor'
    (after,) = robot.see(STREET, person, times=max(4, round(3 / period_s))).objects
    assert (robot.where, after.id) == ('outdoor', before.id)


def test_a_search_works_while_some_cameras_were_last_looked_at_in_another_environment():
    robot, person = Robot(compute_budget=0.25), (PERSON, {'person': 0.5})
    for seconds, signs in enumerate([ROOM, *[STREET] * 12]):
        robot.detector.boxes = (*(((0, 0, 1, 1), {each: signs[each]}) for each in signs), person)
        built = robot.perceiver.process(frame_set(seconds))
        hits = robot.perceiver.locate(built, 'person', Deadline()).hits
        assert {hit.rival for hit in hits} == {'person'}
    assert robot.where == 'outdoor'


def test_a_doorway_does_not_flip_the_choice_back_and_forth():
    robot = Robot()
    for signs in (ROOM, STREET) * 20:
        robot.see(signs)
        assert robot.where == 'indoor'


def test_a_car_park_under_a_roof_keeps_the_outdoor_vocabulary():
    robot = Robot()
    robot.see({'car': 0.6, 'parking lot': 0.25, 'ceiling light': 0.5, 'ceiling': 0.3}, times=20)
    assert robot.where == 'outdoor'


@pytest.mark.parametrize(
    ('given', 'wrong', 'right'), [('outdoor', ROOM, STREET), ('indoor', STREET, RACKS)]
)
def test_a_stated_environment_is_obeyed_and_warned_of_while_it_is_wrong(given, wrong, right):
    robot = Robot(environment=given)
    (warning,) = robot.see(wrong).warnings
    assert (warning.code, robot.where) == ('environment_differs', given)
    assert not robot.see(right, times=10).warnings


def test_a_detector_without_embeddings_says_that_it_cannot_choose(caplog):
    world = World()
    for seconds in range(3):
        world.see(seconds, [])
    assert caplog.text.count('cannot tell where it is') == 1


def test_the_depth_weights_follow_the_environment_from_the_first_image():
    used = []

    def network(name):
        return lambda images: used.append(name) or [np.ones((9, 16), np.float32) for _ in images]

    robot = Robot(depth_models={name: DepthModel(network(name)) for name in ('outdoor', 'indoor')})
    assert not robot.see(ROOM).warnings
    robot.see(STREET, times=10)
    assert (used[0], used[-1]) == ('indoor', 'outdoor')
    (warning,) = robot.see(RACKS, times=10).warnings
    assert warning.code == 'depth_unavailable'


def test_both_depth_weights_are_fetched_only_where_the_images_choose():
    def weights(**settings):
        names = model_names(PerceptionSettings(**settings))
        return [name.split('-')[-3] for role, name in names.items() if 'depth' in role]

    assert weights(profile='jetson') == ['Outdoor', 'Indoor']
    assert weights(profile='jetson', environment='warehouse') == ['Indoor']
    assert weights(profile='paper') == ['Outdoor']
    assert weights(profile='jetson', depth_model='my-own-depth') == ['my']
    assert weights(profile='cpu') == []


def test_a_counter_is_no_table():
    assert Robot(environment='indoor').labels((TABLE, {'table': 0.5, 'countertop': 0.2})) == [
        'table'
    ]
    counter = TABLE, {'table': 0.33, 'countertop': 0.3}
    assert Robot(environment='indoor').labels(counter) == ['counter']


@pytest.mark.parametrize('scores', [{'cup': 0.07}, {'cup': 0.3, 'power socket': 0.4}], ids=str)
def test_clutter_is_left_out_unless_the_user_asked_for_that_label(scores):
    box = (0.5, 0.5, 0.52, 0.54), scores
    assert Robot(environment='indoor').labels(box) == []
    assert Robot(environment='indoor', vocabulary=['cup']).labels(box) == ['cup']


def test_a_faint_person_is_not_clutter():
    person = PERSON, {'person': 0.05, 'wall': 0.1}
    assert Robot(environment='indoor').labels(person) == ['person']


def test_a_vocabulary_of_the_users_is_kept_and_ranged_indoors():
    robot = Robot(vocabulary=['widget'])
    built = robot.see(ROOM, (PERSON, {'widget': 0.5}))
    assert (robot.where, built.vocabulary) == ('indoor', ('widget',))
    assert [each.cues for each in built.objects] == [('ground',)]


@pytest.mark.parametrize('where', ENVIRONMENTS)
def test_every_built_in_label_has_a_size_and_answers_to_its_name(where):
    priors = Priors(PerceptionSettings(environment=where))
    assert {'person', 'traffic cone', 'car'} <= set(priors.vocabulary)
    for label in priors.vocabulary:
        assert priors[label].size
        assert label in labels_for(label, priors.vocabulary)[0]


def test_the_size_of_a_lamp_is_not_given_to_a_street_lamp():
    assert Priors(PerceptionSettings(environment='outdoor'))['street lamp'].size is None


@pytest.mark.parametrize(
    ('where', 'noun', 'labels'),
    [
        ('indoor', 'mugs', {'cup'}),
        ('indoor', 'television', {'tv'}),
        ('indoor', 'screens', {'tv', 'monitor'}),
        ('indoor', 'bookcase', {'shelf'}),
        ('indoor', 'worktop', {'counter'}),
        ('indoor', 'stove', {'oven'}),
        ('indoor', 'chair', {'chair'}),
        ('warehouse', 'truck', {'truck'}),
        ('warehouse', 'pallet truck', {'pallet jack'}),
        ('warehouse', 'hand truck', {'dolly'}),
        ('warehouse', 'pallet', {'pallet'}),
        ('warehouse', 'crates', {'plastic crate', 'wooden crate'}),
        ('warehouse', 'racking', {'shelf'}),
    ],
)
def test_questions_know_the_usual_words(where, noun, labels):
    assert labels_for(noun, Priors(PerceptionSettings(environment=where)).vocabulary)[0] == labels


@pytest.mark.model
def test_real_and_drawn_places_are_told_apart(shared_data):
    detector = load_detector('google/owlvit-base-patch32', 'cpu', cache=True)
    perceiver = Perceiver(PerceptionSettings(), detector=detector)
    for recording, where in (
        (open_recording(shared_data / 'rigs' / 'kitchen'), 'indoor'),
        (open_recording(shared_data / 'rigs' / 'kitti'), 'outdoor'),
        (Warehouse(), 'warehouse'),
        (Street(), 'outdoor'),
    ):
        perceiver.reset()
        built = perceiver.process(next(iter(recording.frame_sets())))
        assert perceiver.environment == where
        if where == 'indoor':
            assert {'chair', 'table', 'cup'} <= {each.label for each in built.objects}
