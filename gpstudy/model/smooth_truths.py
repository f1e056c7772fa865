"""Truths that lie in a known RKHS: infinitely smooth functions, and sums of kernel translates."""

from __future__ import annotations

import math
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from gpstudy.model.data import Function
from gpstudy.model.exact_points import continued_at_random, like
from gpstudy.model.kernels import Cauchy, Gaussian, Radial
from gpstudy.model.matern import Matern
from gpstudy.model.truths import Kind, Truth, cut_off
from gpstudy.numerics.arithmetic import Floats


def _translates(kernel: Radial, centres: np.ndarray, weights: Floats) -> Function:
    """The centres are fractions."""
    return lambda x, arithmetic: arithmetic.product(
        kernel.matrix(x, like(x, centres), arithmetic), arithmetic.array(weights[:, None])
    )[:, 0]


def _reach_of_translates(family: str, lengthscale: float) -> dict[str, float]:
    """A translate's squared Fourier transform decays like that of the kernel with this longer lengthscale."""
    if family == "gaussian":
        return {"gaussian": math.sqrt(2) * lengthscale}
    return {"gaussian": 0.0, "cauchy": 2 * lengthscale}


class Smooth(Truth):
    """In every Sobolev space. It takes no notice of ν₀."""

    kind: ClassVar[Kind] = "smooth"

    @property
    def rkhs_lengthscales(self) -> dict[str, float]:
        """By kernel family: the supremum of the λ whose RKHS holds the function, if known and finite."""
        return {}


class Runge(Smooth):
    """1/(¼ + ‖x‖²), which lies in no Gaussian kernel's RKHS (Karvonen 2023, section 3.3)."""

    name: Literal["runge"] = "runge"

    @property
    def rkhs_lengthscales(self) -> dict[str, float]:
        return _reach_of_translates("cauchy", 0.5)

    def function(self, d: int, nu0: float, rng: np.random.Generator) -> Function:
        return _translates(Cauchy(0.5), np.zeros((1, d), int), np.array([4.0]))


class Bell(Smooth):
    """exp(−‖x‖²/(2w²))/(w√(2π)). The default width gives the exp(−x²/4)/(2√π) of section 3.3."""

    name: Literal["bell"] = "bell"
    width: float = Field(default=math.sqrt(2), gt=0, allow_inf_nan=False, description="w.")

    @property
    def rkhs_lengthscales(self) -> dict[str, float]:
        return _reach_of_translates("gaussian", self.width)

    def function(self, d: int, nu0: float, rng: np.random.Generator) -> Function:
        height = 1 / (self.width * math.sqrt(2 * math.pi))
        return _translates(Gaussian(self.width), np.zeros((1, d), int), np.array([height]))


class Bump(Smooth):
    """The cut-off alone. It vanishes near the boundary."""

    name: Literal["bump"] = "bump"

    @property
    def rkhs_lengthscales(self) -> dict[str, float]:
        return {"gaussian": 0.0, "cauchy": 0.0}

    def function(self, d: int, nu0: float, rng: np.random.Generator) -> Function:
        return cut_off


class Constant(Smooth):
    """1 + tilt · x₁."""

    name: Literal["constant"] = "constant"
    tilt: float = Field(default=0.0, allow_inf_nan=False, description="Makes the data only nearly constant.")

    def function(self, d: int, nu0: float, rng: np.random.Generator) -> Function:
        return lambda x, arithmetic: 1.0 + arithmetic.array(x[:, 0]) * self.tilt


class Translates(Truth):
    """Σ a_j K(·, z_j) for the Matérn kernel of order ν₀: a is standard normal, z uniform in [0.2, 0.8]^d."""

    kind: ClassVar[Kind] = "sobolev"
    name: Literal["translates"] = "translates"
    count: int = Field(default=5, ge=1, le=100, description="The number of translates.")
    lengthscale: float = Field(default=0.2, gt=0, allow_inf_nan=False, description="λ of their kernel.")

    @property
    def is_random(self) -> bool:
        return True

    def kernel(self, nu0: float) -> Radial:
        return Matern(nu0, self.lengthscale)

    def _draw(self, d: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        return rng.uniform(0.2, 0.8, (self.count, d)), rng.standard_normal(self.count)

    def function(self, d: int, nu0: float, rng: np.random.Generator) -> Function:
        centres, weights = self._draw(d, rng)
        return _translates(self.kernel(nu0), continued_at_random(centres, rng), weights)

    def squared_norm(self, d: int, nu0: float, rng: np.random.Generator) -> float:
        """aᵀK(Z)a, in the RKHS of their own kernel with σ = 1."""
        centres, weights = self._draw(d, rng)
        return float(weights @ self.kernel(nu0).matrix(centres, centres) @ weights)


class SmoothTranslates(Translates, Smooth):
    """The same for the Gaussian or the Cauchy kernel."""

    kind: ClassVar[Kind] = "smooth"
    name: Literal["smooth_translates"] = "smooth_translates"  # type: ignore[assignment]
    family: Literal["gaussian", "cauchy"] = Field(default="gaussian", description="Their kernel.")

    @property
    def rkhs_lengthscales(self) -> dict[str, float]:
        return _reach_of_translates(self.family, self.lengthscale)

    def kernel(self, nu0: float) -> Radial:
        return (Gaussian if self.family == "gaussian" else Cauchy)(self.lengthscale)
