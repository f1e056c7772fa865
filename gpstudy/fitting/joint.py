"""The joint estimate of ν, σ, λ and a constant mean."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from gpstudy.engines.choice import EngineName
from gpstudy.estimators.inputs import interval, one_of, positive
from gpstudy.estimators.judging import ROUNDING_SHARE
from gpstudy.estimators.objectives import FAMILIES
from gpstudy.estimators.smoothness import DEFAULT_BOUNDS, LARGEST_NU
from gpstudy.fitting import profile, rounding
from gpstudy.fitting.arrays import from_points
from gpstudy.fitting.coordinates import candidates
from gpstudy.fitting.files import read
from gpstudy.fitting.observations import Observations, Selection, listing, printable, usable
from gpstudy.fitting.problem import LONGEST, Model, Problem, affordable, pose
from gpstudy.fitting.result import Fit
from gpstudy.fitting.sobolev import sobolev_order
from gpstudy.fitting.surface import Point
from gpstudy.status import Status


def fit(
    x: str | os.PathLike[str] | ArrayLike,
    y: ArrayLike | None = None,
    *,
    estimator: str = "ml",
    nu: float | None = None,
    scale: float | None = None,
    lengthscale: float | None = None,
    mean: float | None = None,
    bounds: tuple[float, float] = DEFAULT_BOUNDS,
    rescale: bool | None = None,
    resolution: float | None = None,
    engine: EngineName = "auto",
    drop_missing: bool = False,
    inputs: Sequence[str] | None = None,
    response: str | None = None,
    spacing: Sequence[float] | None = None,
    decimal: str | None = None,
) -> Fit:
    """Fit a Matérn process with a constant mean and no nugget, to a file or to points x and values y.

    Args:
        estimator: "ml" or "cv".
        nu, scale, lengthscale, mean: each is estimated unless it is given.
        bounds: the interval searched for ν.
        rescale: whether to divide each input by its range. By default the data decide, if the ranges differ.
        resolution: the step to which the values were rounded, or 0. By default it is read from the values.
        engine: "auto", "exact" or "sparse".
        drop_missing: leave out points with missing values, where otherwise they are an error.
        inputs, response: columns or variables of a file, by name or by number from 1.
        spacing: the steps of a grid that has no coordinates.
        decimal: "." or ",", for a table that leaves it in doubt.
    """
    if mean is not None and not math.isfinite(mean):
        raise ValueError(f"mean must be a finite number, not {mean!r}")
    model = Model(
        one_of("estimator", estimator, FAMILIES),
        interval(bounds, LARGEST_NU) if nu is None else (positive("nu", nu), float(nu)),
        None if scale is None else positive("scale", scale),
        None if lengthscale is None else positive("lengthscale", lengthscale),
        mean,
        one_of("engine", engine, get_args(EngineName)),
    )
    selection = Selection([inputs] if isinstance(inputs, str) else inputs, response, spacing, decimal)
    if isinstance(x, str | os.PathLike) != (y is None) or (y is not None and selection != Selection()):
        raise ValueError("give either a file, or points x and values y without the options for files")
    source: Any = x
    data = usable(read(Path(source), selection) if y is None else from_points(source, y), drop_missing)
    given = {"nu": nu, "scale": scale, "lengthscale": lengthscale, "mean": mean}
    fixed = {name: float(value) for name, value in given.items() if value is not None}
    blank = Fit("", "", len(data.y), data.inputs, data.response, estimator, tuple(fixed), data.notes)
    if data.y.min() == data.y.max():
        reason = "the values are all equal, which λ = ∞ explains with any ν"
        constant = {
            "status": Status.degenerate.name,
            "reason": reason,
            "sobolev_reason": "the values are all equal",
        }
        return replace(blank, **constant, mean=float(data.y[0]), lengthscale=math.inf)  # type: ignore[arg-type]
    if resolution is None:
        resolution = rounding.resolution(data.y)
    step = positive("resolution", resolution) if resolution else 0.0
    # A given lengthscale is in the units of the inputs.
    frames = candidates(data.x, data.y, False if rescale is None and lengthscale else rescale)
    problems = [pose(frame, data.y, step, model) for frame in frames]
    starts = [(problem, profile.branches(problem.rough, problem.region)) for problem in problems]
    problem, branches = min(starts, key=lambda pair: min(branch(branch.best) for branch in pair[1]))
    explored = min(branches, key=profile.explore)
    if engine == "auto":
        problem = affordable(problem, explored.points[explored.best].bits)
    notes = data.notes + _scaling_notes(data, problem, len(frames) > 1)
    return replace(_estimate(replace(blank, resolution=step, notes=notes), data, problem, explored), **fixed)  # type: ignore[arg-type]


def _estimate(blank: Fit, data: Observations, problem: Problem, explored: profile.Profile) -> Fit:
    surface = problem.surface
    polished = profile.polish(explored, surface)
    best = polished.points[polished.best]
    status, reason = _judge(problem, best)
    found = replace(
        blank,
        status=status.name,
        reason=reason,
        input_scales=tuple(problem.coordinates.divisors.tolist()),
        neighbours=surface.method.neighbours,
    )
    if best.objective == math.inf:
        return replace(found, sobolev_reason="the fit failed")
    found = replace(
        found,
        nu=best.nu,
        scale=math.sqrt(best.variance) * problem.y_unit,
        lengthscale=best.lengthscale * problem.x_unit,
        mean=problem.centre + best.mean * problem.y_unit,
        log_likelihood=best.log_likelihood - surface.n * math.log(problem.y_unit),
        rounding_share=best.gain * problem.noise,
        bits=best.bits,
        curve={math.exp(u): rise for u, rise in profile.curve(explored, polished).items() if rise < math.inf},
        leave_one_out=lambda: (data.x, surface.scores(best)[np.argsort(problem.prepared.rows)]),
    )
    if _is_uncorrelated(problem, best):
        return replace(
            found, nu=problem.region.nu[0], lengthscale=0.0, sobolev_reason="the values look like noise"
        )
    if surface.family == "ml" and "nu" not in found.fixed:
        found = replace(found, nu_interval=profile.interval(explored, polished))
    order, ends, why_not = sobolev_order(problem, best)
    return replace(found, sobolev=order, sobolev_interval=ends, sobolev_reason=why_not)


def _is_uncorrelated(problem: Problem, best: Point) -> bool:
    shortest, longest = problem.region.lengthscale
    return shortest < longest and problem.surface.is_uncorrelated(best)


def _judge(problem: Problem, best: Point) -> tuple[Status, str]:
    (low, high), (shortest, longest) = problem.region.nu, problem.region.lengthscale
    share = best.gain * problem.noise
    if _is_uncorrelated(problem, best):
        return (
            Status.at_lower_bound,
            "neighbouring values are not positively correlated, so λ is 0 and ν is unknown",
        )
    if problem.surface.fails_near(best):
        return (
            Status.precision_limited,
            "the data are too smooth for the precision that this many points allow",
        )
    # Rounding only roughens the data, so it cannot have pushed an estimate to the upper bound.
    if low < high == best.nu:
        return Status.at_upper_bound, f"the data favour ν = {high:g} or more; --bounds widens the search"
    if share > ROUNDING_SHARE:
        return Status.data_limited, (
            f"rounding of the values explains {min(share, 1):.0%} of the data fit and pulls ν "
            "down, so the function may be smoother"
        )
    if best.nu == low < high:
        return Status.at_lower_bound, f"the data favour ν = {low:g} or less, as noisy data do"
    if shortest < longest == best.lengthscale:
        return Status.at_upper_bound, (
            f"the data favour λ = ∞, so the search ended at {LONGEST:g} times their extent; "
            "ν hardly depends on that, but σ and the mean do"
        )
    return Status.ok, ""


def _scaling_notes(data: Observations, problem: Problem, compared: bool) -> tuple[str, ...]:
    ranges = np.ptp(data.x, axis=0)
    spans = listing([f"{printable(name)} {span:.4g}" for name, span in zip(data.inputs, ranges, strict=True)])
    why = ", which fits the data better" if compared else ""
    if (problem.coordinates.divisors != 1).any():
        return (f"Each input is divided by its range ({spans}){why}; λ is in ranges.",)
    if ranges.max() > 2 * ranges.min():
        return (f"The inputs' ranges differ ({spans}). They are taken to share a unit{why}.",)
    return ()
