"""Loads a checkpoint whose ResNet is timm's into transformers' own, which is the same network.

timm needs torchvision, which has to match the build of torch, and on a Jetson often does not.
"""

from collections.abc import Mapping
from typing import Any

import transformers

_DEPTHS = {'resnet50': [3, 4, 6, 3], 'resnet101': [3, 4, 23, 3]}
_THEIRS, _OURS = r'backbone\.(?:conv_encoder\.)?model\.', 'backbone.model.'


def without_timm(config: Mapping[str, Any]) -> dict[str, object]:
    """Return the options for `from_pretrained`; none for any other kind of checkpoint."""
    backbone = config.get('backbone')
    if backbone not in _DEPTHS or config.get('backbone_config') or config.get('dilation'):
        return {}
    stages = [2, 3, 4] if config.get('num_feature_levels', 1) > 1 else [4]
    resnet = transformers.ResNetConfig(depths=_DEPTHS[backbone], out_indices=stages)
    fields = {name: value for name, value in config.items() if name != 'backbone'}

    names = {}
    for index, (theirs, ours) in enumerate([('conv', 'convolution'), ('bn', 'normalization')]):
        names[rf'{theirs}1\.'] = f'embedder.embedder.{ours}.'
        for stage in range(4):
            block, layer = rf'layer{stage + 1}\.(\d+)\.', rf'encoder.stages.{stage}.layers.\1.'
            names[rf'{block}downsample\.{index}\.'] = f'{layer}shortcut.{ours}.'
            for step in range(3):
                names[rf'{block}{theirs}{step + 1}\.'] = f'{layer}layer.{step}.{ours}.'
    return {
        'config': transformers.AutoConfig.for_model(**fields | {'backbone_config': resnet}),
        'key_mapping': {_THEIRS + theirs: _OURS + ours for theirs, ours in names.items()},
    }
