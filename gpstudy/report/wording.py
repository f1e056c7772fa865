"""Experiments, cases and findings in the paper's words."""

from __future__ import annotations

import inspect
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from gpstudy.claims.base import label_text
from gpstudy.model.named_truths import AnyTruth

Row = Mapping[str, Any]  # an entry of verdicts.json

SEVERITY = ("contradicted", "inconclusive", "consistent", "measured", "not_applicable")
_SIGNS = {"=": "=", ">=": "≥", "<=": "≤"}
_ESTIMATORS = {
    "ml": "ML",
    "cv": "CV",
    "ml_profiled": "ML with σ estimated",
    "cv_profiled": "CV with σ estimated",
}
_TRUTHS = {
    "sample_path": "sample paths",
    "self_similar": "cusp",
    "singular": "uncut cusp",
    "weierstrass": "Weierstrass function",
    "lacunary": "lacunary function",
    "runge": "1/(¼ + ‖x‖²)",
    "translates": "kernel translates",
    "smooth_translates": "kernel translates",
}
_DESIGNS = {"halton": "Halton", "sobol": "Sobol'", "kronecker": "Kronecker"}


def number(value: Any, digits: int = 4) -> str:
    if value is None:
        return ""
    return f"{float(value):.{digits}g}".replace("inf", "∞").replace("-", "−").replace("e−", "e-")


def size(n: float) -> str:
    """In full, or as a power of ten."""
    return (
        f"{n:,.0f}"
        if n < 1e9
        else "10" + str(int(math.log10(n) + 1e-9)).translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"))
    )


def prediction(row: Row) -> str:
    return f"{_SIGNS[row['relation']]} {number(row['predicted'])}" if row["relation"] else "none"


def measurement(row: Row) -> str:
    if not row["interval"]:
        return number(row["estimate"])
    low, high = map(float, row["interval"])
    # Enough digits to tell the ends apart.
    largest = max(abs(low), abs(high))
    digits = int(np.clip(2 + math.log10(largest / (high - low)), 4, 7)) if 0 < high - low < math.inf else 4
    return f"{number(row['estimate'], digits)} [{number(low, digits)}, {number(high, digits)}]"


def estimator(label: str | None) -> str:
    return _ESTIMATORS.get(label or "", label or "")


def case(row: Row) -> str:
    named = [
        f"{name} = {number(row[key])}" for name, key in (("d", "d"), ("ν₀", "nu0")) if row[key] is not None
    ]
    return ", ".join(filter(None, [row["experiment"], estimator(row["estimator"]), *named, row["case"]]))


def _name(setting: Any) -> str:
    """Of a built-in, or of a user's function."""
    if isinstance(setting, Mapping):
        return str(setting.get("name") or setting.get("python", "").rpartition(":")[2])
    return str(setting)


def _place(centre: Any) -> str:
    if not isinstance(centre, float):
        return "a random place" if centre == "random" else f"({', '.join(map(number, np.ravel(centre)))})"
    simple = Fraction(centre).limit_denominator(9)
    return str(simple) if float(simple) == centre else number(centre)


def title(settings: Mapping[str, Any], labels: Mapping[str, Any]) -> str:
    """Such as "cusp at 1/3, Halton points", with the labels of a sweep that this does not already say."""
    truth, design, domain = (settings.get(key) for key in ("truth", "design", "domain"))
    words = []
    if truth:
        words.append(_TRUTHS.get(_name(truth), _name(truth)))
        words[0] += f" at {_place(truth['centre'])}" if "centre" in truth else ""
        words[0] += f" of width {number(truth['width'], 3)}" if "width" in truth else ""
    if design and design != "dyadic":
        words.append(f"{_DESIGNS.get(_name(design), _name(design))} points")
    if (family := settings.get("family")) and family != "matern":
        words.append(f"{_name(family).capitalize()} kernel")
    if domain and domain != "cube":
        words.append(_name(domain).replace("l_shape", "L-shape"))
    unsaid = {name: label for name, label in labels.items() if name not in ("design", "domain", "centre")}
    return ", ".join(filter(None, [*words, label_text(unsaid)]))


def formula(truth: Mapping[str, Any]) -> str:
    """What a truth is: a built-in's definition, or the text of a user's file, which is not run."""
    if "source" in truth:
        return str(truth["source"]).strip()
    return " ".join(inspect.getdoc(TypeAdapter(AnyTruth).validate_python(truth)).split())  # type: ignore[union-attr]


def tally(rows: Sequence[Row]) -> list[tuple[str, int]]:
    counts = Counter(row["verdict"] for row in rows)
    return [(verdict, counts[verdict]) for verdict in SEVERITY if counts[verdict]]


def worst_first(rows: Sequence[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: SEVERITY.index(row["verdict"]))


def least_favourable(rows: Sequence[Row]) -> Row:
    """The row that stands for its claim: the worst verdict, and of those the furthest to the forbidden side."""

    def reach(row: Row) -> float:
        if not row["relation"]:
            return 0.0
        low, high = (float(end) - float(row["predicted"]) for end in row["interval"] or (math.nan, math.nan))
        return float(np.nan_to_num({"=": max(-low, high), ">=": -low, "<=": high}[row["relation"]]))

    return min(rows, key=lambda row: (SEVERITY.index(row["verdict"]), -reach(row)))


def finding(rows: Sequence[Row]) -> str:
    """What a claim's verdicts come to, in a sentence or two."""
    worst, judged = least_favourable(rows), [row for row in rows if row["verdict"] != "not_applicable"]
    if not judged:
        return f"The claim applies to no case of this study: {worst['reason']}."
    count = sum(row["verdict"] == worst["verdict"] for row in judged)
    share = (
        "the one case"
        if len(judged) == 1
        else f"{'all' if count == len(judged) else f'{count} of'} {len(judged)} cases"
    )
    opening = {
        "contradicted": "The results contradict this in",
        "inconclusive": "The results do not decide this in",
        "consistent": "The results are consistent with this in",
        "measured": "Nothing was predicted in",
    }[worst["verdict"]]
    if worst["verdict"] != "consistent" and (agreeing := dict(tally(judged)).get("consistent")):
        share += f", and are consistent with it in {agreeing}"
    which = "That case" if len(judged) == 1 else "The least favourable" if worst["relation"] else "The first"
    if not worst["interval"]:
        return f"{opening} {share}. {which} is {case(worst)}, where {worst['reason']}."
    against = f", against a prediction of {prediction(worst).removeprefix('= ')}" * bool(worst["relation"])
    return f"{opening} {share}. {which} is {case(worst)}, which gives {measurement(worst)}{against}."
