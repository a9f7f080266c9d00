"""Picks the class that runs a detector checkpoint."""

import logging

from ego3d_ros.core.errors import ModelError
from ego3d_ros.models.detectors.grounding_dino import GroundingDinoDetector
from ego3d_ros.models.detectors.owl import OwlDetector
from ego3d_ros.models.detectors.protocol import Detector
from ego3d_ros.models.hub import fetch
from ego3d_ros.models.runtimes.plan import REFERENCE, RuntimePlan
from ego3d_ros.models.torch_runtime import read_config

_log = logging.getLogger(__name__)


def load_detector(
    name: str, device: str, plan: RuntimePlan | None = None, *, cache: bool = False
) -> Detector:
    """Load a detector.

    Args:
        name: A hub name or a folder.
        device: A torch device.
        plan: How to run it; by default on torch in fp32, one image at a time.
        cache: Keep OWL's image features on disk.
    """
    folder, plan = fetch(name), plan or RuntimePlan()
    kind = read_config(folder).get('model_type')
    if kind in {'owlvit', 'owlv2'}:
        return OwlDetector(folder, device, plan, cache=cache)
    if kind == 'grounding-dino':
        if plan.contenders != (REFERENCE,):
            _log.info('Grounding DINO runs only on %s', REFERENCE)
        plan.in_use['detector_runtime'] = f'{REFERENCE} on {device}'
        return GroundingDinoDetector(folder, device)
    raise ModelError(f'{name} is a {kind} model; a detector is OWL-ViT, OWLv2 or Grounding DINO')
