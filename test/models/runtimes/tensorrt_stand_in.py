"""A stand-in for TensorRT and CUDA, which need a GPU.

Its "engine" is the ONNX graph, which ONNX Runtime runs on the CPU at the addresses it was given.
It tests caching, buffers, rebuilding and falling back, and says nothing of what TensorRT computes.
"""

import contextlib
import ctypes
import enum
import json
import math
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
import torch


class TensorRt:
    """The module. The attributes set in `__init__` are for tests to read, or to inject faults."""

    NetworkDefinitionCreationFlag = enum.IntEnum('Flag', {'STRONGLY_TYPED': 1})
    MemoryPoolType = enum.IntEnum('MemoryPoolType', {'WORKSPACE': 0})
    IProgressMonitor = object

    class ILogger:
        Severity = enum.IntEnum('Severity', 'INTERNAL_ERROR ERROR WARNING INFO VERBOSE', start=0)

    def __init__(self, monkeypatch):
        self.__version__ = '10.3.0'
        self.gpu = 'Orin'
        self.builds = 0
        self.pool_limits = {}
        self.runs = []
        self.build_s = 0.0
        self.run_s = 0.0
        self.failing = ''
        self.spoil = lambda name, values: values
        self.Builder = lambda logger: Builder(self)
        self.OnnxParser = lambda network, logger: OnnxParser(self, network)
        self.Runtime = lambda logger: Runtime(self)

        stream = SimpleNamespace(cuda_stream=7, wait_stream=lambda other: None)
        monkeypatch.setitem(sys.modules, 'tensorrt', self)
        monkeypatch.setattr(torch.cuda, 'device', lambda device: contextlib.nullcontext())
        monkeypatch.setattr(torch.cuda, 'Stream', lambda device: stream)
        monkeypatch.setattr(torch.cuda, 'current_stream', lambda: stream)
        monkeypatch.setattr(torch.cuda, 'get_device_name', lambda device: self.gpu)
        monkeypatch.setattr(torch.cuda, 'get_device_capability', lambda device: (8, 7))
        properties = SimpleNamespace(total_memory=8 << 30)
        monkeypatch.setattr(torch.cuda, 'get_device_properties', lambda device: properties)


class Builder:
    def __init__(self, trt):
        self._trt = trt

    def create_network(self, flags):
        assert flags == 1 << TensorRt.NetworkDefinitionCreationFlag.STRONGLY_TYPED
        return SimpleNamespace()

    def create_optimization_profile(self):
        return IOptimizationProfile()

    def create_builder_config(self):
        return IBuilderConfig()

    def build_serialized_network(self, network, config):
        config.progress_monitor.phase_start('Timing tactics', None, 2)
        assert config.progress_monitor.step_complete('Timing tactics', 0)
        time.sleep(self._trt.build_s)
        config.progress_monitor.phase_finish('Timing tactics')
        if self._trt.failing == 'build':
            return None
        self._trt.builds += 1
        self._trt.pool_limits = config._limits
        header = [self._trt.__version__, self._trt.gpu, config._profile._limits]
        return json.dumps(header).encode() + b'\n' + network.graph


class IOptimizationProfile:
    def set_shape(self, input, min, opt, max):
        self._limits = min, max


class IBuilderConfig:
    progress_monitor = None
    _limits = None

    def set_memory_pool_limit(self, pool, pool_size):
        self._limits = {pool: pool_size}

    def add_optimization_profile(self, profile):
        self._profile = profile
        return 0


class OnnxParser:
    num_errors = 1

    def __init__(self, trt, network):
        self._trt, self._network = trt, network

    def parse_from_file(self, model):
        self._network.graph = Path(model).read_bytes()
        return self._trt.failing != 'parse'

    def get_error(self, index):
        return SimpleNamespace(desc=lambda: 'unsupported operator')


class Runtime:
    def __init__(self, trt):
        self._trt = trt

    def deserialize_cuda_engine(self, serialized_engine):
        header, _, graph = bytes(serialized_engine).partition(b'\n')
        try:
            version, gpu, limits = json.loads(header)
            session = onnxruntime.InferenceSession(graph, providers=['CPUExecutionProvider'])
        except Exception:
            return None
        ours = (version, gpu) == (self._trt.__version__, self._trt.gpu)
        return ICudaEngine(self._trt, session, limits) if ours else None


class ICudaEngine:
    def __init__(self, trt, session, limits):
        self._trt, self._session, self._limits = trt, session, limits
        self._tensors = {
            each.name: each.shape[1:] for each in (*session.get_inputs(), *session.get_outputs())
        }

    @property
    def num_io_tensors(self):
        return len(self._tensors)

    def get_tensor_name(self, index):
        return list(self._tensors)[index]

    def create_execution_context(self):
        return None if self._trt.failing == 'context' else IExecutionContext(self)


class IExecutionContext:
    def __init__(self, engine):
        self._engine, self._addresses, self._count = engine, {}, -1

    def set_input_shape(self, name, shape):
        self._count = shape[0]
        least, most = self._engine._limits
        return all(low <= each <= high for low, each, high in zip(least, shape, most, strict=True))

    def get_tensor_shape(self, name):
        return (self._count, *self._engine._tensors[name])

    def set_tensor_address(self, name, memory):
        self._addresses[name] = memory
        return True

    def execute_async_v3(self, stream_handle):
        trt, (source, *names) = self._engine._trt, self._engine._tensors
        trt.runs.append((self._count, stream_handle, dict(self._addresses)))
        time.sleep(trt.run_s)
        results = self._engine._session.run(names, {source: self._memory(source)})
        for name, values in zip(names, results, strict=True):
            self._memory(name)[:] = trt.spoil(name, values)
        return trt.failing != 'run'

    def _memory(self, name):
        shape = self.get_tensor_shape(name)
        floats = (ctypes.c_float * math.prod(shape)).from_address(self._addresses[name])
        return np.ctypeslib.as_array(floats).reshape(shape)
