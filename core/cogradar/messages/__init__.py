"""What goes in and out of a radar, and how it is checked and encoded. Angles are degrees."""
