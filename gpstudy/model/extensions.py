"""A user's own domain, design or kernel, named in the config."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import Field

from gpstudy.model.designs import Design
from gpstudy.model.kernels import Radial
from gpstudy.model.plugins import Plugin
from gpstudy.model.regions import Region
from gpstudy.numerics.arithmetic import FLOAT64, LADDER, Arithmetic, Floats, Numbers


class UserDomain(Plugin):
    """function(x) → whether each row of x, of shape (n, d), lies in the domain, which is a part of the unit cube."""


class UserDesign(Plugin):
    """function(n, d, rng) → n distinct points of the unit cube, the first of which do not depend on n."""

    quasi_uniform: bool = Field(
        default=False, description="Whether it meets Definition 3.2, as the theorems ask."
    )


class UserKernel(Plugin):
    """function(r, nu, lengthscale) → the correlation at an array of distances r."""

    sobolev: bool = Field(
        default=False,
        description="Whether its RKHS is H^(ν+d/2), like the Matérn kernel's, as the theorems ask.",
    )
    any_precision: bool = Field(
        default=False,
        description="Whether it uses only arithmetic and NumPy's sqrt, exp, log, cos, sin, abs and where, "
        "and so can run in higher precision than float64.",
    )


@dataclass(frozen=True)
class LoadedDomain(Region):
    plugin: UserDomain
    holds_cut_off: ClassVar[bool] = False

    def contains(self, x: Floats) -> np.ndarray:
        inside = np.asarray(self.plugin.load()(x.copy())) if len(x) else np.zeros(0, bool)
        if inside.shape != (len(x),) or inside.dtype != bool:
            raise ValueError(
                f"{self.plugin.python} must return True or False for each of {len(x)} points, "
                f"not {inside.dtype} {inside.shape}"
            )
        return inside


@dataclass(frozen=True)
class LoadedDesign(Design):
    plugin: UserDesign

    def points(self, n: int, d: int, rng: np.random.Generator) -> Floats:
        name, state = self.plugin.python, rng.bit_generator.state
        x = np.asarray(self.plugin.load()(n, d, rng), dtype=float)
        if x.shape != (n, d) or not ((x >= 0) & (x <= 1)).all():
            raise ValueError(f"{name} must return an array of shape ({n}, {d}) with values in [0, 1]")
        if len(np.unique(x, axis=0)) < n:
            raise ValueError(f"{name} repeats a point")
        rng.bit_generator.state = state
        if not np.array_equal(self.plugin.load()(n // 2, d, rng), x[: n // 2]):
            raise ValueError(f"{name} is not nested: its first {n // 2} points change with n")
        return x

    def quasi_uniform(self, d: int) -> bool:
        return self.plugin.quasi_uniform


@dataclass(frozen=True)
class LoadedKernel(Radial):
    plugin: UserKernel
    nu: float
    lengthscale: float

    @property
    def ladder(self) -> tuple[Arithmetic, ...]:
        return LADDER if self.plugin.any_precision else (FLOAT64,)

    def correlation(self, squares: Numbers, arithmetic: Arithmetic = FLOAT64) -> Numbers:
        values = self.plugin.load()(np.sqrt(squares), self.nu, self.lengthscale)
        if arithmetic == FLOAT64 and not (np.shape(values) == squares.shape and np.isfinite(values).all()):
            raise ValueError(
                f"{self.plugin.python} must return a finite value for every distance, zero included"
            )
        return values
