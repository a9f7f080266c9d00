"""The baseline: the same models through stock transformers, in fp32, one image at a time."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from ego3d_ros.core.arrays import Depth, Rgb
from ego3d_ros.core.frames import FrameSet
from ego3d_ros.core.vlm import Prompt
from ego3d_ros.models.detectors.protocol import Look, Proposals
from ego3d_ros.models.hub import fetch
from ego3d_ros.models.torch_runtime import load_network, load_part, running


@dataclass(frozen=True, eq=False)
class _StockLook:
    image: Rgb
    detect: Callable[[Rgb, Sequence[str]], Proposals]

    def match(self, phrases: Sequence[str]) -> Proposals:
        return self.detect(self.image, phrases)


class StockDetector:
    """A `Detector` that keeps nothing: every set of phrases runs the whole model."""

    def __init__(self, name: str, device: str, threshold: float) -> None:
        folder = fetch(name)
        self.threshold = threshold
        self._processor = load_part(transformers.AutoProcessor, folder)
        self._network = load_network(
            transformers.AutoModelForZeroShotObjectDetection, folder, device
        )

    def look(self, images: Sequence[Rgb]) -> list[Look]:
        """See `Detector`."""
        return [_StockLook(image, self._detect) for image in images]

    def _detect(self, image: Rgb, phrases: Sequence[str]) -> Proposals:
        kind = self._network.config.model_type
        grounds = kind == 'grounding-dino'
        if grounds:
            text = [' '.join(f'{phrase.replace(".", " ")}.' for phrase in phrases)]
        else:
            text = [f'a photo of a {phrase}' for phrase in phrases]
        with running('the baseline detector'), torch.inference_mode():
            inputs = self._processor(
                text=text, images=Image.fromarray(image), truncation=True, return_tensors='pt'
            )
            output = self._network(**inputs.to(self._network.device))
            scores = output.logits[0].sigmoid().cpu().numpy().astype(float)
            centres, sizes = np.hsplit(output.pred_boxes[0].cpu().numpy().astype(float), 2)
        boxes = np.hstack([centres - sizes / 2, centres + sizes / 2])
        if kind == 'owlv2':  # Its boxes are fractions of the image padded to a square.
            boxes *= max(image.shape[:2]) / np.array(image.shape[1::-1] * 2)
        if grounds:  # It scores tokens, and a full stop ends each phrase.
            stop = self._processor.tokenizer.convert_tokens_to_ids('.')
            ends = np.flatnonzero(inputs['input_ids'][0].cpu().numpy() == stop)
            spans = zip((0, *ends), ends, strict=False)
            scores = np.stack([scores[:, a + 1 : b].max(axis=1, initial=0) for a, b in spans], 1)
        return Proposals(boxes, scores)


class StockDepth:
    """A depth network behind its own image processor."""

    def __init__(self, name: str, device: str) -> None:
        folder = fetch(name)
        self._processor = load_part(transformers.AutoImageProcessor, folder)
        self._network = load_network(transformers.AutoModelForDepthEstimation, folder, device)

    def __call__(self, images: Sequence[Rgb]) -> list[Depth]:
        """Return the depth of each image, at its size."""
        return [self._estimate(image) for image in images]

    def _estimate(self, image: Rgb) -> Depth:
        with running('the baseline depth network'), torch.inference_mode():
            inputs = self._processor(images=Image.fromarray(image), return_tensors='pt')
            output = self._network(**inputs.to(self._network.device))
            [result] = self._processor.post_process_depth_estimation(output, [image.shape[:2]])
            return np.asarray(result['predicted_depth'].cpu().numpy())


@dataclass(frozen=True)
class StockPerception:
    """The networks that the published method runs again for each question."""

    detector: StockDetector
    depth: StockDepth | None

    def find(self, frame_set: FrameSet, phrase: str) -> None:
        """Decode every view, and run both networks on it."""
        for frame in frame_set.frames:
            image = frame.decode()
            self.detector.look([image])[0].match([phrase])
            if self.depth:
                self.depth([image])


class StockVlm:
    """A VLM that reads each prompt from the start."""

    def __init__(self, folder: Path, device: str) -> None:
        self._processor = load_part(transformers.AutoProcessor, folder)
        pictures = self._processor.image_processor
        if hasattr(pictures, 'do_image_splitting'):
            # As in the product. Tiles would make the baseline over ten times slower still.
            pictures.do_image_splitting = False
            pictures.size = dict(pictures.max_image_size)
        self._network = load_network(transformers.AutoModelForImageTextToText, folder, device)

    def first_token_s(self, prompt: Prompt, frame_set: FrameSet) -> float:
        """Return the time to the first token, with every full view in place of the pictures."""
        images = {frame.camera: Image.fromarray(frame.decode()) for frame in frame_set.frames}
        started_s = time.perf_counter()
        content: list[dict[str, Any]] = [{'type': 'text', 'text': prompt.instruction}]
        for camera, image in images.items():
            content += [{'type': 'text', 'text': f'\n{camera}:'}, {'type': 'image', 'image': image}]
        content.append({'type': 'text', 'text': '\n'.join(['', *prompt.context, prompt.text])})
        with running('the baseline VLM'), torch.inference_mode():
            inputs = self._processor.apply_chat_template(
                [{'role': 'user', 'content': content}],
                add_generation_prompt=True,
                tokenize=True,
                return_dict=True,
                return_tensors='pt',
            ).to(self._network.device)
            self._network.generate(**inputs, do_sample=False, max_new_tokens=1).cpu()
        return time.perf_counter() - started_s
