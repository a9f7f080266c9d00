"""Names for the array and tuple shapes in signatures."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Indices = NDArray[np.intp]
Places = NDArray[np.complex128]
"""Points in plan, as x + iy. They turn by multiplication."""
Rgb = NDArray[np.uint8]
"""Height x width x 3."""
Depth = NDArray[np.float32]
"""Height x width, metres along the optical axis; NaN where unknown."""

Vector = tuple[float, float, float]
Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in pixels."""


def as_vector(values: Floats) -> Vector:
    """Return three array elements as plain floats."""
    x, y, z = values.tolist()
    return x, y, z


def as_box(values: Floats) -> Box:
    """Return four array elements as plain floats."""
    left, top, right, bottom = values.tolist()
    return left, top, right, bottom
