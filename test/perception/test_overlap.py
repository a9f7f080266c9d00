"""Frame sets whose stages overlap, with a stand-in for the networks."""

import time
from dataclasses import replace

import numpy as np

from ego3d_benchmarks.accuracy.true_boxes import TrueLook
from ego3d_benchmarks.speed.crowd import ring_of_cameras
from ego3d_benchmarks.speed.simulated_gpu import SleepingDetector
from ego3d_ros.core.errors import InputError
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.core.stages import overlap
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.perception.ranging.network_depth import DepthModel


def damaged():
    raise InputError('it is cut short')


def comparable(maps):
    """Epochs are random, so name each by the order in which it came."""
    epochs, text = dict.fromkeys(each.epoch for each in maps), repr(maps)
    for number, epoch in enumerate(epochs):
        text = text.replace(epoch, str(number))
    return len(epochs), text


def test_overlap_makes_the_same_maps_through_a_budget_a_rewind_and_damage():
    random = np.random.default_rng(0)
    image = random.integers(0, 256, (900, 1600, 3), np.uint8)
    frame_sets = [ring_of_cameras(at_s, image) for at_s in (1, 2, 3, 9, 10, 4, 5, 6, 7)]
    first, *rest = frame_sets[2].frames
    frame_sets[2] = replace(frame_sets[2], frames=(replace(first, decode=damaged), *rest))
    boxes = random.normal((0.45, 0.49, 0.55, 0.65), 0.003, (7, 1, 4))
    looks = [TrueLook(each, (('car', 0.9),)) for each in boxes]

    def perceiver():
        return Perceiver(
            PerceptionSettings(
                tiling=False, compute_budget=0.5, depth_every=2, cues=['size', 'depth_network']
            ),
            detector=SleepingDetector(looks, 0.0),
            depth_models=DepthModel(
                lambda images: [np.full((9, 16), 9, np.float32) for _ in images]
            ),
        )

    in_turn, overlapped = list(map(perceiver().process, frame_sets)), []
    for built in overlap(map(perceiver().in_stages, frame_sets)):
        overlapped.append(built)
        time.sleep(0.05)  # So that the earlier stages get as far ahead as they can.
    assert comparable(overlapped) == comparable(in_turn)
    assert comparable(in_turn)[0] == 2
    assert any('depth_network' in item.cues for item in in_turn[-1].objects)
    assert 'frame_dropped' in [each.code for each in in_turn[2].warnings]
