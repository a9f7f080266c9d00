"""The benchmark counts the right things, and its baseline is the same model."""

import itertools
import time
from dataclasses import replace

import numpy as np
import pytest

from ego3d_benchmarks.speed.crowd import map_crowd, ring_of_cameras
from ego3d_benchmarks.speed.footage import Footage
from ego3d_benchmarks.speed.live import time_robot
from ego3d_benchmarks.speed.robot import MapLog, robot_in_process
from ego3d_benchmarks.speed.simulated_gpu import time_simulated_gpu
from ego3d_benchmarks.speed.throughput import time_frame_rates
from ego3d_ros.core.errors import UnavailableError
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.demo.street import Street
from ego3d_ros.models.detectors.protocol import Proposals
from ego3d_ros.perception.perceiver import Perceiver
from test.query.maps import STREET
from test.query.stand_ins import ScriptedVlm


class OneCarDetector:
    """A stand-in that finds the same car in every image."""

    threshold = 0.5

    def look(self, images):
        return [self] * len(images)

    def match(self, phrases):
        scores = [[0.9 * (phrase == 'car') for phrase in phrases]]
        return Proposals(np.array([[0.45, 0.49, 0.55, 0.65]]), np.array(scores))


@pytest.fixture(scope='module')
def footage():
    shades = [np.full((900, 1600, 3), (shade, 0, 0), np.uint8) for shade in (50, 150, 250)]
    return Footage.of([ring_of_cameras(at / 100, image) for at, image in enumerate(shades)])


def test_footage_runs_forwards_and_backwards_at_the_recorded_rate(footage):
    assert footage.period_s == pytest.approx(0.01)
    assert list(itertools.islice(footage.ticks(), 6)) == [0, 1, 2, 1, 0, 1]
    frame = footage.frame_set(1, 7).frames[3]
    original = ring_of_cameras(0.01, np.zeros(1)).frames[3]
    assert frame.fixed_from_camera.position == pytest.approx(original.fixed_from_camera.position)
    assert frame.decode()[0, 0].tolist() == pytest.approx([150, 0, 0], abs=3)


def test_footage_reaches_another_process_unchanged(footage):
    assert Footage.from_json(footage.to_json()) == footage


def test_the_crowd_reaches_the_map_and_its_messages():
    messages = []
    figures = map_crowd(30, 2, messages.append)
    assert figures['objects_in_map'] == len(messages[-1].objects) == pytest.approx(30, abs=4)
    assert figures['total']['n'] == figures['message']['n'] == 2
    assert 'no ROS' in map_crowd(1, 1, None)['message']


@pytest.mark.slow
def test_frame_rates_are_of_the_same_sets_and_need_two():
    street = Street()
    sets = list(itertools.islice(street.frame_sets(), 2))
    settings = {'all': PerceptionSettings(), 'half': PerceptionSettings(compute_budget=0.5)}
    both = {name: Perceiver(each, detector=OneCarDetector()) for name, each in settings.items()}
    rates = time_frame_rates(sets, both, street)
    assert [each['images'] for each in rates.values()] == [12, 9]
    with pytest.raises(UnavailableError, match='two frame sets'):
        time_frame_rates(sets[:1], both, street)


def test_a_predicted_map_is_no_detection():
    log = MapLog(lambda: None)
    log.add(STREET)
    log.add(replace(STREET, stamp_ns=STREET.stamp_ns + 1, observed_ns=STREET.stamp_ns))
    assert len(log.entries) == 1
    with pytest.raises(UnavailableError, match='no map'):
        log.wait(0.01)


def test_a_robot_in_process_is_measured_and_says_so(footage):
    class SlowVlm(ScriptedVlm):
        def generate(self, prompt, deadline, on_text=None):
            time.sleep(0.01)
            deadline.check()
            return super().generate(prompt, deadline)

    perceiver = Perceiver(PerceptionSettings(tiling=False), detector=OneCarDetector())
    vlm = SlowVlm('Yes')
    with robot_in_process({}, footage, perceiver, with_vlm=False) as robot:
        figures = time_robot(replace(robot, vlm=vlm), ['ladder'], questions=4, window_s=0.2)
    assert 'in process' in figures['measured_through']
    assert figures['answer']['n'] == 4
    assert len(figures['images_detected_per_s']) == 3
    labels = [prompt.pictures[0].label for prompt in vlm.prompts[1:]]
    assert len(set(labels)) == len(labels)  # Or the VLM would only be reusing its prefix.
    assert {prompt.priority for prompt in vlm.prompts[1:]} == {'background', 'question'}


@pytest.mark.model
def test_the_baseline_gives_the_boxes_of_the_product(shared_data):
    from ego3d_benchmarks.speed.stock import StockDetector
    from ego3d_ros.datasets.nuscenes import NuScenes
    from ego3d_ros.models.detectors.loader import load_detector
    from test.models.tiny_checkpoints import OWL_VIT

    image = next(NuScenes(shared_data / 'nuscenes').scene().frame_sets()).frames[0].decode()
    ours, stock = (
        detector.look([image])[0].match(['person', 'car'])
        for detector in (load_detector(OWL_VIT, 'cpu'), StockDetector(OWL_VIT, 'cpu', 0.1))
    )
    best = ours.scores[:, 1].argmax()
    assert stock.boxes[best] == pytest.approx(ours.boxes[best], abs=0.02)
    assert stock.scores[best].argmax() == 1


@pytest.mark.model
@pytest.mark.parametrize('kind', ['owlv2', 'grounding_dino'])
def test_the_other_detectors_score_each_phrase(kind, tmp_path):
    from ego3d_benchmarks.speed.stock import StockDetector
    from test.models import tiny_checkpoints

    getattr(tiny_checkpoints, kind)(tmp_path)
    if kind == 'owlv2':
        (tmp_path / 'preprocessor_config.json').write_text('{"size": {"height": 64, "width": 64}}')
    [look] = StockDetector(str(tmp_path), 'cpu', 0.1).look([np.full((90, 160, 3), 99, np.uint8)])
    found = look.match(['car', 'traffic cone', 'car'])
    assert found.scores.shape == (len(found.boxes), 3)
    assert found.scores.max(axis=0).all()


def test_a_simulated_gpu_says_that_it_is_one_and_bounds_the_rate():
    figures = time_simulated_gpu(np.full((900, 1600, 3), 128, np.uint8), 2)
    assert 'stand-in' in figures['networks']
    rates = figures['jpeg_34_ms']['images_per_s']
    assert 0 < rates['in_turn'] < rates['bare_networks'] <= 6 / 0.034
