"""Choosing K elements: the criteria, the searches, the networks, and the check on them."""
