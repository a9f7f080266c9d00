"""What detectors really write into a Detection2DArray."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ego3d_ros.core.errors import InputError
from ego3d_ros.core.settings.inputs import InputSettings
from ego3d_ros.sensors.class_names import class_names
from ego3d_ros.sensors.detections import MAX_BOXES, MAX_LABELS, DetectionReader
from test.sensors.ros_messages import detection, detections

BOX = (100, 200, 300, 500)
CAR = ('car', 0.9)


class Reader:
    def __init__(self, size=(1280, 720), **values):
        settings, self.size, self.notes = InputSettings.parse(values), size, {}
        names = class_names(settings.detection_classes)
        self.reader = DetectionReader(settings, names, self.notes.__setitem__)

    def __call__(self, *found):
        (report,) = self.reader.read(detections(*found))
        return self.reader.in_image(report, self.size)


def test_labels_are_tidied_and_every_hypothesis_is_kept():
    read = Reader(detection_classes=['coco'])
    found = read(detection(BOX, ('Traffic_Cone', 0.5), ('2', 0.3), ('2.0', 0.4), ('60', 0.1)))
    assert found.scores == ({'traffic cone': 0.5, 'car': 0.4, 'dining table': 0.1},)
    assert (found.boxes.tolist(), read.notes) == ([list(BOX)], {})


@pytest.mark.parametrize(
    ('classes', 'label'),
    [
        ([('17', 1)], 'class 17'),
        ([('-1', 1)], 'class -1'),
        ([('\x01', 1)], 'object'),
        ([], 'object'),
    ],
)
def test_a_box_with_no_name_is_kept_and_reported(classes, label):
    read = Reader(detection_classes=['person', 'car'])
    assert read(detection(BOX, *classes)).scores == ({label: 1},)
    assert label in read.notes['class_unnamed']


def test_a_class_id_is_only_ever_a_few_words_and_there_are_only_so_many():
    read = Reader()
    (scores,) = read(detection(BOX, ('\x1b[2J"<b>\nCar' + 'x' * 10**6, 1))).scores
    assert all(len(label) <= 60 and label.replace(' ', '').isalnum() for label in scores)
    found = read(*(detection(BOX, (f'track{n}', 1)) for n in range(2 * MAX_LABELS)))
    assert len({label for each in found.scores for label in each}) == MAX_LABELS
    assert 'over 200 classes' in read.notes['class_unnamed']


def test_a_topic_in_percent_stays_in_percent():
    read = Reader()
    assert read(detection(BOX, ('car', 85))).scores == ({'car': 0.85},)
    assert read(detection(BOX, ('car', 1))).scores == ({'car': 0.01},)


def test_zero_is_no_score_only_on_a_topic_that_has_never_had_one():
    read = Reader()
    assert read(detection(BOX, ('car', 0))).scores == ({'car': 1},)
    assert len(read(detection(BOX, CAR), detection(BOX, ('bus', 0))).boxes) == 1
    assert read(detection(BOX, ('car', 0)), detection((0, 0, 0, 0), CAR)).boxes.shape == (0, 4)


def test_a_nan_costs_its_box_and_never_reads_as_an_empty_image():
    read, bad = Reader(), detection((math.nan, 0, 9, 9), CAR)
    assert len(read(bad, detection(BOX, CAR), detection(BOX, ('car', math.inf))).boxes) == 1
    assert 'finite' in read.notes['bad_message']
    with pytest.raises(InputError, match='finite'):
        read(bad)


def test_too_many_boxes_are_refused():
    with pytest.raises(InputError, match='the limit is 1000'):
        Reader()(*[detection(BOX, CAR)] * (MAX_BOXES + 1))


def test_a_turned_box_becomes_the_upright_one_around_it():
    corners = cv2.boxPoints(((200, 350), (200, 300), 30))
    (box,) = Reader()(detection(BOX, CAR, turn=math.radians(30))).boxes
    assert box == pytest.approx([*corners.min(axis=0), *corners.max(axis=0)], abs=1e-3)


def as_the_network_sees(picture, fit):
    if fit == 'stretch':
        return cv2.resize(picture, (640, 640))
    if fit == 'crop':
        return cv2.resize(picture[:, 280:1000], (640, 640))
    above = 140 if fit == 'letterbox' else 0
    return np.pad(cv2.resize(picture, (640, 360)), ((above, 280 - above), (0, 0)))


@pytest.mark.parametrize('unit', [1, 640])
@pytest.mark.parametrize('fit', ['letterbox', 'top_left', 'stretch', 'crop'])
def test_boxes_in_the_networks_pixels_or_in_shares_come_back_to_the_images(fit, unit):
    picture = np.zeros((720, 1280), np.uint8)
    picture[200:500, 400:900] = 255
    x, y, wide, tall = cv2.boundingRect(as_the_network_sees(picture, fit))
    read = Reader(detection_size=[640, 640], detection_fit=fit)
    (box,) = read(detection(np.array([x, y, x + wide, y + tall]) / unit, CAR)).boxes
    assert (box, read.notes) == (pytest.approx([400, 200, 900, 500], abs=2), {})


def test_boxes_in_other_pixels_than_the_images_are_noticed():
    small = Reader((320, 240))
    assert len(small(detection(BOX, CAR)).boxes) == 1
    assert '320x240' in small.notes['boxes_misplaced']
    for values, last, is_doubted in [
        ({}, BOX, True),
        ({}, (700, 0, 900, 200), False),
        ({'detection_size': [1280, 720]}, BOX, False),
    ]:
        read = Reader(**values)
        read(*[detection(BOX, CAR)] * 40, detection(last, CAR))
        assert bool(read.notes) == is_doubted


@given(st.tuples(*[st.floats()] * 4), st.floats(), st.text(), st.floats())
def test_whatever_comes_what_goes_on_is_sound(box, turn, name, score):
    read = Reader(detection_size=[2, 2])
    found = read(detection(box, (name, score), turn=turn), detection((1, 1, 2, 1.4), CAR))
    assert len(found.boxes) == len(found.scores) >= 1
    assert ((found.boxes >= 0) & (found.boxes <= 1280)).all()
    assert all(label and 0 < each <= 1 for s in found.scores for label, each in s.items())
