"""OWL-ViT and OWLv2, split into their image and text towers.

The towers meet only in a dot product, so an image that has been looked at can be asked about a
new phrase for the price of encoding the phrase.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from scipy.special import expit, logit

from ego3d_ros.core.arrays import Rgb
from ego3d_ros.models.array_cache import ArrayCache, Arrays
from ego3d_ros.models.detectors.owl_text import NounEncoder, PhraseEncoder
from ego3d_ros.models.detectors.protocol import Look, Proposals
from ego3d_ros.models.runtimes.executor import Executor
from ego3d_ros.models.runtimes.network import Network, Tensor, Tensors
from ego3d_ros.models.runtimes.plan import RuntimePlan
from ego3d_ros.models.torch_runtime import PixelFeed, load_network, load_part, running

_FAINTEST_COPIED = float(logit(0.005))
"""A box that no phrase gives this logit is not worth copying from a GPU."""

_MOST_SURVEYED = 150
_PROBES = ('person', 'car', 'tree', 'chair', 'door', 'box')
_TOLERANCES = {'scores': 0.05, 'logits': 0.5, 'boxes': 0.02}


@dataclass(frozen=True, eq=False)
class _OwlLook:
    """One image's features, which stay on the device. `select` leaves faint boxes there too."""

    features: Tensors
    encode: PhraseEncoder
    encode_nouns: NounEncoder
    select: bool

    def match(self, phrases: Sequence[str]) -> Proposals:
        with running('matching phrases'):
            logits = _logits(self.features, self.encode(phrases))
            rows = torch.cat([self.features['boxes'], logits], dim=1)
            if self.select:
                rows = rows[logits.amax(dim=1) >= _FAINTEST_COPIED]
            table = rows.cpu().numpy().astype(float)
        return Proposals(table[:, :4], expit(table[:, 4:]))

    def survey(self, nouns: Sequence[str]) -> Proposals:
        with running('surveying an image'):
            logits = _logits(self.features, self.encode_nouns(nouns))
            best = logits.amax(dim=1).topk(min(_MOST_SURVEYED, len(logits))).indices
            names = ('boxes', 'embeddings', 'shift', 'scale')
            parts = [logits[best].sigmoid(), *(self.features[name][best].float() for name in names)]
            table = torch.cat(parts, dim=1).cpu().numpy().astype(float)
        count = len(nouns)
        return Proposals(table[:, count : count + 4], table[:, :count], table[:, count + 4 :])


class OwlDetector:
    """Either generation of the model.

    Attributes:
        sensitivities: What the scores of the labels that it is shy of are to be multiplied by.
    """

    def __init__(
        self, folder: Path, device: str, plan: RuntimePlan, *, cache: bool, role: str
    ) -> None:
        module = load_network(transformers.AutoModelForZeroShotObjectDetection, folder, device)
        towers = getattr(module, module.config.model_type)
        self._encode = PhraseEncoder(towers, load_part(transformers.AutoTokenizer, folder))
        self._encode_nouns = NounEncoder(self._encode)
        self._feed = PixelFeed(folder, device)
        self._device = device
        self._side = module.config.vision_config.image_size
        self._second_generation = module.config.model_type == 'owlv2'
        self.sensitivities = {} if self._second_generation else {'person': 1.6}
        self._cache = ArrayCache(folder, plan.cache_variant(device)) if cache else None
        network = Network(
            role=role,
            folder=folder,
            device=device,
            module=module,
            forward=_image_tower,
            disagreement=partial(_disagreement, self._encode),
        )
        self._executor = Executor(network, plan)
        self._executor.prepare((self._side, self._side))

    @property
    def threshold(self) -> float:
        """See `Detector`."""
        return 0.25 if self._second_generation else 0.12

    def look(self, images: Sequence[Rgb]) -> list[Look]:
        """See `Detector`."""
        with running('the detector'):
            if self._cache is not None:
                return [self._as_look(self._recall(self._cache, image)) for image in images]
            step = self._executor.batch_size
            return [
                self._as_look(features)
                for start in range(0, len(images), step)
                for features in self._features(images[start : start + step])
            ]

    def _as_look(self, features: Tensors) -> Look:
        on_cpu = self._device == 'cpu'
        if on_cpu:  # Here widening takes longer than matching, so it is done once.
            features = {name: tensor.float() for name, tensor in features.items()}
        return _OwlLook(features, self._encode, self._encode_nouns, select=not on_cpu)

    def _recall(self, cache: ArrayCache, image: Rgb) -> Tensors:
        def compute() -> Arrays:
            return {name: rows.cpu().numpy() for name, rows in self._features([image])[0].items()}

        stored = cache.recall(image, compute)
        return {name: torch.from_numpy(rows).to(self._device) for name, rows in stored.items()}

    def _features(self, images: Sequence[Rgb]) -> list[Tensors]:
        # OWL-ViT was trained on stretched images, and OWLv2 on padded ones.
        pixels = self._feed(images, self._side, self._side, pad=self._second_generation)
        batch = dict(self._executor.run(pixels))
        batch['embeddings'] = batch['embeddings'].half()
        if self._second_generation:
            sizes = pixels.new_tensor([image.shape[1::-1] * 2 for image in images])
            batch['boxes'] = batch['boxes'] * (sizes.amax(dim=1, keepdim=True) / sizes)[:, None]
        return [{name: rows[index] for name, rows in batch.items()} for index in range(len(images))]


def _image_tower(module: Any, pixels: Tensor) -> Tensors:
    grid = module.image_embedder(pixels)[0]
    patches, head = grid.flatten(1, 2), module.class_head
    boxes = module.box_predictor(patches, grid)
    centres, sizes = boxes[..., :2], boxes[..., 2:]
    return {
        'boxes': torch.cat([centres - sizes / 2, centres + sizes / 2], dim=-1),
        'embeddings': torch.nn.functional.normalize(head.dense0(patches), dim=-1),
        'shift': head.logit_shift(patches),
        'scale': head.elu(head.logit_scale(patches)) + 1,
    }


def _logits(features: Tensors, queries: Tensor) -> Tensor:
    return (features['embeddings'].float() @ queries + features['shift']) * features['scale']


def _disagreement(encode: PhraseEncoder, expected: Tensors, outputs: Tensors) -> str:
    """Scores show lost detections, and logits show a fault in a frame with nothing to detect."""
    right, given = (_logits(each, encode(_PROBES)) for each in (expected, outputs))
    # Rounding can tip a few background patches a long way, which harms nothing.
    errors = {
        'scores': (right.sigmoid() - given.sigmoid()).abs().max(),
        'logits': (right - given).abs().quantile(0.99),
        'boxes': (expected['boxes'] - outputs['boxes']).abs().quantile(0.99),
    }
    return ', '.join(
        f'{name} differ by {float(error):.2g}'
        for name, error in errors.items()
        if error > _TOLERANCES[name]
    )
