"""An echo's range migration, read off the map. Unlike a point's fit, this holds on a surface too.

Scatterers at one speed give a map S(f, g) that is a product of a range profile and a Doppler lobe.
A migration of w bins couples the two. For a Gaussian window, with H the Hessian of ln S,

    (H⁻¹)_fg = j w / 2π.

Scatterers at other speeds add to both parts of that, so the real part shows how far to trust it.
"""

import cmath
import math

from cogradar.compiling import subroutine
from cogradar.front_ends.cube.peaks import Bin
from cogradar.linalg import complex_matrix
from cogradar.types import SingleComplexCube

_BY_NOISE = 25.0
"""The variance of w, times the peak's SNR over all channels."""
_BY_SPECKLE = 0.2**2
"""The least variance of w."""


@subroutine
def migration_at(spectrum: SingleComplexCube, cell: Bin, energy: float) -> tuple[float, float]:
    """In bins, and its variance. It is taken in the peak's own beam."""
    rows, slots, elements, ranges = spectrum.shape
    near = complex_matrix(3, 3)
    for k in range(9):
        down, right = k // 3 - 1, k % 3 - 1
        row, column = (cell[0] + down) % rows, (cell[1] + right) % ranges
        total = 1e-30 + 0j
        for slot in range(slots):
            for element in range(elements):
                own = complex(spectrum[cell[0], slot, element, cell[1]])
                total += own.conjugate() * spectrum[row, slot, element, column]
        near[down + 1, right + 1] = total
    # A phase that is linear in either axis drops out of these ratios.
    by_range = cmath.log(near[1, 0] * near[1, 2] / near[1, 1] ** 2)
    by_doppler = cmath.log(near[0, 1] * near[2, 1] / near[1, 1] ** 2)
    by_both = cmath.log(near[0, 0] * near[2, 2] / (near[0, 2] * near[2, 0])) / 4
    coupling = -math.tau * by_both / (by_range * by_doppler - by_both**2 + 1e-30)
    return coupling.imag, _BY_SPECKLE + _BY_NOISE / energy + coupling.real**2
