"""From a frame's echoes to the bodies around the radar, and the radar's own velocity.

Places and velocities are x + jy on the radar's xy-plane.
"""
