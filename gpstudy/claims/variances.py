"""Claims on conditional variances, which depend on the design alone."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gpstudy.claims.asymptotics import Asymptotics, together
from gpstudy.claims.base import Claim, Finding, Measurement, Plot, Results
from gpstudy.claims.curves import cases
from gpstudy.claims.rates import increment_rate, slope
from gpstudy.numerics.arithmetic import Floats


def _decay(quantity: str, name: str) -> Asymptotics:
    return Asymptotics(
        "variance", quantity, "rate", "=", lambda case: -2 * case.labels["nu"] / case.d, name=name
    )


def _driscoll_trace(results: Results) -> Iterator[Finding]:
    for case in cases(results, "trace", "d", "nu0", "nu"):
        nu = case.labels["nu"]
        bounded = nu + case.d / 2 < case.nu0 - 1e-12
        yield case.rate(
            case.data["trace"],
            "<=" if bounded else ">=",
            0.0,
            increment_rate,
            case=f"ν = {nu:g}",
            note="the trace should be " + ("bounded" if bounded else "unbounded"),
            unmet=case.unmet,
        )


def _exponential_rate(n: Floats, values: Floats) -> Measurement:
    return slope(n, np.log(values))


def _gaussian_variance_ratio(results: Results) -> Iterator[Finding]:
    for whole in cases(results, "chebyshev"):
        for short, long in itertools.combinations(whole.data["lengthscale"].values.tolist(), 2):
            case = replace(whole, data=whole.data.sel(lengthscale=[short, long]))
            largest = case.data["largest"]
            yield case.rate(
                largest.sel(lengthscale=long) / largest.sel(lengthscale=short),
                "=",
                2 * math.log(short / long),
                _exponential_rate,
                case=f"λ₀ = {long:g}, λ = {short:g}",
                d=1,
            )


CLAIMS = [
    Claim(
        "variance_rate",
        "Propositions 3.4 and 3.5",
        r"The largest conditional variance and the least leave-one-out variance both decay "
        r"like $n^{-2\nu/d}$.",
        "the exponent of $n$",
        together(_decay("largest", "largest"), _decay("least", "least leave-one-out")),
        Plot(
            "rate",
            "variance",
            "The largest conditional variance and the least leave-one-out variance. Dashed lines have the slope "
            "−2ν/d.",
        ),
    ),
    Claim(
        "driscoll_trace",
        "Theorem 2.10 and eq. 2.24",
        r"$\mathrm{tr}(K_{\nu_0} K_\nu^{-1})$ is bounded exactly when $\nu + d/2 < \nu_0$.",
        "the exponent of $n$ in what each level adds to the trace",
        _driscoll_trace,
        Plot(
            "growth",
            "trace",
            "Driscoll's trace. It levels off where ν + d/2 < ν₀, grows like log n at equality, and else like a "
            "power.",
        ),
    ),
    Claim(
        "gaussian_variance_ratio",
        "Eq. 4.3",
        r"On Chebyshev nodes, the ratio of two Gaussian kernels' largest variances goes like "
        r"$(\lambda^2/\lambda_0^2)^n$, up to subexponential factors.",
        "the change in the logarithm of the ratio per node",
        _gaussian_variance_ratio,
        Plot(
            "exponential",
            "ratio of variances",
            "The Gaussian kernel's largest variance for λ₀ over that for λ. Dashed lines go like (λ²/λ₀²)ⁿ.",
        ),
    ),
]
