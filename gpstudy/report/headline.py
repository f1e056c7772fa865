"""The estimates with which a run ends."""

from collections.abc import Sequence

from gpstudy.report import wording
from gpstudy.report.wording import Row

_HEADLINES = {
    "ml_limit": "The limit of the ML estimate of ν on functions",
    "path_consistency": "The limit of the estimates of ν on sample paths",
}
_MOST_LINES = 12  # for each claim


def _line(row: Row) -> str:
    predicted = f", predicted {wording.prediction(row)}" if row["relation"] else ""
    return f"  {wording.case(row)}: {wording.measurement(row)}{predicted}, {row['verdict']}"


def headline(verdicts: Sequence[Row]) -> list[str]:
    """The main limits and the user's own claims, and a tally. A study that has neither shows its first claim."""
    measured = [row for row in verdicts if row["interval"] and row["verdict"] != "not_applicable"]
    chosen = [row for row in measured if row["claim"] in _HEADLINES or row["role"] == "conjecture"]
    lines = []
    for claim in dict.fromkeys(row["claim"] for row in chosen or measured[:1]):
        rows = wording.worst_first([row for row in measured if row["claim"] == claim])
        lines += [_HEADLINES.get(claim, claim) + ":", *map(_line, rows[:_MOST_LINES])]
        lines += [f"  and {len(rows) - _MOST_LINES} more"] * (len(rows) > _MOST_LINES)
    counts = ", ".join(f"{count} {verdict}" for verdict, count in wording.tally(verdicts))
    return [*lines, f"Verdicts: {counts or 'none'}"]
