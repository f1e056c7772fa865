import csv
import os
import re
import shutil
import subprocess

import pytest
from in_process import simulate

from gpstudy.claims import judge
from gpstudy.report import write_report

pytestmark = pytest.mark.xdist_group("page")
ODD_NAME = "<b>a_$x^$&"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Small enough that some verdicts have no measurement at all."""
    cube = {
        ODD_NAME: simulate(
            truth="self_similar", nu0=0.75, d=[1, 2], max_n={1: 511, 2: 49}, estimators=["ml", "cv_profiled"]
        ),
        "paths": simulate(truth="sample_path", design="random", nu0=1.5, d=1, max_n=4, replicates=2),
    }
    folder = tmp_path_factory.mktemp("report")
    write_report(cube, [verdict.as_json() for verdict in judge(cube)], folder)
    return folder


def test_the_page_needs_nothing_else_and_its_links_resolve(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    targets = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert all(target.startswith(("data:", "#")) for target in targets)
    anchors = [target[1:] for target in targets if target.startswith("#")]
    assert anchors[0] == "ml_limit"
    for anchor in anchors:
        assert f'<section id="{anchor}">' in page
        assert (folder / "figures" / f"{anchor}.pdf").read_bytes().startswith(b"%PDF")


def test_a_users_text_stays_text(folder):
    assert "<b>" not in (folder / "report.html").read_text(encoding="utf-8")
    latex = (folder / "tables/verdicts.tex").read_text(encoding="utf-8")
    assert latex.isascii() and r"a\_\$x" in latex
    with (folder / "tables/verdicts.csv").open(encoding="utf-8") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.startswith(("=", "+", "@"))]


def test_statuses_are_all_counted(folder):
    with (folder / "tables/statuses.csv").open(encoding="utf-8") as file:
        (row,) = [row for row in csv.DictReader(file) if row.pop("experiment") == "paths"]
    assert sum(map(int, row.values())) == 2 * 2  # estimators and replicates, at one size


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_a_browser_lays_out_every_formula_and_figure(folder, tmp_path):
    probe = """<script>onload = () => { document.title = "laid out " + [
        [...document.images].every(i => i.naturalWidth > 100),
        [...document.querySelectorAll("#claims msub")].every(
            m => m.lastChild.getBoundingClientRect().top > m.firstChild.getBoundingClientRect().top),
        document.documentElement.scrollWidth <= innerWidth] }</script>"""
    (tmp_path / "page.html").write_text(
        (folder / "report.html").read_text(encoding="utf-8") + probe, encoding="utf-8"
    )
    flags = "--headless --dump-dom --disable-gpu --disable-quic --no-first-run --disable-sync"
    flags += " --disable-background-networking --disable-component-update"
    command = [
        "chromium",
        *flags.split(),
        f"--user-data-dir={tmp_path}/profile",
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]
    shown = subprocess.run(
        [*command, (tmp_path / "page.html").as_uri()], capture_output=True, text=True, timeout=120
    )
    assert "<title>laid out true,true,true</title>" in shown.stdout
