"""Claims on estimates of λ."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gpstudy.claims.base import Claim, Finding, Measurement, Plot, Results
from gpstudy.claims.curves import Case, cases
from gpstudy.claims.rates import limit
from gpstudy.numerics.arithmetic import Floats
from gpstudy.status import Status

_SLOPE_RESOLUTION = 0.05
_POSTERIOR_RESOLUTION = 1e-3
_RATIO_RESOLUTION = 0.1
_ROUNDING = 1e-12  # of a mean stored in float64, which can come no closer to the constant


def _last_slope(case: Case, estimator: str) -> Measurement:
    """The mean change of the objective per unit of log λ, over the last step of the ladder."""
    top = case.data["objective"].sel(estimator=estimator).isel(lengthscale=[-2, -1])
    slopes = top.diff("lengthscale").values / np.diff(np.log(top["lengthscale"].values))
    middle = float(slopes.mean())
    return Measurement(middle, middle - float(slopes.min()), float(slopes.max()) - middle)


def _vanishing(values: Floats) -> Measurement:
    """The limit of positive values: somewhere down to zero if they are falling, and else the last of them."""
    last = float(values[-1])
    return Measurement(last, last if last <= max(values[-2] / 2, _ROUNDING) else 0.0, 0.0)


def _constant_data(results: Results) -> Iterator[Finding]:
    for case in cases(results, "posterior", "d", "nu0", "n"):
        data, size = case.data, f"n = {case.labels['n']}"
        constant = bool((data["least"] == data["most"]).all())
        worst = Status(data["status"][-2:].values.max())
        doubt = "" if worst == Status.ok else f"the longest lengthscales are {worst.name}: lower max_n or nu"
        yield case.finding(
            "<=" if constant else ">=",
            0.0,
            _SLOPE_RESOLUTION,
            _last_slope(case, "ml"),
            estimator="ml",
            case=f"{size}, slope of the objective",
            note="the data are constant" if constant else "the data are not constant",
            doubt=doubt,
            remedy="the data are too nearly constant for the lengthscales tried",
            can_contradict=constant,
        )
        if constant:
            distances = {"|mean − c|": abs(data["mean"] - data["most"]), "variance": data["variance"]}
            for name, distance in distances.items():
                largest = distance.max([dim for dim in distance.dims if dim != "lengthscale"]).values
                yield case.finding(
                    "=",
                    0.0,
                    _POSTERIOR_RESOLUTION,
                    _vanishing(largest),
                    case=f"{size}, limit of the largest {name}",
                    doubt=doubt,
                    remedy="raise nu",
                )


def _lengthscale_bound(results: Results) -> Iterator[Finding]:
    for case in cases(results, "lengthscale", "d", "nu0", "estimator"):
        family = str(results.settings["family"])
        reach = results.facts.get("rkhs_lengthscales", {}).get(family)
        if reach and case.labels["estimator"] in ("ml", "cv"):
            yield case.rate(
                case.data["lengthscale"] / reach,
                ">=",
                1.0,
                lambda n, table: limit(table.min(axis=1)),
                _RATIO_RESOLUTION,
                case=f"{family.capitalize()} kernel, λ₀ = {reach:.3g}",
                unmet=case.uneven,
            )


CLAIMS = [
    Claim(
        "constant_data",
        "Slides, Theorem 5",
        r"The ML estimate of $\lambda$ is $\infty$ exactly when the data are constant. "
        "The mean then tends to the constant, and the variance to 0.",
        r"the slope of the objective in $\log \lambda$, or a limit, at $\lambda = 10^6$",
        _constant_data,
        Plot(
            "posteriors",
            "",
            "The conditional mean and its 95% credible band as λ grows, as in the slides' figure, for the "
            "experiment whose data are closest to constant. The last panel shows each experiment's ML objective: "
            "it falls without bound for constant data, and turns upwards for any other.",
        ),
    ),
    Claim(
        "lengthscale_bound",
        "Section 4.2",
        r"For Gaussian and Cauchy kernels and $f$ in the RKHS of $\lambda_0$, "
        r"is $\liminf \hat\lambda \geq \lambda_0$?",
        r"the limit of $\hat\lambda / \lambda_0$, least over the replicates",
        _lengthscale_bound,
        Plot(
            "limit",
            r"$\hat\lambda/\lambda_0$",
            "Estimates of λ over λ₀, the supremum of the lengthscales whose RKHS holds the function, as geometric "
            "means over the replicates.",
        ),
        role="question",
    ),
]
