"""Where estimates of ν end up: Theorems 3.12 and 3.13, Corollary 3.15, and the questions they leave open."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from gpstudy.claims.base import Claim, Finding, Relation, Results
from gpstudy.claims.curves import Case, cases
from gpstudy.claims.limits import read_limit
from gpstudy.claims.summary import convergence
from gpstudy.claims.trajectories import trajectories

_FUNCTIONS = ("self_similar", "singular", "sobolev")


def resolution(d: int) -> float:
    """δ for a limit of ν̂."""
    return {1: 0.05, 2: 0.1}.get(d, 0.3)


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


def _limit(
    case: Case, relation: Relation, predicted: float, unmet: str = "", any_design: bool = False
) -> Finding:
    """The estimates are read even where the claim does not apply, so that their own limit shows."""
    reading = read_limit(case.results, case.labels["estimator"], case.labels["nu0"], case.d, relation)
    return case.finding(
        relation,
        predicted,
        resolution(case.d),
        reading.measurement,
        unmet=_unmet(case, predicted, any_design) or unmet,
        doubt=reading.doubt,
        remedy=reading.remedy,
        note=reading.note,
        can_contradict=reading.can_contradict,
        must_miss_by=0.0 if case.kind == "sample_path" else resolution(case.d),
        details=reading.details,
    )


def _over(
    kinds: tuple[str, ...], families: tuple[str, ...], find: Callable[[Case], Finding | None]
) -> Callable[[Results], Iterator[Finding]]:
    def findings(results: Results) -> Iterator[Finding]:
        if results.facts.get("kind") in kinds:
            for case in cases(results, "smoothness", "d", "nu0", "estimator"):
                estimator = case.labels["estimator"]
                if (results.facts["theorems"][estimator] or results.facts["terms"][estimator]) in families:
                    yield from filter(None, [find(case)])

    return findings


def _ml_limit(case: Case) -> Finding:
    unmet = {
        "singular": "the function's support is not inside the domain",
        "sobolev": "the function is not declared self-similar",
    }
    return _limit(case, "=", case.nu0 + case.d / 2, unmet.get(case.results.facts["kind"], ""))


def _sharpness(case: Case) -> Finding:
    """A self-similar function of smoothness ν₀′ + ε/2 is the witness for ν₀′. Larger ε follow from this one.

    The claim is that some function exists, so one that fails does not contradict it.
    """
    epsilon = min(resolution(case.d), case.nu0)
    witnessed = case.nu0 - epsilon / 2
    finding = _limit(case, "<=", witnessed + epsilon + case.d / 2)
    return replace(finding, case=f"ε = {epsilon:g}, as witness for ν₀ = {witnessed:g}", can_contradict=False)


def _path_bound(case: Case, predicted: float) -> Finding:
    note = "the corollary's proof needs ν₀ > d/2, which this case lacks" if case.nu0 <= case.d / 2 else ""
    return replace(_limit(case, ">=", predicted), note=note)


def _path_consistency(case: Case) -> Finding:
    finding, paths = (
        _limit(case, "=", case.nu0),
        trajectories(case.results, case.labels["estimator"], case.nu0, case.d),
    )
    return replace(finding, details={**finding.details, **convergence(paths, case.nu0)})


def _random_design(case: Case) -> Finding | None:
    if not case.uneven:
        return None
    return _limit(
        case, "=", case.nu0 if case.kind == "sample_path" else case.nu0 + case.d / 2, any_design=True
    )


_ML, _CV = r"\hat\nu_{\mathrm{ML}}", r"\hat\nu_{\mathrm{CV}}"
_LIMIT = r"the limit of $\hat\nu$"

THEOREMS = [
    Claim(
        "ml_limit",
        "Theorem 3.13(2)",
        rf"$\lim {_ML} = \nu_0 + d/2$ for a self-similar function with support inside the domain",
        _LIMIT,
        _over(_FUNCTIONS, ("ml",), _ml_limit),
    ),
    Claim(
        "ml_lower_bound",
        "Theorems 3.12, 3.13(1)",
        rf"$\liminf {_ML} \geq \nu_0 + d/2$, uniformly over a bounded set of $H^{{\nu_0 + d/2}}$",
        r"the lim inf of $\hat\nu$, for the worst replicate",
        _over(_FUNCTIONS, ("ml",), lambda case: _limit(case, ">=", case.nu0 + case.d / 2)),
    ),
    Claim(
        "cv_lower_bound",
        "Theorem 3.12",
        rf"$\liminf {_CV} \geq \nu_0$, uniformly over a bounded set of $H^{{\nu_0 + d/2}}$",
        r"the lim inf of $\hat\nu$, for the worst replicate",
        _over(_FUNCTIONS, ("cv",), lambda case: _limit(case, ">=", case.nu0)),
    ),
    Claim(
        "ml_sharpness",
        "eq. 3.21",
        rf"some $f \in H^{{\nu_0 + d/2}}$ has $\limsup {_ML} \leq \nu_0 + d/2 + \varepsilon$",
        r"the lim sup of $\hat\nu$",
        _over(("self_similar",), ("ml",), _sharpness),
    ),
    Claim(
        "path_ml_lower_bound",
        "Corollary 3.15",
        rf"$\liminf {_ML} \geq \nu_0$ almost surely on sample paths",
        _LIMIT,
        _over(("sample_path",), ("ml",), lambda case: _path_bound(case, case.nu0)),
    ),
    Claim(
        "path_cv_lower_bound",
        "Corollary 3.15",
        rf"$\liminf {_CV} \geq \nu_0 - d/2$ almost surely on sample paths",
        _LIMIT,
        _over(("sample_path",), ("cv",), lambda case: _path_bound(case, case.nu0 - case.d / 2)),
    ),
]

QUESTIONS = [
    Claim(
        "cv_limit",
        "§3.2.4",
        rf"Is the CV bound short by $d/2$, so that $\lim {_CV} = \nu_0 + d/2$ too?",
        _LIMIT,
        _over(("self_similar",), ("cv",), lambda case: _limit(case, "=", case.nu0 + case.d / 2)),
        "question",
    ),
    Claim(
        "path_consistency",
        "§3.4",
        rf"Do ${_ML}$ and ${_CV}$ converge to $\nu_0$ on sample paths, and how fast?",
        _LIMIT,
        _over(("sample_path",), ("ml", "cv"), _path_consistency),
        "question",
    ),
    Claim(
        "support_needed",
        "§3.2.2",
        rf"Does $\lim {_ML} = \nu_0 + d/2$ hold without support inside the domain?",
        _LIMIT,
        _over(("singular",), ("ml",), lambda case: _limit(case, "=", case.nu0 + case.d / 2)),
        "question",
    ),
    Claim(
        "random_design",
        "§3.2",
        "Do the limits hold for random, Halton and Sobol' points, which are not quasi-uniform?",
        _LIMIT,
        _over(("self_similar", "sample_path"), ("ml",), _random_design),
        "question",
    ),
]
