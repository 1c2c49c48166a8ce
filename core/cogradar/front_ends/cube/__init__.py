"""From a cube to its echoes, each with a range, a speed and a snapshot of the virtual array."""
