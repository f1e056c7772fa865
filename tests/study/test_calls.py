"""Which call goes to which worker, with a client whose calls end when the test says so."""

import pickle
import queue
from concurrent.futures import Future

import pytest

from gpstudy.study.calls import Calls, JobPool

TWO = {"a": 2**40, "b": 2**40}


class Client:
    def __init__(self):
        self.submitted, self.futures = queue.SimpleQueue(), {}

    def submit(self, call, code, payload, workers, **_):
        name = pickle.loads(payload)[1][0]
        self.futures[name] = Future()
        self.submitted.put((name, *workers))
        return self.futures[name]

    def take(self, count):
        """The next calls, each with its worker."""
        return dict(self.submitted.get(timeout=30) for _ in range(count))

    def finish(self, name):
        self.futures[name].set_result((name.upper(), 1.5))


@pytest.fixture
def client():
    return Client()


@pytest.fixture
def calls(client):
    return Calls(client, "code")


def test_spare_calls_take_only_workers_that_nothing_else_needs(client, calls):
    pool = JobPool(calls, 10**9)
    names = ("withdrawn spare", "spare", "x", "y", "z")
    answers = {name: pool.submit(str, name, spare="spare" in name) for name in names}
    calls.update(TWO, jobs=1)
    assert client.take(2) == {"x": "a", "y": "b"}
    assert answers["withdrawn spare"].cancel()
    client.finish("x")
    assert client.take(1) == {"z": "a"}
    client.futures["y"].set_exception(ValueError("bad"))
    assert client.take(1) == {"spare": "b"}
    assert (answers["x"].result(), pool.times) == ("X", [1.5])
    with pytest.raises(ValueError, match="bad"):
        answers["y"].result()


def test_a_job_keeps_to_one_worker_until_another_has_no_job(client, calls):
    calls.update(TWO, jobs=2)
    with calls.pool(10**9) as long:
        with calls.pool(10**9) as short:
            waiting = [long.submit(str, name) for name in ("x", "y")]
            short.submit(str, "guess", spare=True)
            assert client.take(1) == {"x": "a"}
            short.submit(str, "short")
            assert client.take(1) == {"short": "b"}
            client.finish("short")
        assert not waiting[1].running()
        calls.update(TWO, jobs=1)
        assert client.take(1) == {"y": "b"}


def test_a_new_job_gets_a_worker_from_one_that_has_two(client, calls):
    calls.update(TWO, jobs=1)
    wide = JobPool(calls, 10**9)
    for name in "xy":
        wide.submit(str, name)
    assert client.take(2) == {"x": "a", "y": "b"}
    calls.update(TWO, jobs=2)
    JobPool(calls, 10**9).submit(str, "new")
    wide.submit(str, "z")
    client.finish("x")
    assert client.take(1) == {"new": "a"}
    client.finish("y")
    assert client.take(1) == {"z": "b"}


def test_a_call_waits_for_a_worker_with_room_for_it(client, calls):
    calls.update({"small": 10**9, "large": 10**10}, jobs=1)
    pool = JobPool(calls, 10**9)
    _, second = (pool.submit(str, name) for name in "xy")
    assert client.take(1) == {"x": "large"}
    assert not second.running()
    client.finish("x")
    assert client.take(1) == {"y": "large"}


def test_a_call_follows_the_replacements_of_its_only_worker_until_four_have_died(client, calls):
    answer = JobPool(calls, 10**9).submit(str, "x")
    for name in "abcd":
        calls.update({name: 2**40}, jobs=1)
        assert client.take(1) == {"x": name}
    calls.update({}, jobs=1)
    assert "every worker that tried it died" in str(answer.exception(timeout=30))


def test_a_guess_whose_worker_died_runs_again_even_with_no_worker_to_spare(client, calls):
    """It has started, so the search may be waiting for it."""
    calls.update(TWO, jobs=1)
    JobPool(calls, 10**9).submit(str, "guess", spare=True)
    assert client.take(1) == {"guess": "a"}
    calls.update({"b": 2**40}, jobs=1)
    assert client.take(1) == {"guess": "b"}
