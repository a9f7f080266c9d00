"""Loads a profile's models and builds the perceiver."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from ego3d_ros.core.arrays import Depth, Rgb
from ego3d_ros.core.errors import InputError, ModelError
from ego3d_ros.core.notice import Notice, NoticeCode
from ego3d_ros.core.settings.inputs import InputSettings
from ego3d_ros.core.settings.perception import Environment, PerceptionSettings
from ego3d_ros.models.hardware import has_cuda, resolve_profile
from ego3d_ros.models.hub import fetch, is_fetched, read_config
from ego3d_ros.perception.masks import load_masks
from ego3d_ros.perception.perceiver import Perceiver
from ego3d_ros.perception.priors import priors_by_environment
from ego3d_ros.perception.ranging.network_depth import DepthModel

if TYPE_CHECKING:
    from ego3d_ros.models.depth import DepthNetwork
    from ego3d_ros.models.detectors.closed_set import ClosedSetNetwork
    from ego3d_ros.models.detectors.protocol import Detector
    from ego3d_ros.models.runtimes.plan import RuntimePlan

_log = logging.getLogger(__name__)

_TILES_PER_IMAGE = 2
_DEPTH_ROLES = ('depth', 'depth_indoor')
_OPEN_MODELS = ('owlvit', 'owlv2', 'grounding-dino')


@dataclass(frozen=True, kw_only=True)
class _Networks:
    """`in_use` and `notices` are those of their `RuntimePlan`."""

    closed: 'ClosedSetNetwork | None' = None
    open: 'Detector | None' = None
    depths: Mapping[str, 'DepthNetwork'] = field(default_factory=dict)
    in_use: dict[str, str] = field(default_factory=dict)
    notices: Sequence[Notice] = ()


def model_names(settings: PerceptionSettings) -> dict[str, str]:
    """Return the hub name or folder of the model in each role that has one. Imports no torch.

    `detector` looks at every image, and `open_detector` helps it unless it is known to take
    phrases itself. Where the images choose the environment, `depth_indoor` has the `depth`
    network's other weights.
    """
    profile = resolve_profile(settings.profile)
    detector = settings.detector_model or profile.detector_model
    helper = settings.open_detector_model or profile.open_detector_model
    if detector == 'none':
        helper = settings.open_detector_model or 'none'
    elif (detector == helper and not settings.open_detector_model) or takes_phrases(detector):
        helper = 'none'
    weights = dict.fromkeys(_depth_names(settings).values())
    names = {'detector': detector, 'open_detector': helper}
    names |= zip(_DEPTH_ROLES, weights, strict=False)
    return {role: name for role, name in names.items() if name != 'none'}


def require_a_detector(settings: PerceptionSettings, inputs: InputSettings) -> None:
    """Raise `InputError` if neither a network nor a topic would give boxes."""
    has_network = settings.detector_model != 'none' or 'open_detector' in model_names(settings)
    if not (has_network or inputs.detection_topics):
        raise InputError(
            "nothing would detect: 'detector_model' is none, and 'detection_topics' is empty"
        )


def check_kind(role: str, name: str) -> None:
    """Raise `ModelError` if a model is here, and cannot fill its role. Imports no torch."""
    if not is_fetched(name):
        return
    hint = '' if role in _DEPTH_ROLES else "; for a detector of another kind see 'detection_topics'"
    try:
        config = read_config(fetch(name))
    except ModelError as error:
        raise ModelError(f'{error}{hint}') from error
    kind, classes = config.get('model_type'), config.get('architectures')
    if role == 'open_detector':
        wanted, fits = 'OWL-ViT, OWLv2 or Grounding DINO', kind in _OPEN_MODELS
    else:
        wanted = 'a depth network' if role in _DEPTH_ROLES else 'an object detector'
        head = 'ForDepthEstimation' if role in _DEPTH_ROLES else 'ForObjectDetection'
        fits = not classes or head in str(classes)
    if not fits:
        raise ModelError(f'{name} is a {kind} model, and not {wanted}{hint}')


def build_perceiver(
    settings: PerceptionSettings, *, agent: str = 'ego', cache: bool = False
) -> Perceiver:
    """Load the models. It carries on without a depth network or the profile's closed-set detector.

    Args:
        settings: The profile and its overrides.
        agent: The name in the maps.
        cache: Keep the networks' outputs on disk, for runs that are repeated.
    """
    return perceiver_factory(settings, cache=cache)(agent=agent)


def perceiver_factory(settings: PerceptionSettings, *, cache: bool = False) -> partial[Perceiver]:
    """Load the models, and return what makes perceivers that share them and nothing else."""
    # Refuse bad files before the slow part.
    priors_by_environment(settings), load_masks(settings.mask_folder)
    roles = model_names(settings)
    for role in ('detector', 'open_detector'):
        if role in roles and getattr(settings, f'{role}_model'):
            check_kind(role, roles[role])
    networks = _load_networks(settings, cache=cache) if roles else _Networks()
    depths = networks.depths
    estimators = {
        name: partial(_estimate_depth, network, list(depths.values()))
        for name, network in depths.items()
    }
    names = _depth_names(settings)
    return partial(
        Perceiver,
        settings,
        detector=networks.open,
        closed_detector=networks.closed,
        depth_models={
            where: DepthModel(
                estimators[name],
                depths[name].ceiling_m,
                depths[name].focal_length(outdoors=where == 'outdoor'),
            )
            for where, name in names.items()
            if name in estimators
        },
        models=networks.in_use,
        notices=networks.notices,
    )


def builds_ahead(settings: PerceptionSettings) -> bool:
    """Whether `build_runtimes` may have anything to do on this machine. Imports no torch."""
    on_cpu = settings.device == 'cpu' or (
        settings.device == 'auto' and resolve_profile(settings.profile).name == 'cpu'
    )
    if on_cpu:
        names = model_names(settings)
        is_closed = 'detector' in names and not takes_phrases(names['detector'])
        return settings.runtime == 'onnx' or (settings.runtime == 'auto' and is_closed)
    return settings.runtime != 'torch' and has_cuda()


def build_runtimes(settings: PerceptionSettings, image_sizes: Sequence[tuple[int, int]]) -> None:
    """Export the graphs and build the engines that a first start would, or raise `ModelError`.

    Args:
        settings: As they will be on the robot.
        image_sizes: The width and height of its upright images, which shape some networks.
    """
    networks = _load_networks(settings, cache=False)
    for network in filter(None, (networks.closed, *networks.depths.values())):
        for size in image_sizes:
            network.prepare(*size)
    if networks.notices:
        raise ModelError('; '.join(notice.text for notice in networks.notices))


def takes_phrases(name: str) -> bool:
    """Whether a detector is here, and has an open vocabulary."""
    try:
        return (
            bool(name)
            and is_fetched(name)
            and read_config(fetch(name)).get('model_type') in _OPEN_MODELS
        )
    except ModelError:
        return False


def _depth_names(settings: PerceptionSettings) -> dict[Environment, str]:
    """Return the depth network's weights for each environment that may come into use."""
    profile, environments = resolve_profile(settings.profile), settings.environments
    if not (settings.detector_model or profile.tells_environment):
        environments = environments[:1]
    if settings.detector_model == 'none' and not settings.depth_model:
        return {}
    names = {
        where: settings.depth_model
        or profile.depth_model.format(environment='Outdoor' if where == 'outdoor' else 'Indoor')
        for where in environments
    }
    return {where: name for where, name in names.items() if name != 'none'}


def _estimate_depth(
    network: 'DepthNetwork', networks: Sequence['DepthNetwork'], images: Sequence[Rgb]
) -> list[Depth]:
    # An engine takes minutes to build, which must happen at the start and not in a doorway.
    for each in networks:
        for image in images:
            each.prepare(image.shape[1], image.shape[0])
    return network.batch(images)


def _load_networks(settings: PerceptionSettings, *, cache: bool) -> _Networks:
    from ego3d_ros.models.depth import DepthNetwork
    from ego3d_ros.models.runtimes.plan import plan_runtimes
    from ego3d_ros.models.torch_runtime import choose_device

    profile = resolve_profile(settings.profile)
    device = choose_device(settings.device, profile)
    if settings.detector_model not in ('', 'none'):
        fetch(settings.detector_model)  # Its kind decides what else is needed.
    names = model_names(settings)
    plan = replace(plan_runtimes(settings, device), in_use=names)
    runtimes = ' or '.join(map(str, plan.contenders))
    _log.info('Profile %s on %s, %s: %s', profile.name, device, runtimes, ', '.join(names.values()))
    closed, open_detector = _load_detectors(settings, device, plan, cache=cache)
    depths, errors = {}, []
    for role in [role for role in _DEPTH_ROLES if role in names]:
        try:
            depths[names[role]] = DepthNetwork(names[role], device, plan, cache=cache)
        except ModelError as error:
            _log.warning('Cannot use the depth network %s: %s', names.pop(role), error)
            errors.append(error)
    if errors and not depths:  # With one of two, the maps warn only where the other is needed.
        text = f'Ranging without a depth network: {errors[0]}'
        plan.notices.append(Notice(NoticeCode.DEPTH_UNAVAILABLE, text))
    return _Networks(
        closed=closed, open=open_detector, depths=depths, in_use=names, notices=plan.notices
    )


def _load_detectors(
    settings: PerceptionSettings, device: str, plan: 'RuntimePlan', *, cache: bool
) -> tuple['ClosedSetNetwork | None', 'Detector | None']:
    from ego3d_ros.models.detectors.loader import load_closed_detector, load_detector

    names, closed = plan.in_use, None
    if settings.tiling and device != 'cpu':
        plan = replace(plan, batch_size=plan.batch_size * _TILES_PER_IMAGE)
    if 'detector' in names:
        try:
            fetch(names['detector'])
            if not takes_phrases(names['detector']):
                closed = load_closed_detector(names['detector'], device, plan, cache=cache)
        except ModelError as error:
            if settings.detector_model or 'open_detector' not in names:
                raise
            names['detector'] = names.pop('open_detector')
            text = f'Detecting with {names["detector"]} alone, which is slower: {error}'
            _log.warning('%s', text)
            plan.notices.append(Notice(NoticeCode.RUNTIME_FALLBACK, text))
    role = 'open_detector' if closed or 'detector' not in names else 'detector'
    if role not in names:
        return closed, None
    return closed, load_detector(names[role], device, plan, cache=cache, role=role)
