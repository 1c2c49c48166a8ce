"""Measured data: reading it, replaying it through the loop, and calibrating from it."""

from cogradar_recordings.cubes.reading import read_cubes
from cogradar_recordings.manifolds.reading import read_manifold

__all__ = ["read_cubes", "read_manifold"]
