"""The signal model and what follows from it, as pure functions with leading batch axes."""
