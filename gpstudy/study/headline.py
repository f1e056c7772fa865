"""The estimates with which a run ends."""

from collections.abc import Mapping, Sequence
from typing import Any

_HEADLINES = {
    "ml_limit": "The limit of the ML estimate of ν on functions",
    "path_consistency": "The limit of the estimates of ν on sample paths",
}
_MOST_LINES = 12  # for each claim


def _line(row: Mapping[str, Any]) -> str:
    labels = [f"{name} = {row[key]:g}" for name, key in (("d", "d"), ("ν₀", "nu0")) if row[key] is not None]
    case = ", ".join(filter(None, [row["experiment"], row["estimator"], *labels, row["case"]]))
    estimate, (low, high) = float(row["estimate"]), map(float, row["interval"])
    predicted = f", predicted {row['relation']} {float(row['predicted']):.4g}" if row["relation"] else ""
    return f"  {case}: {estimate:.4f} [{low:.4f}, {high:.4f}]{predicted}, {row['verdict']}"


def headline(verdicts: Sequence[Mapping[str, Any]]) -> list[str]:
    """The main limits and the user's own claims. A study that has neither shows its first claim."""
    measured = [row for row in verdicts if row["interval"] and row["verdict"] != "not_applicable"]
    chosen = [row for row in measured if row["claim"] in _HEADLINES or row["role"] == "conjecture"]
    lines = []
    for claim in dict.fromkeys(row["claim"] for row in chosen or measured[:1]):
        rows = sorted(
            (row for row in measured if row["claim"] == claim), key=lambda r: r["verdict"] != "contradicted"
        )
        lines += [_HEADLINES.get(claim, claim) + ":", *map(_line, rows[:_MOST_LINES])]
        lines += [f"  and {len(rows) - _MOST_LINES} more"] * (len(rows) > _MOST_LINES)
    return lines
