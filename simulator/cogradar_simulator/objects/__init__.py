"""Scoring the objects that a radar lists, against the bodies that are there."""
