"""What a runtime is given, and what it gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

Tensor = Any
Tensors = Mapping[str, Tensor]
Precision = Literal['int8', 'fp16', 'fp32']
Size = tuple[int, int]
"""Width and height of a network's input, in pixels."""

Runner = Callable[[Tensor], Tensors]
"""Takes N x 3 x height x width normalised pixels, and returns outputs with N rows each.

Both are float32 torch tensors on the network's device, and the caller may keep the outputs.
"""


@dataclass(frozen=True, kw_only=True, eq=False)
class Network:
    """The part of a model that sees only pixels.

    Attributes:
        role: `detector`, `open_detector` or `depth`.
        folder: The checkpoint, which identifies what is built from it.
        module: The torch module, in float32 on `device`.
        forward: Runs that module, or a copy, on a batch.
        disagreement: Given the right outputs and another runtime's, says how they differ, or
            returns '' if by too little to matter.
    """

    role: str
    folder: Path
    device: str
    module: Any
    forward: Callable[[Any, Tensor], Tensors]
    disagreement: Callable[[Tensors, Tensors], str]
