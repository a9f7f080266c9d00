"""Chooses, fetches and loads the VLM that the settings ask for."""

import logging
import os
import threading
import time
from pathlib import Path

from ego3d_ros.core.deadline import Deadline
from ego3d_ros.core.errors import ModelError
from ego3d_ros.core.settings.vlm import VlmSettings
from ego3d_ros.core.vlm import Prompt, Reply, Vlm
from ego3d_ros.models.hardware import gpu_memory_gb, resolve_profile
from ego3d_ros.models.hub import fetch
from ego3d_ros.models.vlm.backend import Backend, CheckedVlm, OnText, holding
from ego3d_ros.models.vlm.gguf_files import GgufFiles, find_gguf
from ego3d_ros.models.vlm.server_backend import ServerBackend

_log = logging.getLogger(__name__)

_MOST_THREADS = 8
_RETRY_S = 60.0
# For a card with less memory than this, which must also hold perception's 4 GB and a desktop.
_SMALLER_MODELS = ((10, 'Qwen/Qwen3-VL-2B-Instruct-GGUF'), (15, 'Qwen/Qwen3-VL-4B-Instruct-GGUF'))


def describe_vlm(settings: VlmSettings) -> str:
    """Return the back end and the model in a few words, loading nothing."""
    backend, model = choose_vlm(settings)
    if backend == 'openai':
        return f'openai: {model} at {settings.vlm_url}' if model else f'openai: {settings.vlm_url}'
    return f'{backend}: {model}'


def fetch_vlm(settings: VlmSettings) -> Path | None:
    """Download the model if needed, and return where it is; `None` if a server has it."""
    backend, model = choose_vlm(settings)
    if backend == 'openai':
        return None
    return _find_gguf(settings, model).model if backend == 'llama_cpp' else fetch(model)


def load_vlm(settings: VlmSettings) -> Vlm:
    """Load the model now, downloading it if needed, or raise `ModelError`."""
    backend, model = choose_vlm(settings)
    _log.info('Loading the VLM (%s)', describe_vlm(settings))
    if backend == 'openai':
        return CheckedVlm(ServerBackend(settings), settings)
    load = _load_llama if backend == 'llama_cpp' else _load_transformers
    try:
        return CheckedVlm(load(settings, model), settings)
    except (ImportError, OSError, RuntimeError, ValueError, MemoryError) as error:
        raise ModelError(f'cannot load the VLM {model}: {" ".join(str(error).split())}') from error


class LazyVlm:
    """A `Vlm` that is loaded by its first prompt.

    After a failure, prompts fail at once for a minute; the next one then tries again.

    Attributes:
        problem: Why the model could not be loaded, or empty.
    """

    def __init__(self, settings: VlmSettings) -> None:
        self.problem = ''
        self._settings = settings
        self._vlm: Vlm | None = None
        self._retry_at_s = 0.0
        self._lock = threading.Lock()

    @property
    def loaded(self) -> bool:
        """Whether the model is ready."""
        return self._vlm is not None

    def load(self, deadline: Deadline | None = None) -> Vlm:
        """Return the model, or raise `ModelError`. A load under way runs past the deadline."""
        with holding(self._lock, deadline or Deadline()):
            if self._vlm is None and time.monotonic() >= self._retry_at_s:
                try:
                    self._vlm, self.problem = load_vlm(self._settings), ''
                except ModelError as error:
                    _log.warning('There is no VLM: %s', error)
                    self.problem, self._retry_at_s = str(error), time.monotonic() + _RETRY_S
            if self._vlm is None:
                raise ModelError(self.problem)
            return self._vlm

    def generate(self, prompt: Prompt, deadline: Deadline, on_text: OnText | None = None) -> Reply:
        """Return the reply; see `core.vlm.Vlm`."""
        return self.load(deadline).generate(prompt, deadline, on_text)


def choose_vlm(settings: VlmSettings) -> tuple[str, str]:
    """Return the back end and the model."""
    backend, model = settings.vlm_backend, settings.vlm_model
    if backend == 'openai' or (backend == 'auto' and settings.vlm_url):
        return 'openai', model
    model = model or _default_model(settings)
    if backend != 'auto':
        return backend, model
    if not settings.vlm_model:
        return resolve_profile(settings.profile).vlm_backend, model
    folder = Path(model).expanduser()
    is_gguf = any(folder.glob('**/*.gguf')) if folder.is_dir() else 'gguf' in model.lower()
    return 'llama_cpp' if is_gguf else 'transformers', model


def _default_model(settings: VlmSettings) -> str:
    """Return the profile's model, or if `auto` chose `gpu`, the largest that the card holds."""
    profile = resolve_profile(settings.profile)
    if settings.profile != 'auto' or profile.name != 'gpu':
        return profile.vlm_model
    memory_gb = gpu_memory_gb(int(settings.device.partition(':')[2] or 0))
    return next((name for gb, name in _SMALLER_MODELS if memory_gb < gb), profile.vlm_model)


def _find_gguf(settings: VlmSettings, model: str) -> GgufFiles:
    return find_gguf(model, settings.vlm_quantisation, settings.vlm_projector)


def _load_llama(settings: VlmSettings, model: str) -> Backend:
    try:
        from ego3d_ros.models.vlm.llama_backend import LlamaBackend
        from ego3d_ros.models.vlm.llama_library import choose_gpu
    except ModuleNotFoundError as error:
        raise ModelError(
            f'the VLM {model} needs llama-cpp-python, which is in the extra "llama": {error}'
        ) from error
    # The device is settled first, so that a refusal does not follow gigabytes of download.
    gpu = choose_gpu(settings.device, resolve_profile(settings.profile))
    return LlamaBackend(
        _find_gguf(settings, model),
        gpu=gpu,
        context_tokens=settings.vlm_context_tokens,
        threads=settings.vlm_threads or min(_MOST_THREADS, _cores()),
    )


def _load_transformers(settings: VlmSettings, model: str) -> Backend:
    from ego3d_ros.models.torch_runtime import choose_device
    from ego3d_ros.models.vlm.transformers_backend import TransformersBackend

    device = choose_device(settings.device, resolve_profile(settings.profile))
    return TransformersBackend(fetch(model), device)


def _cores() -> int:
    # llama.cpp's threads spin, so it must keep to a limit that was set for a shared machine.
    if (limit := os.environ.get('OMP_NUM_THREADS', '')).isdecimal() and int(limit):
        return int(limit)
    return len(os.sched_getaffinity(0)) if hasattr(os, 'sched_getaffinity') else os.cpu_count() or 1
