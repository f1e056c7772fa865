"""Where estimates of ν end up: Theorems 3.12 and 3.13, Corollary 3.15, and the questions they leave open."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gpstudy.claims.asymptotics import Asymptotics
from gpstudy.claims.base import Claim, Finding, Plot, Relation
from gpstudy.claims.curves import Case
from gpstudy.claims.readings import limit_resolution
from gpstudy.claims.summary import convergence
from gpstudy.claims.trajectories import trajectories
from gpstudy.model.regions import REGIONS

FUNCTIONS = ("self_similar", "singular", "sobolev", None)  # the last is a truth that declares no kind
ENVELOPES = Plot(
    "envelopes",
    r"$\hat\nu$",
    "Estimates for up to six replicates, with crosses where they are not ok. The band between the dotted lines runs "
    "from their infimum to their supremum over all later n and all replicates. Dashed lines are the predictions, "
    "where they apply. The first sizes may lie outside the panel.",
)


def _unmet(case: Case, predicted: float, any_design: bool) -> str:
    facts, (low, high) = case.results.facts, case.results.settings["bounds"]
    if facts["theorems"][case.labels["estimator"]] is None:
        return "the theorems are about ML and CV with σ and λ fixed"
    if not facts["sobolev_kernel"]:
        return "the kernel is not declared to have a Sobolev space as its RKHS"
    if case.uneven and not any_design:
        return case.uneven
    if predicted <= low:
        return f"the bound {predicted:g} lies at or below the lower end of the search"
    return (
        f"the bound {predicted:g} lies at or above the upper end of the search" if predicted >= high else ""
    )


def nu_limit(
    kinds: tuple[str | None, ...],
    families: tuple[str, ...],
    relation: Relation,
    predicted: Callable[[Case], float],
    unmet: Callable[[Case], str] = lambda case: "",
    uneven_designs: bool = False,
) -> Asymptotics:
    """A claim on ν̂ with σ and λ fixed, for some kinds of truth and families of estimators.

    A lower bound is read from the lim inf and an upper one from the lim sup. The estimates are read even where a
    hypothesis is unmet, so that their own limit shows.
    """

    def applies(case: Case) -> bool:
        facts, estimator = case.results.facts, case.labels["estimator"]
        family = facts["theorems"][estimator] or facts["terms"][estimator]
        return case.kind in kinds and family in families and (not uneven_designs or bool(case.uneven))

    def hypotheses(case: Case) -> str:
        return _unmet(case, predicted(case), uneven_designs) or unmet(case)

    return Asymptotics("smoothness", "nu", "limit", relation, predicted, applies, hypotheses)


def _sobolev_order(case: Case) -> float:
    return case.nu0 + case.d / 2


def _not_self_similar(case: Case) -> str:
    return {
        "singular": "the function's support is not inside the domain",
        "sobolev": "the function is not declared self-similar",
    }.get(case.kind or "", "")


def _epsilon(case: Case) -> float:
    """A self-similar function of smoothness ν₀′ + ε/2 is the witness for ν₀′. Larger ε follow from this one."""
    return min(limit_resolution(case.d), case.nu0 if case.nu0 > 0 else _sobolev_order(case))


def _as_witness(case: Case, finding: Finding) -> Finding:
    """The claim is that some function exists, so one that fails does not contradict it."""
    text = f"ε = {_epsilon(case):g}, as witness for ν₀ = {case.nu0 - _epsilon(case) / 2:g}"
    return replace(finding, case=text, can_contradict=False)


def _with_gap_in_proof(case: Case, finding: Finding) -> Finding:
    note = "the corollary's proof needs ν₀ > d/2, which this case lacks" if case.nu0 <= case.d / 2 else ""
    return replace(finding, note=note)


def _with_convergence(case: Case, finding: Finding) -> Finding:
    paths = trajectories(case.results, case.labels["estimator"], case.nu0, case.d)
    return replace(finding, details={**finding.details, **convergence(paths, case.nu0)})


def _inner_cusp(case: Case) -> bool:
    """Whether the truth is known to have one singular point, inside the domain. A user's own may have any."""
    centre, domain = case.results.settings["truth"].get("centre"), case.results.settings.get("domain", "cube")
    if centre is None or centre == "random" or domain not in ("cube", "ball", "l_shape"):
        return centre is not None and isinstance(domain, str)
    point = np.full((1, case.d), centre)
    return bool(((point > 0) & (point < 1)).all() and REGIONS[domain](case.d).contains(point)[0])


_WITHOUT_SUPPORT = nu_limit(("singular",), ("ml",), "=", _sobolev_order)
_ML, _CV = r"\hat\nu_{\mathrm{ML}}", r"\hat\nu_{\mathrm{CV}}"
_LIMIT = r"the limit of $\hat\nu$"

THEOREMS = [
    Claim(
        "ml_limit",
        "Theorem 3.13(2)",
        rf"$\lim {_ML} = \nu_0 + d/2$ for a self-similar function with support inside the domain",
        _LIMIT,
        nu_limit(FUNCTIONS, ("ml",), "=", _sobolev_order, _not_self_similar),
        ENVELOPES,
    ),
    Claim(
        "ml_lower_bound",
        "Theorems 3.12, 3.13(1)",
        rf"$\liminf {_ML} \geq \nu_0 + d/2$, uniformly over a bounded set of $H^{{\nu_0 + d/2}}$",
        r"the lim inf of $\hat\nu$, for the worst replicate",
        nu_limit(FUNCTIONS, ("ml",), ">=", _sobolev_order),
        ENVELOPES,
    ),
    Claim(
        "cv_lower_bound",
        "Theorem 3.12",
        rf"$\liminf {_CV} \geq \nu_0$, uniformly over a bounded set of $H^{{\nu_0 + d/2}}$",
        r"the lim inf of $\hat\nu$, for the worst replicate",
        nu_limit(FUNCTIONS, ("cv",), ">=", lambda case: case.nu0),
        ENVELOPES,
    ),
    Claim(
        "ml_sharpness",
        "eq. 3.21",
        rf"some $f \in H^{{\nu_0 + d/2}}$ has $\limsup {_ML} \leq \nu_0 + d/2 + \varepsilon$",
        r"the lim sup of $\hat\nu$",
        replace(
            nu_limit(
                ("self_similar",), ("ml",), "<=", lambda case: _sobolev_order(case) + _epsilon(case) / 2
            ),
            amended=_as_witness,
        ),
        ENVELOPES,
    ),
    Claim(
        "path_ml_lower_bound",
        "Corollary 3.15",
        rf"$\liminf {_ML} \geq \nu_0$ almost surely on sample paths",
        _LIMIT,
        replace(nu_limit(("sample_path",), ("ml",), ">=", lambda case: case.nu0), amended=_with_gap_in_proof),
        ENVELOPES,
    ),
    Claim(
        "path_cv_lower_bound",
        "Corollary 3.15",
        rf"$\liminf {_CV} \geq \nu_0 - d/2$ almost surely on sample paths",
        _LIMIT,
        replace(
            nu_limit(("sample_path",), ("cv",), ">=", lambda case: case.nu0 - case.d / 2),
            amended=_with_gap_in_proof,
        ),
        ENVELOPES,
    ),
]

QUESTIONS = [
    Claim(
        "cv_limit",
        "§3.2.4",
        rf"Is the CV bound short by $d/2$, so that $\lim {_CV} = \nu_0 + d/2$ too?",
        _LIMIT,
        nu_limit(("self_similar",), ("cv",), "=", _sobolev_order),
        ENVELOPES,
        "question",
    ),
    Claim(
        "path_consistency",
        "§3.4",
        rf"Do ${_ML}$ and ${_CV}$ converge to $\nu_0$ on sample paths, and how fast?",
        _LIMIT,
        replace(
            nu_limit(("sample_path",), ("ml", "cv"), "=", lambda case: case.nu0), amended=_with_convergence
        ),
        Plot(
            "errors",
            "RMSE",
            "The root mean square error of the estimates about ν₀, with two Monte Carlo standard errors.",
        ),
        "question",
    ),
    Claim(
        "support_needed",
        "§3.2.2",
        rf"Does $\lim {_ML} = \nu_0 + d/2$ hold without support inside the domain?",
        _LIMIT,
        _WITHOUT_SUPPORT,
        ENVELOPES,
        "question",
    ),
    Claim(
        "boundary_singularity",
        "§3.2.2",
        rf"Does $\lim {_ML} = \nu_0 + d/2$ hold for a singularity on the boundary, at a corner, or along a curve?",
        _LIMIT,
        replace(
            _WITHOUT_SUPPORT, applies=lambda case: _WITHOUT_SUPPORT.applies(case) and not _inner_cusp(case)
        ),
        ENVELOPES,
        "question",
    ),
    Claim(
        "random_design",
        "§3.2",
        "Do the limits hold for random, Halton and Sobol' points, which are not quasi-uniform?",
        _LIMIT,
        nu_limit(
            ("self_similar", "sample_path"),
            ("ml",),
            "=",
            lambda case: case.nu0 if case.kind == "sample_path" else _sobolev_order(case),
            uneven_designs=True,
        ),
        ENVELOPES,
        "question",
    ),
]
