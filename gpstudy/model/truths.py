"""Truths: what generates the data. Each declares its kind, from which the claims find which of them apply."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from gpstudy.model.data import Function
from gpstudy.model.kernels import squared_distances
from gpstudy.model.matern import Matern
from gpstudy.model.plugins import Plugin
from gpstudy.numerics.arithmetic import Arithmetic, Floats, Numbers, rounded

# self_similar: Definition 3.6, with support inside the domain.  singular: the same without the support.
# sobolev: lies in H^(ν₀+d/2) or just fails to, and nothing more.  smooth: in every Sobolev space.
Kind = Literal["self_similar", "singular", "sobolev", "smooth", "sample_path"]

CUT_OFF_RADIUS = 0.49
_DIRECTION = np.sqrt([2, 3, 5, 7, 11, 13])
_OCTAVES = 48  # of a Weierstrass sum; the rest lie below 2^−24 of what any reachable design resolves


class Truth(BaseModel):
    """A new deterministic truth defines `function`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: ClassVar[Kind]

    @property
    def is_random(self) -> bool:
        """Whether replicates differ."""
        return False

    def check(self, d: int) -> None:
        """Raise ValueError if the truth is not of its kind in this dimension."""

    def period(self, level: int) -> int:
        """After how many levels the dyadic lattice looks the same from the singularity, near `level`; 0 if never."""
        return 0

    def function(self, d: int, nu0: float, rng: np.random.Generator) -> Function:
        """One replicate, which can be evaluated in any arithmetic."""
        raise NotImplementedError


class SamplePath(Truth):
    """A path of the Matérn process of smoothness ν₀, with the experiment's σ and λ."""

    kind = "sample_path"
    name: Literal["sample_path"] = "sample_path"

    @property
    def is_random(self) -> bool:
        return True


def cut_off(x: Floats, arithmetic: Arithmetic) -> Numbers:
    """exp(1 − 1/(1 − ‖x − ½‖²/0.49²)) inside the ball, and zero outside."""
    room = 1.0 - squared_distances(x, np.full((1, x.shape[1]), 0.5), arithmetic)[:, 0] / CUT_OFF_RADIUS**2
    inside = rounded(room) > 1e-3  # where the value is above 1e-433
    values = arithmetic.zeros(len(x))
    values[inside] = np.exp(1.0 - 1.0 / room[inside])
    return values


def _fraction(value: Any) -> Any:
    try:
        return float(Fraction(value)) if isinstance(value, str) and value != "random" else value
    except (ValueError, ZeroDivisionError):
        raise ValueError("give a number between 0 and 1, a fraction such as 1/3, or 'random'") from None


class Singular(Truth):
    """M(‖x − c‖), the Matérn correlation of order ν₀/2 and lengthscale 0.2 (after Lemma 3.8)."""

    kind: ClassVar[Kind] = "singular"
    name: Literal["singular"] = "singular"
    centre: Annotated[Annotated[float, Field(gt=0, lt=1)] | Literal["random"], BeforeValidator(_fraction)] = (
        Field(
            default=0.5,
            description="Every coordinate of c, or 'random' for a draw from [0.35, 0.65]^d per replicate.",
        )
    )

    @property
    def is_random(self) -> bool:
        return self.centre == "random"

    def period(self, level: int) -> int:
        if self.centre == "random":
            return 0
        offset = abs((self.centre * 2.0 ** np.arange(level + 1) + 0.5) % 1 - 0.5)
        return next(
            (p for p in (1, 2, 3) if p < level and abs(offset[p:] - offset[:-p])[-4:].max() < 0.005), 0
        )

    def function(self, d: int, nu0: float, rng: np.random.Generator) -> Function:
        centre = rng.uniform(0.35, 0.65, (1, d)) if self.centre == "random" else np.full((1, d), self.centre)
        return lambda x, arithmetic: Matern(nu0 / 2, 0.2).matrix(x, centre, arithmetic)[:, 0]


class SelfSimilar(Singular):
    """The singular function times the cut-off."""

    kind = "self_similar"
    name: Literal["self_similar"] = "self_similar"  # type: ignore[assignment]

    def check(self, d: int) -> None:
        if self.centre != "random" and abs(self.centre - 0.5) * math.sqrt(d) >= CUT_OFF_RADIUS:
            reach = CUT_OFF_RADIUS / math.sqrt(d)
            raise ValueError(
                f"centre lies outside the function's support in d = {d}; keep it within {reach:.2f} of 0.5"
            )

    def function(self, d: int, nu0: float, rng: np.random.Generator) -> Function:
        singularity = super().function(d, nu0, rng)
        return lambda x, arithmetic: singularity(x, arithmetic) * cut_off(x, arithmetic)


class Weierstrass(Truth):
    """The cut-off times Σ_j 2^(−βj) cos(2^j u·x), with β = ν₀ + d/2 and u = (√2, √3, √5, …)."""

    kind = "sobolev"
    octaves: ClassVar[tuple[int, ...]] = tuple(range(_OCTAVES))
    name: Literal["weierstrass"] = "weierstrass"

    def function(self, d: int, nu0: float, rng: np.random.Generator) -> Function:
        def values(x: Floats, arithmetic: Arithmetic) -> Numbers:
            angle = sum(arithmetic.array(x[:, k]) * _DIRECTION[k] for k in range(d))
            cos, sin, total = np.cos(angle), np.sin(angle), arithmetic.zeros(len(x))
            for j in range(min(self.octaves[-1], int(arithmetic.bits / (nu0 + d / 2))) + 1):
                if j in self.octaves:
                    total = total + cos * 2.0 ** (-(nu0 + d / 2) * j)
                cos, sin = (cos + sin) * (cos - sin), 2.0 * sin * cos
            return total * cut_off(x, arithmetic)

        return values


class Lacunary(Weierstrass):
    """The Weierstrass sum over j = 2, 4, 8, 16, … only."""

    octaves = (2, 4, 8, 16, 32)
    name: Literal["lacunary"] = "lacunary"  # type: ignore[assignment]


class UserTruth(Plugin):
    """function(x, nu0, rng) → float64 values, for x of shape (n, d)."""

    kind: Kind = Field(description="The class of functions that it belongs to, which decides the claims.")

    @property
    def is_random(self) -> bool:
        return True

    def check(self, d: int) -> None:
        """The kind is the user's word; the verdicts are what tests it."""

    def period(self, level: int) -> int:
        """Unknown, so the data must show whether it is steady."""
        return int(self.kind != "sample_path")

    def values(self, x: Floats, nu0: float, rng: np.random.Generator) -> Floats:
        values = np.asarray(self.load()(x.copy(), nu0, rng))
        if values.shape not in ((len(x),), (len(x), 1)) or values.dtype.kind not in "fiu":
            raise ValueError(
                f"{self.python} must return {len(x)} real numbers, not {values.dtype} {values.shape}"
            )
        if not np.isfinite(values).all():
            raise ValueError(f"{self.python} is not finite at x = {x[np.isfinite(values).argmin()]}")
        return values.reshape(-1)
