"""Where estimates of ν end up: Theorems 3.12 and 3.13, Corollary 3.15, and the questions they leave open."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from gpstudy.claims.base import Claim, Finding, Relation, Results
from gpstudy.claims.limits import Reading, envelope_limit, path_limit, regular_limit
from gpstudy.claims.summary import convergence
from gpstudy.claims.trajectories import Trajectories, each_trajectories

_FUNCTIONS = ("self_similar", "singular", "sobolev")


def resolution(d: int) -> float:
    """δ for a limit of ν̂."""
    return {1: 0.05, 2: 0.1}.get(d, 0.3)


@dataclass(frozen=True)
class Case:
    results: Results
    estimator: str
    nu0: float
    trajectories: Trajectories

    @property
    def d(self) -> int:
        return self.trajectories.d

    def read(self) -> Reading:
        facts, t = self.results.facts, self.trajectories
        if facts["kind"] == "sobolev":
            return envelope_limit(t)
        if facts["kind"] != "sample_path":
            return regular_limit(t)
        true_model = facts["true_model"] and t.amplitudes[t.unit] == 1
        return path_limit(t) if true_model else regular_limit(t, needs_squeeze=False)

    def unmet(self, predicted: float, any_design: bool) -> str:
        facts, (low, high) = self.results.facts, self.results.settings["bounds"]
        if facts["theorems"][self.estimator] is None:
            return "the theorems are about ML and CV with σ and λ fixed"
        if not facts["sobolev_kernel"]:
            return "the kernel is not declared to have a Sobolev space as its RKHS"
        if not (any_design or self.results.quasi_uniform(self.d)):
            return "the design is not quasi-uniform"
        if predicted <= low:
            return f"the bound {predicted:g} lies at or below the lower end of the search"
        return (
            f"the bound {predicted:g} lies at or above the upper end of the search"
            if predicted >= high
            else ""
        )

    def finding(
        self, relation: Relation, predicted: float, unmet: str = "", any_design: bool = False
    ) -> Finding:
        unmet, t = self.unmet(predicted, any_design) or unmet, self.trajectories
        reading = Reading(None, details=t.tail_summary(t.unit)) if unmet else self.read()
        return Finding(
            relation,
            predicted,
            resolution(self.d),
            reading.measurement,
            self.d,
            self.nu0,
            self.estimator,
            unmet=unmet,
            doubt=reading.doubt,
            remedy=reading.remedy,
            can_contradict=reading.can_contradict,
            details=reading.details,
        )


def _over(
    kinds: tuple[str, ...], families: tuple[str, ...], find: Callable[[Case], Finding | None]
) -> Callable[[Results], Iterator[Finding]]:
    def findings(results: Results) -> Iterator[Finding]:
        if results.facts.get("kind") in kinds:
            for estimator, nu0, t in each_trajectories(results):
                if (results.facts["theorems"][estimator] or t.family) in families:
                    yield from filter(None, [find(Case(results, estimator, nu0, t))])

    return findings


def _ml_limit(case: Case) -> Finding:
    unmet = {
        "singular": "the function's support is not inside the domain",
        "sobolev": "the function is not declared self-similar",
    }
    return case.finding("=", case.nu0 + case.d / 2, unmet.get(case.results.facts["kind"], ""))


def _sharpness(case: Case) -> Finding:
    """A self-similar function of smoothness ν₀′ + ε/2 is the witness for ν₀′. Larger ε follow from this one."""
    epsilon = min(resolution(case.d), case.nu0)
    witnessed = case.nu0 - epsilon / 2
    finding = case.finding("<=", witnessed + epsilon + case.d / 2)
    return replace(finding, case=f"ε = {epsilon:g}, as witness for ν₀ = {witnessed:g}")


def _path_bound(case: Case, predicted: float) -> Finding:
    note = "the corollary's proof needs ν₀ > d/2, which this case lacks" if case.nu0 <= case.d / 2 else ""
    return replace(case.finding(">=", predicted), note=note)


def _path_consistency(case: Case) -> Finding:
    finding = case.finding("=", case.nu0)
    return replace(finding, details={**finding.details, **convergence(case.trajectories, case.nu0)})


def _random_design(case: Case) -> Finding | None:
    if case.results.quasi_uniform(case.d):
        return None
    limit = case.nu0 if case.results.facts["kind"] == "sample_path" else case.nu0 + case.d / 2
    return case.finding("=", limit, any_design=True)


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
        rf"{_LIMIT}, or for irregular truths its tail infimum",
        _over(_FUNCTIONS, ("ml",), lambda case: case.finding(">=", case.nu0 + case.d / 2)),
    ),
    Claim(
        "cv_lower_bound",
        "Theorem 3.12",
        rf"$\liminf {_CV} \geq \nu_0$, uniformly over a bounded set of $H^{{\nu_0 + d/2}}$",
        rf"{_LIMIT}, or for irregular truths its tail infimum",
        _over(_FUNCTIONS, ("cv",), lambda case: case.finding(">=", case.nu0)),
    ),
    Claim(
        "ml_sharpness",
        "eq. 3.21",
        rf"some $f \in H^{{\nu_0 + d/2}}$ has $\limsup {_ML} \leq \nu_0 + d/2 + \varepsilon$",
        _LIMIT,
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
        _over(("self_similar",), ("cv",), lambda case: case.finding("=", case.nu0 + case.d / 2)),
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
        _over(("singular",), ("ml",), lambda case: case.finding("=", case.nu0 + case.d / 2)),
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
