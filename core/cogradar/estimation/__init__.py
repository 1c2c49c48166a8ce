"""From one scan's covariance and a prior to sources, each with a confidence and error bars."""
