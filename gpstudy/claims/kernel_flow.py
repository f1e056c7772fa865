"""The claim on the kernel flow estimator."""

from __future__ import annotations

from gpstudy.claims.asymptotics import Asymptotics
from gpstudy.claims.base import Claim, Plot
from gpstudy.claims.curves import Case
from gpstudy.estimators.kernel_flow import KERNEL_FLOW


def _predicted(case: Case) -> float:
    return (case.nu0 - case.d) / 2


def _unmet(case: Case) -> str:
    settings, (low, high) = case.results.settings, case.results.settings["bounds"]
    if (settings["domain"], settings["design"], settings["family"]) != ("torus", "dyadic", "matern"):
        return "the result is for the Matérn kernel on the torus's lattice"
    if case.nu0 <= case.d:
        return "the result needs ν₀ > d"
    return "" if low < _predicted(case) < high else f"the limit {_predicted(case):g} lies outside the search"


CLAIMS = [
    Claim(
        "kernel_flow_limit",
        "After Chen, Owhadi and Stuart (2021)",
        r"On sample paths on the torus with $\nu_0 > d$, the kernel flow estimate tends to $(\nu_0 - d)/2$, "
        r"where ML tends to $\nu_0$.",
        r"the limit of the mean of $\hat\nu$",
        Asymptotics(
            measure="smoothness",
            quantity="nu",
            reading="limit",
            relation="=",
            predicted=_predicted,
            applies=lambda case: case.labels["estimator"] == KERNEL_FLOW and case.kind == "sample_path",
            unmet=_unmet,
        ),
        Plot(
            "slow_limit",
            r"$\hat\nu$",
            "Kernel flow estimates, averaged over the paths. The left edge is n = ∞. "
            "Dashed lines are at (ν₀ − d)/2.",
        ),
    )
]
