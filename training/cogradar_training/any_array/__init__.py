"""One network for every geometry, K and look direction, and for both tasks."""
