"""The order in which calls reach the workers, with a client whose calls end when the test says so."""

import pickle
import queue
from concurrent.futures import Future

import pytest

from gpstudy.study.calls import Calls, JobPool

TWO = {"a": 2**40, "b": 2**40}


class Client:
    def __init__(self):
        self.submitted = queue.SimpleQueue()

    def submit(self, call, code, payload, key, **where):
        future = Future()
        self.submitted.put((pickle.loads(payload)[1][0], future, where))
        return future

    def take(self, count):
        """By name, the futures of the next calls."""
        return {name: future for name, future, _ in (self.submitted.get(timeout=30) for _ in range(count))}


@pytest.fixture
def pool():
    return JobPool(Calls(Client(), "code"), memory=10**9)


def test_spare_calls_take_only_workers_that_nothing_else_needs(pool):
    client = pool.calls.client
    answers = {name: pool.submit(str, name, spare="spare" in name) for name in ("spare", "x", "y", "z")}
    pool.calls.update(TWO, run_spare=True)
    first = client.take(2)
    assert set(first) == {"x", "y"}
    assert not answers["z"].running()
    first["x"].set_result(("X", 1.5))
    assert set(client.take(1)) == {"z"}
    first["y"].set_exception(ValueError("bad"))
    assert set(client.take(1)) == {"spare"}
    assert (answers["x"].result(), pool.times) == ("X", [1.5])
    with pytest.raises(ValueError, match="bad"):
        answers["y"].result()


def test_spare_calls_wait_for_leave_and_can_be_withdrawn(pool):
    pool.calls.update(TWO, run_spare=False)
    withdrawn, kept = (pool.submit(str, name, spare=True) for name in ("withdrawn", "kept"))
    assert withdrawn.cancel()
    assert not kept.running()
    pool.calls.update(TWO, run_spare=True)
    assert set(pool.calls.client.take(1)) == {"kept"}


def test_a_call_goes_to_a_worker_with_room_for_it(pool):
    pool.calls.update({"small": 10**9, "large": 10**10}, run_spare=False)
    pool.submit(str, "x")
    assert pool.calls.client.submitted.get(timeout=30)[2]["workers"] == ["large"]
