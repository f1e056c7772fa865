"""What a changed config computes, counted on a real cluster."""

import io
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from study.harness import MINE, PATHS, TRUTH, flip, write_study

from gpstudy.study import cube, dispatch, plan, shards
from gpstudy.study.cluster import open_cluster
from gpstudy.study.config import parse_study, read_study
from gpstudy.study.dispatch import Dispatcher, Resources
from gpstudy.study.errors import StudyError
from gpstudy.study.fingerprint import worker_fingerprint
from gpstudy.study.profile import Local

pytestmark = pytest.mark.xdist_group("one cluster")
BLOCK = parse_study({"seed": 7, "experiments": {"paths": PATHS}}).experiments["paths"].block(1)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with open_cluster(Local(), 2, str(tmp_path_factory.mktemp("cluster"))) as opened:
        yield opened


@pytest.fixture
def simulate(cluster, tmp_path):
    serial = count()

    def run(experiments, store="store", truth=TRUTH, seed=7, memory=10**11, code=None, watch=lambda _: None):
        """The number of shards computed, and the cube."""
        study = read_study(write_study(tmp_path, {"seed": seed, "experiments": experiments}, truth))
        store, failures = tmp_path / store, []
        tasks = plan.make_plan(study, store)
        dispatcher = Dispatcher(
            study, tasks, experiments, store, lambda _, why: failures.append(why), io.StringIO()
        )
        watch(dispatcher)
        dispatcher.run(cluster, Resources(code or worker_fingerprint(), memory, True), lambda: True)
        if any(failures):
            raise StudyError("\n".join(failures))
        manifests = {
            name: shards.manifest(store, n.reused, n.replicates) for name, n in tasks.experiments.items()
        }
        path = tmp_path / f"{next(serial)}.zarr"
        cube.write_cube(study, store, manifests, path)
        return dispatcher.shards_computed, {name: data.load() for name, data in cube.open_cube(path).items()}

    return run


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
def test_only_new_work_runs_and_the_result_equals_a_fresh_run(simulate, changed, new):
    assert simulate({"paths": PATHS})[0] == 2
    computed, extended = simulate(changed)
    assert computed == new
    _, fresh = simulate(changed, store="fresh")
    for name in changed:
        xr.testing.assert_allclose(extended[name], fresh[name], rtol=1e-6, atol=1e-6)
    assert simulate(changed)[0] == 0


def test_a_partial_block_is_extended_and_not_recomputed(simulate, tmp_path):
    simulate({"paths": PATHS})
    study = parse_study({"seed": 7, "experiments": {"paths": PATHS | {"replicates": 9}}})
    [job] = plan.make_plan(study, tmp_path / "store").jobs
    assert (job.nu0, job.start, job.stop) == ((0.75, 1.25), 6, 9)


def test_a_larger_max_n_extends_the_same_paths(simulate):
    short = simulate({"paths": PATHS})[1]["paths"]
    long = simulate({"paths": PATHS | {"max_n": 63}})[1]["paths"]
    assert long.n.max() == 63
    xr.testing.assert_allclose(long.nu.sel(n=short.n), short.nu, rtol=0, atol=1e-6)


def test_a_changed_truth_file_or_seed_reruns_what_depends_on_it(simulate):
    both = {"paths": PATHS, "mine": MINE}
    _, before = simulate(both)
    computed, after = simulate(both, truth=TRUTH.replace("0.4", "0.3"))
    assert computed == 2
    assert not after["mine"].nu.equals(before["mine"].nu)
    computed, after = simulate({"paths": PATHS}, seed=8)
    assert computed == 2
    assert not after["paths"].nu.equals(before["paths"].nu)


@pytest.mark.parametrize(
    "damage", [flip, Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:100])]
)
def test_a_damaged_shard_comes_back_bit_for_bit(simulate, tmp_path, damage):
    _, before = simulate({"paths": PATHS})
    victim = min(tmp_path.glob("store/*/*.npz"))
    content = victim.read_bytes()
    damage(victim)
    computed, after = simulate({"paths": PATHS})
    assert (computed, victim.read_bytes()) == (1, content)
    xr.testing.assert_identical(after["paths"], before["paths"])


def test_slabs_that_cut_across_shards_give_the_same_cube(simulate, monkeypatch):
    simulate({"paths": PATHS | {"replicates": 3}})
    _, whole = simulate({"paths": PATHS})
    monkeypatch.setattr(
        cube, "CHUNK_CELLS", 2 * max(v.size for v in whole["paths"].isel(replicate=0).values())
    )
    _, cut = simulate({"paths": PATHS})
    assert cut["paths"].nu.encoding["chunks"][-1] == 2
    xr.testing.assert_identical(cut["paths"], whole["paths"])
    assert len(np.unique(whole["paths"].nu.sel(estimator="ml", n=31))) == 12


def record_starts(starts):
    def watch(dispatcher):
        start = dispatcher._start

        def recorded(index, job, divided):
            starts.append((len(dispatcher.running), divided))
            start(index, job, divided)

        dispatcher._start = recorded

    return watch


def test_tasks_take_turns_when_memory_is_short(simulate):
    ample, short = [], []
    simulate({"mine": MINE}, watch=record_starts(ample))
    simulate({"mine": MINE}, store="short", memory=10**9, watch=record_starts(short))
    assert [running for running, _ in ample] == [1, 2]
    assert [running for running, _ in short] == [1, 1]


def test_a_divided_task_gives_the_same_bits(simulate, monkeypatch):
    cusp = {"cusp": PATHS | {"truth": "self_similar", "max_n": 16383, "nu0": 0.75, "replicates": 1}}
    starts = []
    monkeypatch.setattr(dispatch, "WORTH_DIVIDING", float("inf"))
    _, whole = simulate(cusp, watch=record_starts(starts))
    monkeypatch.setattr(dispatch, "WORTH_DIVIDING", 0)
    _, divided = simulate(cusp, store="divided", watch=record_starts(starts))
    assert [was_divided for _, was_divided in starts] == [False, True]
    xr.testing.assert_identical(divided["cusp"], whole["cusp"])


def test_a_million_replicates_make_thousands_of_files(tmp_path):
    study = parse_study({"seed": 7, "experiments": {"paths": PATHS | {"replicates": 10**6, "nu0": 0.75}}})
    jobs = plan.make_plan(study, tmp_path).jobs
    planned = sorted((shard.start, shard.stop) for job in jobs for _, shard in job.shards)
    assert len(planned) < 10_000
    assert [start for start, _ in planned] + [10**6] == [0] + [stop for _, stop in planned]
    assert len(jobs) > 2
    assert max(job.memory for job in jobs) <= plan.TASK_MEMORY


def test_a_task_is_divisible_only_if_its_time_goes_into_evaluations(tmp_path):
    experiments = {
        "many": PATHS | {"replicates": 20_000, "max_n": 15},
        "large": PATHS | {"replicates": 1, "max_n": 10**6, "d": 2},
    }
    jobs = plan.make_plan(parse_study({"seed": 7, "experiments": experiments}), tmp_path).jobs
    assert {(job.experiment, job.divisible) for job in jobs} == {("many", False), ("large", True)}
