"""Truths of the default study that are not built in."""

import numpy as np


def kink(x, nu0, rng):
    """A power of the distance from a circle, in the plane. Its Sobolev order is that power plus ½, which is ν₀ + 1."""
    return abs(np.linalg.norm(3 * x - 1.4, axis=1) - 0.7) ** (nu0 + 0.5)
