import json

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file

from ego3d_ros.core.errors import ModelError
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.core.settings.profiles import PROFILES
from ego3d_ros.models.depth import DepthNetwork
from ego3d_ros.models.detectors import owl_text
from ego3d_ros.models.detectors.loader import load_detector
from ego3d_ros.models.hub import fetch
from ego3d_ros.models.torch_runtime import PixelFeed, choose_device
from ego3d_ros.pipeline.perceiver import build_perceiver
from test.models import tiny_checkpoints
from test.perception.world import frame_set

pytestmark = pytest.mark.model


def noise(height, width):
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), dtype=np.uint8)


def corners(boxes):
    return torch.cat([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2], 1).numpy()


def test_split_towers_match_stock_owl_vit(monkeypatch):
    monkeypatch.setattr(owl_text, '_TEMPLATES', ('{}',))
    folder, phrases = fetch(tiny_checkpoints.OWL_VIT), ['a red square', 'a dog']
    image = np.full((768, 768, 3), 230, np.uint8)
    image[200:400, 300:500] = (220, 20, 20)
    inputs = transformers.AutoProcessor.from_pretrained(folder)(
        text=[phrases], images=image, return_tensors='pt'
    )
    with torch.inference_mode():
        stock = transformers.OwlViTForObjectDetection.from_pretrained(folder)(**inputs)
    ours = load_detector(tiny_checkpoints.OWL_VIT, 'cpu').look([image])[0].match(phrases)
    assert ours.scores == pytest.approx(stock.logits[0].sigmoid().numpy(), abs=2e-3)
    assert ours.boxes == pytest.approx(corners(stock.pred_boxes[0]), abs=1e-4)
    assert ours.boxes[ours.scores[:, 0].argmax()] * 768 == pytest.approx(
        (300, 200, 500, 400), abs=15
    )


def test_owlv2_pads_to_a_square_and_its_boxes_are_of_the_unpadded_image(tmp_path, monkeypatch):
    monkeypatch.setattr(owl_text, '_TEMPLATES', ('{}',))
    network, image = tiny_checkpoints.owlv2(tmp_path), noise(32, 64)
    padded = np.concatenate([image, np.zeros_like(image)])
    tokens = transformers.AutoTokenizer.from_pretrained(tmp_path)(['car'], return_tensors='pt')
    with torch.inference_mode():
        stock = network(pixel_values=PixelFeed(tmp_path, 'cpu')([padded], 64, 64), **tokens)
    ours = load_detector(str(tmp_path), 'cpu').look([image])[0].match(['car'])
    assert ours.boxes == pytest.approx(corners(stock.pred_boxes[0]) * (1, 2, 1, 2), abs=1e-4)
    assert ours.scores == pytest.approx(stock.logits[0].sigmoid().numpy(), abs=2e-3)


def test_a_phrase_scores_the_same_alone_beside_longer_ones_and_once_forgotten(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(owl_text, '_MOST_KEPT', 2)
    tiny_checkpoints.owlv2(tmp_path)
    first, second = (load_detector(str(tmp_path), 'cpu').look([noise(64, 64)])[0] for _ in 'ab')
    phrases = ['car', 'very ' * 40 + 'long', 'traffic cone', 'car']
    alone = np.hstack([first.match([phrase]).scores for phrase in phrases])
    assert second.match(phrases).scores == pytest.approx(alone, abs=1e-6)
    assert np.abs(alone[:, 0] - alone[:, 2]).max() > 1e-4


def test_grounding_dino_scores_each_phrase_by_its_own_tokens(tmp_path):
    network, image = tiny_checkpoints.grounding_dino(tmp_path), noise(128, 192)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    tokens = tokenizer('car. traffic cone.', return_tensors='pt')
    with torch.inference_mode():
        stock = network(pixel_values=PixelFeed(tmp_path, 'cpu')([image], 192, 128), **tokens)
    scores = stock.logits[0].sigmoid().numpy()
    (look,) = load_detector(str(tmp_path), 'cpu').look([image])
    ours = look.match(['Car', 'traffic cone'])
    assert pytest.approx(np.array([scores[:, 1], scores[:, 3:5].max(axis=1)])) == ours.scores.T
    assert ours.boxes == pytest.approx(corners(stock.pred_boxes[0]), abs=1e-5)
    with pytest.raises(ModelError, match='reads 256'):
        look.match(['car'] * 200)


def test_cached_outputs_are_reused_and_a_damaged_entry_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path / 'cache'))
    tiny_checkpoints.owlv2(tmp_path)
    detector = load_detector(str(tmp_path), 'cpu', cache=True)

    def scores():
        return detector.look([noise(64, 64)])[0].match(['car']).scores

    first = scores()
    (entry,) = (tmp_path / 'cache').rglob('*.npz')
    written_ns = entry.stat().st_mtime_ns
    assert (scores() == first).all()
    assert entry.stat().st_mtime_ns == written_ns
    entry.write_bytes(entry.read_bytes()[:99])
    assert (scores() == first).all()


def test_depth_anything_keeps_the_aspect_ratio_and_gives_metres(tmp_path):
    tiny_checkpoints.depth_anything(tmp_path)
    depth = DepthNetwork(str(tmp_path), 'cpu')(noise(90, 160))
    assert depth.shape == (56, 98)
    assert ((depth > 0) & (depth < 80)).all()


def test_neither_a_pickle_nor_a_models_own_code_is_run(tmp_path):
    folder, trace = tmp_path / 'model', tmp_path / 'ran'
    folder.mkdir()
    tiny_checkpoints.owlv2(folder)
    config = json.loads((folder / 'config.json').read_text())
    config['auto_map'] = {'AutoModelForZeroShotObjectDetection': 'own.Model'}
    (folder / 'config.json').write_text(json.dumps(config))
    (folder / 'own.py').write_text(f'open({str(trace)!r}, "w")')
    load_detector(str(folder), 'cpu')
    assert not trace.exists()

    weights = folder / 'model.safetensors'
    torch.save(load_file(weights), folder / 'pytorch_model.bin')
    weights.unlink()
    with pytest.raises(ModelError, match='safetensors'):
        load_detector(str(folder), 'cpu')


def test_the_wrong_kind_of_model_is_refused(tmp_path):
    tiny_checkpoints.depth_anything(tmp_path, 'relative')
    with pytest.raises(ModelError, match='metres'):
        DepthNetwork(str(tmp_path), 'cpu')
    with pytest.raises(ModelError, match='not OWL-ViT'):
        load_detector(str(tmp_path), 'cpu')


def test_the_paper_profile_runs_from_folders(tmp_path):
    tiny_checkpoints.grounding_dino(tmp_path / 'dino')
    tiny_checkpoints.depth_anything(tmp_path / 'depth')
    folders = {'detector_model': str(tmp_path / 'dino'), 'depth_model': str(tmp_path / 'depth')}
    perceiver = build_perceiver(PerceptionSettings(profile='paper', **folders))
    built = perceiver.process(frame_set(0, cameras=['front']))
    assert [perceiver.models[role] for role in ('detector', 'depth')] == list(folders.values())
    assert perceiver.models['detector_runtime'].startswith('torch fp32 on ')
    assert (built.warnings, built.cameras[0].state) == ((), 'ok')


def test_perception_carries_on_without_its_depth_model_and_says_so(tmp_path):
    tiny_checkpoints.owlv2(tmp_path)
    perceiver = build_perceiver(
        PerceptionSettings(profile='cpu', detector_model=str(tmp_path), depth_model='./absent')
    )
    (warning,) = perceiver.process(frame_set(0, cameras=['front'])).warnings
    assert (warning.code, './absent' in warning.text) == ('depth_unavailable', True)


@pytest.mark.skipif(torch.cuda.is_available(), reason='needs a machine with no GPU')
def test_a_gpu_profile_uses_the_cpu_only_when_told_to():
    assert choose_device('cpu', PROFILES['jetson']) == 'cpu'
    with pytest.raises(ModelError, match='no CUDA GPU'):
        choose_device('auto', PROFILES['jetson'])
