"""Labels, networks and export. The only package that uses torch."""

from cogradar_training.library import train_network

__all__ = ["train_network"]
