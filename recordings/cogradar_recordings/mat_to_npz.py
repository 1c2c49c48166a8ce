"""A script that turns a MATLAB v5 file into a .npz: python mat_to_npz.py FILE MOST_VALUES > NPZ

SciPy's reader can crash the interpreter on a damaged file, so it gets a process of its own.
"""

import math
import sys
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.io import loadmat, whosmat


def _arrays(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    """The members of a cell or struct array stack along its axes if they are alike."""
    if not isinstance(value, np.ndarray):
        return
    if value.dtype.kind in "iufc":
        yield name, value
    elif value.dtype.names:
        for field in value.dtype.names:
            yield from _arrays(f"{name}.{field}", value[field])
    elif value.dtype.kind == "O":
        members = [dict(_arrays("", each)) for each in value.flat]
        cells = value.squeeze().shape
        for key in dict.fromkeys(key for member in members for key in member):
            if len({member[key].shape if key in member else None for member in members}) == 1:
                stacked = np.array([member[key] for member in members])
                yield name + key, stacked.reshape(*cells, *stacked.shape[1:])
                continue
            for number, member in enumerate(members, 1):
                if key in member:
                    yield f"{name}({number}){key}", member[key]


if __name__ == "__main__":
    source, most = sys.argv[1:]
    if sum(math.prod(shape) for _, shape, _ in whosmat(source, appendmat=False)) > int(most):
        sys.exit("it is too large to read whole; save it with -v7.3, which is streamed")
    with zipfile.ZipFile(sys.stdout.buffer, "w") as archive:
        for variable in loadmat(source, appendmat=False, squeeze_me=True).items():
            for name, values in _arrays(*variable):
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, values)
