"""Whole fits to public data sets, which are not part of the project. GPSTUDY_DATA names their folder."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import norm

import gpstudy
from benchmarks import peers
from benchmarks.timing import duration, in_fresh_process, row, timed
from gpstudy.engines.choice import Method
from gpstudy.estimators.observed import Observed
from gpstudy.estimators.surface import Surface
from gpstudy.model.domain import Box
from gpstudy.model.process import Model


def _table(name: str) -> pd.DataFrame:
    return pd.read_csv(Path(os.environ["GPSTUDY_DATA"], f"{name}.csv.gz"))


def _log_likelihood(data: Observed, model: Model) -> float:
    surface = Surface.arranged(data, "ml", model, model.basis, sparse=True)
    return surface.using(Method(False, 200)).at(model, False).log_likelihood


def against_gpboost(quick: bool) -> Iterator[dict]:
    """`gpstudy.fit` with its defaults, against GPBoost with ν free, its default 20 neighbours and a constant mean.

    Both run to their end, GPBoost in a process of its own. It takes degrees as plane coordinates, with one range, or
    with one for each input where time is among them. Both fitted models are scored by our sparse engine with 200
    neighbours. The data are the simulated field of Heaton et al. (2019) and the `jason3` wind speeds of the R package
    GpGp, as `.csv.gz` files in the folder that `GPSTUDY_DATA` names.
    """
    winds = _table("jason3")
    tables = {
        "Heaton's simulated field": _table("heaton_simulated_train"),
        "jason3, without time": winds.drop(columns="time"),
        "jason3": winds,
    }
    for case, table in tables.items():
        table = table[:: 40 if quick else 1]
        x, y = table.to_numpy()[:, :-1], table.to_numpy()[:, -1]
        gpstudy.fit(
            table[:: len(table) // 400], engine="sparse", progress=False
        )  # which loads the compiled code
        theirs, found = in_fresh_process(peers.gpboost_noisy, x, y, x.shape[1] > 2)
        noise, variance, *ranges, nu = found
        scales = tuple(np.broadcast_to(ranges, x.shape[1]))
        model = Model(nu, 1.0, variance**0.5, noise**0.5, scales, basis="constant")
        their_score = _log_likelihood(Observed(Box.around(x), x, y), model)
        # Heaton's field was simulated on the plane of degrees, so that the sphere is not quite its model.
        for sphere in (None, False) if case.startswith("Heaton") else (None,):
            mine, fit = timed(partial(gpstudy.fit, table, sphere=sphere, progress=False), 0)
            score = _log_likelihood(fit.fitted.data, fit.fitted.model)
            note = f"log-likelihood {score:.1f} against {their_score:.1f}; ν̂ = {fit.nu:.3f} against {nu:.3f}"
            name = f"{case}, {len(x):,} points" + ", `--no-sphere`" * (sphere is False)
            yield row(name, mine, theirs, "GPBoost", note)


def predictions(quick: bool) -> Iterator[dict]:
    """The two fields of Heaton et al. (2019), fitted on 105,569 cells and predicted on the others.

    Coverage and CRPS are for the observations, and so include the noise. The simulated field has ν = 0.5 and a noise
    variance of 0.05. On the satellite field the best of that competition's twelve methods had an RMSE of 1.53 and a
    CRPS of 0.83, and the next 1.64 and 0.85; those figures are from a third party's copy of the paper's table.
    """
    for field, options in (("simulated", {}), ("satellite", {}), ("satellite", {"nu": 0.5})):
        train, test = (_table(f"heaton_{field}_{part}")[:: 20 if quick else 1] for part in ("train", "test"))
        fitting, fit = timed(partial(gpstudy.fit, train, **options, progress=False), 0)
        predicting, found = timed(partial(fit.predict, test), 0)
        errors, spread = (
            test["temp"].to_numpy() - found["mean"].values,
            np.sqrt(found["variance"].values + fit.noise**2),
        )
        z, rmse = errors / spread, np.sqrt(np.mean(errors**2))
        coverage = np.mean(abs(z) < norm.ppf(0.975))
        yield {
            "Field": field + (", `--nu 0.5`" if options else ""),
            "ν̂": f"{fit.nu:.3f}"
            + (" ({:.3f} to {:.3f})".format(*fit.nu_interval) if fit.nu_interval else ""),
            "Noise variance": f"{fit.noise**2:.4f}",
            "RMSE": f"{rmse:.3f}",
            "CRPS": f"{np.mean(spread * (z * (2 * norm.cdf(z) - 1) + 2 * norm.pdf(z) - np.pi**-0.5)):.3f}",
            "95% coverage": f"{coverage:.3f}",
            "Fit, prediction": f"{duration(fitting)}, {duration(predicting)}",
        }
