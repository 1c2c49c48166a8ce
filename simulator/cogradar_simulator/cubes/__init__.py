"""Cubes of chirps: making them from path delays, and scoring what a radar finds in them."""
