"""Where ν̂ goes when σ is estimated with it, as it is in practice.

Then a cusp's height no longer matters, only its shape on the finest level. That shape depends on where the cusp
sits between the points, and so does the estimate, however large n is.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import scipy

from gpstudy.claims.asymptotics import Asymptotics
from gpstudy.claims.base import Claim, Finding, Measurement
from gpstudy.claims.curves import Case
from gpstudy.claims.envelopes import DECISIVE_LEVEL
from gpstudy.claims.readings import limit_resolution
from gpstudy.claims.smoothness import ENVELOPES
from gpstudy.claims.trajectories import Trajectories, longest_trajectories
from gpstudy.model.exact_points import as_written

_FREQUENCIES = 400
_CUSPS = "self_similar", "singular"


def spectral_limit(order: float, thirds: int) -> float:
    """The profiled estimate's limit for the cusp |x − c|^order, with c on the lattice or a third of a step off it.

    It minimises M(ν) = ∫ log γ(2ν + 1; x) dx + log ∫ A(x)/γ(2ν + 1; x) dx over (0, 1), where
    γ(s; x) = Σ |x + j|^(−s) and A(x) = |Σ |x + j|^(−order−1) e^(2πij·thirds/3)|².
    """
    # Both integrands are symmetric about ½, and singular at 0. The substitution x = u⁴/2 smooths that.
    u, weights = scipy.special.roots_sh_legendre(_FREQUENCIES)
    x, weights, zeta = u**4 / 2, 4 * u**3 * weights, scipy.special.zeta
    phase = np.exp(2j * np.pi * thirds / 3)
    cusp = 3 ** (-order - 1) * sum(
        phase**k * zeta(order + 1, (x + k) / 3) + phase ** (-1 - k) * zeta(order + 1, (1 - x + k) / 3)
        for k in range(3)
    )

    def objective(nu: float) -> float:
        kernel = zeta(2 * nu + 1, x) + zeta(2 * nu + 1, 1 - x)
        return float(weights @ np.log(kernel) + np.log(weights @ (abs(cusp) ** 2 / kernel)))

    return float(scipy.optimize.minimize_scalar(objective, bounds=(order + 0.05, order + 4)).x)


def _on_one_cusp(case: Case) -> bool:
    settings = case.results.settings
    on_the_lattice = settings["design"] == "dyadic" and settings.get("family") in (None, "matern")
    return (
        case.labels["estimator"] == "ml_profiled"
        and settings["truth"].get("name") in _CUSPS
        and on_the_lattice
        and settings.get("domain", "cube") in ("cube", "torus")
    )


def _thirds(case: Case) -> int | None:
    """How many thirds of a step the cusp lies from the lattice, if that is the same on all fine levels."""
    centre = case.results.settings["truth"]["centre"]
    if not isinstance(centre, float) or not 0 < centre < 1:
        return None
    denominator = as_written(np.array([centre]))[0].denominator
    odd_part = denominator // (denominator & -denominator)
    return {1: 0, 3: 1}.get(odd_part)


def _outside_formula(case: Case) -> str:
    low, high = case.results.settings["bounds"]
    if case.nu0 <= 0 or case.nu0 % 2 == 0:
        return "the formula is for a cusp |x − c|^p"
    return "" if low < _predicted(case) < high else "the limit lies outside the search"


def _predicted(case: Case) -> float:
    return spectral_limit(max(case.nu0, 0.01), _thirds(case) or 0)


def _swing(t: Trajectories) -> Measurement | None:
    """The least range of a member's estimates over the last octave of levels.

    Estimates that converge do so like 1/level or faster. Their range then halves from one octave to the next,
    and the interval reaches zero.
    """
    if t.levels[-1] < DECISIVE_LEVEL:
        return None
    nu = np.where(t.ok, t.nu, np.nan)[:, t.unit]
    before, now = (
        np.fmax.reduce(nu[part]) - np.fmin.reduce(nu[part])
        for end in (t.levels[-1] / 2, t.levels[-1])
        for part in [(end / 2 < t.levels) & (t.levels <= end)]
    )
    doubt = 1.3 * abs(before - now) + 2 * np.nanmedian(t.error[t.tail :, t.unit], axis=0)
    least = float(now.min())
    return Measurement(least, least - float((now - doubt).min()), float((now + doubt).min()) - least)


def _as_swing(case: Case, finding: Finding) -> Finding:
    t = longest_trajectories(case.results, case.labels["estimator"], case.labels["nu0"], case.d)
    return replace(finding, measurement=_swing(t), must_miss_by=0.0)


CLAIMS = [
    Claim(
        "profiled_limit",
        "After Petit (2022)",
        r"With $\sigma$ estimated too, $\hat\nu_{\mathrm{ML}}$ does not tend to $\nu_0 + 1/2$ for a cusp on a line, "
        "but to the minimiser of a spectral formula that depends on where the cusp sits between the points.",
        r"the limit of $\hat\nu$",
        Asymptotics(
            "smoothness",
            "nu",
            "limit",
            "=",
            _predicted,
            applies=lambda case: _on_one_cusp(case) and case.d == 1 and _thirds(case) is not None,
            unmet=_outside_formula,
        ),
        ENVELOPES,
    ),
    Claim(
        "profiled_oscillation",
        "Beyond Petit (2022)",
        r"With $\sigma$ estimated too, does $\hat\nu_{\mathrm{ML}}$ have no limit when the cusp's place between "
        "the points keeps changing?",
        r"the range of $\hat\nu$ over the last half of the levels, for the steadiest replicate",
        Asymptotics(
            "smoothness",
            "nu",
            "limit",
            ">=",
            lambda case: limit_resolution(case.d),
            applies=lambda case: _on_one_cusp(case) and _thirds(case) is None,
            amended=_as_swing,
        ),
        replace(ENVELOPES, kind="swings"),
        "question",
    ),
]
