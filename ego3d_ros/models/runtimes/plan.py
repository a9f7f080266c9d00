"""Which runtimes are worth trying on this machine."""

import logging
from dataclasses import dataclass, field, replace
from typing import Literal

from ego3d_ros.core.errors import ModelError
from ego3d_ros.core.notice import Notice
from ego3d_ros.core.settings.perception import PerceptionSettings
from ego3d_ros.models.runtimes.network import Network, Precision, Runner, Size
from ego3d_ros.models.runtimes.torch_runner import TorchRunner

_log = logging.getLogger(__name__)

_Name = Literal['tensorrt', 'onnx', 'torch']


@dataclass(frozen=True)
class Runtime:
    """One way to run a network."""

    name: _Name
    precision: Precision

    def __str__(self) -> str:
        return f'{self.name} {self.precision}'

    def load(self, network: Network, size: Size, batch_size: int) -> Runner:
        """Return a runner, exporting and building whatever is not cached."""
        if self.name == 'tensorrt':
            from ego3d_ros.models.runtimes.tensorrt_runner import TensorRtRunner

            return TensorRtRunner(network, size, self.precision, batch_size)
        if self.name == 'onnx':
            from ego3d_ros.models.runtimes.onnx_runner import OnnxRunner

            return OnnxRunner(network, size, self.precision)
        return TorchRunner(network, self.precision)


REFERENCE = Runtime('torch', 'fp32')
"""What every other runtime is compared with, and the last resort."""


@dataclass(frozen=True, kw_only=True, eq=False)
class RuntimePlan:
    """What networks should try, and where they say how it went.

    Attributes:
        contenders: The fastest of these that agrees with `REFERENCE` is used.
        reserves: Tried in turn if none does, before `REFERENCE` itself.
        batch_size: The most images in one pass.
        on_cpu: What `for_convolutions` may change: `runtime`, `precision`, or neither.
        in_use: Each network keeps its runtime here, as `detector_runtime` or `depth_runtime`.
        notices: Gains a warning for each runtime that had to be given up.
    """

    contenders: tuple[Runtime, ...] = (REFERENCE,)
    reserves: tuple[Runtime, ...] = ()
    batch_size: int = 1
    on_cpu: frozenset[str] = frozenset()
    in_use: dict[str, str] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)

    def for_convolutions(self, *, int8: bool) -> 'RuntimePlan':
        """Return the plan for a network that ONNX Runtime runs far faster on a CPU than torch."""
        if 'runtime' not in self.on_cpu:
            return self
        usual = Runtime('onnx', self.contenders[0].precision)
        if int8 and 'precision' in self.on_cpu:
            return replace(self, contenders=(Runtime('onnx', 'int8'),), reserves=(usual,))
        return replace(self, contenders=(usual,))

    def cache_variant(self, device: str) -> str:
        """Return what sets these outputs apart from those of fp32 torch on a CPU, if anything."""
        exact = device == 'cpu' and self.contenders == (REFERENCE,)
        return '' if exact else ' '.join([device, *map(str, self.contenders)])


def plan_runtimes(settings: PerceptionSettings, device: str) -> RuntimePlan:
    """Return what to try. A runtime that is named but cannot be had is a `ModelError`."""
    contenders = _contenders(settings, device)
    if device == 'cpu':  # A CPU is no faster on a batch, nor in fp16.
        free = {'runtime': settings.runtime != 'torch', 'precision': settings.precision == 'auto'}
        return RuntimePlan(contenders=contenders, on_cpu=frozenset(filter(free.get, free)))
    on_torch = Runtime('torch', contenders[0].precision)
    return RuntimePlan(
        contenders=contenders,
        reserves=() if on_torch in (*contenders, REFERENCE) else (on_torch,),
        batch_size=settings.cameras_per_batch,
    )


def _contenders(settings: PerceptionSettings, device: str) -> tuple[Runtime, ...]:
    usual: Precision = 'fp32' if device == 'cpu' else 'fp16'
    precision = usual if settings.precision == 'auto' else settings.precision
    if settings.runtime != 'auto':
        if obstacle := _obstacle(settings.runtime, device):
            raise ModelError(f'runtime {settings.runtime} cannot be used: {obstacle}')
        return (Runtime(settings.runtime, precision),)
    contenders = []
    # On a CPU, ONNX Runtime gains too little on a transformer to be worth an export.
    others: tuple[_Name, ...] = () if device == 'cpu' else ('tensorrt', 'onnx')
    for name in others:
        if obstacle := _obstacle(name, device):
            _log.info('Not trying runtime %s: %s', name, obstacle)
        else:
            contenders.append(Runtime(name, precision))
    return (*contenders, Runtime('torch', precision))


def _obstacle(name: _Name, device: str) -> str:
    if name == 'onnx' and device != 'cpu':
        import onnxruntime

        if 'CUDAExecutionProvider' not in onnxruntime.get_available_providers():
            return 'this build of ONNX Runtime has no CUDA, which onnxruntime-gpu has'
    if name == 'tensorrt':
        if device == 'cpu':
            return 'it needs a CUDA GPU, and the device is the CPU'
        from ego3d_ros.models.runtimes.tensorrt_engines import import_tensorrt

        try:
            import_tensorrt()
        except ModelError as error:
            return str(error)
    return ''
