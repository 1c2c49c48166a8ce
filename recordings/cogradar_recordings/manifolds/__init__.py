"""Measured manifolds: from tables, from HFSS, and from captures at known directions."""
