"""From the order of the LVDS lanes to I and Q side by side."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from cogradar.compiling import compiled
from cogradar.types import READ_ONLY

Words = Annotated[NDArray[np.int16], 1]


def paired(words: np.ndarray, lanes: int, q_first: bool) -> np.ndarray:
    """`words` hold the I of 1, 2 or 4 samples and then their Q, or the other way round."""
    pairs = np.empty(len(words), np.int16)
    _pair(words, lanes, q_first, pairs)
    return pairs


@compiled
def _pair(words: Annotated[Words, READ_ONLY], lanes: int, q_first: bool, pairs: Words) -> None:
    """Each case is written out, so that its loop becomes vector shuffles."""
    if lanes == 1:
        for n in range(len(words) // 2):
            i0, q0 = words[2 * n], words[2 * n + 1]
            if q_first:
                i0, q0 = q0, i0
            pairs[2 * n], pairs[2 * n + 1] = i0, q0
        return
    if lanes == 2:
        for group in range(len(words) // 4):
            n = 4 * group
            i0, i1, q0, q1 = words[n], words[n + 1], words[n + 2], words[n + 3]
            if q_first:
                i0, i1, q0, q1 = q0, q1, i0, i1
            pairs[n], pairs[n + 1], pairs[n + 2], pairs[n + 3] = i0, q0, i1, q1
        return
    for group in range(len(words) // 8):
        n = 8 * group
        i0, i1, i2, i3 = words[n], words[n + 1], words[n + 2], words[n + 3]
        q0, q1, q2, q3 = words[n + 4], words[n + 5], words[n + 6], words[n + 7]
        if q_first:
            i0, i1, i2, i3, q0, q1, q2, q3 = q0, q1, q2, q3, i0, i1, i2, i3
        pairs[n], pairs[n + 1], pairs[n + 2], pairs[n + 3] = i0, q0, i1, q1
        pairs[n + 4], pairs[n + 5], pairs[n + 6], pairs[n + 7] = i2, q2, i3, q3
