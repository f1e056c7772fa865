"""The readings of any variable of the cube along n: its limit, lim inf, lim sup or rate.

Nothing here knows the predicted value. A finding leaves this module with none, and its claim adds one.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from gpstudy.claims.base import UNPREDICTED, Finding, Measurement, Relation
from gpstudy.claims.curves import Case
from gpstudy.claims.envelopes import Envelopes, worst_member
from gpstudy.claims.limits import Reading, function_limit, path_limit, read_limit
from gpstudy.claims.rates import FEWEST_SIZES, limit
from gpstudy.claims.trajectories import Trajectories, longest_trajectories
from gpstudy.numerics.arithmetic import Floats
from gpstudy.status import Status

if TYPE_CHECKING:
    import xarray as xr

ReadingName = Literal["limit", "lim_inf", "lim_sup", "rate"]
# A variable's name, or a function of a case's variables.
Quantity = str | Callable[["xr.Dataset"], "xr.DataArray"]

_SIZE_AXES = ("n", "lattice_level", "level")
_ENVELOPE: dict[str, Relation] = {"lim_inf": ">=", "lim_sup": "<="}  # the relation for which each is read


def limit_resolution(d: int) -> float:
    """δ for a limit of ν̂."""
    return {1: 0.05, 2: 0.1}.get(d, 0.3)


def size_axis(dims: Sequence[object]) -> str | None:
    """The dimension along which a variable's n grows. Beside n, `level` is that of a credible interval."""
    return next((axis for axis in _SIZE_AXES if axis in dims), None)


def values_of(quantity: Quantity, data: xr.Dataset) -> xr.DataArray:
    return data[quantity] if isinstance(quantity, str) else quantity(data)


def _on_deep_levels(case: Case, quantity: Quantity) -> tuple[xr.DataArray, bool] | None:
    """The quantity on the deep levels, if it is known there, and whether those are its logarithms."""
    data = case.data
    if not isinstance(quantity, str) or "deep_status" not in data:
        return None
    if (data["deep_status"] == Status.not_requested).all():
        return None
    if quantity.startswith("largest_") and _undersmooths(case):
        return None
    if quantity == "scale":  # σ² is the data fit over n
        return (data["deep_log_data_fit"] - case.d * np.log(2.0 ** data["level"] - 1)) / 2, True
    names = {f"deep_{quantity.removeprefix('deep_')}": False, f"deep_log_{quantity}": True}
    return next(((data[name], logarithmic) for name, logarithmic in names.items() if name in data), None)


def _undersmooths(case: Case) -> bool:
    """Then the largest error can lie at the boundary, which the deep levels leave out."""
    nu = case.data["deep_nu"].where(case.data["deep_status"] == Status.ok).dropna("lattice_level", how="all")
    return not nu.size or bool(nu.isel(lattice_level=-1).min() <= case.nu0)


def _with_own_status(case: Case, values: xr.DataArray) -> Case:
    """A status counts only for variables that have all its dimensions: a design's geometry has none."""
    status = case.data["status"]
    if not set(status.dims) <= set(values.dims):
        status = status.dtype.type(Status.ok)
    return replace(case, data=case.data.assign(status=values.notnull() * 0 + status))


def _depends_on_function(case: Case, values: xr.DataArray) -> bool:
    return "replicate" in values.dims and "truth" in case.results.settings and case.kind != "sample_path"


def _rate(case: Case, quantity: Quantity, relation: Relation, resolution: float | None) -> Finding:
    values, deep = values_of(quantity, case.data), _on_deep_levels(case, quantity)
    if "n" in values.dims:
        visited = _with_own_status(case, values).rate(values, relation, UNPREDICTED, resolution=resolution)
    else:
        no_curve: dict[str, list[float]] = {"sizes": [], "curve": []}
        visited = case.finding(
            relation, UNPREDICTED, resolution or case.rate_resolution, None, details=no_curve
        )
    if deep:
        on_levels, logarithmic = deep
        logarithms = on_levels if logarithmic else np.log(on_levels.where(on_levels > 0))
        return case.function_rate(visited, lambda _: logarithms)  # type: ignore[arg-type, return-value]
    if _depends_on_function(case, values):
        # The smooth part of a function can hide its rate up to any size that can be visited.
        return replace(visited, can_contradict=False)
    return visited


def _across_members(members: Sequence[Measurement], relation: Relation) -> Measurement:
    """The one that is least favourable to the relation. For an equality, the span of them all."""
    return worst_member([Envelopes(member, member) for member in members], relation)


def _one_envelope(whole: Reading, t: Trajectories, side: Relation, relation: Relation) -> Reading:
    """`whole` has the least lim inf or the largest lim sup of a family. Other relations need every member's."""
    if relation == side or whole.measurement is None:
        return whole
    alone = (
        replace(t, nu=t.nu[..., [k]], status=t.status[..., [k]], error=t.error[..., [k]])
        for k in range(t.nu.shape[2])
    )
    members = [function_limit(member, member, side).measurement for member in alone]
    return replace(whole, measurement=_across_members(list(filter(None, members)), relation))


def _limit_of_smoothness(case: Case, reading: ReadingName, relation: Relation) -> Reading:
    """From the estimates of the measure `smoothness`, whose errors and censoring are known."""
    results = replace(case.results, data=case.results.data.sel(amplitude=[case.labels["amplitude"]]))
    labels, side = (case.labels["estimator"], case.labels["nu0"], case.d), _ENVELOPE.get(reading, relation)
    whole = read_limit(results, *labels, side)
    if case.kind == "sample_path":
        return whole
    return _one_envelope(whole, longest_trajectories(results, *labels), side, relation)


def _deep_limit(case: Case, values: xr.DataArray, reading: ReadingName, relation: Relation) -> Reading:
    axis = size_axis(values.dims)
    status, table = (
        a.broadcast_like(values).transpose(axis, "replicate").values
        for a in (case.data["deep_status"], values)
    )
    requested = status != Status.not_requested
    levels = (requested & (status != Status.data_limited)).any(axis=1)
    if not levels.any():
        return Reading(None, "the rounding of the truth allows no deep level: declare any_precision")
    status, table = (array[levels][:, None, requested.any(axis=0)] for array in (status, table))
    n, lengthscale = (2.0 ** values[axis].values[levels] - 1) ** case.d, case.results.lengthscale
    t = Trajectories(case.d, lengthscale, n, np.ones(1), table, status, np.zeros(table.shape), deep=True)
    side = _ENVELOPE.get(reading, relation)
    with np.errstate(invalid="ignore", over="ignore"):
        found = _one_envelope(function_limit(t, t, side), t, side, relation)
    return replace(found, details=found.details | {"sizes": n, "curve": table[:, 0].mean(axis=1)})


def _limit_of_mean(table: Floats) -> Measurement:
    found, count = limit(table.mean(axis=1)), table.shape[1]
    if count == 1:
        return found
    return replace(found, standard_error=float(table[-1].std(ddof=1) / math.sqrt(count)), freedom=count - 1)


def _visited_limit(case: Case, values: xr.DataArray, relation: Relation) -> Reading:
    """For functions that of the worst replicate, and otherwise that of the mean over the replicates.

    So few sizes cannot tell the two envelopes apart. The interval holds both, and does not contradict on functions.
    """
    if "n" not in values.dims:
        return Reading(None, "there are no deep levels in this case: raise max_level")
    n, table, note = _with_own_status(case, values).curve(values, positive=False)
    on_functions, found = _depends_on_function(case, values), None
    if len(n) >= FEWEST_SIZES:
        found = _across_members([*map(limit, table.T)], relation) if on_functions else _limit_of_mean(table)
    return Reading(
        found,
        remedy="raise max_n" + " or replicates" * (case.kind == "sample_path"),
        note=note,
        can_contradict=not on_functions and case.resolves_lengthscale(n.max(initial=0)),
        details={"sizes": n.astype(int), "curve": table.mean(axis=1)},
    )


def with_endless_lengthscale_ok(case: Case) -> Case:
    """In `joint`, a λ at the top of its search is as good as infinite, and censors neither ν nor the noise."""
    status, top = case.data["status"], case.results.settings["bounds"][1]
    endless = (status == Status.at_upper_bound) & (case.data["nu"] < top)
    return replace(case, data=case.data.assign(status=status.where(~endless, Status.ok)))


def _joint_limit_on_paths(case: Case) -> Reading:
    """Estimates of ν under the true model close in as they do in the measure `smoothness`."""
    n, (nu, status, error) = (
        case.data["n"].values,
        (case.data[name].transpose("n", "replicate").values[:, None] for name in ("nu", "status", "error")),
    )
    found = path_limit(Trajectories(case.d, case.results.lengthscale, n, np.ones(1), nu, status, error))
    return replace(found, details=found.details | {"sizes": n, "curve": nu[:, 0].mean(axis=1)})


def is_smoothness_estimate(measure: str, quantity: Quantity) -> bool:
    return measure == "smoothness" and quantity in ("nu", "deep_nu")


def read(
    case: Case, quantity: Quantity, reading: ReadingName, relation: Relation, resolution: float | None = None
) -> Finding:
    """The case has a label on every dimension of the quantity but its sizes and replicates.

    The relation only says which replicate of a family of functions is the least favourable.
    """
    is_joint_estimate = (case.results.measure, quantity) == ("joint", "nu")
    if case.results.measure == "joint" and quantity in ("nu", "noise"):
        case = with_endless_lengthscale_ok(case)
    if reading == "rate":
        return _rate(case, quantity, relation, resolution)
    values = values_of(quantity, case.data)
    if is_smoothness_estimate(case.results.measure, quantity):
        found = _limit_of_smoothness(case, reading, relation)
    elif is_joint_estimate and case.results.facts["true_model"]:
        found = _joint_limit_on_paths(case)
    elif deep := _on_deep_levels(case, quantity):
        on_levels, logarithmic = deep
        # The clip keeps the squares of a diverging quantity within float64.
        on_levels = math.e ** on_levels.clip(max=300) if logarithmic else on_levels
        found = _deep_limit(case, on_levels, reading, relation)
    else:
        found = _visited_limit(case, values, relation)
    resolution = resolution or limit_resolution(case.d)
    return case.finding(
        relation,
        UNPREDICTED,
        resolution,
        found.measurement,
        doubt=found.doubt,
        remedy=found.remedy,
        note=found.note,
        can_contradict=found.can_contradict,
        must_miss_by=resolution if found.extrapolated or _depends_on_function(case, values) else 0.0,
        details=found.details,
    )
