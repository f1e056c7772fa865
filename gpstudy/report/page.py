"""The report: one HTML file that needs nothing else, with its figures as PDF and its tables beside it."""

from __future__ import annotations

import base64
import io
import json
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Any

import jinja2
import xarray as xr
import yaml
from latex2mathml.converter import convert
from markupsafe import Markup

from gpstudy.claims import CLAIMS
from gpstudy.claims.base import Claim, Plot, Results
from gpstudy.report import figures, tables, wording
from gpstudy.report.export import write_csv, write_latex
from gpstudy.report.wording import Row

_MAIN_CLAIMS = "ml_limit", "path_consistency"  # the first of these that a study measures opens its report
_OVERVIEW = Plot(
    "overview",
    r"$\hat\nu$",
    r"The ML estimate $\hat\nu$ closes in on its predicted limit (dashed) as $n$ grows. The dotted lines are its "
    r"infimum and supremum from each $n$ on, which tend to the lim inf and the lim sup.",
)
_CSS_PIXELS_PER_INCH = 110


@dataclass(frozen=True)
class Picture:
    name: str  # of its files in figures/
    svg: str  # in base 64
    width: int  # in the page


@dataclass(frozen=True)
class Section:
    claim: Claim
    rows: Sequence[Row]
    pictures: Sequence[Picture]

    @property
    def worst(self) -> str:
        return wording.tally(self.rows)[0][0]


def _with_formulas(text: str) -> Markup:
    return Markup().join(Markup(convert(part)) if k % 2 else part for k, part in enumerate(text.split("$")))


def _draw(
    name: str, plot: Plot, experiments: Mapping[str, Results], rows: Sequence[Row], folder: Path
) -> Picture:
    """Save a figure as PDF, with the numbers that it draws as CSV and its verdicts as LaTeX."""
    svg = io.BytesIO()
    with figures.style():
        figure = figures.draw(plot, experiments, rows)
        # Laid out once for both files. While it has a layout engine, Matplotlib draws a figure twice for each.
        if engine := figure.get_layout_engine():
            engine.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
        figure.savefig(svg, format="svg", metadata={"Date": None})
    write_csv(folder / f"{name}.csv", figures.numbers(figure))
    write_latex(folder / f"{name}.tex", tables.readable_table(rows).drop(columns="claim"))
    width = round(figure.get_figwidth() * _CSS_PIXELS_PER_INCH)
    return Picture(name, base64.b64encode(svg.getvalue()).decode(), width)


def _main_rows(by_claim: Mapping[str, Sequence[Row]]) -> list[Row]:
    """The ML cases to which the main claim applies."""
    for claim in _MAIN_CLAIMS:
        rows = [
            row
            for row in by_claim.get(claim, [])
            if row["verdict"] != "not_applicable" and row["estimator"] != "cv"
        ]
        if any(row["interval"] for row in rows):
            return rows
    return []


def _overview_rows(rows: Sequence[Row]) -> list[Row]:
    """One case for each d: a failure if there is one, and else of the middle ν₀ with the widest tail."""
    chosen = []
    for d in sorted({row["d"] for row in rows}):
        own = [row for row in rows if row["d"] == d]
        middle = sorted(row["nu0"] for row in own)[len(own) // 2]
        own.sort(key=lambda row: (row["nu0"] != middle, (row["lim_inf"] or 0) - (row["lim_sup"] or 0)))
        chosen.append(next((row for row in own if row["verdict"] == "contradicted"), own[0]))
    return chosen


def _write_tables(
    folder: Path, experiments: Mapping[str, Results], verdicts: Sequence[Row], sections: Sequence[Section]
) -> None:
    for name, rows in {
        "verdicts": verdicts,
        "claims": [wording.least_favourable(s.rows) for s in sections],
    }.items():
        write_csv(folder / f"{name}.csv", tables.verdict_table(rows))
        write_latex(folder / f"{name}.tex", tables.readable_table(rows))
    design, statuses = tables.design_table(experiments), tables.status_table(experiments)
    write_csv(folder / "design.csv", design)
    write_latex(folder / "design.tex", design.drop(columns="other settings"))
    write_csv(folder / "statuses.csv", statuses)
    write_latex(folder / "statuses.tex", statuses.loc[:, (statuses != 0).any()])
    write_latex(folder / "accuracy.tex", tables.accuracy_table(experiments))


def _description(results: Results) -> dict[str, Any]:
    """What a reader needs to run an experiment again."""

    def without_sources(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {
                key: without_sources(item)
                for key, item in value.items()
                if key != "source" and item is not None
            }
        return [without_sources(item) for item in value] if isinstance(value, list) else value

    truths = [variant.settings["truth"] for variant in results.variants() if "truth" in variant.settings]
    settings = without_sources(tables.settings_that_matter(results))
    return {
        "formulas": list(dict.fromkeys(map(wording.formula, truths))),
        "command": f"gpstudy replay . --experiment {shlex.quote(results.name)}",
        "config": yaml.safe_dump(
            settings, default_flow_style=None, sort_keys=False, allow_unicode=True, width=90
        ),
    }


def write_report(
    cube: Mapping[str, xr.Dataset],
    verdicts: Sequence[Row],
    folder: Path,
    each: Callable[..., Iterable[Any]] = map,
    claims: Sequence[Claim] = CLAIMS,
) -> None:
    """Write report.html, figures/ and tables/ in the folder. `each` may be a process pool's `map`."""
    experiments = {name: Results.of(name, cube[name]) for name in sorted(cube)}
    for name in ("figures", "tables"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    by_claim: dict[str, list[Row]] = {}
    for row in verdicts:
        by_claim.setdefault(row["claim"], []).append(row)
    tested, main_rows = [claim for claim in claims if claim.id in by_claim], _main_rows(by_claim)
    measured = [row for row in main_rows if row["interval"]]

    # A claim with many cases gets a figure for each page of panels: NAME, NAME-2, and so on.
    drawings = [
        (claim.id + f"-{k + 1}" * (k > 0), claim.plot, rows)
        for claim in tested
        for k, rows in enumerate(figures.pages(claim.plot, by_claim[claim.id]))
    ]
    drawings += [("main-result", _OVERVIEW, _overview_rows(measured))] * bool(main_rows)
    names, plots, shown = zip(*drawings, strict=True) if drawings else ((), (), ())
    needed = [{row["experiment"]: experiments[row["experiment"]] for row in rows} for rows in shown]
    pictures: dict[str, list[Picture]] = {}
    drawn = each(_draw, names, plots, needed, shown, repeat(folder / "figures"))
    for (_, plot, rows), picture in zip(drawings, drawn, strict=True):
        pictures.setdefault("" if plot is _OVERVIEW else rows[0]["claim"], []).append(picture)
    sections = [Section(claim, by_claim[claim.id], pictures[claim.id]) for claim in tested]
    _write_tables(folder / "tables", experiments, verdicts, sections)

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True
    )
    pages.filters["formulas"] = _with_formulas
    provenance = next(iter(cube.values())).attrs
    page = pages.get_template("page.html").render(
        sections=sections,
        verdicts=verdicts,
        main_rows=main_rows,
        main_result=tables.main_result(measured),
        overview={"pictures": pictures.get("", []), "caption": _OVERVIEW.caption},
        untested=[claim for claim in claims if claim.id not in by_claim],
        experiments={name: _description(results) for name, results in experiments.items()},
        statuses=tables.status_table(experiments),
        seed=provenance["seed"],
        versions=json.loads(provenance.get("versions", "{}")),
        wording=wording,
    )
    (folder / "report.html").write_text(page, encoding="utf-8")
