"""From a covariance to sources: how many, where, how strong, and how sure."""
