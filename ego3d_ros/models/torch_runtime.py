"""Loading a transformers checkpoint onto a device, and feeding it pictures."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
import transformers

from ego3d_ros.core.arrays import Rgb
from ego3d_ros.core.errors import Ego3dError, ModelError
from ego3d_ros.core.settings.profiles import Profile
from ego3d_ros.models.hub import read_config

_log = logging.getLogger(__name__)


def choose_device(requested: str, profile: Profile) -> str:
    """Return the torch device to use. A GPU profile never falls back to the CPU by itself."""
    if requested == 'cpu' or (requested == 'auto' and profile.name == 'cpu'):
        return 'cpu'
    if torch.cuda.is_available():
        if int(requested.partition(':')[2] or 0) >= (count := torch.cuda.device_count()):
            raise ModelError(f'there is no device {requested}: torch sees {count}, from cuda:0')
        return 'cuda' if requested == 'auto' else requested
    if requested != 'auto' or profile.needs_gpu:
        raise ModelError(
            f'torch {torch.__version__} sees no CUDA GPU (profile {profile.name}, device '
            f'{requested}); use profile cpu, or set device to cpu to run these models slowly'
        )
    return 'cpu'


def load_part(loader: Any, folder: Path, **options: object) -> Any:
    """Load a tokenizer, processor or network from a folder, never running code found in it."""
    transformers.logging.disable_progress_bar()
    try:
        return loader.from_pretrained(
            folder, trust_remote_code=False, local_files_only=True, **options
        )
    except Exception as error:  # transformers, tokenizers and safetensors share no error class.
        raise ModelError(f'cannot load the model in {folder}: {error}') from error


def load_network(
    loader: Any, folder: Path, device: str, dtype: Any = torch.float32, **options: object
) -> Any:
    """Load a network for inference, from the safetensors in a folder and nothing else."""
    config = read_config(folder)
    if config.get('backbone') and not config.get('backbone_config') and 'config' not in options:
        raise ModelError(f'the model in {folder} needs the hub at every start: no backbone_config')
    if 'safetensors' not in config.get('transformers_weights', 'safetensors'):
        raise ModelError(f'the model in {folder} has its weights in a pickle, not in safetensors')
    # A checkpoint's own choice of attention can be code on the hub, whatever `trust_remote_code`.
    options |= {'use_safetensors': True, 'dtype': dtype, 'attn_implementation': None}
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # Its table of spare weights would fill the log.
    try:
        network, report = load_part(loader, folder, output_loading_info=True, **options)
    finally:
        transformers.logging.set_verbosity(verbosity)
    if lacking := sorted(report['missing_keys']):
        _log.warning('%s lacks %d weights, such as %s', folder, len(lacking), lacking[0])
    try:
        return network.to(device).eval()
    except RuntimeError as error:
        raise ModelError(f'cannot move the model in {folder} to {device}: {error}') from error


def one_line(error: BaseException) -> str:
    """Return the first line of a library's error."""
    return str(error).strip().partition('\n')[0] or type(error).__name__


@contextmanager
def running(what: str) -> Iterator[None]:
    """Turn a failure of inference, such as running out of memory, into a `ModelError`."""
    try:
        yield
    except Ego3dError:
        raise
    except Exception as error:  # ONNX Runtime's errors derive from nothing narrower.
        raise ModelError(f'{what} failed: {one_line(error)}') from error


class PixelFeed:
    """Pads, resizes and normalises images as a checkpoint expects, on its device."""

    def __init__(self, folder: Path, device: str) -> None:
        if (folder / 'preprocessor_config.json').exists():
            self.config = read_config(folder, 'preprocessor_config.json')
        else:
            self.config = read_config(folder, 'processor_config.json')['image_processor']
        self._device = device
        mean, std = [0.0] * 3, [1.0] * 3
        if self.config.get('do_normalize', True):
            mean, std = self.config['image_mean'], self.config['image_std']
        self._mean, self._std = torch.tensor([mean, std], device=device).view(2, 3, 1, 1) * 255

    def __call__(self, images: Sequence[Rgb], width: int, height: int, *, pad: bool = False) -> Any:
        """Return N x 3 x height x width. `pad` first squares each image with black."""
        resize = _resize_with_opencv if self._device == 'cpu' else _resize_with_torch
        batch = torch.empty((len(images), 3, height, width), device=self._device)
        for index, image in enumerate(images):
            batch[index] = resize(image, width, height, pad, self._device)
        return batch.sub_(self._mean).div_(self._std)


def _resize_with_opencv(image: Rgb, width: int, height: int, pad: bool, device: str) -> Any:
    if pad:
        side = max(image.shape[:2])
        margins = ((0, side - image.shape[0]), (0, side - image.shape[1]), (0, 0))
        image = np.pad(image, margins)
    shrinking = width <= image.shape[1] and height <= image.shape[0]
    method = cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC
    resized = cv2.resize(image, (width, height), interpolation=method)
    return torch.from_numpy(resized).to(device).permute(2, 0, 1)


def _resize_with_torch(image: Rgb, width: int, height: int, pad: bool, device: str) -> Any:
    """The same to within a few grey levels, with only the bytes crossing to the device."""
    # torch takes neither the negative strides of a turned image nor a message's read-only bytes.
    uploaded = torch.from_numpy(np.require(image, requirements=['C', 'W'])).to(device)
    pixels = uploaded.permute(2, 0, 1)[None].float()
    if pad:
        side = max(image.shape[:2])
        margins = (0, side - image.shape[1], 0, side - image.shape[0])
        pixels = torch.nn.functional.pad(pixels, margins)
    shrinking = width <= pixels.shape[3] and height <= pixels.shape[2]
    method = 'bilinear' if shrinking else 'bicubic'
    resized = torch.nn.functional.interpolate(
        pixels, (height, width), mode=method, antialias=shrinking
    )
    return resized[0].clamp_(0, 255)
