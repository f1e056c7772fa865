"""Whitening: the action of the inverse Cholesky factor, exact or sparse."""
