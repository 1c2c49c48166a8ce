"""Complex Gaussian noise, in two steps: the bits for every channel, and then only the samples used.

The bits cost a fraction of the samples. So a channel's noise can be the same whichever others run,
without paying for those that do not.
"""

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.complex64]
_HALF, _STEP, _TURN = np.array([0.5, 2.0**-32, 2 * np.pi * 2.0**-32], np.float32)


def generator(*stream: int) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64(stream))


def draw_bits(rng: np.random.Generator, *shape: int) -> NDArray[np.uint64]:
    bits: NDArray[np.uint64] = rng.bit_generator.random_raw(shape)
    return bits


def gaussian(bits: NDArray[np.uint64]) -> Samples:
    """Circular, of unit power, by Box and Muller: an exponential power with a uniform phase."""
    words = bits.reshape(-1).view(np.uint32)
    uniform = (words[::2].astype(np.float32) + _HALF) * _STEP
    return polar(np.sqrt(-np.log(uniform)), words[1::2].astype(np.float32) * _TURN).reshape(
        bits.shape
    )


def phasors(cycles: NDArray[np.float64]) -> Samples:
    """exp(j 2π cycles). Without the whole turns, single precision is enough."""
    return polar(1.0, (cycles - np.rint(cycles)).astype(np.float32) * np.float32(2 * np.pi))


def polar(amplitudes: NDArray[np.float32] | float, angles: NDArray[np.float32]) -> Samples:
    """In single precision the sine and cosine are many times quicker."""
    samples = np.empty(angles.shape, np.complex64)
    samples.real, samples.imag = amplitudes * np.cos(angles), amplitudes * np.sin(angles)
    return samples
