"""What a changed config computes, counted on a real cluster."""

import json
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from study.harness import MINE, PATHS, TRUTH, flip

from gpstudy.study import planning
from gpstudy.study.config import parse_study
from gpstudy.study.plan import MOST_SUBMITTERS
from gpstudy.study.store import cube, shards

pytestmark = pytest.mark.xdist_group("one cluster")
BLOCK = parse_study({"seed": 7, "experiments": {"paths": PATHS}}).experiments["paths"].block(1)
SERIES, SIZES = 12, 4  # of PATHS, which has two estimators
CUSP = {
    "truth": "self_similar",
    "nu0": 0.75,
    "d": 1,
    "max_n": 63,
    "amplitudes": [1, 64],
    "estimators": "ml",
    "max_level": 0,
}
RANDOM_CUSP = {"name": "self_similar", "centre": "random"}
OWN = {"python": "truths.py:penalised", "terms": "cv"}
PENALISED = "\ndef penalised(data_fit, log_det, n, nu):\n    return data_fit + log_det + 2 * nu\n"


def plan(store, **experiments):
    return planning.make_plan(parse_study({"seed": 7, "experiments": experiments}), store)


def assert_same(extended, fresh):
    assert extended.cube.keys() == fresh.cube.keys()
    for name in fresh.cube:
        xr.testing.assert_allclose(extended.cube[name], fresh.cube[name], rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(
    ("changed", "new"),
    [
        ({"paths": PATHS | {"replicates": 9}}, 2),
        ({"paths": PATHS | {"replicates": BLOCK + 1}}, 4),
        ({"paths": PATHS | {"replicates": 4}}, 0),
        ({"paths": PATHS | {"nu0": [0.5, 0.75, 1.25]}}, 1),
        ({"paths": PATHS | {"nu0": [0.5, 0.75, 1.25], "replicates": 9}}, 3),
        ({"paths": PATHS | {"d": [1, 2], "max_n": {1: 31, 2: 49}}}, 2),
        ({"paths": PATHS, "mine": MINE}, 2),
        ({"paths": PATHS, "more": PATHS | {"replicates": 9}, "same": PATHS | {"replicates": 9}}, 2),
        ({"renamed": dict(reversed((PATHS | {"nu0": [1.25, 0.75], "estimators": ["cv", "ml"]}).items()))}, 0),
    ],
    ids=["replicates", "block", "fewer", "nu0", "both", "d", "experiment", "twins", "renamed and reordered"],
)
def test_only_new_shards_are_computed_and_the_result_equals_a_fresh_run(simulate, changed, new):
    assert simulate({"paths": PATHS}).shards == 2
    extended = simulate(changed)
    assert extended.shards == new
    assert_same(extended, simulate(changed, out="fresh"))
    assert simulate(changed).shards == 0


SCATTERED = PATHS | {"design": "halton", "d": 2, "engine": "sparse", "neighbours": 10, "max_n": 100}
PREDICTION = {"measure": "prediction", "truth": "sample_path", "nu0": 1, "nu": [1], "d": 1, "max_n": 31}
SCALE = {"measure": "scale", "truth": "singular", "nu0": 1, "nu": 1.5, "d": 2, "max_n": 49, "max_level": 0}


@pytest.mark.parametrize(
    ("before", "change", "cells"),
    [
        (PATHS, {"max_n": 127}, SERIES * 2 * 2),
        (PATHS, {"max_n": 15}, 0),
        (PATHS, {"estimators": ["ml", "cv", "ml_profiled"]}, SERIES * SIZES),
        (PATHS | {"estimators": "ml"}, {"estimators": ["ml", "cv"]}, SERIES * SIZES),
        (PATHS, {"estimators": "ml"}, 0),
        (PATHS, {"estimators": "cv", "replicates": 2}, 0),
        (PATHS, {"amplitudes": [1, 3], "max_n": 63, "replicates": 7}, 14 * 5 * 2 * 2 - SERIES * SIZES * 2),
        (CUSP, {"amplitudes": [1e-3, 1, 64]}, 5),
        (CUSP, {"amplitudes": 64}, 0),
        (CUSP | {"max_level": 20}, {"max_level": 30, "amplitudes": [1, 4, 64]}, 5 + 20 + 10 * 3),
        (CUSP | {"max_level": 20}, {"max_level": 12, "max_n": 127}, 2),
        (CUSP | {"max_level": 12, "truth": RANDOM_CUSP, "deep_replicates": 1}, {"replicates": 2}, 10),
        (PREDICTION | {"truth": "singular", "max_level": 3}, {"max_level": 14}, 3),
        (SCALE | {"d": 1, "max_level": 12}, {"max_level": 14, "estimators": ["ml", "cv"]}, 4 + 12 + 2 * 2),
        (SCATTERED, {"max_n": 200}, SERIES * 2 * 2),
        (PREDICTION, {"max_n": 63, "nu": [1, "ml"]}, 5 * 2 - 4),
        (SCALE, {"max_n": 225, "nu": [0.5, 1.5], "estimators": ["ml", "cv"]}, 3 * 2 * 2 - 2),
        ({"measure": "variance", "nu": 1, "d": 2, "max_n": 49}, {"max_n": 225}, 1),
        ({"measure": "trace", "nu0": 1, "nu": 1, "d": 1, "max_n": 7}, {"max_n": 15, "nu": [0.5, 1]}, 4),
        ({"measure": "sequence", "nu0": 1, "max_n": 16}, {"max_n": 32, "amplitudes": [1, 2]}, 5),
        ({"measure": "chebyshev", "lengthscales": 1, "max_n": 4}, {"max_n": 8}, 1),
    ],
)
def test_only_new_cells_are_computed(simulate, before, change, cells):
    simulate({"it": before})
    changed = simulate({"it": before | change})
    assert changed.cells == cells
    assert_same(changed, simulate({"it": before | change}, out="fresh"))
    assert simulate({"it": before}).cells == 0


def test_a_users_estimator_is_told_apart_by_what_it_does(simulate):
    simulate({"it": PATHS})
    with_own = {"it": PATHS | {"estimators": ["ml", "cv", OWN]}}
    first = simulate(with_own, truth=TRUTH + PENALISED)
    assert first.cells == SERIES * SIZES
    assert simulate(with_own, truth=f"# a comment\n{TRUTH}{PENALISED}").cells == 0
    second = simulate(with_own, truth=TRUTH + PENALISED.replace("2 * nu", "9 * nu"))
    assert second.cells == SERIES * SIZES
    assert (second.cube["it"].nu < first.cube["it"].nu).sel(estimator="penalised").any()


def test_a_changed_truth_or_seed_reruns_what_depends_on_it(simulate):
    both = {"paths": PATHS, "mine": MINE}
    before = simulate(both)
    assert simulate(both, truth=TRUTH.replace("no wave today", "none") + PENALISED).shards == 0
    after = simulate(both, truth=TRUTH.replace("0.4", "0.3"))
    assert after.shards == 2
    assert not after.cube["mine"].nu.equals(before.cube["mine"].nu)
    after = simulate({"paths": PATHS}, seed=8)
    assert after.shards == 2
    assert not after.cube["paths"].nu.equals(before.cube["paths"].nu)


@pytest.mark.parametrize(
    "damage", [flip, Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:100])]
)
def test_a_damaged_shard_comes_back_bit_for_bit(simulate, tmp_path, damage):
    before = simulate({"paths": PATHS})
    victim = min(tmp_path.glob("out/shards/*/*.npz"))
    content = victim.read_bytes()
    damage(victim)
    after = simulate({"paths": PATHS})
    assert (after.shards, victim.read_bytes()) == (1, content)
    xr.testing.assert_identical(after.cube["paths"], before.cube["paths"])


def test_slabs_that_cut_across_shards_give_the_same_cube(simulate, monkeypatch):
    simulate({"paths": PATHS | {"replicates": 3}})
    whole = simulate({"paths": PATHS}).cube["paths"]
    monkeypatch.setattr(cube, "CHUNK_CELLS", 2 * max(v.size for v in whole.isel(replicate=0).values()))
    cut = simulate({"paths": PATHS}).cube["paths"]
    assert cut.nu.encoding["chunks"][-1] == 2
    xr.testing.assert_identical(cut, whole)
    assert len(np.unique(whole.nu.sel(estimator="ml", n=31))) == SERIES


@pytest.mark.parametrize(
    "experiment",
    [CUSP | {"max_n": 4095, "estimators": ["ml", "cv"]}, SCATTERED, MINE],
    ids=["lattice", "scattered", "own"],
)
def test_a_divided_search_gives_the_same_bits(simulate, remote, experiment):
    whole = simulate({"it": experiment})
    remote.starts.clear()
    divided = simulate({"it": experiment}, out="divided", divide=True)
    assert sum(key.startswith("it/search-") for key in remote.starts) > 5
    xr.testing.assert_identical(divided.cube["it"], whole.cube["it"])


labels = st.lists(st.integers(0, 3), min_size=1, unique=True)
boxes = st.fixed_dictionaries({"n": labels, "amplitude": labels})


@settings(derandomize=True, deadline=None)
@given(boxes, st.lists(st.tuples(boxes, st.integers(0, 5), st.integers(1, 4)), max_size=5))
def test_each_cell_is_either_held_or_planned_once(wanted, held):
    def cells(box, replicates):
        return [(n, a, r) for n in box["n"] for a in box["amplitude"] for r in replicates]

    stored = [shards.Shard("", start, start + length, json.dumps(box), "") for box, start, length in held]
    planned = [
        cell
        for places, runs in shards.missing_cells(wanted, 6, {1.0: stored}).items()
        for run in runs[1.0]
        for cell in cells(
            {axis: [wanted[axis][k] for k in own] for axis, own in zip(wanted, places, strict=True)}, run
        )
    ]
    there = {cell for box, start, length in held for cell in cells(box, range(start, start + length))}
    assert sorted(planned) == sorted(set(cells(wanted, range(6))) - there)


def test_a_million_replicates_make_thousands_of_files(tmp_path):
    jobs = plan(tmp_path, paths=PATHS | {"replicates": 10**6, "nu0": 0.75}).jobs
    planned = sorted((shard.start, shard.stop) for job in jobs for _, shard in job.shards)
    assert len(planned) < 10_000
    assert [start for start, _ in planned] + [10**6] == [0] + [stop for _, stop in planned]
    assert len(jobs) > 2
    assert max(job.memory for job in jobs) <= planning.TASK_MEMORY


def test_a_task_is_divisible_only_if_its_time_goes_into_evaluations(tmp_path):
    many, large = (
        PATHS | {"replicates": 20_000, "max_n": 15},
        PATHS | {"replicates": 1, "max_n": 10**6, "d": 2},
    )
    jobs = plan(tmp_path, many=many, large=large).jobs
    assert {(job.experiment, job.divisible) for job in jobs} == {("many", False), ("large", True)}


def test_very_many_experiments_share_their_submitters(tmp_path):
    experiments = {f"e{k}": PATHS | {"nu0": 0.5 + k / 100} for k in range(100)}
    submitters = plan(tmp_path, **experiments, longer=PATHS | {"nu0": 0.5, "max_n": 63}).submitters()
    assert len(submitters) == 101
    assert len(set(submitters.values())) <= MOST_SUBMITTERS + 1
    assert all(submitters[leader] == leader for leader in submitters.values())
