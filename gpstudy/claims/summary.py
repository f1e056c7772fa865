"""Monte Carlo summaries of the estimates of ν: tail envelopes, bias and RMSE, each with its standard error."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from gpstudy.claims.base import Results
from gpstudy.claims.trajectories import Trajectories, each_trajectories
from gpstudy.numerics.arithmetic import Floats

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


def theoretical_limit(results: Results, nu0: float, d: int) -> float:
    """What the theory suggests for ν̂, against which bias is taken."""
    return {"sample_path": nu0, "smooth": np.nan}.get(results.facts["kind"], nu0 + d / 2)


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


def summarise(cube: Mapping[str, xr.Dataset]) -> dict[str, pd.DataFrame]:
    """The tables "accuracy" and "envelopes", with a row for each experiment, estimator, ν₀, d, n and amplitude."""
    import pandas as pd

    tables: dict[str, list[pd.DataFrame]] = {}
    for name in sorted(cube):
        results = Results.of(name, cube[name])
        for estimator, nu0, t in each_trajectories(results):
            n, amplitude = np.meshgrid(t.n, t.amplitudes, indexing="ij")
            limit = theoretical_limit(results, nu0, t.d)
            keys = {"experiment": name, "estimator": estimator, "nu0": nu0, "d": t.d, "limit": limit}
            for title, columns in {"accuracy": accuracy(t, limit), "envelopes": _envelopes(t)}.items():
                flat = {
                    key: values.ravel()
                    for key, values in ({"n": n, "amplitude": amplitude} | columns).items()
                }
                tables.setdefault(title, []).append(pd.DataFrame(keys | flat))
    return {title: pd.concat(parts, ignore_index=True) for title, parts in tables.items()}
