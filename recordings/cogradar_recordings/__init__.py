"""Measured data: reading it, replaying it through the loop, and calibrating from it."""
