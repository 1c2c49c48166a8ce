"""The perception-action loop: scan, covariance, perceive, decide, act."""
