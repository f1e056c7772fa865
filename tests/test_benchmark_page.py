from benchmarks import page
from benchmarks.timing import row


def test_a_comparison_shows_the_peers_time_over_ours():
    assert "| 0.30 |" in page.section("Title", "Text.", [row("slow", 1.0, 0.3, "peer")])


def test_one_section_is_replaced_and_the_others_stay(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "PAGE", tmp_path / "benchmarks.md")
    page.PAGE.write_text("# Benchmarks\n\nConclusions.\n")
    for heading, text in ("B", "kept"), ("A", "stale"), ("A", "fresh"):
        page.update(page.section(heading, text, [{"n": "1"}]), ["A", "B"])
    written = page.PAGE.read_text("utf-8")
    assert written.startswith("# Benchmarks\n\nConclusions.\n")
    assert "stale" not in written and written.index("fresh") < written.index("kept")
