"""A user's options as a request to the tests."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

from gpstudy.estimators.chart import Parameter
from gpstudy.estimators.inputs import interval, one_of, positive
from gpstudy.estimators.observed import Observed
from gpstudy.estimators.smoothness import LARGEST_NU
from gpstudy.fitting.choices import Feature, Request
from gpstudy.fitting.coordinates import shared_units
from gpstudy.model.process import Basis, Model, Regression

_POINTS_PER_SLOPE = 4  # with fewer, no trend is tried


@dataclass(frozen=True)
class Options:
    """As `fit` describes them. They are checked before any file is read."""

    nu: float | None
    scale: float | None
    lengthscale: float | None
    mean: float | None
    noise: float | str
    isotropic: bool | None
    input_scales: Sequence[float] | None
    rotation: float | str
    trend: str
    rescale: bool | None
    bounds: tuple[float, float]

    def __post_init__(self) -> None:
        for name in ("nu", "scale", "lengthscale"):
            if getattr(self, name) is not None:
                positive(name, getattr(self, name))
        if self.mean is not None and not math.isfinite(self.mean):
            raise ValueError(f"mean must be a finite number, not {self.mean!r}")
        for name, least in (("noise", 0.0), ("rotation", -360.0)):
            value = getattr(self, name)
            is_number = (
                isinstance(value, Real) and not isinstance(value, bool) and least <= float(value) < math.inf
            )
            if not is_number and value not in ("auto", "estimate"):
                raise ValueError(f"{name} must be auto, estimate or a number from {least:g}, not {value!r}")
        one_of("trend", self.trend, ("auto", "none", "linear"))
        interval(self.bounds, LARGEST_NU)
        if self.trend == "linear" and self.mean is not None:
            raise ValueError("a fixed mean leaves no room for a linear trend")
        if self.input_scales is not None and (self.isotropic is not None or self.rescale is not None):
            raise ValueError("input_scales settles what isotropic and rescale would; give only one of them")
        if self.isotropic and self.rotation not in ("auto", 0):
            raise ValueError("an isotropic model has no rotation")

    @property
    def fixed(self) -> dict[str, float]:
        given = {name: getattr(self, name) for name in ("nu", "scale", "lengthscale", "mean", "noise")}
        return {name: float(value) for name, value in given.items() if not isinstance(value, str | None)}

    def request(self, data: Observed, order: list[int]) -> Request:
        """`order` gives the user's input for each of the domain's."""
        domain, fixed = data.domain, self.fixed
        free: set[Parameter] = {name for name in ("nu", "scale", "lengthscale") if name not in fixed}  # type: ignore[misc]
        # A given λ, or given units, describe the distance in full.
        settled = any(option is not None for option in (self.lengthscale, self.rescale, self.input_scales))
        scales = {True: "none", False: "estimate", None: "none" if settled else "auto"}[self.isotropic]
        can_turn = domain.turns and scales != "none" and "lengthscale" in free
        if self.rotation not in ("auto", 0) and not (
            can_turn if self.rotation == "estimate" else domain.turns
        ):
            raise ValueError(
                "a rotation needs two inputs, and to estimate it, both their lengthscales must be free"
            )
        slopes = Regression(domain, data.x).count("linear")
        if self.trend == "linear" and len(data.y) < slopes + 4:
            raise ValueError(f"a linear trend in these inputs needs at least {slopes + 4} points")
        wishes: dict[Feature, object] = {
            "noise": self.noise,
            "input_scales": domain.d > 1 and ("estimate" if self.rotation == "estimate" else scales),
            "rotation": can_turn and self.rotation,
            "trend": self.trend == "auto"
            and self.mean is None
            and len(data.y) >= _POINTS_PER_SLOPE * slopes
            and "auto",
        }
        free |= {feature for feature, wish in wishes.items() if wish == "estimate"}  # type: ignore[misc]
        units = shared_units(
            domain, data.x, False if self.rescale is None and self.lengthscale else self.rescale
        )
        if self.input_scales is not None:
            if len(self.input_scales) != domain.d:
                raise ValueError(f"input_scales needs one number for each of the {domain.d} inputs that vary")
            units = [tuple(positive("input_scales", self.input_scales[k]) for k in order)]
        basis: Basis = "zero" if self.mean is not None else "linear" if self.trend == "linear" else "constant"
        model = Model(
            fixed.get("nu", 1.0),
            fixed.get("lengthscale", 1.0),
            fixed.get("scale", 1.0),
            fixed.get("noise", 0.0),
            rotation=0.0 if isinstance(self.rotation, str) else math.radians(self.rotation),
            basis=basis,
        )
        tested = tuple(feature for feature, wish in wishes.items() if wish == "auto")
        return Request(model, frozenset(free), tested, interval(self.bounds, LARGEST_NU), units)
