"""From sources to tracks, and from tracks to the next scan's prior."""
