from benchmarks import page
from benchmarks.timing import row


def test_a_missed_target_is_shown():
    rows = [row("slow", 1.0, 0.3, "peer", "≥ 1/3"), row("fast", 1.0, 0.4, "peer", "≥ 1/3")]
    slow, fast = page.section("Title", "Text.", rows).splitlines()[-2:]
    assert "missed" in slow and "met" in fast


def test_one_section_is_replaced_and_the_others_stay(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "PAGE", tmp_path / "benchmarks.md")
    for heading, text in ("B", "kept"), ("A", "stale"), ("A", "fresh"):
        page.update(page.section(heading, text, [{"n": "1"}]), ["A", "B"])
    written = page.PAGE.read_text("utf-8")
    assert "stale" not in written and written.index("fresh") < written.index("kept")
