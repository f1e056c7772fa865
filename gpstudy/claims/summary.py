"""Monte Carlo summaries of the estimates of ν: tail envelopes, bias and RMSE, each with its standard error."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from gpstudy.claims.base import Results, label_text
from gpstudy.claims.limits import read_limit
from gpstudy.claims.trajectories import Trajectories, each_case, longest_trajectories, trajectories
from gpstudy.numerics.arithmetic import Floats

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


def limit_of(results: Results, estimator: str, nu0: float, d: int) -> float:
    """What bias is taken against: the theory's limit, or for an estimator that has no theorem, its measured one."""
    kind = results.facts["kind"]
    if results.beyond_theory(nu0) and kind != "sample_path":
        return np.nan
    if kind in ("sample_path", "smooth"):
        return nu0 if kind == "sample_path" else np.nan
    if results.facts["theorems"][estimator]:
        return nu0 + d / 2
    measured = read_limit(results, estimator, nu0, d, "=").measurement
    return measured.estimate if measured else np.nan


def accuracy(t: Trajectories, target: float) -> dict[str, Floats]:
    """By size and amplitude, over the replicates whose status is ok."""
    count = t.ok.sum(axis=2)
    with np.errstate(invalid="ignore", divide="ignore"):

        def mean_and_error(values: Floats) -> tuple[Floats, Floats]:
            mean = values.sum(axis=2, where=t.ok) / count
            return mean, np.sqrt(
                ((values - mean[..., None]) ** 2).sum(axis=2, where=t.ok) / (count * (count - 1.0))
            )

        (mean, mean_error), (square, square_error) = (
            mean_and_error(t.nu),
            mean_and_error((t.nu - target) ** 2),
        )
        return {
            "ok": count,
            "excluded": t.ok.shape[2] - count,
            "mean": mean,
            "bias": mean - target,
            "bias_mcse": mean_error,
            "rmse": np.sqrt(square),
            "rmse_mcse": square_error / (2 * np.sqrt(square)),
        }


def convergence(t: Trajectories, target: float) -> dict[str, float]:
    """The RMSE at the last size, and the power of n by which it fell from the start of the tail."""
    found = accuracy(t, target)
    rmse, error = (found[name][[t.tail, -1], t.unit] for name in ("rmse", "rmse_mcse"))
    with np.errstate(invalid="ignore", divide="ignore"):
        span = np.log(t.n[-1] / t.n[t.tail])
        rate = {
            "rmse_rate": np.log(rmse[1] / rmse[0]) / span,
            "rmse_rate_mcse": np.hypot(*(error / rmse)) / span,
        }
    return {"rmse": rmse[1], "rmse_mcse": error[1], **rate}


def _envelopes(t: Trajectories) -> dict[str, Floats]:
    least, most = t.envelopes()
    return {
        "inf": np.fmin.reduce(least, axis=2),
        "median_inf": np.median(least, axis=2),
        "median_sup": np.median(most, axis=2),
        "sup": np.fmax.reduce(most, axis=2),
        "censored": np.cumsum((~t.ok).sum(axis=2)[::-1], axis=0)[::-1],
    }


def _flat(t: Trajectories, columns: dict[str, Floats]) -> dict[str, np.ndarray]:
    n, amplitude = np.meshgrid(t.n, t.amplitudes, indexing="ij")
    return {key: values.ravel() for key, values in ({"n": n, "amplitude": amplitude} | columns).items()}


def summarise(cube: Mapping[str, xr.Dataset]) -> dict[str, pd.DataFrame]:
    """The tables "accuracy" and "envelopes", with a row for each experiment, estimator, ν₀, d, n and amplitude.

    "deep_envelopes" has the same on the deep levels, with the mean. A sweep's labels are in the column "case".
    """
    import pandas as pd

    tables: dict[str, list[pd.DataFrame]] = {}
    for results in (own for name in sorted(cube) for own in Results.of(name, cube[name]).variants()):
        variant = {"case": label_text(results.labels)} if results.labels else {}
        for case in each_case(results):
            t, longest = trajectories(results, *case), longest_trajectories(results, *case)
            limit = limit_of(results, *case)
            keys = {
                "experiment": results.name,
                "estimator": case[0],
                "nu0": case[1],
                "d": t.d,
                "limit": limit,
            }
            found = {"accuracy": _flat(t, accuracy(t, limit)), "envelopes": _flat(t, _envelopes(t))}
            if longest.deep:
                mean = {"mean": accuracy(longest, limit)["mean"]}
                found["deep_envelopes"] = _flat(longest, mean | _envelopes(longest))
            for title, columns in found.items():
                tables.setdefault(title, []).append(pd.DataFrame(keys | columns | variant))
    return {title: pd.concat(parts, ignore_index=True) for title, parts in tables.items()}
