"""Files of radar cubes."""
