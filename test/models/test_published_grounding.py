"""Mode `ego3d_vlm` against stock transformers, on the real architectures with random weights."""

import numpy as np
import pytest
import torch
import transformers
from transformers.models.grounding_dino import processing_grounding_dino as stock_processing

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.scene import Mentions
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.models.detectors.grounding_dino import GroundingDinoDetector
from ego3d_ros.models.torch_runtime import PixelFeed
from ego3d_ros.pipeline.perceiver import build_perceiver
from test.models import tiny_checkpoints
from test.perception.world import frame_set

pytestmark = pytest.mark.model


def test_a_box_is_called_by_the_words_that_score_on_it(tmp_path):
    network = tiny_checkpoints.grounding_dino(tmp_path)
    image = np.random.default_rng(0).integers(0, 256, (128, 192, 3), dtype=np.uint8)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    tokens = tokenizer('car cone. traffic cone.', return_tensors='pt')
    with torch.inference_mode():
        stock = network(pixel_values=PixelFeed(tmp_path, 'cpu')([image], 192, 128), **tokens)
    expected = []
    for row in stock.logits[0].sigmoid():
        (ids,) = stock_processing.get_phrases_from_posmap(row[None] > 0.3, tokens['input_ids'][0])
        words = [each for each in tokenizer.convert_ids_to_tokens(ids) if each.isalpha()]
        if words and row.max() > 0.4:
            expected.append((' '.join(words), pytest.approx(float(row.max()))))
    found = GroundingDinoDetector(tmp_path, 'cpu').ground(image, 'Car cone. Traffic cone?', 0.4)
    assert [each[:2] for each in found] == expected != []


def test_a_question_costs_one_pass_over_each_whole_view(tmp_path, monkeypatch):
    tiny_checkpoints.grounding_dino(tmp_path / 'dino')
    tiny_checkpoints.depth_anything(tmp_path / 'depth')
    folders = {'detector_model': str(tmp_path / 'dino'), 'depth_model': str(tmp_path / 'depth')}
    perceiver = build_perceiver(PerceptionSettings(profile='paper', **folders))
    frames = frame_set(0)
    built, passes = perceiver.process(frames), []
    model = transformers.GroundingDinoForObjectDetection
    forward = model.forward

    def counted(self, **inputs):
        passes.append(inputs['pixel_values'].shape[3] / inputs['pixel_values'].shape[2])
        return forward(self, **inputs)

    monkeypatch.setattr(model, 'forward', counted)
    mentions = Mentions('How far is the car from the traffic cone?', ('car', 'traffic cone'))
    hits = perceiver.locate_as_published(built, mentions, Deadline()).hits
    shapes = [frame.intrinsics.width / frame.intrinsics.height for frame in frames.frames]
    assert passes == pytest.approx(shapes, abs=0.02)
    assert {hit.object.cues for hit in hits} == {('depth_network',)}
