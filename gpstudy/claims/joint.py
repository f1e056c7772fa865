"""Open questions on parameters that are estimated together, and on noise."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from gpstudy.claims.asymptotics import Asymptotics, together
from gpstudy.claims.base import UNPREDICTED, Claim, Finding, Measurement, Plot, Results
from gpstudy.claims.curves import Case, cases
from gpstudy.claims.rates import FEWEST_SIZES
from gpstudy.claims.readings import limit_resolution, with_endless_lengthscale_ok
from gpstudy.numerics.arithmetic import Floats
from gpstudy.status import Status

_SYMBOLS = {"nu": "ν̂", "scale": "σ̂", "lengthscale": "λ̂"}
_ENOUGH_REPLICATES = 8  # for the jackknife
_RMSE_RESOLUTION = 0.1


def _is_free(case: Case, parameter: str) -> bool:
    return parameter in case.results.settings["free"]


def _on_paths(case: Case) -> float:
    """On functions nothing is conjectured: with σ free, the limit depends on where the singularity sits."""
    sobolev = case.results.facts["sobolev_kernel"]
    return case.nu0 if case.kind == "sample_path" and sobolev else UNPREDICTED


def _limit_of_nu(noisy: bool) -> Asymptotics:
    def applies(case: Case) -> bool:
        modelled = _is_free(case, "noise") or bool(case.results.settings["noise"])
        return _is_free(case, "nu") and bool(case.results.noise) == noisy and (modelled or not noisy)

    return Asymptotics("joint", "nu", "limit", "=", _on_paths, applies, lambda case: "", name="limit of ν̂")


def _growth_of(parameter: str) -> Asymptotics:
    """On a bounded domain the data cannot tell σ from λ, so neither need have a limit that all paths share."""
    return Asymptotics(
        "joint",
        parameter,
        "rate",
        "=",
        lambda case: UNPREDICTED,
        lambda case: _is_free(case, parameter) and not case.results.noise,
        lambda case: "",
        name=f"exponent of n in {_SYMBOLS[parameter]}",
    )


def _noise_ignored(results: Results) -> Iterator[Finding]:
    """White noise is rougher than any model, so ν̂ should fall to the lower end of the search.

    However small the noise, it shows only from some n on, and so no finite n contradicts this.
    """
    settings = results.settings
    ignored = results.measure == "smoothness" or (
        results.measure == "joint"
        and "nu" in settings["free"]
        and not ("noise" in settings["free"] or settings["noise"])
    )
    if not (results.noise and ignored):
        return
    for case in cases(results, results.measure, "d", "nu0", "estimator"):
        data = case.data
        if "amplitude" in data.dims:
            data = data.isel(amplitude=int(abs(np.log(data["amplitude"].values)).argmin()))
        nu = data["nu"].where(data["status"] <= Status.at_upper_bound).transpose("n", "replicate").values
        yield case.finding(
            "<=",
            settings["bounds"][0],
            limit_resolution(case.d),
            Measurement(float(nu[-1].max())),
            case="noise ignored, largest ν̂ at the last n",
            can_contradict=False,
            details={"sizes": data["n"].values, "curve": nu.mean(axis=1)},
        )


def rate_of_rmse(n: Floats, errors: Floats) -> Measurement:
    """The least-squares exponent of n in the root mean square of errors (size, replicate).

    The replicates are whole paths, so its standard error is the jackknife's over them.
    """
    squares, count = errors**2, errors.shape[1]
    without_each = (squares.sum(axis=1, keepdims=True) - squares) / (count - 1)
    slopes = np.polyfit(np.log(n), np.log(np.column_stack([squares.mean(axis=1), without_each])) / 2, 1)[0]
    return Measurement(
        float(slopes[0]), standard_error=math.sqrt((count - 1) * slopes[1:].var()), freedom=count - 1
    )


def _noise_estimated(results: Results) -> Iterator[Finding]:
    """About m = n^(d/(2ν₀+d)) frequencies stand above the noise, and ν̂ should miss by about 1/√m."""
    if not (results.measure == "joint" and results.noise and results.facts["true_model"]):
        return
    for case in cases(results, "joint", "d", "nu0", "estimator"):
        if not _is_free(case, "nu"):
            continue
        n, nu, note = with_endless_lengthscale_ok(case).curve(case.data["nu"])
        errors, enough = nu - case.nu0, len(n) >= FEWEST_SIZES and nu.shape[1] >= _ENOUGH_REPLICATES
        yield case.finding(
            "=",
            -case.d / (4 * case.nu0 + 2 * case.d),
            _RMSE_RESOLUTION,
            rate_of_rmse(n, errors) if enough else None,
            case="exponent of n in the RMSE of ν̂",
            remedy="raise replicates or max_n",
            note=note,
            must_miss_by=_RMSE_RESOLUTION,  # the slope over these sizes has no allowance for drift
            details={"reading": "rate", "sizes": n.astype(int), "curve": np.sqrt((errors**2).mean(axis=1))},
        )


CLAIMS = [
    Claim(
        "joint_limit",
        "Slides, eq. 3",
        r"Where do $\hat\nu$, $\hat\sigma$ and $\hat\lambda$ go when they are estimated together? "
        r"Does $\hat\nu$ tend to $\nu_0$ on sample paths?",
        r"the limit of $\hat\nu$, or an exponent of $n$",
        together(_limit_of_nu(noisy=False), _growth_of("scale"), _growth_of("lengthscale")),
        Plot(
            "by_case",
            "estimate",
            "The mean of the estimates of ν over the replicates, and the geometric means of those of σ and λ. "
            "Dashed lines are at ν₀.",
        ),
        "question",
    ),
    Claim(
        "noise_rate",
        "Beyond the sources",
        r"With a little noise, does $\hat\nu$ fall to the lower end of the search if that is ignored? If it is "
        r"estimated, does $\hat\nu$ tend to $\nu_0$ on sample paths, like $n^{-d/(4\nu_0 + 2d)}$?",
        r"$\hat\nu$, or an exponent of $n$",
        together(_noise_ignored, _limit_of_nu(noisy=True), _noise_estimated),
        Plot(
            "by_case",
            "",
            "The mean of the estimates of ν over the replicates, and their root mean square error about ν₀. "
            "Dashed lines are the conjectures.",
        ),
        "question",
        assumes_theory=False,
    ),
]
