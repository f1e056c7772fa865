"""Truths: what generates the data. Each declares its kind, from which the claims find which of them apply."""

from __future__ import annotations

import copy
import itertools
import math
from fractions import Fraction
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from gpstudy.model.data import Function, Known
from gpstudy.model.exact_points import as_written, continued_at_random, like
from gpstudy.model.kernels import squared_distances
from gpstudy.model.matern import Matern
from gpstudy.model.plugins import Plugin
from gpstudy.numerics.arithmetic import FLOAT64, LADDER, Arb, Arithmetic, Floats, Numbers, rounded

# self_similar: Definition 3.6, with support inside the domain.  singular: the same without the support.
# sobolev: lies in H^(ν₀+d/2) or just fails to, and nothing more.  smooth: in every Sobolev space.
Kind = Literal["self_similar", "singular", "sobolev", "smooth", "sample_path"]

CUT_OFF_RADIUS = 0.49
_DIRECTION = np.sqrt([2, 3, 5, 7, 11, 13])
_SPARE_BITS = (
    5  # each doubling of an angle loses one bit, so outside Arb a Weierstrass sum stops short of them all
)


class Truth(BaseModel):
    """A new deterministic truth defines `function`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: ClassVar[Kind]
    any_precision: ClassVar[bool] = True

    @property
    def is_random(self) -> bool:
        """Whether replicates differ."""
        return False

    def check(self, d: int) -> None:
        """Raise ValueError if the truth is not of its kind in this dimension."""

    def function(self, d: int, nu0: float, rng: np.random.Generator) -> Function:
        """One replicate, which can be evaluated in any arithmetic. In Arb the points may be Arb numbers too."""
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
    inside = rounded(room) > min(1e-3, 1 / arithmetic.bits)  # the rest is far below the precision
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

    def function(self, d: int, nu0: float, rng: np.random.Generator) -> Function:
        if self.centre == "random":
            centre = continued_at_random(rng.uniform(0.35, 0.65, (1, d)), rng)
        else:
            centre = as_written(np.full((1, d), self.centre))
        return lambda x, arithmetic: Matern(nu0 / 2, 0.2).matrix(x, like(x, centre), arithmetic)[:, 0]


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
    name: Literal["weierstrass"] = "weierstrass"

    def has_octave(self, j: int) -> bool:
        return True

    def function(self, d: int, nu0: float, rng: np.random.Generator) -> Function:
        beta = nu0 + d / 2

        def values(x: Floats, arithmetic: Arithmetic) -> Numbers:
            octaves = list(filter(self.has_octave, range(int(arithmetic.bits / beta) + 1)))
            angle = sum(arithmetic.array(x[:, k]) * _DIRECTION[k] for k in range(d))
            if isinstance(arithmetic, Arb):
                return _waves_in_arb(angle, beta, octaves, arithmetic.bits) * cut_off(x, arithmetic)
            cos, sin, total = np.cos(angle), np.sin(angle), arithmetic.zeros(len(x))
            for j in range(min(octaves[-1] + 1, arithmetic.bits - _SPARE_BITS)):
                if j in octaves:
                    total = total + cos * 2.0 ** (-beta * j)
                cos, sin = (cos + sin) * (cos - sin), 2.0 * sin * cos
            return total * cut_off(x, arithmetic)

        return values


def _waves_in_arb(angles: Numbers, beta: float, octaves: list[int], bits: int) -> Numbers:
    """Σ 2^(−βj) cos(2^j angle), over hundreds of octaves. From y = 2 cos θ, one product gives 2 cos 2θ = y² − 2."""
    from flint import arb, arb_mat, ctx

    # A doubling loses one bit, which a term's own smallness makes up for only in part.
    with ctx.workprec(bits + 32 + int(max(1 - beta, 0) * octaves[-1])):
        two = arb(2)
        waves: list[list[arb]] = []
        for before, j in itertools.pairwise([-2, *octaves]):
            if j == before + 1:
                waves.append([y * y - two for y in waves[-1]])
            else:
                waves.append([two * (angle.mid() * 2**j).cos() for angle in angles])
        sizes = arb_mat([[two ** math.ceil(-beta * j - 1) * 2.0 ** math.fmod(-beta * j, 1) for j in octaves]])
        return np.array((sizes * arb_mat(waves).mid()).mid().entries(), object)


class Lacunary(Weierstrass):
    """The Weierstrass sum over j = 2, 4, 8, 16, … only."""

    name: Literal["lacunary"] = "lacunary"  # type: ignore[assignment]

    def has_octave(self, j: int) -> bool:
        return j >= 2 and j.bit_count() == 1


class UserTruth(Plugin):
    """function(x, nu0, rng) → float64 values, for x of shape (n, d)."""

    kind: Kind = Field(description="The class of functions that it belongs to, which decides the claims.")
    any_precision: bool = Field(
        default=False,
        description="Whether it uses only arithmetic and NumPy's elementary functions, and so can run in Arb, "
        "as the deepest levels need.",
    )

    @property
    def is_random(self) -> bool:
        return True

    def check(self, d: int) -> None:
        """The kind is the user's word; the verdicts are what tests it."""

    def function(self, d: int, nu0: float, rng: np.random.Generator, known: Known | None = None) -> Function:
        """Every call starts from the same state of the generator, and so sees the same replicate."""
        memory = known or Known(np.empty((0, d)), np.empty(0))

        def in_float64(x: Floats) -> Floats:
            return memory.values(x, lambda new: self.values(new, nu0, copy.deepcopy(rng)).astype(float))

        def values(x: Numbers, arithmetic: Arithmetic) -> Numbers:
            if arithmetic == FLOAT64 or not self.any_precision:
                return arithmetic.array(in_float64(x))
            precise = arithmetic if isinstance(arithmetic, Arb) else Arb(120, 0)
            with precise.working():
                return arithmetic.array(self._values_in_arb(precise.array(x), nu0, copy.deepcopy(rng)))

        return values

    def _values_in_arb(self, x: Numbers, nu0: float, rng: np.random.Generator) -> Numbers:
        from gpstudy.numerics.arb_array import ArbArray

        try:
            values = np.asarray(self.load()(x.view(ArbArray), nu0, rng))
        except (TypeError, AttributeError) as error:
            raise ValueError(
                f"{self.python} declares any_precision, but fails on Arb numbers: {error}"
            ) from error
        if values.shape not in ((len(x),), (len(x), 1)) or values.dtype != object:
            raise ValueError(
                f"{self.python} declares any_precision, so it must return {len(x)} numbers of the type that it "
                f"is given, not {values.dtype} {values.shape}"
            )
        values = LADDER[2].array(values.reshape(-1))
        if not (finite := np.isfinite(rounded(values))).all():
            raise ValueError(f"{self.python} is not finite at x = {rounded(x[finite.argmin()])}")
        return values

    def values(self, x: Floats, nu0: float, rng: np.random.Generator) -> Floats:
        values = np.asarray(self.load()(x.copy(), nu0, rng))
        if values.shape not in ((len(x),), (len(x), 1)) or values.dtype.kind not in "fiu":
            raise ValueError(
                f"{self.python} must return {len(x)} real numbers, not {values.dtype} {values.shape}"
            )
        if not np.isfinite(values).all():
            raise ValueError(f"{self.python} is not finite at x = {x[np.isfinite(values).argmin()]}")
        return values.reshape(-1)
