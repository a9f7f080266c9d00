"""Profiles: which models suit which hardware."""

from dataclasses import dataclass
from typing import Literal

ProfileChoice = Literal['auto', 'cpu', 'jetson', 'gpu', 'paper']


@dataclass(frozen=True, kw_only=True)
class Profile:
    """Hub names of a profile's models. `{environment}` stands for `Outdoor` or `Indoor`.

    Attributes:
        detector_model: What looks at every image.
        open_detector_model: What finds the rest, if that has fixed classes.
        tells_environment: Whether its detector can choose `environment` from the images.
    """

    name: str
    needs_gpu: bool
    detector_model: str
    open_detector_model: str
    depth_model: str
    vlm_backend: Literal['transformers', 'llama_cpp']
    vlm_model: str
    tells_environment: bool = True


_DEPTH_SMALL = 'depth-anything/Depth-Anything-V2-Metric-{environment}-Small-hf'

PROFILES = {
    profile.name: profile
    for profile in (
        Profile(
            name='cpu',
            needs_gpu=False,
            detector_model='facebook/detr-resnet-50',
            open_detector_model='google/owlvit-base-patch32',
            depth_model='none',
            vlm_backend='transformers',
            vlm_model='HuggingFaceTB/SmolVLM-256M-Instruct',
        ),
        Profile(
            name='jetson',
            needs_gpu=True,
            detector_model='ustc-community/dfine-small-coco',
            open_detector_model='google/owlvit-base-patch32',
            depth_model=_DEPTH_SMALL,
            vlm_backend='llama_cpp',
            vlm_model='Qwen/Qwen3-VL-2B-Instruct-GGUF',
        ),
        Profile(
            name='gpu',
            needs_gpu=True,
            detector_model='ustc-community/dfine-xlarge-coco',
            open_detector_model='google/owlv2-base-patch16-ensemble',
            depth_model=_DEPTH_SMALL,
            vlm_backend='llama_cpp',
            vlm_model='Qwen/Qwen3-VL-8B-Instruct-GGUF',
        ),
        Profile(
            name='paper',
            needs_gpu=False,
            detector_model='IDEA-Research/grounding-dino-base',
            open_detector_model='IDEA-Research/grounding-dino-base',
            depth_model='depth-anything/Depth-Anything-V2-Metric-{environment}-Large-hf',
            tells_environment=False,
            vlm_backend='llama_cpp',
            vlm_model='Qwen/Qwen3-VL-8B-Instruct-GGUF',
        ),
    )
}
