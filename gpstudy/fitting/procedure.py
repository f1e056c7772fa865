"""The steps of a fit: read, check, choose a model, settle its estimate, and say how far it can be trusted."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from gpstudy.engines.choice import EngineName, choose
from gpstudy.estimators.inputs import distinct_rows, one_of, positive, repeats
from gpstudy.estimators.joint import ROUGH, Joint, finish, is_endless, least
from gpstudy.estimators.objectives import FAMILIES, Family
from gpstudy.estimators.observed import Observed
from gpstudy.estimators.scoring import descend
from gpstudy.estimators.smoothness import DEFAULT_BOUNDS
from gpstudy.estimators.starts import PILOT
from gpstudy.estimators.surface import log
from gpstudy.fitting import rounding
from gpstudy.fitting.choices import Choice, Request, described, is_uncorrelated
from gpstudy.fitting.coordinates import Placement, place
from gpstudy.fitting.options import Options
from gpstudy.fitting.progress import shown
from gpstudy.fitting.result import Fit, Fitted
from gpstudy.fitting.rows import no_data_codes, taken, usable
from gpstudy.fitting.sobolev import sobolev_order
from gpstudy.fitting.suspects import screened
from gpstudy.fitting.uncertainty import intervals
from gpstudy.model.domain import Sphere
from gpstudy.model.process import Regression
from gpstudy.readers.files import read
from gpstudy.readers.observations import (
    MOST_SCATTERED,
    Observations,
    Selection,
    listing,
    printable,
    require_size,
)
from gpstudy.status import Status


def fit(
    x: Any,
    y: ArrayLike | None = None,
    *,
    estimator: str = "ml",
    nu: float | None = None,
    scale: float | None = None,
    lengthscale: float | None = None,
    mean: float | None = None,
    noise: float | str = "auto",
    isotropic: bool | None = None,
    input_scales: Sequence[float] | None = None,
    rotation: float | str = "auto",
    trend: str = "auto",
    sphere: bool | None = None,
    bounds: tuple[float, float] = DEFAULT_BOUNDS,
    rescale: bool | None = None,
    resolution: float | None = None,
    engine: EngineName = "auto",
    drop_missing: bool = False,
    keep_outliers: bool = False,
    inputs: Sequence[str] | None = None,
    response: str | None = None,
    select: Mapping[str, object] | None = None,
    spacing: Sequence[float] | None = None,
    decimal: str | None = None,
    progress: bool = True,
) -> Fit:
    """Fit a Matérn process to a file, to a pandas or xarray object, or to points x and values y.

    What is left at "auto" or None is chosen from the data, and the result's `notes` say how.

    Args:
        estimator: "ml" or "cv".
        nu, scale, lengthscale, mean: each is estimated unless it is given.
        noise: a standard deviation, which may be 0; or "estimate".
        isotropic: True for one lengthscale, False for one for each input.
        input_scales: by input, a given multiple of the lengthscale.
        rotation: of two inputs' axes, in degrees anticlockwise; or "estimate".
        trend: "none" or "linear".
        sphere: whether two inputs are longitude and latitude, in degrees. By default their names tell.
        bounds: the interval searched for ν.
        rescale: whether one lengthscale serves the inputs divided by their ranges, or as they are.
        resolution: the step to which the values were rounded, or 0. By default it is read from the values.
        engine: "auto", "exact" or "sparse".
        drop_missing: leave out points with missing values, where otherwise they are an error.
        keep_outliers: take every value for a measurement, even if it looks like a code or decides ν alone.
        inputs, response: columns or variables, by name or by number from 1.
        select: the value to keep of some columns or dimensions; or a file's "group" or "sheet".
        spacing: the steps of a grid that has no coordinates.
        decimal: "." or ",", for a table that leaves it in doubt.
        progress: whether a long fit says on standard error what it is doing.
    """
    family = one_of("estimator", estimator, FAMILIES)
    one_of("engine", engine, get_args(EngineName))
    options = Options(
        nu, scale, lengthscale, mean, noise, isotropic, input_scales, rotation, trend, rescale, bounds
    )
    names = [inputs] if isinstance(inputs, str) else inputs
    given = read(x, y, Selection(names, response, spacing, decimal, select or {}))
    data, coded = usable(given, drop_missing), ""
    if not keep_outliers and (codes := no_data_codes(data.y)):
        rows = np.isin(data.y, codes)
        coded = (
            f"{listing([f'{code:g}' for code in codes])} is taken for a no-data code, and is left out in "
            f"{data.places(np.flatnonzero(rows))}"
        )
        data = usable(taken(data, np.flatnonzero(~rows), *[f"{coded}."] * drop_missing), False)
    if resolution is None:
        resolution = max(rounding.resolution(data.y), data.step)
    step = positive("resolution", resolution) if resolution else 0.0
    with shown(progress):
        found = _fit(data, given.inputs, place(data, sphere), options, family, engine, step, keep_outliers)
    if coded and not drop_missing:
        found = _doubted(found, f"{coded}; --drop-missing confirms that, and --keep-outliers denies it")
    return found if found.status == Status.degenerate else replace(found, **options.fixed)  # type: ignore[arg-type]


def _doubted(found: Fit, why: str) -> Fit:
    status = Status.data_limited.name if found.status == Status.ok else found.status
    return replace(found, status=status, reason=why + (f". Also, {found.reason}" if found.reason else ""))


def _fit(
    data: Observations,
    all_inputs: tuple[str, ...],
    placement: Placement,
    options: Options,
    family: Family,
    engine: EngineName,
    step: float,
    keep_outliers: bool,
) -> Fit:
    points, d = placement(data.x), data.x.shape[1]
    if isinstance(placement.domain, Sphere):
        # A pole, and a meridian that is given twice, repeat points under other coordinates.
        rows = np.delete(
            np.arange(len(points)), repeats(np.column_stack([placement.domain.embed(points), data.y]))[1]
        )
        names = [printable(data.inputs[k]) for k in placement.order]
        note = f"Distances are chords of the sphere, in degrees of arc, from {names[0]} and {names[1]}."
        data, points = taken(data, rows, note), points[rows]
    if d > 3 or not (placement.snap or (data.gridded and isinstance(placement.domain, Sphere))):
        require_size(len(points), most=MOST_SCATTERED)
    if engine == "exact" and not placement.snap:
        choose(len(points), d, None, engine)  # which refuses too many points
    if options.noise == 0:
        distinct_rows(placement.domain.embed(points), data.y[:, None], data.place)
    centre = float(data.y.min() / 2 + data.y.max() / 2) if options.mean is None else options.mean
    observed = Observed(placement.domain, points, data.y - centre, math.hypot(step, np.spacing(abs(centre))))
    request = options.request(observed, placement.order)
    blank = Fit(
        Status.degenerate.name,
        "",
        len(points),
        data.inputs,
        data.response,
        family,
        tuple(options.fixed),
        data.notes,
    )
    blank = replace(blank, resolution=step, sphere=isinstance(placement.domain, Sphere))
    fitted = Fitted(placement, all_inputs, data.x, observed, centre)
    if plain := _without_variation(blank, fitted, request):
        return plain

    screen = screened(observed, request, keep_outliers)
    choice, notes = screen.choice, described(screen.choice, screen.request)
    if screen.request != request:
        notes.insert(0, "Values differ at repeated points, so noise is estimated.")
    if screen.left_out:
        fitted = replace(fitted, x=np.delete(data.x, screen.rows, axis=0), data=choice.surface.data)
    notes += _on_units(data, choice, len(request.units) > 1, options)
    blank = replace(blank, n=choice.surface.n, notes=(*data.notes, *notes))
    found = _estimate(blank, fitted, choice, family, engine)
    if not len(screen.rows):
        return found
    fate = "Kept, since other values are unusual too, as around a kink"
    if screen.left_out:
        fate = "Left out; --keep-outliers fits the data as they are"
    return _doubted(
        found,
        f"the estimate hangs on {data.places(screen.rows)}: {screen.why}. {fate}",
    )


def _without_variation(blank: Fit, fitted: Fitted, request: Request) -> Fit | None:
    """Values that the mean alone explains, to the last digits."""
    data = fitted.data
    regression = Regression(data.domain, data.x)
    if np.ptp(data.y) == 0:
        reason, basis = "the values are all equal", request.model.basis if not data.y[0] else "constant"
    elif request.basis == "linear" and abs(regression.residuals(data.x, data.y, "linear")).max() <= 1e-14 * (
        abs(fitted.centre) + abs(data.y).max()
    ):
        reason, basis = "the values are a linear function of the inputs", "linear"
    else:
        return None
    coefficients = regression.coefficients(data.x, data.y, basis)
    fitted = replace(fitted, model=replace(request.model, scale=0.0, basis=basis), coefficients=coefficients)
    return replace(
        _with_mean(blank, fitted),
        reason=f"{reason}, which λ = ∞ explains with any ν",
        sobolev_reason=reason,
        lengthscale=math.inf,
    )


def _with_mean(found: Fit, fitted: Fitted) -> Fit:
    assert fitted.model is not None and fitted.coefficients is not None
    trend = None
    if fitted.model.basis == "linear":
        slopes = Regression(fitted.data.domain, fitted.data.x).slopes(fitted.coefficients)
        trend = fitted.placement.in_users_order(slopes)
    return replace(
        found, mean=fitted.centre + float(fitted.coefficients[:1].sum()), trend=trend, fitted=fitted
    )


def _settled(choice: Choice, family: Family, engine: EngineName) -> Joint:
    surface, best = replace(choice.surface, family=family), choice.best
    if family == "cv":
        best = descend(surface, best.chart, best.model, ROUGH)
        if surface.n <= PILOT:
            best = min(best, least(surface, best.chart), key=lambda optimum: optimum.objective)
    log.info("settling the estimate")
    return finish(surface, best, engine)


def _estimate(blank: Fit, fitted: Fitted, choice: Choice, family: Family, engine: EngineName) -> Fit:
    if choice.best.objective < math.inf and is_uncorrelated(choice):
        return _as_noise(blank, fitted, choice)
    joint = _settled(choice, family, engine)
    best, model, d = joint.optimum, joint.model, fitted.data.domain.d
    found = replace(
        blank, status=joint.status.name, reason=_reason(joint), neighbours=joint.surface.method.neighbours
    )
    if best.value.mean is None:
        return replace(found, sobolev_reason="the fit failed")
    fitted = replace(
        fitted, model=model, coefficients=best.value.mean.coefficients, joint=joint, engine=engine
    )
    found = replace(
        _with_mean(found, fitted),
        nu=model.nu,
        error=joint.error,
        scale=model.scale,
        lengthscale=model.lengthscale,
        input_scales=fitted.placement.in_users_order(model.input_scales or np.ones(d)),
        rotation=math.degrees(model.rotation),
        noise=model.noise,
        log_likelihood=best.value.log_likelihood,
        rounding_share=best.value.rounding_share,
        bits=best.value.bits,
    )
    if family == "ml":
        log.info("finding the intervals")
        found = replace(found, **intervals(joint, choice))  # type: ignore[arg-type]
    log.info("finding the Sobolev order")
    order, ends, why_not = sobolev_order(joint)
    return replace(found, sobolev=order, sobolev_interval=ends, sobolev_reason=why_not)


def _as_noise(blank: Fit, fitted: Fitted, choice: Choice) -> Fit:
    """With λ = 0, σ and the noise cannot be told apart."""
    data, model, regression = fitted.data, choice.best.model, choice.surface.regression
    unit = choice.surface.y_unit
    spread = unit * math.sqrt(np.mean((regression.residuals(data.x, data.y, model.basis) / unit) ** 2))
    coefficients = regression.coefficients(data.x, data.y, model.basis)
    return replace(
        _with_mean(blank, replace(fitted, model=replace(model, scale=spread), coefficients=coefficients)),
        status=Status.at_lower_bound.name,
        reason="the values cannot be told from uncorrelated noise, so λ is 0 and ν is unknown",
        sobolev_reason="the values look like noise",
        nu=choice.best.chart.bounds[0],
        scale=spread,
        lengthscale=0.0,
        input_scales=(1.0,) * data.domain.d,
        noise_interval=(0.0, spread),
        log_likelihood=-blank.n / 2 * (1 + math.log(2 * math.pi) + 2 * math.log(spread)),
    )


def _reason(joint: Joint) -> str:
    best, (low, high) = joint.optimum, joint.optimum.chart.bounds
    if joint.status == Status.at_upper_bound and joint.model.nu < high and is_endless(best):
        return (
            "the data favour λ = ∞, far beyond their extent; ν hardly depends on that, but σ and the mean do"
        )
    return {
        Status.ok: "",
        Status.at_lower_bound: f"the data favour ν = {low:g} or less",
        Status.at_upper_bound: f"the data favour ν = {high:g} or more; --bounds widens the search",
        Status.precision_limited: "the data are too smooth for the precision that this many points allow",
        Status.neighbour_limited: f"ν still moved by {joint.error:.2g} with the most neighbours that are affordable",
        Status.data_limited: "rounding of the values explains over 2% of the data fit and pulls ν down, "
        "so the function may be smoother",
        Status.degenerate: "the objective does not depend on ν",
    }[joint.status]


def _on_units(data: Observations, choice: Choice, compared: bool, options: Options) -> list[str]:
    """For a model with one lengthscale."""
    if "input_scales" in choice.best.chart.free or options.input_scales is not None:
        return []
    ranges = np.ptp(data.x, axis=0)
    spans = listing([f"{printable(name)} {span:.4g}" for name, span in zip(data.inputs, ranges, strict=True)])
    why = ", which fits the data better" if compared else ""
    if choice.unit:
        return [f"Each input is divided by its range ({spans}){why}; λ is in ranges."]
    return [f"The inputs' ranges differ ({spans}). They are taken to share a unit{why}."] * compared
