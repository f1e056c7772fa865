"""The free parameters of a model as a vector, in coordinates in which the objective is nearly quadratic."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from gpstudy.estimators.observed import Observed
from gpstudy.estimators.surface import Surface, Value
from gpstudy.model.process import Model
from gpstudy.numerics.arithmetic import DOUBLE_DOUBLE, Floats

Parameter = Literal["nu", "lengthscale", "input_scales", "rotation", "scale", "noise"]

LONGEST = 100.0  # lengthscale, in diameters of the data
_SHORTEST = 1e-9
_INACTIVE = 1e6  # an input's own lengthscale, in its ranges
_NUGGETS = 1e-40, 1e4
_SHEAR = 8.0  # which is an anisotropy of about 3,000


class Axis(NamedTuple):
    name: str
    low: float
    high: float
    stride: float  # a step that changes the objective's shape about as much as any other axis's


@dataclass(frozen=True)
class Chart:
    """The axes are log ν, the log-lengthscales, a shear and the logarithm of the nugget.

    With u and v the first two inputs over their lengthscales, the squared distance is u² + v² + 2 u v tanh(shear).
    Unlike an angle, the shear is well defined at isotropy. A free σ is profiled and has no axis, unless the
    noise is stated: then the nugget's axis moves σ.
    """

    base: Model  # holds the parameters that are not free
    free: frozenset[Parameter]
    bounds: tuple[float, float]  # of ν
    extents: tuple[float, ...]  # of the data, by input

    @classmethod
    def of(
        cls, data: Observed, base: Model, free: frozenset[Parameter], bounds: tuple[float, float]
    ) -> Chart:
        spans = np.ptp(data.domain.embed(data.x), axis=0)
        return cls(base, free, bounds, tuple((data.domain.shares * spans[:, None]).max(axis=0).tolist()))

    def holding(self, model: Model, name: Parameter) -> Chart:
        return replace(self, base=model, free=self.free - {name})

    @property
    def profiled(self) -> bool:
        return "scale" in self.free and ("noise" in self.free or not self.base.noise)

    def at(self, surface: Surface, model: Model) -> Value:
        """An inactive input's lengthscale can grow without end, and would take the descent into Arb for minutes.

        Scaling rounds the coordinates, so that little is to be gained there.
        """
        return surface.at(
            model, self.profiled, DOUBLE_DOUBLE.bits if "input_scales" in self.free else math.inf
        )

    def _scales(self, model: Model) -> Floats:
        return np.array(model.input_scales or np.ones(len(self.extents)))

    def diameter(self, model: Model) -> float:
        """Of the data, in the units of the model's λ."""
        return math.hypot(*(self.extents / self._scales(model)))

    @cached_property
    def axes(self) -> list[Axis]:
        axes = []
        if "nu" in self.free:
            axes.append(Axis("nu", math.log(self.bounds[0]), math.log(self.bounds[1]), 0.5))
        if "input_scales" in self.free:
            # A given λ is that of the first input.
            own = self.extents if "lengthscale" in self.free else self.extents[1:]
            axes += [Axis("own", math.log(_SHORTEST * e), math.log(_INACTIVE * e), 1.0) for e in own]
            axes += [Axis("shear", -_SHEAR, _SHEAR, 1.0)] * ("rotation" in self.free)
        elif "lengthscale" in self.free:
            diameter = self.diameter(self.base)
            axes.append(
                Axis("lengthscale", math.log(_SHORTEST * diameter), math.log(LONGEST * diameter), 1.0)
            )
        if "noise" in self.free or ("scale" in self.free and not self.profiled):
            axes.append(Axis("nugget", math.log(_NUGGETS[0]), math.log(_NUGGETS[1]), 3.0))
        return axes

    @cached_property
    def names(self) -> list[str]:
        return [axis.name for axis in self.axes]

    @cached_property
    def box(self) -> Floats:
        """The lower ends, the upper ends and the strides."""
        return np.array([axis[1:] for axis in self.axes]).reshape(-1, 3).T

    def vector(self, model: Model) -> Floats:
        own, shear = model.lengthscale * self._scales(model), 0.0
        if "shear" in self.names:
            own, shear = _sheared(own, model.rotation)
        lengths = iter(np.log(own)[len(own) - self.names.count("own") :])
        others = {
            "nu": math.log(model.nu),
            "lengthscale": math.log(model.lengthscale),
            # Without any shear a grid is whitened in another basis, whose scores cannot be compared.
            "shear": shear or 1e-9,
            "nugget": math.log(model.nugget or _NUGGETS[0]),
        }
        return np.clip(
            [next(lengths) if name == "own" else others[name] for name in self.names], *self.box[:2]
        )

    def model(self, vector: Floats) -> Model:
        model, at = self.base, dict(zip(self.names, vector.tolist(), strict=True))
        if "nu" in at:
            ends = dict(zip(self.axes[0][1:3], self.bounds, strict=True))  # which are met exactly
            model = replace(model, nu=ends.get(at["nu"], math.exp(at["nu"])))
        if "lengthscale" in at:
            model = replace(model, lengthscale=math.exp(at["lengthscale"]))
        if "own" in at:
            own, rotation = np.exp(vector[np.equal(self.names, "own")]), model.rotation
            if "lengthscale" not in self.free:
                own = np.append(model.lengthscale, own)
            if "shear" in at:
                own, rotation = _principal(own, at["shear"])
            unit = float(own.min()) if "lengthscale" in self.free else model.lengthscale
            model = replace(
                model, lengthscale=unit, input_scales=tuple((own / unit).tolist()), rotation=rotation
            )
        if "nugget" in at:
            ratio = math.exp(at["nugget"] / 2)
            if "noise" in self.free:
                return replace(model, noise=ratio * model.scale)
            return replace(model, scale=model.noise / ratio)
        return model


def _principal(own: Floats, shear: float) -> tuple[Floats, float]:
    """The lengthscales along the principal axes, and the turn to those, of at most 45°.

    Jacobi's formulas stay accurate for inputs in very different units.
    """
    a, c, b = 1.0, (own[0] / own[1]) ** 2, math.tanh(shear) * own[0] / own[1]
    angle = math.atan(2 * b / (a - c)) / 2 if a != c else math.pi / 4 * np.sign(b)
    return own[0] * np.array([a + b * math.tan(angle), c - b * math.tan(angle)]) ** -0.5, float(angle)


def _sheared(principal: Floats, angle: float) -> tuple[Floats, float]:
    (p, q), c, s = (principal / principal[0]) ** -2, math.cos(angle), math.sin(angle)
    own = np.array([p * c * c + q * s * s, p * s * s + q * c * c]) ** -0.5
    return principal[0] * own, math.atanh((p - q) * c * s * own[0] * own[1])
