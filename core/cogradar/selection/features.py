"""What a network sees. Training and serving both call this."""

import numpy as np
from numpy.typing import NDArray

from cogradar.types import ComplexArray

FEATURE_VERSION = 1


def covariance_planes(covariance: ComplexArray) -> NDArray[np.float32]:
    """Phase over π, real part and imaginary part: from [..., M, M] to [..., 3, M, M].

    The covariance is first scaled to a mean power of 1, so the receiver's gain drops out.
    """
    power = np.trace(covariance, axis1=-2, axis2=-1).real / covariance.shape[-1]
    scaled = (covariance / power[..., None, None]).astype(np.complex64)
    return np.stack([np.angle(scaled) / np.float32(np.pi), scaled.real, scaled.imag], axis=-3)
