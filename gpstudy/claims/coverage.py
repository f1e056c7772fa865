"""Claims on standard scores and credible intervals."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from gpstudy.claims.base import Claim, Finding, Measurement, Plot, Results
from gpstudy.claims.curves import Case, cases
from gpstudy.claims.errors import fixed_models
from gpstudy.claims.rates import limit
from gpstudy.measures.prediction import ESTIMATED
from gpstudy.status import Status

if TYPE_CHECKING:
    import xarray as xr


_COVERAGE_RESOLUTION = 0.02
_NORM_RESOLUTION = 0.02
_SCORE_ERROR = 1e-4  # relative; ten times what the precision ladder allows a variance
_FIT_ERROR = 5e-3  # relative, for the sparse engine


def _has_known_norm(results: Results) -> bool:
    return results.settings["truth"].get("name") == "translates"


def _fixed_scale_overconfidence(results: Results) -> Iterator[Finding]:
    for case, nu in fixed_models(results):
        centre = results.settings["truth"].get("centre", "random")
        if centre != "random" and results.settings["truth"]["name"] != "jump" and nu > case.nu0:
            on_design = bool((case.data["probe_score"][-1] == 0).any())
            visited = case.rate(
                case.data["probe_score"],
                "=",
                (nu - case.nu0) / case.d,
                case=f"ν = {nu:g}",
                unmet=case.unmet or ("the singularity is a point of the design" if on_design else ""),
            )
            # The deep levels are not told where the singularity is, but their largest score lies beside it.
            # The source says that this can happen, not that it must.
            yield case.function_rate(
                visited, lambda data: data["deep_log_largest_score"], can_contradict=False
            )


def _score_rate(case: Case, scale_estimated: bool, member: bool, /, **more: Any) -> Finding:
    """Outside the RKHS the score may have a further factor √(log n).

    Inside, the largest score can lie at the boundary, which the deep levels leave out.
    """
    data, scale = case.data, case.results.settings["kernel"]["scale"]
    scores = data["largest_score"] / (1.0 if member else np.sqrt(np.log(data["n"])))
    if scale_estimated:
        scores = scores * scale / np.sqrt(data["data_fit"] / data["n"])
    note = "" if member else "of the score divided by √(log n)"
    visited = case.rate(scores, "<=", 0.5, note=note, estimator="ml", can_contradict=False, **more)

    def deep(data: xr.Dataset) -> xr.DataArray:
        log_n = case.d * np.log(2.0 ** data["lattice_level"] - 1)
        log_scale = (data["deep_log_data_fit"] - log_n) / 2 - math.log(scale) if scale_estimated else 0.0
        return data["deep_log_largest_score"] - log_scale - np.log(log_n) / 2

    return visited if member else case.function_rate(visited, deep)


def _scale_score(results: Results) -> Iterator[Finding]:
    for case, nu in fixed_models(results):
        member = nu < case.nu0 or (nu == case.nu0 and _has_known_norm(results))
        if case.kind != "sample_path" and (member or case.kind == "self_similar"):
            yield _score_rate(case, True, member, case=f"ν = {nu:g}", unmet=case.unmet)


def _smoothness_score(results: Results) -> Iterator[Finding]:
    for case in cases(results, "prediction", "d", "nu0", "model"):
        if case.labels["model"] == ESTIMATED and case.kind != "sample_path":
            unmet = case.unmet or ("" if case.kind == "self_similar" else "the truth is not self-similar")
            yield _score_rate(case, False, False, unmet=unmet)


def _path_coverage(results: Results) -> Iterator[Finding]:
    for case, nu in fixed_models(results):
        if case.kind == "sample_path" and nu == case.nu0:
            last = case.data.isel(n=-1)
            n, count = int(last["n"]), last.sizes["replicate"]
            failed = int((last["status"] != Status.ok).sum())
            for level in last["level"].values.tolist():
                shares = last["coverage"].sel(level=level).values
                mean, found = float(shares.mean()), None
                if count > 1:
                    # Few replicates can agree by chance, so take at least the error of independent points.
                    spread = max(shares.var(ddof=1), (mean * (1 - mean) + 1 / (n * count)) / n)
                    found = Measurement(mean, standard_error=math.sqrt(spread / count), freedom=count - 1)
                yield case.finding(
                    "=",
                    level,
                    _COVERAGE_RESOLUTION,
                    found,
                    case=f"level {level:g}, n = {n:,}",
                    doubt=f"{failed} of {count} replicates are not ok: lower max_n" if failed else "",
                    remedy="raise replicates",
                    unmet="" if results.facts.get("true_model", True) else "the model is not the paths' own",
                )


def _undersmoothing_coverage(results: Results) -> Iterator[Finding]:
    for case, nu in fixed_models(results):
        if not _has_known_norm(results) or nu != case.nu0:
            continue
        kernel, data = results.settings["kernel"], case.data
        same = kernel["lengthscale"] == results.settings["truth"]["lengthscale"]
        same &= results.facts.get("family", "matern") == "matern"
        unmet = (
            "" if same else "the norm is known only for the kernel of the translates, at their lengthscale"
        )
        bounded = {
            "error over ‖f‖√V": (
                data["largest_score"] * kernel["scale"] / np.sqrt(data["squared_norm"]),
                _SCORE_ERROR,
            ),
            "Q over ‖f‖²": (data["data_fit"] / data["squared_norm"], _FIT_ERROR),
        }
        for name, (ratio, error) in bounded.items():
            n, table, note = case.curve(ratio)
            found = Measurement(float(table.max()), error, error) if len(n) else None
            details = {"sizes": n.astype(int), "curve": table.max(axis=1)}
            yield case.finding(
                "<=",
                1.0,
                _NORM_RESOLUTION,
                found,
                case=f"largest {name}",
                unmet=unmet,
                note=note,
                details=details,
            )
        falls = (np.diff(table, axis=0) < -_FIT_ERROR).any()
        yield case.rate(
            ratio,
            "=",
            1.0,
            lambda n, table: limit(table.mean(axis=1)),
            _NORM_RESOLUTION,
            case="limit of Q over ‖f‖²",
            unmet=unmet,
            doubt="the data fit falls with n: raise neighbours" if falls else "",
            can_contradict=False,  # it rises at no stated speed
        )


CLAIMS = [
    Claim(
        "fixed_scale_overconfidence",
        "Section 4.1",
        r"With $\sigma$ fixed and $\nu > \nu_0$ the standard score can diverge, like $n^{(\nu - \nu_0)/d}$ "
        "at a singularity.",
        "the exponent of $n$",
        _fixed_scale_overconfidence,
        Plot(
            "rate",
            "standard score",
            "The standard score at the singularity, with σ fixed. Dashed lines have the slope (ν − ν₀)/d.",
        ),
    ),
    Claim(
        "scale_score",
        "Slides, Theorem 2",
        r"With $\sigma$ estimated, the standard score grows no faster than "
        r"$n^{1/2 + \varepsilon} \sqrt{\log n}$.",
        "the exponent of $n$ in the largest score",
        _scale_score,
        Plot(
            "rate",
            "standard score",
            "The largest standard score with σ estimated, divided by √(log n) where the function lies outside the "
            "RKHS. No curve should end steeper than the dashed slope of ½.",
        ),
    ),
    Claim(
        "smoothness_score",
        "Slides, Theorem 4",
        r"With $\nu$ estimated, the standard score grows no faster than "
        r"$n^{1/2 + \varepsilon} \sqrt{\log n}$.",
        "the exponent of $n$ in the largest score",
        _smoothness_score,
        Plot(
            "rate",
            "standard score / √(log n)",
            "The largest standard score with ν estimated, divided by √(log n). No curve should end steeper than "
            "the dashed slope of ½.",
        ),
    ),
    Claim(
        "path_coverage",
        "Slides, eq. 7",
        "On sample paths, the true model's credible intervals have their nominal coverage.",
        "the share of points covered",
        _path_coverage,
        Plot(
            "coverage",
            "coverage − level",
            "The share of new points that the true model's credible intervals cover, less the nominal level, with "
            "its Monte Carlo interval.",
        ),
    ),
    Claim(
        "undersmoothing_coverage",
        "Eq. 2.7 and section 4.1",
        r"In the RKHS the error is at most $\|f\| \sqrt{V}$ everywhere, and $Q_n$ rises to $\|f\|^2$.",
        "a ratio to the bound",
        _undersmoothing_coverage,
        Plot(
            "limit",
            "ratio to the bound",
            "Sums of kernel translates, whose norm is known. No error exceeds ‖f‖√V, and the data fit rises to "
            "‖f‖².",
        ),
        role="identity",
    ),
]
