"""Checks that each model is here and can be run, without loading or downloading one."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from huggingface_hub.constants import HF_HUB_CACHE

from ego3d_ros.core.errors import InputError, ModelError
from ego3d_ros.core.settings.history import HistorySettings
from ego3d_ros.core.settings.inputs import InputSettings
from ego3d_ros.core.settings.nodes import VlmClientSettings
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.core.settings.vlm import VlmSettings
from ego3d_ros.doctor.findings import Finding
from ego3d_ros.doctor.machine import free_mb
from ego3d_ros.models.embedder import EMBEDDER_FILES
from ego3d_ros.models.hardware import resolve_profile
from ego3d_ros.models.hub import is_fetched, is_path
from ego3d_ros.models.vlm.loader import choose_vlm, describe_vlm
from ego3d_ros.pipeline.perceiver import check_kind, model_names, require_a_detector

_LARGEST_PROFILE_MB = 10_000


def check_models(values: Mapping[str, object]) -> Iterator[Finding]:
    """Yield a finding for each model that these parameters call for."""
    settings, inputs = PerceptionSettings.pick(values), InputSettings.pick(values)
    try:
        require_a_detector(settings, inputs)
    except InputError as error:
        yield Finding('models', 'fail', 'no_detector', str(error), 'Set one of them.')
    found = [_network(role, name) for role, name in model_names(settings).items()]
    if (embedder := HistorySettings.pick(values).embedding_model) != 'none':
        found.append(_model('embedder', embedder, is_fetched(embedder, EMBEDDER_FILES)))
    if VlmClientSettings.pick(values).vlm == 'local':
        found += _vlm(VlmSettings.pick(values))
    yield from found
    room_mb = free_mb(Path(HF_HUB_CACHE))
    if room_mb < _LARGEST_PROFILE_MB and any(each.code == 'model_not_fetched' for each in found):
        text = f'{HF_HUB_CACHE} has room for only {room_mb / 1000:.1f} GB of downloads'
        yield Finding('models', 'warn', 'disk_low', text, 'Point HF_HOME at a larger disk.')


def _network(role: str, name: str) -> Finding:
    try:
        check_kind(role, name)
    except ModelError as error:
        fix = 'Name another model; docs/detectors.md and docs/models.md say which fit.'
        return Finding('models', 'fail', 'model_unfit', f'{role}: {error}', fix)
    return _model(role, name, is_fetched(name))


def _model(role: str, name: str, is_here: bool) -> Finding:
    if is_here:
        return Finding('models', 'ok', 'model', f'{role}: {name}')
    if is_path(name):
        text = f'{role}: {name} does not exist'
        return Finding('models', 'fail', 'model_missing', text, 'Correct the path.')
    text = f'{role}: {name} is not here yet, so the first start needs the network'
    fix = 'Run `ego3d models pull` with the same profile and parameters.'
    return Finding('models', 'warn', 'model_not_fetched', text, fix)


def _vlm(settings: VlmSettings) -> Iterator[Finding]:
    backend, name = choose_vlm(settings)
    if backend == 'openai':
        yield Finding('models', 'ok', 'model', f'vlm: {describe_vlm(settings)} (not contacted)')
    elif backend == 'transformers':
        yield _model('vlm', name, is_fetched(name))
    else:
        yield _model('vlm', name, is_fetched(name, ('**/*.gguf',)))
        try:
            from ego3d_ros.models.vlm.llama_library import choose_gpu

            choose_gpu(settings.device, resolve_profile(settings.profile))
        except (ImportError, OSError, RuntimeError, ModelError) as error:
            fix = 'Build llama.cpp as in docs/install.md, or launch with vlm:=none.'
            yield Finding('models', 'fail', 'no_llama', f'the VLM cannot run: {error}', fix)
