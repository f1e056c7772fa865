"""A user's truth is evaluated once for each point, on many workers, and its faults are named."""

from collections import Counter

import pytest
import xarray as xr
from in_process import simulate as in_one_piece
from study.harness import flip

from gpstudy import Status
from gpstudy.study.errors import StudyError
from gpstudy.study.observe import MOST_TASKS, sized
from gpstudy.study.replay import Cell, replay
from gpstudy.study.store.values import Pace, Piece

pytestmark = pytest.mark.xdist_group("one cluster")
OWN = {"truth": {"python": "truths.py:f", "kind": "sobolev"}, "nu0": 0.5, "d": 1, "max_n": 63, "max_level": 0}
ESTIMATES = OWN | {"estimators": "ml", "amplitudes": 1, "bounds": [0.3, 2.5]}
LOGGING = """
import os, time
from pathlib import Path
import numpy as np

def f(x, nu0, rng):
    centre = {centre}
    {first}
    with open({log!r}, "a") as log:
        log.write("".join(f"{{os.getpid()}} {{nu0}} {{centre}} {{point}}\\n" for point in x[:, 0]))
    return {values}
"""


@pytest.fixture
def log(tmp_path):
    return tmp_path / "evaluated"


def truth(log, centre="0.4", first="pass", values="abs(x[:, 0] - centre) ** nu0"):
    return LOGGING.format(log=str(log), centre=centre, first=first, values=values)


def evaluated(log):
    """How often each point of each series has been evaluated."""
    return Counter(line.split(maxsplit=1)[1] for line in log.read_text().splitlines())


def assert_as_in_one_piece(run, settings, source):
    whole = in_one_piece(seed=7, **settings | {"truth": settings["truth"] | {"source": source}})
    for name, variable in whole.items():
        xr.testing.assert_allclose(run.cube["it"][name], variable, rtol=1e-6, atol=1e-6)


def test_each_point_is_evaluated_once_whatever_is_asked_later(simulate, log):
    source = truth(log, centre="rng.uniform(0.3, 0.6)")
    prediction = OWN | {"measure": "prediction", "nu": 1, "max_n": 127, "replicates": 3}
    for experiments, points in [
        ({"it": ESTIMATES | {"replicates": 2}}, 2 * 63),
        ({"it": ESTIMATES | {"replicates": 2, "estimators": ["ml", "cv"], "bounds": [0.2, 2]}}, 2 * 63),
        (
            {
                "it": ESTIMATES | {"replicates": 3, "max_n": 127},
                "other": ESTIMATES | {"engine": "sparse", "max_n": 127},
            },
            3 * 127,
        ),
        ({"it": ESTIMATES | {"replicates": 3, "max_n": 15, "estimators": "ml_profiled"}}, 3 * 127),
        ({"it": prediction}, 3 * (2 * 127 + 3)),
    ]:
        run = simulate(experiments, truth=source)
        assert Counter(evaluated(log).values()) == {1: points}
    assert_as_in_one_piece(run, prediction, source)


def test_deep_levels_share_the_kept_values_and_add_to_them(simulate, log):
    deep, source = ESTIMATES | {"max_level": 14}, truth(log, centre="rng.uniform(0.3, 0.6)")
    first = simulate({"it": deep}, truth=source)
    points = len(evaluated(log))
    assert points > 500
    simulate({"it": deep | {"estimators": ["ml", "cv"], "amplitudes": [1, 4]}}, truth=source)
    assert len(evaluated(log)) == points
    scale = OWN | {"measure": "scale", "nu": 1, "max_level": 18}
    extended = simulate({"it": deep | {"max_n": 2047, "max_level": 20}, "scale": scale}, truth=source)
    assert set(evaluated(log).values()) == {1}
    assert first.cube["it"].deep_nu.sel(level=14).notnull().all()
    assert_as_in_one_piece(extended, deep | {"max_n": 2047, "max_level": 20}, source)


def test_a_slow_truth_has_deep_levels_only_if_they_are_asked_for(simulate, log, capsys):
    source, small = truth(log, first="time.sleep(0.06 * len(x))"), ESTIMATES | {"max_n": 7}
    run = simulate({"it": small | {"max_level": None}}, truth=source)
    assert "no deep levels at d = 1" in capsys.readouterr().out
    assert (run.cube["it"].deep_status == Status.not_requested).all()
    assert not simulate({"it": small | {"max_level": None}}, truth=source).jobs
    assert replay(run.cube, Cell("it", 1, 0.5, 0), run_code=True).agrees
    log.unlink()
    asked = simulate({"it": small | {"max_level": 4}}, truth=source)
    assert asked.cube["it"].deep_nu.notnull().any()
    assert len(evaluated(log)) == 15 - 7


def test_a_slow_truth_is_spread_over_the_workers(simulate, log):
    run = simulate({"it": ESTIMATES}, truth=truth(log, first="time.sleep(0.04 * len(x))"))
    assert Counter(evaluated(log).values()) == {1: 63}
    assert len({line.split()[0] for line in log.read_text().splitlines()}) == 2
    assert_as_in_one_piece(run, ESTIMATES, truth(log))


def test_the_measured_cost_decides_the_size_of_tasks():
    def sizes(pace, replicates, points):
        return [piece.size for piece in sized([Piece("design", 1.0, range(replicates), range(points))], pace)]

    assert sizes(Pace(0, 1e-7, True), 100, 1000) == [100_000]
    assert set(sizes(Pace(0, 1.0, True), 1, 1000)) == {2}
    assert set(sizes(Pace(0, 1e-3, True), 256, 250)) == {500}
    assert sizes(Pace(5.0, 1e-3, True), 1, 1000) == [1000], "a costly start is not repeated"
    assert sizes(Pace(0, 1.0, False), 2, 1000) == [1000, 1000]
    assert len(many := sizes(Pace(0, 1.0, True), 1, 10**6)) <= MOST_TASKS
    assert sum(many) == 10**6


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("sobolev", "rng.standard_normal(len(x))"),
        ("sample_path", "np.random.default_rng(rng.integers(2**32)).standard_normal(len(x))"),
    ],
)
def test_a_truth_that_draws_for_each_point_is_not_cut_into_pieces(simulate, log, kind, values):
    settings = ESTIMATES | {"truth": OWN["truth"] | {"kind": kind}, "replicates": 2}
    simulate({"it": settings | {"max_n": 31}}, truth=truth(log, values=values))
    assert_as_in_one_piece(
        simulate({"it": settings}, truth=truth(log, values=values)), settings, truth(log, values=values)
    )


def test_damaged_values_are_evaluated_again(simulate, log, tmp_path):
    simulate({"it": ESTIMATES}, truth=truth(log))
    flip(next(tmp_path.glob("out/shards/values/*/*/*.npy")))
    run = simulate({"it": ESTIMATES | {"estimators": "cv"}}, truth=truth(log))
    assert max(evaluated(log).values()) == 2
    assert_as_in_one_piece(run, ESTIMATES | {"estimators": "cv"}, truth(log))


@pytest.mark.parametrize("unlucky", [0, 13])
def test_a_failing_replicate_is_named_and_all_other_work_is_kept(simulate, log, tmp_path, unlucky):
    settings, switch = ESTIMATES | {"replicates": 20}, tmp_path / "fail"
    fails = f"assert str(centre) != Path({str(switch)!r}).read_text(), 'bad luck'"
    source = truth(log, centre="rng.uniform(0.3, 0.6)", first=fails)
    switch.touch()
    simulate({"it": settings}, out="undisturbed", truth=source)
    centres = list(dict.fromkeys(line.split()[2] for line in log.read_text().splitlines()))
    switch.write_text(centres[unlucky])
    log.unlink()
    with pytest.raises(
        StudyError, match=rf"^experiment it, d = 1, nu0 = 0.5, replicate {unlucky} failed: .*bad luck$"
    ):
        simulate({"it": settings}, truth=source)
    switch.write_text("")
    [job] = simulate({"it": settings}, truth=source).jobs
    assert job.replicates == range(unlucky, unlucky + 1)
    assert Counter(evaluated(log).values()) == {1: 20 * 63}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"values": "np.ma.masked_equal(np.where(x[:, 0] == 0.25, -9999, 1), -9999)"},
            r"not finite at x = \[0.25\]",
        ),
        (
            {"first": "import concurrent.futures as c; raise c.CancelledError('my own')"},
            "CancelledError: my own",
        ),
        ({"first": "import asyncio; raise asyncio.CancelledError('my own')"}, "CancelledError: my own"),
        ({"first": "raise SystemExit(3)"}, r"called exit\(3\)"),
    ],
)
def test_a_truths_own_fault_is_reported(simulate, log, change, message):
    with pytest.raises(StudyError, match=f"replicate 0 failed: .*{message}"):
        simulate({"it": ESTIMATES}, truth=truth(log, **change))


def test_a_truth_may_use_a_pool_of_processes(simulate):
    source = """
import multiprocessing

def one(point):
    return abs(point[0] - 0.4) ** 0.5

def f(x, nu0, rng):
    with multiprocessing.Pool(1) as pool:
        return pool.map(one, x.tolist())
"""
    settings = ESTIMATES | {"max_n": 7}
    serial = "def f(x, nu0, rng): return abs(x[:, 0] - 0.4) ** 0.5"
    assert_as_in_one_piece(simulate({"it": settings}, truth=source), settings, serial)
