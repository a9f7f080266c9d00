"""Checks the GPU, the libraries that are known to clash, and the disk."""

import os
import platform
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

import cv2
import numpy as np

from ego3d_ros.core.errors import ModelError, NoMemoryError, StoreError
from ego3d_ros.core.notice import NoticeCode
from ego3d_ros.core.settings.memory import StoreSettings
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.doctor.findings import Finding
from ego3d_ros.memory.store.location import Database
from ego3d_ros.memory.store.reader import MemoryReader
from ego3d_ros.models.hardware import has_cuda, resolve_profile
from ego3d_ros.pipeline.memory import memory_location

_BYTES_PER_MB = 1e6
_FORGETTING_NEEDS = 3  # The file, and twice as much again while it is rewritten.


def check_machine(values: Mapping[str, object], agent: str) -> Iterator[Finding]:
    """Yield what this machine would make of the nodes, run with these parameters."""
    yield _libraries()
    yield from _gpu(PerceptionSettings.pick(values))
    settings = StoreSettings.pick(values)
    memory = memory_location(settings, agent)
    yield (
        _database(memory) if isinstance(memory, Database) else _memory(memory, settings.max_disk_mb)
    )


def free_mb(path: Path) -> float:
    """Return the room on the disk that holds a path, or will."""
    return shutil.disk_usage(_existing(path)).free / _BYTES_PER_MB


def _existing(path: Path) -> Path:
    return next(each for each in (path, *path.absolute().parents) if os.access(each, os.F_OK))


def _libraries() -> Finding:
    text = f'Python {platform.python_version()}, NumPy {np.__version__}, OpenCV {cv2.__version__}'
    if int(cv2.__version__.partition('.')[0]) < 5:
        return Finding('machine', 'ok', 'libraries', text)
    fix = "pip install 'opencv-python-headless<5'"
    return Finding('machine', 'fail', 'opencv', f'{text}: cv_bridge breaks on OpenCV 5', fix)


def _gpu(settings: PerceptionSettings) -> Iterator[Finding]:
    profile = resolve_profile(settings.profile)
    if settings.device == 'cpu' or (settings.device == 'auto' and profile.name == 'cpu'):
        why = 'as it was told to' if has_cuda() else 'since there is no NVIDIA GPU'
        text = f'profile {profile.name} runs on {os.cpu_count()} CPU cores, {why}'
        yield Finding('machine', 'ok', 'device', f'{text}; expect seconds for each map')
        return

    import torch

    from ego3d_ros.models.runtimes.plan import plan_runtimes
    from ego3d_ros.models.torch_runtime import choose_device, running

    try:
        device = choose_device(settings.device, profile)
        runtimes = [each.name for each in plan_runtimes(settings, device).contenders]
        # A build with no kernels for this GPU still says that CUDA is available.
        with running(f'torch {torch.__version__} on {device}'):
            torch.ones(1, device=device).add(1).item()
    except ModelError as error:
        build = f'CUDA {torch.version.cuda}' if torch.version.cuda else 'the CPU'
        fix = f'This torch is built for {build}. Install one for this GPU and its driver'
        fix = f'{fix}; see docs/install.md.' if has_cuda() else 'See that `nvidia-smi` shows a GPU.'
        yield Finding('machine', 'fail', 'no_gpu', str(error), fix)
        return
    name = 'the CPU' if device == 'cpu' else torch.cuda.get_device_name(device)
    text = f'profile {profile.name} runs on {name}, through {" or ".join(runtimes)}'
    yield Finding('machine', 'ok', 'device', text)
    if device != 'cpu' and settings.runtime == 'auto' and 'tensorrt' not in runtimes:
        fix = 'It may be faster than torch; see docs/runtimes.md.'
        yield Finding('machine', 'warn', 'no_tensorrt', 'TensorRT cannot be imported', fix)


def _database(database: Database) -> Finding:
    try:
        text = _state_of(database)
    except StoreError as error:
        fix = 'See docs/postgres.md.'
        return Finding('machine', 'fail', NoticeCode.MEMORY_UNAVAILABLE, str(error), fix)
    return Finding('machine', 'ok', 'disk', text)


def _state_of(database: Database) -> str:
    try:
        with MemoryReader(database) as reader:
            return f'the memory is {database}, with {reader.used_bytes() / _BYTES_PER_MB:,.0f} MB'
    except NoMemoryError:
        from ego3d_ros.memory.store.postgres.schema import check_creatable

        check_creatable(database)
        return f'{database} is ready, and has no memory yet'


def _memory(file: Path, limit_mb: float) -> Finding:
    elsewhere = "Name another in 'memory_file'."
    nearest = _existing(file)
    if not os.access(nearest, os.W_OK) or (nearest != file and not nearest.is_dir()):
        text = f'the memory file {file} cannot be written'
        return Finding('machine', 'fail', NoticeCode.MEMORY_UNAVAILABLE, text, elsewhere)
    if nearest == file:
        try:
            MemoryReader(file).close()
        except StoreError as error:
            fix = f'Move it aside. Or: {elsewhere.lower()}'
            return Finding('machine', 'fail', NoticeCode.MEMORY_UNAVAILABLE, str(error), fix)
    room_mb = free_mb(file) + (file.stat().st_size / _BYTES_PER_MB if nearest == file else 0)
    text = f'the memory file is {file}, with room for {room_mb / 1000:.1f} GB'
    if room_mb >= _FORGETTING_NEEDS * limit_mb:
        return Finding('machine', 'ok', 'disk', text)
    fix = f"Free some space, or lower 'max_disk_mb' to {room_mb / _FORGETTING_NEEDS:.0f}."
    text += f", and forgetting can need {_FORGETTING_NEEDS} times 'max_disk_mb' ({limit_mb:g})"
    return Finding('machine', 'warn', 'disk_low', text, fix)
