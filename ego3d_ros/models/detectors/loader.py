"""Picks the class that runs a detector checkpoint."""

import logging

from transformers.models.auto.modeling_auto import MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES

from ego3d_ros.core.errors import ModelError
from ego3d_ros.models.detectors.closed_set import ClosedSetNetwork
from ego3d_ros.models.detectors.grounding_dino import GroundingDinoDetector
from ego3d_ros.models.detectors.owl import OwlDetector
from ego3d_ros.models.detectors.protocol import Detector
from ego3d_ros.models.hub import fetch, read_config
from ego3d_ros.models.runtimes.plan import REFERENCE, RuntimePlan

_log = logging.getLogger(__name__)


def load_detector(
    name: str,
    device: str,
    plan: RuntimePlan | None = None,
    *,
    cache: bool = False,
    role: str = 'detector',
) -> Detector:
    """Load an open-vocabulary detector.

    Args:
        name: A hub name or a folder.
        device: A torch device.
        plan: How to run it; by default on torch in fp32, one image at a time.
        cache: Keep OWL's image features on disk.
        role: What the plan's `in_use` and the log call it.
    """
    folder, plan = fetch(name), plan or RuntimePlan()
    kind = read_config(folder).get('model_type')
    if kind in {'owlvit', 'owlv2'}:
        return OwlDetector(folder, device, plan, cache=cache, role=role)
    if kind == 'grounding-dino':
        if plan.contenders != (REFERENCE,):
            _log.info('Grounding DINO runs only on %s', REFERENCE)
        plan.in_use[f'{role}_runtime'] = f'{REFERENCE} on {device}'
        return GroundingDinoDetector(folder, device)
    raise ModelError(f'{name} is a {kind} model, and not OWL-ViT, OWLv2 or Grounding DINO')


def load_closed_detector(
    name: str, device: str, plan: RuntimePlan | None = None, *, cache: bool = False
) -> ClosedSetNetwork:
    """Load a detector of fixed classes. The arguments are those of `load_detector`."""
    folder = fetch(name)
    kind = read_config(folder).get('model_type')
    if kind not in MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES:
        raise ModelError(
            f'{name} is a {kind} model; a detector is OWL-ViT, OWLv2, Grounding DINO, or one of '
            "transformers' object detectors, such as DETR, D-FINE or RF-DETR"
        )
    return ClosedSetNetwork(folder, device, plan or RuntimePlan(), cache=cache)
