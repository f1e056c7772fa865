"""A seeded part of the benchmark on random settings."""

from benchmarks.calibration import trials


def test_verdicts_on_random_settings_are_right():
    found = list(trials(7, 8, {1: 1.0}))
    assert not any(trial.contradicted for trial in found)
    assert all(covered for trial in found for covered in trial.covered)
    limits = [t for t in found if t.depth == "full precision" and t.limit_consistent is not None]
    assert len(limits) >= 3
    assert all(t.limit_consistent and t.overstatement_contradicted and all(t.shifts_fail) for t in limits)
