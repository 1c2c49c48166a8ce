"""A script that turns a MATLAB v5 file into a .npz: python mat_to_npz.py FROM TO MOST_VALUES

SciPy's reader can crash the interpreter on a damaged file, so it gets a process of its own.
"""

import math
import sys
import zipfile
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy.io import loadmat, whosmat


def _arrays(variables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    for name, value in variables.items():
        if isinstance(value, Mapping):
            yield from _arrays(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray) and value.dtype.kind in "iufc":
            yield f"{prefix}{name}.npy", value


if __name__ == "__main__":
    source, target, most = sys.argv[1:]
    if sum(math.prod(shape) for _, shape, _ in whosmat(source, appendmat=False)) > int(most):
        sys.exit("it is too large to read whole; save it with -v7.3, which is streamed")
    with zipfile.ZipFile(target, "w") as archive:
        for name, values in _arrays(loadmat(source, appendmat=False, simplify_cells=True)):
            with archive.open(name, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, values)
