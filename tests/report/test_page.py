import csv
import html
import os
import re
import shutil
import subprocess
from urllib.parse import unquote

import pandas as pd
import pytest
from in_process import simulate

from gpstudy.claims import judge
from gpstudy.report import write_report

pytestmark = pytest.mark.xdist_group("page")
ODD_NAME = "=<b>a_$x^$&実験_" + "long" * 12


@pytest.fixture(scope="module")
def cube():
    """Small enough that some verdicts have no measurement at all."""
    one = {"d": 1, "max_n": 7, "estimators": "ml", "amplitudes": 1}
    return {
        "deep": simulate(truth="self_similar", nu0=0.75, max_level=None, **one),
        ODD_NAME: simulate(
            truth="self_similar", nu0=0.75, d=[1, 2], max_n={1: 511, 2: 49}, estimators=["ml", "cv_profiled"]
        ),
        "paths": simulate(truth="sample_path", design="random", nu0=1.5, d=1, max_n=4, replicates=2),
    }


@pytest.fixture(scope="module")
def folder(cube, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    write_report(cube, [verdict.as_json() for verdict in judge(cube)], folder)
    return folder


def test_the_page_needs_nothing_else_and_its_links_resolve(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert all(target.startswith("data:") for target in re.findall(r'src="([^"]*)"', page))
    sections = {html.unescape(name) for name in re.findall(r'<section id="([^"]*)">', page)}
    links = [unquote(target) for target in re.findall(r'href="([^"]*)"', page) if target != "data:,"]
    assert "#ml_limit" in links and "figures/ml_limit.pdf" in links
    assert all(link[1:] in sections if link[0] == "#" else (folder / link).stat().st_size for link in links)


def test_the_page_opens_with_the_question_the_answer_and_the_tally(folder):
    opening = (folder / "report.html").read_text(encoding="utf-8").partition("<h2>")[0]
    assert "Matérn" in opening and "The results do not decide this in 2 of 3 cases" in opening
    assert "10¹⁰⁰" in opening and "figures/main-result.pdf" in opening and "What stayed undecided" in opening


def test_a_figure_has_its_numbers_beside_it(folder, cube):
    drawn = pd.read_csv(folder / "figures/main-result.csv").query("series == 'd = 1, ν₀ = 0.75'")
    assert drawn["y"].iloc[-1] == pytest.approx(cube["deep"]["deep_nu"].sel(level=333).item())
    assert drawn["x"].iloc[-1] == pytest.approx(100.24, abs=0.01)


def test_a_users_text_stays_text(folder):
    assert "<b>a_" not in (folder / "report.html").read_text(encoding="utf-8")
    latex = (folder / "tables/verdicts.tex").read_text(encoding="utf-8")
    assert latex.isascii() and r"\$x" in latex
    with (folder / "tables/verdicts.csv").open(encoding="utf-8") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.startswith(("=", "+", "@"))]


def test_statuses_are_all_counted(folder):
    with (folder / "tables/statuses.csv").open(encoding="utf-8") as file:
        (row,) = [row for row in csv.DictReader(file) if row.pop("experiment") == "paths"]
    assert sum(map(int, row.values())) == 2 * 2  # estimators and replicates, at one size


def chromium(tmp_path, page, *flags):
    (tmp_path / "page.html").write_text(page, encoding="utf-8")
    quiet = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync"
    quiet += " --disable-background-networking --disable-component-update"
    command = ["chromium", *quiet.split(), f"--user-data-dir={tmp_path}/profile", *flags]
    command += [*["--no-sandbox"] * (os.geteuid() == 0), (tmp_path / "page.html").as_uri()]
    return subprocess.run(command, capture_output=True, text=True, timeout=120).stdout


def needs(*programs):
    missing = not all(map(shutil.which, programs)) and not os.environ.get("GPSTUDY_REQUIRE_ALL_TESTS")
    return pytest.mark.skipif(missing, reason=f"it needs {' and '.join(programs)}")


@needs("chromium")
@pytest.mark.parametrize("width", [390, 1100])
def test_a_browser_shows_every_formula_figure_and_verdict(folder, tmp_path, width):
    """The page is in a frame, since a browser's own window cannot be as narrow as a phone's."""
    probe = """<script>onload = () => { parent.document.title = "laid out " + [
        [...document.images].every(i => i.naturalWidth > 100 && i.width > i.naturalWidth),
        [...document.querySelectorAll("#claims msub")].every(
            m => m.lastChild.getBoundingClientRect().top > m.firstChild.getBoundingClientRect().top),
        [...document.querySelectorAll(".verdict")].every(v => v.getBoundingClientRect().right <= innerWidth),
        document.documentElement.scrollWidth <= innerWidth] }</script>"""
    page = html.escape((folder / "report.html").read_text(encoding="utf-8") + probe)
    framed = f'<meta charset="utf-8"><title></title><iframe width="{width}" srcdoc="{page}"></iframe>'
    assert "<title>laid out true,true,true,true</title>" in chromium(tmp_path, framed, "--dump-dom")


@needs("chromium", "pdftotext")
def test_printing_loses_no_verdict(folder, tmp_path):
    page = (folder / "report.html").read_text(encoding="utf-8")
    chromium(tmp_path, page + "<style>@page { size: A4 }</style>", f"--print-to-pdf={tmp_path}/page.pdf")
    printed = subprocess.run(["pdftotext", tmp_path / "page.pdf", "-"], capture_output=True, text=True).stdout
    for verdict in ("inconclusive", "not applicable"):
        assert printed.count(verdict) >= len(re.findall(f"{verdict}</span>", page)) > 0


@needs("pdflatex")
def test_the_latex_tables_fit_a_plain_article(folder, tmp_path):
    tables = "\n".join(path.read_text() for path in folder.glob("*/*.tex"))
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
    (tmp_path / "paper.tex").write_text(preamble + tables + r"\end{document}")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout[-3000:]
