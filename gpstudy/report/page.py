"""The report: one HTML file that needs nothing else, with its figures as PDF and its tables beside it."""

from __future__ import annotations

import base64
import io
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

import jinja2
import matplotlib.style
import xarray as xr
from latex2mathml.converter import convert
from markupsafe import Markup

from gpstudy.claims import CLAIMS
from gpstudy.claims.base import Claim, Plot, Results
from gpstudy.report import tables
from gpstudy.report.figures import STYLE, draw
from gpstudy.report.figures.base import Row


@dataclass(frozen=True)
class Section:
    claim: Claim
    rows: Sequence[Row]
    picture: str  # SVG, in base 64
    caption: str

    @property
    def counts(self) -> list[tuple[str, int]]:
        counts = Counter(row["verdict"] for row in self.rows)
        return [(verdict, counts[verdict]) for verdict in tables.SEVERITY if counts[verdict]]


def _with_formulas(text: str) -> Markup:
    return Markup().join(Markup(convert(part)) if k % 2 else part for k, part in enumerate(text.split("$")))


def _draw(
    claim: str, plot: Plot, experiments: Mapping[str, Results], rows: Sequence[Row], folder: Path
) -> str:
    """Save a claim's figure as PDF, and return it as SVG in base 64."""
    svg = io.BytesIO()
    with matplotlib.style.context(["default", STYLE]):
        figure = draw(plot, experiments, rows)
        figure.savefig(folder / f"{claim}.pdf", metadata={"CreationDate": None})
        figure.set_layout_engine("none")
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return base64.b64encode(svg.getvalue()).decode()


def write_report(
    cube: Mapping[str, xr.Dataset],
    verdicts: Sequence[Row],
    folder: Path,
    each: Callable[..., Iterable[str]] = map,
    claims: Sequence[Claim] = CLAIMS,
) -> None:
    """Write report.html, figures/ and tables/ in the folder. `each` may be a process pool's `map`."""
    experiments = {name: Results.of(name, cube[name]) for name in sorted(cube)}
    for name in ("figures", "tables"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    in_order = sorted(claims, key=lambda claim: (claim.role != "conjecture", claim.role == "question"))
    by_claim = {c.id: own for c in in_order if (own := [row for row in verdicts if row["claim"] == c.id])}
    drawn = [
        {row["experiment"]: experiments[row["experiment"]] for row in rows} for rows in by_claim.values()
    ]
    plots = [claim.plot for claim in in_order if claim.id in by_claim]
    pictures = each(_draw, by_claim, plots, drawn, by_claim.values(), repeat(folder / "figures"))
    sections = [
        Section(claim, by_claim[claim.id], picture, claim.plot.caption)
        for claim, picture in zip((c for c in in_order if c.id in by_claim), pictures, strict=True)
    ]

    design, statuses = tables.design_table(experiments), tables.status_table(experiments)
    for name, rows in {
        "verdicts": verdicts,
        "claims": [tables.least_favourable(s.rows) for s in sections],
    }.items():
        tables.save(folder / "tables", name, tables.verdict_table(rows), tables.readable_table(rows))
    tables.save(folder / "tables", "design", design, design.drop(columns="other settings"))
    tables.save(folder / "tables", "statuses", statuses, statuses)

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True
    )
    pages.filters["formulas"] = _with_formulas
    page = pages.get_template("page.html").render(
        sections=sections,
        untested=[claim for claim in in_order if claim.id not in by_claim],
        design=design,
        statuses=statuses,
        seed=next(iter(cube.values())).attrs["seed"],
        tables=tables,
    )
    (folder / "report.html").write_text(page, encoding="utf-8")
