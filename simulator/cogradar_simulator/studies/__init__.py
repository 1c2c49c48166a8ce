"""Monte Carlo studies: one scenario across SNR, K, selector, refresh policy and seeds."""
