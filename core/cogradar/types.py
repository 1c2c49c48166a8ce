"""Array types. Docstrings give shapes, with M elements, K of them in use, N sources, L snapshots.

A direction is (azimuth, elevation) in radians on the last axis. Degrees exist only in messages.
"""

import numpy as np
from numpy.typing import NDArray

BoolArray = NDArray[np.bool_]
ComplexArray = NDArray[np.complex128]
FloatArray = NDArray[np.float64]
IndexArray = NDArray[np.intp]
GridArray = NDArray[np.complex64]
