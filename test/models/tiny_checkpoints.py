"""Stand-ins for large checkpoints: the real architectures, tiny, with random weights.

They test loading, shapes and arithmetic, and say nothing about accuracy.
"""

import json

import torch
import transformers

from ego3d_ros.models.hub import fetch

OWL_VIT = 'google/owlvit-base-patch32'
DETR = 'facebook/detr-resnet-50'
_SMALL = {'hidden_size': 32, 'num_hidden_layers': 2, 'num_attention_heads': 2}


def _save(network_class, config, folder, **preprocessing):
    torch.manual_seed(0)
    network = network_class(config).eval()
    network.save_pretrained(folder)
    settings = {'image_mean': [0.485, 0.456, 0.406], 'image_std': [0.229, 0.224, 0.225]}
    (folder / 'preprocessor_config.json').write_text(json.dumps(settings | preprocessing))
    return network


def owlv2(folder):
    transformers.AutoTokenizer.from_pretrained(fetch(OWL_VIT)).save_pretrained(folder)
    config = transformers.Owlv2Config(
        text_config=_SMALL | {'intermediate_size': 32},
        vision_config=_SMALL | {'intermediate_size': 32, 'image_size': 64, 'patch_size': 16},
        projection_dim=32,
        initializer_factor=0.05,
    )
    return _save(transformers.Owlv2ForObjectDetection, config, folder)


def grounding_dino(folder):
    # The model finds the ends of phrases by BERT's token ids, so those must be in their places.
    words = [f'[unused{index}]' for index in range(1040)]
    special = {0: '[PAD]', 100: '[UNK]', 101: '[CLS]', 102: '[SEP]', 103: '[MASK]', 1012: '.'}
    for index, word in (special | {1030: 'car', 1031: 'traffic', 1032: 'cone'}).items():
        words[index] = word
    vocabulary = {word: index for index, word in enumerate(words)}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    config = transformers.GroundingDinoConfig(
        backbone_config=transformers.SwinConfig(
            embed_dim=8, depths=[1] * 4, num_heads=[1] * 4, out_indices=[2, 3, 4]
        ),
        text_config=_SMALL | {'model_type': 'bert', 'intermediate_size': 32, 'vocab_size': 1040},
        d_model=32,
        encoder_layers=1,
        decoder_layers=2,
        encoder_ffn_dim=32,
        decoder_ffn_dim=32,
        num_queries=12,
    )
    size = {'shortest_edge': 128, 'longest_edge': 224}
    return _save(transformers.GroundingDinoForObjectDetection, config, folder, size=size)


def d_fine(folder):
    config = transformers.DFineConfig(
        backbone_config=transformers.HGNetV2Config(
            stem_channels=[3, 8, 8],
            stage_in_channels=[8, 16, 32, 32],
            stage_mid_channels=[8] * 4,
            stage_out_channels=[16, 32, 32, 32],
            hidden_sizes=[16, 32, 32, 32],
            stage_num_blocks=[1] * 4,
            stage_numb_of_layers=[1] * 4,
            out_indices=[2, 3, 4],
        ),
        id2label=dict(enumerate(['person', 'motorbike', 'diningtable'])),
        encoder_in_channels=[32] * 3,
        decoder_in_channels=[32] * 3,
        encoder_hidden_dim=32,
        d_model=32,
        encoder_ffn_dim=32,
        decoder_ffn_dim=32,
        decoder_layers=2,
        num_queries=12,
    )
    feed = {'size': {'height': 96, 'width': 96}, 'do_normalize': False}
    network = _save(transformers.DFineForObjectDetection, config, folder, **feed)
    for part in network.modules():  # With the usual weights, all places tie for the queries.
        if isinstance(part, torch.nn.Conv2d):
            torch.nn.init.kaiming_normal_(part.weight)
    network.save_pretrained(folder)
    return network


def rf_detr(folder):
    config = transformers.RfDetrConfig(
        backbone_config={
            **_SMALL,
            'model_type': 'rf_detr_dinov2',
            'image_size': 96,
            'patch_size': 12,
            'num_windows': 2,
            'out_indices': [1, 2],
            'reshape_hidden_states': True,
        },
        id2label=dict(enumerate(['person', 'motorcycle', 'dining table'])),
        d_model=32,
        decoder_ffn_dim=32,
        decoder_layers=2,
        num_queries=12,
    )
    feed = {'size': {'height': 96, 'width': 96}}
    return _save(transformers.RfDetrForObjectDetection, config, folder, **feed)


def depth_anything(folder, kind='metric'):
    config = transformers.DepthAnythingConfig(
        backbone_config=transformers.Dinov2Config(
            **_SMALL | {'num_hidden_layers': 4},
            image_size=56,
            out_indices=[1, 2, 3, 4],
            reshape_hidden_states=False,
        ),
        reassemble_hidden_size=32,
        neck_hidden_sizes=[8] * 4,
        fusion_hidden_size=8,
        head_hidden_size=8,
        depth_estimation_type=kind,
        max_depth=80,
        initializer_range=0.2,  # With the usual one, every pixel is at 40 m.
    )
    feed = {'size': {'height': 56, 'width': 56}, 'ensure_multiple_of': 14}
    return _save(transformers.DepthAnythingForDepthEstimation, config, folder, **feed)
