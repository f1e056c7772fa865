"""Truths: what generates the data. Each declares its kind, from which the claims find which of them apply."""

from __future__ import annotations

import copy
import itertools
import math
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Discriminator, Field, JsonValue, Tag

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


Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Observable(BaseModel):
    """What built-in truths and users' share."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    noise: float = Field(
        default=0.0,
        ge=0,
        allow_inf_nan=False,
        description="The standard deviation of independent normal errors that are added to the values.",
    )


class Truth(Observable):
    """A new deterministic truth defines `function`."""

    kind: ClassVar[Kind]
    any_precision: ClassVar[bool] = True

    @property
    def is_random(self) -> bool:
        """Whether replicates differ."""
        return False

    def check(self, d: int) -> None:
        """Raise ValueError if the truth is not of its kind in this dimension."""

    def check_smoothness(self, d: int, nu0: float) -> None:
        """Raise ValueError if the truth cannot have this ν₀."""
        if nu0 <= 0:
            raise ValueError(
                "nu0 must be positive for this truth; jump, weierstrass and your own can be rougher"
            )

    def function(self, d: int, nu0: float, rng: np.random.Generator) -> Function:
        """One replicate, which can be evaluated in any arithmetic. In Arb the points may be Arb numbers too."""
        raise NotImplementedError


class SamplePath(Truth):
    """A path of the Matérn process of smoothness ν₀."""

    kind = "sample_path"
    name: Literal["sample_path"] = "sample_path"
    scale: Positive | None = Field(default=None, description="The process's own σ. Default: the model's.")
    lengthscale: Positive | None = Field(
        default=None, description="The process's own λ. Default: the model's."
    )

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


Coordinate = Annotated[float, Field(ge=0, le=1)]
Centre = Annotated[
    Annotated[Coordinate, Tag("number")]
    | Annotated[tuple[Coordinate, ...], Tag("point")]
    | Annotated[Literal["random"], Tag("word")],
    Discriminator(lambda value: {str: "word", list: "point", tuple: "point"}.get(type(value), "number")),
]


class Singular(Truth):
    """M(‖x − c‖), the Matérn correlation of order ν₀/2 (after Lemma 3.8)."""

    kind: ClassVar[Kind] = "singular"
    name: Literal["singular"] = "singular"
    centre: Centre = Field(
        default=0.5,
        description="Every coordinate of c, or 'random' for a draw from [0.35, 0.65]^d per replicate. "
        "A point, with a coordinate for each axis, stands inside a list: [[0.3, 0.6]].",
    )
    lengthscale: Positive = Field(default=0.2, description="The function's own λ.")

    @property
    def is_random(self) -> bool:
        return self.centre == "random"

    def check(self, d: int) -> None:
        if isinstance(self.centre, tuple) and len(self.centre) != d:
            raise ValueError(
                f"centre has {len(self.centre)} coordinates, and d = {d} needs one for each axis"
            )

    def _drawn_centre(self, d: int, rng: np.random.Generator) -> np.ndarray:
        """As fractions, of shape (1, d)."""
        if self.centre == "random":
            return continued_at_random(rng.uniform(0.35, 0.65, (1, d)), rng)
        return as_written(np.full((1, d), self.centre))

    def function(self, d: int, nu0: float, rng: np.random.Generator) -> Function:
        kernel, centre = Matern(nu0 / 2, self.lengthscale), self._drawn_centre(d, rng)
        return lambda x, arithmetic: kernel.matrix(x, like(x, centre), arithmetic)[:, 0]


class SelfSimilar(Singular):
    """The singular function times the cut-off."""

    kind = "self_similar"
    name: Literal["self_similar"] = "self_similar"  # type: ignore[assignment]

    def _offset(self, d: int) -> float:
        """How far the centre can lie from the middle of the cube."""
        return float(np.linalg.norm(np.full(d, 0.65 if self.centre == "random" else self.centre) - 0.5))

    def check(self, d: int) -> None:
        super().check(d)
        if self._offset(d) >= CUT_OFF_RADIUS:
            raise ValueError(
                f"centre lies outside the function's support in d = {d}; keep it within a distance of "
                f"{CUT_OFF_RADIUS} from the middle, or use the truth singular"
            )

    def function(self, d: int, nu0: float, rng: np.random.Generator) -> Function:
        singularity = super().function(d, nu0, rng)
        return lambda x, arithmetic: singularity(x, arithmetic) * cut_off(x, arithmetic)


class Jump(SelfSimilar):
    """(1 − ‖x − c‖²/λ²)^p in the ball of radius λ, and zero outside, with p = ν₀ + (d − 1)/2.

    Its Sobolev order is p + ½. For p = 0 it is the ball's indicator function.
    """

    name: Literal["jump"] = "jump"  # type: ignore[assignment]

    def check(self, d: int) -> None:
        super().check(d)
        if (room := CUT_OFF_RADIUS - self._offset(d)) < self.lengthscale:
            raise ValueError(f"the ball is too large in d = {d}; make lengthscale at most {room:.3g}")

    def check_smoothness(self, d: int, nu0: float) -> None:
        _at_least_a_jump(d, nu0)

    def function(self, d: int, nu0: float, rng: np.random.Generator) -> Function:
        centre, squared_radius = self._drawn_centre(d, rng), as_written(np.array([self.lengthscale])) ** 2

        def values(x: Floats, arithmetic: Arithmetic) -> Numbers:
            excess = squared_distances(x, like(x, centre), arithmetic)[:, 0] - like(x, squared_radius)[0]
            inside, heights = rounded(excess) < 0, arithmetic.zeros(len(x))
            heights[inside] = np.exp(np.log(excess[inside] / -(self.lengthscale**2)) * (nu0 + (d - 1) / 2))
            return heights

        return values


def _at_least_a_jump(d: int, nu0: float) -> None:
    if nu0 < (1 - d) / 2:
        raise ValueError(f"nu0 must be at least {(1 - d) / 2:g} in d = {d}, which is that of a jump")


class Weierstrass(Truth):
    """The cut-off times Σ_j 2^(−βj) cos(2^j u·x), with β = ν₀ + d/2 and u = (√2, √3, √5, …)."""

    kind = "sobolev"
    name: Literal["weierstrass"] = "weierstrass"

    def check_smoothness(self, d: int, nu0: float) -> None:
        _at_least_a_jump(d, nu0)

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


class UserTruth(Plugin, Observable):
    """function(x, nu0, rng, **parameters) → float64 values, for x of shape (n, d)."""

    kind: Kind | None = Field(
        default=None,
        description="The class of functions that it belongs to, which decides the built-in claims.",
    )
    parameters: dict[str, JsonValue] = Field(default={}, description="Passed to the function as keywords.")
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

    def check_smoothness(self, d: int, nu0: float) -> None:
        if nu0 <= (least := 0 if self.kind == "sample_path" else -d / 2):
            raise ValueError(f"nu0 must be above {least:g} in d = {d}")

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
            values = np.asarray(self.load()(x.view(ArbArray), nu0, rng, **self.parameters))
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
        values = np.asarray(self.load()(x.copy(), nu0, rng, **self.parameters))
        if values.shape not in ((len(x),), (len(x), 1)) or values.dtype.kind not in "fiu":
            raise ValueError(
                f"{self.python} must return {len(x)} real numbers, not {values.dtype} {values.shape}"
            )
        if not np.isfinite(values).all():
            raise ValueError(f"{self.python} is not finite at x = {x[np.isfinite(values).argmin()]}")
        return values.reshape(-1)
