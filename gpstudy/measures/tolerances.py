"""How far a cell may move when it is computed again: alone, or with another processor's rounding.

The precision ladder trusts a factorisation while every conditional variance has a relative error below TOLERANCE,
by an estimate from a few random probes. Two honest computations can therefore differ by a few times that, and all
that is derived from them follows.
"""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from gpstudy.engines.factor import TOLERANCE
from gpstudy.estimators.objectives import FAMILIES
from gpstudy.measures.base import Experiment, Task
from gpstudy.measures.joint import Joint
from gpstudy.status import Status

RELATIVE = 10 * TOLERANCE
_SEARCH = 2e-4  # the loosest tolerance of a search, which may stop one step sooner or later
_SCAN_STEP = 0.45  # relative: a scan that is on the verge of stopping may take one step more
_LAST_STEP = 0.05  # relative: the scan's finest step, by which the end of the ladder may move
_VALLEY = 0.25  # in an objective of several parameters, which rises so much over half a standard error
_RESOLVED = 0.02  # relative: a prediction's error is `ok` while rounding is a hundredth of it


def _flatness(old: xr.Dataset, new: xr.Dataset) -> xr.DataArray:
    """Relative. With σ profiled an objective can be so flat that its minimum moves by the root of the terms' error.

    The differences at the scan's nodes show that error. Between two nodes it may grow a thousandfold.
    """
    error: xr.DataArray = xr.DataArray(TOLERANCE)
    if "data_fit" in old:
        seen = abs(new["data_fit"] / old["data_fit"] - 1).fillna(0).max(["family", "nu_node"])
        error = (1000 * seen).clip(max=TOLERANCE)
    return xr.where(old["estimator"].isin(FAMILIES), 0.0, error**0.5)


def _allowed(name: str, old: xr.Dataset, new: xr.Dataset) -> xr.DataArray | float:
    """Deep levels' variables follow the rules of their namesakes."""
    prefix, kind = ("deep_", name[5:]) if name.startswith("deep_") else ("", name)
    size = abs(old[name])
    if kind == "bits":  # a factorisation at the ladder's threshold may be made on either rung
        return np.inf
    if old[name].dtype.kind != "f":
        return 0.0
    if kind == "searched_to":
        return _SCAN_STEP * size
    estimates = [prefix + other for other in ("nu", "lengthscale") if prefix + other in old.data_vars]
    if kind in ("nu", "lengthscale", "error") and estimates and f"{prefix}error" in old:
        estimate = abs(old[estimates[0]])
        searches = (old[f"{prefix}error"].fillna(0) + new[f"{prefix}error"].fillna(0)).clip(max=2 * _SEARCH)
        limited = old[f"{prefix}status"] == Status.precision_limited
        usual = TOLERANCE * estimate.clip(min=1) + searches + _flatness(old, new) * estimate
        return xr.where(limited, _LAST_STEP * estimate, usual)
    if kind in ("log_det", "objective"):  # sums of n logarithms of variances
        return (
            RELATIVE * old["n"] + RELATIVE * size * (kind == "objective")
            if "n" in size.dims
            else RELATIVE * size
        )
    if kind == "estimate":
        return 2 * _SEARCH * size
    of_truth = kind == "error" and ("score" in old or "radius" in old)  # in quadrature and white noise
    if of_truth or kind in ("largest_error", "inner_error", "largest_score", "score", "deviation", "radius"):
        return _RESOLVED * size
    if kind == "probe_score" and f"{prefix}largest_score" in old:  # which may be rounding alone
        return _RESOLVED * size + RELATIVE * old[f"{prefix}largest_score"]
    if "position" in size.dims:  # curves that pass through zero
        return RELATIVE * size.max("position")
    if kind == "coverage":  # among thousands of points, one may lie at the very end of its interval
        return 1e-3
    if kind in ("log_largest_error", "log_largest_score"):
        return _RESOLVED
    return RELATIVE if kind.startswith("log_") or kind == "error" else RELATIVE * size


def _trimmed(part: Experiment, d: int, data: xr.Dataset, reach: np.ndarray) -> xr.Dataset:
    arrays = {str(name): variable.values for name, variable in data.items()}
    return data.copy(
        data={**part.trimmed(d, arrays | {"searched_to": reach}), "searched_to": arrays["searched_to"]}
    )


def _joint_ratios(part: Joint, task: Task, new: xr.Dataset, old: xr.Dataset) -> dict[str, xr.DataArray]:
    """Estimates that are made together can slide far along a valley, so they are compared by their objectives."""
    rise = abs(part.objectives_at(task, old) - part.objectives_at(task, new))
    moved = xr.concat([~_same(new[name], old[name]) for name in part.free], "parameter").any("parameter")
    ratio = xr.DataArray(np.nan_to_num(rise / _VALLEY, nan=np.inf), dims=("estimator", "n"))
    # At the end of a valley lies a bound, and with it another status.
    settled = (new["status"] <= Status.at_upper_bound) & (old["status"] <= Status.at_upper_bound)
    excused = {"status": moved & settled, "error": moved}
    return dict.fromkeys(part.free, xr.where(moved, ratio, 0.0)) | {
        name: xr.where(excuse | _same(new[name], old[name]), 0.0, np.inf) for name, excuse in excused.items()
    }


def _same(a: xr.DataArray, b: xr.DataArray) -> xr.DataArray:
    return (a == b) | (a.isnull() & b.isnull())


def compare(
    part: Experiment, task: Task, new: xr.Dataset, old: xr.Dataset, shaken: Sequence[xr.Dataset] = ()
) -> dict[str, float]:
    """For each variable, the largest difference as a multiple of what is allowed.

    `shaken` are `new` again, from data with other last bits. Whatever those bits move is allowed to differ.
    """
    old = old.map(lambda variable: variable.transpose(*new[variable.name].dims))
    if "searched_to" in old:  # terms are compared as far as both scans went
        reach = np.minimum(old["searched_to"].values, new["searched_to"].values)
        new, old = (_trimmed(part, task.d, data, reach) for data in (new, old))
    ratios = {}
    for name in (name for name in part.variables if name in old):
        a, b = new[name].astype(float), old[name].astype(float)
        same = _same(a, b)
        if "nu_node" in a.dims and "replicate" not in a.dims:  # other cells may have searched further
            same |= a.isnull()
        moved = sum(abs(other[name] - a).fillna(0) for other in shaken)
        with np.errstate(invalid="ignore", divide="ignore"):
            ratio = (abs(a - b) / (_allowed(name, old, new) + 3 * moved)).fillna(np.inf)
        ratios[name] = float(ratio.where(~same, 0.0).max())
    if isinstance(part, Joint) and max(ratios.values()) > 1:
        ratios |= {name: float(own.max()) for name, own in _joint_ratios(part, task, new, old).items()}
    return ratios
