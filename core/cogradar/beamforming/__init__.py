"""Weights for y = wᴴx."""
