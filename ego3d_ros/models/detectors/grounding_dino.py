"""Grounding DINO, the detector of the published Ego3D-VLM.

It mixes text and image in every layer, so each new phrase costs a whole pass.
"""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import transformers

from ego3d_ros.core.arrays import Floats, Rgb
from ego3d_ros.core.errors import ModelError
from ego3d_ros.models.detectors.protocol import Look, Proposals
from ego3d_ros.models.torch_runtime import PixelFeed, load_network, load_part, running

_TEXT_THRESHOLD = 0.3  # The paper's.


@dataclass(frozen=True, eq=False)
class _DinoLook:
    image: Rgb
    propose: Callable[[Rgb, Sequence[str]], Proposals]

    def match(self, phrases: Sequence[str]) -> Proposals:
        return self.propose(self.image, phrases)


class GroundingDinoDetector:
    """The model, always on torch in fp32. A phrase scores what its best token does."""

    def __init__(self, folder: Path, device: str) -> None:
        self._network = load_network(
            transformers.AutoModelForZeroShotObjectDetection, folder, device
        )
        self._tokenizer = load_part(transformers.AutoTokenizer, folder)
        self._feed = PixelFeed(folder, device)
        self._device = device
        self._lock = threading.Lock()

    @property
    def threshold(self) -> float:
        """The paper's box threshold."""
        return 0.4

    def look(self, images: Sequence[Rgb]) -> list[Look]:
        """See `Detector`."""
        return [_DinoLook(image, self._propose) for image in images]

    def ground(self, image: Rgb, text: str, threshold: float) -> list[tuple[str, float, Floats]]:
        """Box what a text's sentences name. A box is called by the words that score on it."""
        sentences = [each for each in text.split('.') if each.strip()]
        boxes, token_scores, token_ids, spans = self._run(image, sentences)
        words = [at for span in spans for at in range(span.start, span.stop)]
        found = []
        for at in np.flatnonzero(token_scores.max(axis=1) > threshold):
            if named := [token_ids[w] for w in words if token_scores[at, w] > _TEXT_THRESHOLD]:
                with self._lock:
                    label = str(self._tokenizer.decode(named))
                found.append((label, float(token_scores[at].max()), boxes[at]))
        return found

    def _propose(self, image: Rgb, phrases: Sequence[str]) -> Proposals:
        boxes, token_scores, _, spans = self._run(image, phrases)
        scores = [token_scores[:, span].max(axis=1, initial=0) for span in spans]
        return Proposals(boxes, np.stack(scores, axis=1))

    def _run(
        self, image: Rgb, phrases: Sequence[str]
    ) -> tuple[Floats, Floats, list[int], list[slice]]:
        """Return the boxes, their scores for each token, and the caption."""
        height, width = image.shape[:2]
        limits = self._feed.config['size']
        scale = min(
            limits['shortest_edge'] / min(width, height),
            limits['longest_edge'] / max(width, height),
        )
        with self._lock, running('the detector'), torch.inference_mode():
            token_ids, spans = self._caption(phrases)
            tokens = torch.tensor([token_ids], device=self._device)
            output = self._network(
                pixel_values=self._feed([image], round(width * scale), round(height * scale)),
                input_ids=tokens,
                attention_mask=torch.ones_like(tokens),
                token_type_ids=torch.zeros_like(tokens),
            )
            token_scores = output.logits[0].sigmoid().cpu().numpy().astype(float)
            centres, sizes = np.hsplit(output.pred_boxes[0].cpu().numpy().astype(float), 2)
        return np.hstack([centres - sizes / 2, centres + sizes / 2]), token_scores, token_ids, spans

    def _caption(self, phrases: Sequence[str]) -> tuple[list[int], list[slice]]:
        """Return the tokens of "a. b. c.", and where each phrase lies in them."""
        stop = self._tokenizer.convert_tokens_to_ids('.')
        token_ids, spans = [self._tokenizer.cls_token_id], []
        for phrase in phrases:
            words = phrase.lower().replace('.', ' ').replace('?', ' ')
            tokens = self._tokenizer.encode(words, add_special_tokens=False)
            spans.append(slice(len(token_ids), len(token_ids) + len(tokens)))
            token_ids += [*tokens, stop]
        token_ids.append(self._tokenizer.sep_token_id)
        if len(token_ids) > (limit := self._network.config.max_text_len):
            raise ModelError(
                f'the vocabulary or question takes {len(token_ids)} tokens, '
                f'and Grounding DINO reads {limit}'
            )
        return token_ids, spans
