"""Builds, keeps and loads TensorRT engines, with only the calls that versions 10.3 to 11 share."""

import importlib
import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from pathlib import Path
from typing import Any

import torch

from ego3d_ros.core.errors import ModelError
from ego3d_ros.models.runtimes.built_files import built_path, write_atomically
from ego3d_ros.models.runtimes.export import INPUT_NAME, graph_file
from ego3d_ros.models.runtimes.network import Network, Precision, Size

_log = logging.getLogger(__name__)

_OLDEST = (10, 3)
_PROGRESS_EVERY_S = 10.0
_WORKSPACE_SHARE = 0.25
"""Of the GPU's memory. The default is all of it, which on a Jetson is also the system's."""


def import_tensorrt() -> Any:
    """Return the `tensorrt` module, which is optional, or raise `ModelError`."""
    try:
        trt = importlib.import_module('tensorrt')
    except (ImportError, OSError) as error:
        raise ModelError(f'TensorRT cannot be imported: {error}') from error
    if tuple(map(int, trt.__version__.split('.')[:2])) < _OLDEST:
        raise ModelError(f'TensorRT is {trt.__version__}, and 10.3 or later is needed')
    return trt


def load_engine(network: Network, size: Size, precision: Precision, batch_size: int) -> Any:
    """Return an engine for 1 to `batch_size` images, building it if none that loads is kept."""
    trt = import_tensorrt()
    path = built_path(
        network,
        size,
        precision,
        f'batch{batch_size}',
        torch.cuda.get_device_name(network.device),
        'sm{}{}'.format(*torch.cuda.get_device_capability(network.device)),
        f'trt{trt.__version__}',
        suffix='.engine',
    )
    if path.is_file():
        if (engine := _deserialise(trt, network.device, path.read_bytes())) is not None:
            return engine
        _log.warning('TensorRT cannot load %s, so it will be built again', path)
    graph = graph_file(network, size, precision)
    _log.info('Building %s. This is done once, and can take minutes', path)
    content = _build_with_progress(trt, network, graph, (batch_size, 3, size[1], size[0]))
    write_atomically(path, content)
    if (engine := _deserialise(trt, network.device, content)) is None:
        raise ModelError('it cannot load the engine that it has just built; see the log')
    return engine


@cache
def _logger(trt: Any) -> Any:
    """Return the one logger: TensorRT keeps using the first that it is given."""

    class Logger(trt.ILogger):  # type: ignore[misc]
        def log(self, severity: Any, message: str) -> None:
            if int(severity) <= int(trt.ILogger.Severity.WARNING):
                _log.warning('TensorRT: %s', message)

    return Logger()


@cache
def _runtime(trt: Any, device: str) -> Any:
    """Return a device's runtime, which must outlive its engines."""
    return trt.Runtime(_logger(trt))


def _deserialise(trt: Any, device: str, content: bytes | memoryview) -> Any:
    with torch.cuda.device(device):
        return _runtime(trt, device).deserialize_cuda_engine(content) if content else None


def _monitor(trt: Any, phases: dict[str, str], cancelled: threading.Event) -> Any:
    """Return a monitor that keeps `phases` up to date, outermost first."""
    totals: dict[str, int] = {}

    class Monitor(trt.IProgressMonitor):  # type: ignore[misc]
        def phase_start(self, phase_name: str, parent_phase: str | None, num_steps: int) -> None:
            totals[phase_name] = num_steps
            phases[phase_name] = f'{phase_name} 0/{num_steps}'

        def step_complete(self, phase_name: str, step: int) -> bool:
            phases[phase_name] = f'{phase_name} {step + 1}/{totals[phase_name]}'
            return not cancelled.is_set()

        def phase_finish(self, phase_name: str) -> None:
            phases.pop(phase_name, None)

    return Monitor()


def _build_with_progress(
    trt: Any, network: Network, graph: Path, shape: tuple[int, ...]
) -> memoryview:
    """Build on another thread, so that this one can report progress and take Ctrl-C."""
    phases: dict[str, str] = {}
    cancelled, started = threading.Event(), time.monotonic()
    monitor = _monitor(trt, phases, cancelled)
    with ThreadPoolExecutor(1, 'tensorrt') as pool:
        building = pool.submit(_build, trt, network.device, graph, shape, monitor)
        try:
            while wait([building], _PROGRESS_EVERY_S).not_done:
                elapsed_s, stage = time.monotonic() - started, ', '.join(list(phases.values()))
                _log.info('Building the %s engine, %.0f s: %s', network.role, elapsed_s, stage)
        finally:
            cancelled.set()
    return building.result()


def _build(trt: Any, device: str, graph: Path, shape: tuple[int, ...], monitor: Any) -> memoryview:
    with torch.cuda.device(device):
        builder = trt.Builder(_logger(trt))
        flags = 1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED)
        definition = builder.create_network(flags)
        parser = trt.OnnxParser(definition, _logger(trt))
        if not parser.parse_from_file(str(graph)):
            errors = (parser.get_error(index).desc() for index in range(parser.num_errors))
            raise ModelError(f'it cannot read {graph}: {"; ".join(errors)}')
        profile = builder.create_optimization_profile()
        profile.set_shape(INPUT_NAME, (1, *shape[1:]), shape, shape)
        config = builder.create_builder_config()
        config.add_optimization_profile(profile)
        workspace_bytes = _WORKSPACE_SHARE * torch.cuda.get_device_properties(device).total_memory
        config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, int(workspace_bytes))
        config.progress_monitor = monitor
        content = builder.build_serialized_network(definition, config)
    if content is None:
        raise ModelError('it could not build an engine; see the log')
    return memoryview(content)
