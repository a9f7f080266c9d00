"""llama.cpp's log and its devices, which the bindings get wrong or leave out."""

import ctypes
import logging
from collections import deque

import llama_cpp
from llama_cpp import mtmd_cpp as mtmd
from llama_cpp._ggml import libggml

from ego3d_ros.core.errors import ModelError
from ego3d_ros.core.settings.profiles import Profile

_log = logging.getLogger(__name__)

# From ggml.h. The bindings' own table is of an older order, in which an error is a debug message.
_WARNING, _ERROR = 3, 4
_GPU, _INTEGRATED_GPU = 1, 2

_errors: deque[str] = deque(maxlen=3)


def _on_log(level: int, raw: bytes, _data: object) -> None:
    text = ' '.join(raw.decode(errors='replace').split())
    if level == _ERROR and text:
        _errors.append(text)
    # It is logged at once, since after some errors llama.cpp aborts the process.
    levels = {_ERROR: logging.ERROR, _WARNING: logging.WARNING}
    _log.log(levels.get(level, logging.DEBUG), 'llama.cpp: %s', text)


_ON_LOG = llama_cpp.llama_log_callback(_on_log)


def start() -> None:
    """Start the library, with its log going to ours."""
    llama_cpp.llama_log_set(_ON_LOG, ctypes.c_void_p())
    mtmd.mtmd_helper_log_set(_ON_LOG, None)
    llama_cpp.llama_backend_init()
    _errors.clear()


def with_reason(failure: str) -> str:
    """Return what failed, with the errors that llama.cpp has logged since the last failure."""
    reason = '; '.join(_errors)
    _errors.clear()
    return f'{failure}: {reason}' if reason else failure


def choose_gpu(device: str, profile: Profile) -> int | None:
    """Return ggml's handle of the GPU, or `None` for the CPU, which a GPU profile never takes."""
    if device == 'cpu' or (device == 'auto' and profile.name == 'cpu'):
        return None
    start()
    gpus, index = _devices(_GPU) or _devices(_INTEGRATED_GPU), int(device.partition(':')[2] or 0)
    if index < len(gpus):
        return gpus[index]
    if gpus:
        raise ModelError(f'there is no device {device}: llama.cpp counts {len(gpus)}, from 0')
    if device != 'auto' or profile.needs_gpu:
        raise ModelError(
            f'llama-cpp-python sees no GPU (profile {profile.name}, device {device}); build it '
            'with CMAKE_ARGS=-DGGML_CUDA=on, or set device to cpu to run the VLM slowly'
        )
    return None


def _devices(kind: int) -> list[int]:
    count = ctypes.CFUNCTYPE(ctypes.c_size_t)(('ggml_backend_dev_count', libggml))
    get = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t)(('ggml_backend_dev_get', libggml))
    kind_of = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(('ggml_backend_dev_type', libggml))
    return [handle for handle in map(get, range(count())) if kind_of(handle) == kind]
