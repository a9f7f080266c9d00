"""Stand-ins for every profile's networks, at full size with random weights, for timing alone.

`python -m test.models.full_size_checkpoints FOLDER` writes them. They are for a GPU machine that
cannot have the real ones, and say nothing about accuracy.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import torch
import transformers
from scipy.special import logit

from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.core.settings.profiles import PROFILES
from ego3d_ros.demo.street import Street
from ego3d_ros.models.detectors.loader import load_detector
from ego3d_ros.models.hub import fetch
from ego3d_ros.perception.priors import Priors
from test.models.tiny_checkpoints import OWL_VIT

_BOXES_AN_IMAGE = 10
_IMAGENET = {'image_mean': [0.485, 0.456, 0.406], 'image_std': [0.229, 0.224, 0.225]}


def _copy_all_but_weights(name, folder):
    source = fetch(name, ('*.json', '*.txt'), ('config.json',))
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns('*.safetensors'))


def _preprocess_with(folder, **settings):
    (folder / 'preprocessor_config.json').write_text(json.dumps(_IMAGENET | settings))


def _save_owl(network, folder):
    """Shift the scores until a usual number of boxes pass, since each costs time to map."""
    head = network.class_head
    with torch.no_grad():
        for layer in (head.logit_shift, head.logit_scale, network.box_head.dense2):
            layer.weight.normal_(std=1e-4)
        head.logit_scale.bias.fill_(99)
        network.save_pretrained(folder)
        detector = load_detector(str(folder), 'cpu')
        looks = detector.look([frame.decode() for frame in next(Street().frame_sets()).frames])
        vocabulary = Priors(PerceptionSettings()).vocabulary
        best = np.sort(np.concatenate([look.match(vocabulary).scores.max(1) for look in looks]))
        last = best[-_BOXES_AN_IMAGE * len(looks)]
        head.logit_shift.bias += float(logit(detector.threshold) - logit(last)) / 100
    network.save_pretrained(folder)


def owl_vit(folder):
    _copy_all_but_weights(OWL_VIT, folder)
    config = transformers.AutoConfig.from_pretrained(folder)
    _save_owl(transformers.OwlViTForObjectDetection(config), folder)


def owlv2(folder):
    _copy_all_but_weights(OWL_VIT, folder)
    size = {'height': 960, 'width': 960}
    _preprocess_with(folder, image_processor_type='Owlv2ImageProcessor', size=size)
    config = transformers.Owlv2Config(vision_config={'image_size': 960, 'patch_size': 16})
    _save_owl(transformers.Owlv2ForObjectDetection(config), folder)


def depth_anything(folder):
    config = transformers.DepthAnythingConfig(depth_estimation_type='metric', max_depth=80)
    transformers.DepthAnythingForDepthEstimation(config).save_pretrained(folder)
    _preprocess_with(
        folder,
        image_processor_type='DPTImageProcessor',
        size={'height': 518, 'width': 518},
        keep_aspect_ratio=True,
        ensure_multiple_of=14,
    )


def grounding_dino(folder):
    backbone = transformers.SwinConfig(
        embed_dim=128,
        depths=[2, 2, 18, 2],
        num_heads=[4, 8, 16, 32],
        window_size=12,
        out_indices=[2, 3, 4],
    )
    config = transformers.GroundingDinoConfig(backbone_config=backbone)
    transformers.GroundingDinoForObjectDetection(config).save_pretrained(folder)
    bert = fetch('Xenova/all-MiniLM-L6-v2', ('tokenizer.json',), ('tokenizer.json',))
    vocabulary = json.loads((bert / 'tokenizer.json').read_text())['model']['vocab']
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    size = {'shortest_edge': 800, 'longest_edge': 1333}
    _preprocess_with(folder, image_processor_type='GroundingDinoImageProcessor', size=size)


def smolvlm(folder):
    _copy_all_but_weights(PROFILES['cpu'].vlm_model, folder)
    config = transformers.AutoConfig.from_pretrained(folder)
    transformers.AutoModelForImageTextToText.from_config(config).bfloat16().save_pretrained(folder)


if __name__ == '__main__':
    for write in (owl_vit, owlv2, depth_anything, grounding_dino, smolvlm):
        torch.manual_seed(0)
        write(Path(sys.argv[1], write.__name__))
