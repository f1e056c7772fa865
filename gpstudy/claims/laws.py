"""Claims on the distribution of an estimate over sample paths, read at the last size."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy

from gpstudy.claims.base import Claim, Finding, Measurement, Plot, Results
from gpstudy.claims.curves import Case, cases
from gpstudy.numerics.arithmetic import Floats
from gpstudy.status import Status

_RESOLUTION = 0.05  # of a standard deviation, relative to it, and of a distribution function
_FEWEST_REPLICATES = 100
_DISTANCE_ERROR_RATE = 1e-4
_ASYMPTOTIC_SIDE = 128  # points along an axis, from which a finite n is no excuse
QUANTILES = scipy.special.ndtr(np.linspace(-3.5, 3.5, 57))


def deviation(sample: Floats) -> Measurement:
    """The standard deviation. Its standard error is from the fourth moment, and no less than a normal sample's."""
    centred, count = sample - sample.mean(), len(sample)
    spread, kurtosis = float(centred.std(ddof=1)), (centred**4).mean() / (centred**2).mean() ** 2
    error = spread * math.sqrt((max(kurtosis, 3) - 1) / (4 * count))
    return Measurement(spread, standard_error=error, freedom=count - 1)


def distance_from_normal(sample: Floats) -> Measurement:
    """Kolmogorov's distance from N(0, 1), give or take the bound of Dvoretzky, Kiefer and Wolfowitz."""
    found = float(scipy.stats.ks_1samp(sample, scipy.special.ndtr, method="asymp").statistic)
    bound = math.sqrt(math.log(2 / _DISTANCE_ERROR_RATE) / (2 * len(sample)))
    return Measurement(found, min(bound, found), bound)


def _spread(case: Case, sample: Floats, predicted: float, name: str, unmet: str) -> Finding:
    """The case is at one size."""
    n, failed = int(case.data["n"]), int((case.data["status"] != Status.ok).sum())
    usable = len(sample) >= _FEWEST_REPLICATES and np.isfinite(sample).all() and np.ptp(sample) > 0
    return case.finding(
        "=",
        predicted,
        _RESOLUTION * predicted,
        deviation(sample) if usable else None,
        case=f"n = {n:,}, {name}",
        unmet=unmet,
        doubt=f"{failed} of {len(sample)} estimates are not ok: widen bounds or raise max_n"
        if failed
        else "",
        remedy="raise replicates to about 10,000, or else max_n",
        can_contradict=n ** (1 / case.d) >= _ASYMPTOTIC_SIDE,
        must_miss_by=_RESOLUTION * predicted,
    )


def _normal_law(case: Case, sample: Floats, predicted: float, name: str, unmet: str) -> Iterator[Finding]:
    """That the sample is N(0, predicted²): its standard deviation, and then its whole distribution."""
    spread = _spread(case, sample, predicted, f"s.d. of {name}", unmet)
    yield spread
    standardised = sample / predicted
    yield replace(
        spread,
        relation="<=",
        predicted=0.0,
        resolution=_RESOLUTION,
        must_miss_by=_RESOLUTION,
        measurement=spread.measurement and distance_from_normal(standardised),
        case=spread.case.replace("s.d. of", "distance from normal of"),
        details={"quantiles": np.quantile(standardised, QUANTILES), "replicates": len(sample)},
    )


def profiled_deviation(nu0: float) -> float:
    """(2 Var ψ(U))^(−½), for ψ = ∂ log γ(s; ·)/∂s at s = 2ν₀ + 1, γ(s; x) = Σ |x + j|^(−s) and uniform U."""
    u, weights = scipy.special.roots_sh_legendre(200)
    x, weights, step = u**4 / 2, 4 * u**3 * weights, 1e-5  # γ is symmetric about ½, and singular at 0
    above, below = (
        -s * np.log(x) + np.log1p(x**s * (scipy.special.zeta(s, 1 + x) + scipy.special.zeta(s, 1 - x)))
        for s in (2 * nu0 + 1 + step, 2 * nu0 + 1 - step)
    )
    psi = (above - below) / (2 * step)
    return float(2 * weights @ (psi - weights @ psi) ** 2) ** -0.5


def _path_normality(results: Results) -> Iterator[Finding]:
    if "information" not in results.data or results.facts["kind"] != "sample_path":
        return
    for whole in cases(results, "smoothness", "d", "nu0", "estimator"):
        name = {"ml": "information", "ml_profiled": "profiled_information"}.get(whole.labels["estimator"])
        known = whole.data.dropna("n", subset=[name]) if name else None
        if known is None or not known.sizes["n"] or 1 not in known["amplitude"]:
            continue
        case = replace(whole, data=known.isel(n=-1).sel(amplitude=1))
        unmet = "" if results.facts["true_model"] else "the model is not the paths' own"
        errors = case.data["nu"].values - case.nu0
        yield from _normal_law(case, errors * math.sqrt(case.data[name]), 1.0, "√I (ν̂ − ν₀)", unmet)
        on_circle = case.d == 1 and (results.settings["domain"], results.settings["design"]) == (
            "torus",
            "dyadic",
        )
        if on_circle and name == "profiled_information":
            scaled = errors * math.sqrt(case.data["n"])
            yield _spread(case, scaled, profiled_deviation(case.nu0), "s.d. of √n ν̂", unmet)


def _fits_with_known_smoothness(results: Results) -> Iterator[tuple[Case, Floats | float, str]]:
    """ML estimates of σ at ν = ν₀, each at the last size, with the model's λ and how that was chosen."""
    for case in cases(results, "scale", "d", "nu0", "nu", "estimator"):
        if case.labels["nu"] == case.nu0 and case.labels["estimator"] == "ml":
            yield (
                replace(case, data=case.data.isel(n=-1)),
                results.lengthscale,
                f"λ = {results.lengthscale:g}",
            )
    for case in cases(results, "lengthscale", "d", "nu0", "estimator"):
        if results.settings["nu"] == case.nu0 and case.labels["estimator"] == "ml_profiled":
            last = case.data.isel(n=-1)
            # The result holds for λ̂ in any bounded interval, and so at its ends too.
            last["status"] = last["status"].where(last["status"] > Status.at_upper_bound, Status.ok)
            yield replace(case, data=last), last["lengthscale"].values, "λ estimated"


def _microergodic(results: Results) -> Iterator[Finding]:
    if results.facts.get("kind") != "sample_path" or results.facts.get("family", "matern") != "matern":
        return
    truth, kernel = results.settings["truth"], results.settings["kernel"]
    true_scale, true_length = (truth.get(key) or kernel[key] for key in ("scale", "lengthscale"))
    for case, length, how in _fits_with_known_smoothness(results) if "name" in truth else ():
        ratio = (case.data["scale"].values / true_scale) ** 2 * (true_length / length) ** (2 * case.nu0)
        unmet = "" if case.d <= 3 else "from d = 4 on, σ and λ can be told apart"
        errors = math.sqrt(case.data["n"]) * (ratio - 1)
        yield from _normal_law(case, errors, math.sqrt(2), f"√n (m̂/m − 1) with {how}", unmet)


_CAPTION = (
    "Quantiles of {} over the paths, against those of the standard normal distribution. "
    "Under the predicted law they follow the dashed diagonal."
)

CLAIMS = [
    Claim(
        "path_normality",
        "After Petit (2022)",
        r"On sample paths $\hat\nu_{\mathrm{ML}}$ is asymptotically normal, with the inverse of the Fisher "
        r"information $I$ as its variance. With $\sigma$ profiled on the circle, $\sqrt{n}$ times its standard "
        r"deviation tends to $(2\,\mathrm{Var}\,\psi(U))^{-1/2}$.",
        "a standard deviation, or the largest distance between two distribution functions",
        _path_normality,
        Plot(
            "quantiles", r"$\sqrt{I}\,(\hat\nu - \nu_0)$", _CAPTION.format("the standardised estimates of ν")
        ),
    ),
    Claim(
        "microergodic",
        "After Ying (1991) and Zhang (2004)",
        r"With $\nu$ known and $d \leq 3$, the estimate of $m = \sigma^2/\lambda^{2\nu}$ has "
        r"$\sqrt{n}(\hat m/m - 1) \to N(0, 2)$, whether $\lambda$ is estimated or fixed wrongly.",
        "a standard deviation, or the largest distance between two distribution functions",
        _microergodic,
        Plot(
            "quantiles", r"$\sqrt{n/2}\,(\hat m/m - 1)$", _CAPTION.format("the standardised estimates of m")
        ),
    ),
]
