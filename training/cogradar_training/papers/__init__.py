"""The two papers' experiments, with the baselines that they left out."""
