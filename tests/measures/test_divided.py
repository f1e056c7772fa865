"""A divided search gives the same bits, whichever guesses the workers find time for."""

import pickle
import random
import threading
from concurrent.futures import Future
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpstudy.engines.choice import Method
from gpstudy.measures import divided, smoothness
from gpstudy.measures.base import Task
from gpstudy.measures.divided import DividedEvaluator
from gpstudy.measures.smoothness import Smoothness

CASES = {
    "line": {"d": 1, "max_n": 2047},
    "plane": {"d": 2, "max_n": 961, "engine": "sparse", "neighbours": 20},
    "scattered": {"d": 1, "max_n": 1500, "design": "kronecker", "engine": "sparse"},
    "more neighbours": {"d": 2, "max_n": 600, "design": "halton", "engine": "sparse"},
    "exact": {"d": 2, "max_n": 300, "design": "halton"},
}


class Erratic:
    """Runs each call at once, but only some of the spare ones, and now and then on a worker that is new."""

    width = 3

    def __init__(self, share, seed=0):
        self.share, self.random, self.needed, self.spare = share, random.Random(seed), 0, 0

    def submit(self, function, *arguments, spare=False):
        future = Future()
        if not spare or self.random.random() < self.share:
            self.needed, self.spare = self.needed + (not spare), self.spare + spare
            if self.random.random() < 0.1:
                smoothness._kept_evaluator.cache_clear()
            function, arguments = pickle.loads(pickle.dumps((function, arguments)))
            try:
                future.set_result(function(*arguments))
            except ValueError as error:
                future.set_exception(error)
        return future


@pytest.mark.parametrize("case", CASES)
def test_the_bits_do_not_depend_on_the_guesses_evaluated(case):
    experiment = Smoothness(truth="self_similar", nu0=0.75, amplitudes=[1, 16], **CASES[case])
    task = Task(3, CASES[case]["d"], (0.75,), range(1))
    whole, pools = experiment.compute(task), [Erratic(0), Erratic(0.5), Erratic(1)]
    for pool in pools:
        shared = experiment.compute_divided(task, pool)
        assert shared.keys() == whole.keys()
        for name in whole:
            np.testing.assert_array_equal(shared[name], whole[name], name, strict=True)
    assert pools[2].needed < pools[0].needed / 2, "the guesses should foresee most of the requests"


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.sampled_from(list(CASES)), st.floats(0.3, 5), st.floats(0.3, 5), st.data())
def test_terms_do_not_depend_on_what_else_is_evaluated(case, nu, before, data):
    experiment = Smoothness(truth={"name": "singular", "centre": 0.250001}, nu0=0.6, **CASES[case])
    task = Task(3, CASES[case]["d"], (0.6,), range(1))
    methods = experiment.methods(task.d)
    n = data.draw(st.sampled_from(list(methods)))
    method, kin = methods[n], [size for size in methods if methods[size] == methods[n]]
    some = st.sets(st.sampled_from(kin), min_size=1)
    (alone,) = experiment._evaluator(task)([(method, nu, (n,))], ())
    requests = [(method, before, sorted(data.draw(some))), (method, nu, sorted(data.draw(some) | {n}))]
    _, among = experiment._evaluator(task)(requests, ())
    np.testing.assert_equal(vars(among[n]), vars(alone[n]))


def fails_beyond_eight():
    def evaluate(requests, _):
        ((_, value, sizes),) = requests
        if sizes[-1] > 8:
            raise ValueError("too many")
        return [{n: (value, n) for n in sizes}]

    return evaluate


EXACT = Method(False, 0)


def test_a_guess_is_used_and_its_failure_matters_only_where_it_is_needed():
    pool = Erratic(1)
    evaluator = DividedEvaluator(pool, fails_beyond_eight, lambda _, n: n)
    assert evaluator([(EXACT, 1.0, (4,))], [(EXACT, 2.0, (4, 8)), (EXACT, 3.0, (4, 16))]) == [{4: (1.0, 4)}]
    assert evaluator([(EXACT, 2.0, (8,))], ()) == [{8: (2.0, 8)}]
    assert (pool.needed, pool.spare) == (1, 2)
    assert evaluator([(EXACT, 3.0, (4,))], ()) == [{4: (3.0, 4)}]
    with pytest.raises(ValueError, match="too many"):
        evaluator([(EXACT, 3.0, (16,))], ())


def test_quick_guesses_at_one_value_share_a_call_and_keep_all_their_sizes(monkeypatch):
    monkeypatch.setattr(divided, "_QUICK", 3600)
    pool = Erratic(1)
    evaluator = DividedEvaluator(pool, fails_beyond_eight, lambda _, n: n)
    evaluator([(EXACT, 1.0, (4, 8))], ())
    evaluator([(EXACT, 1.5, (4,))], [(EXACT, 2.0, (4,)), (EXACT, 2.0, (8,))])
    assert evaluator([(EXACT, 2.0, (4, 8))], ()) == [{4: (2.0, 4), 8: (2.0, 8)}]
    assert (pool.needed, pool.spare) == (2, 1)


@pytest.mark.parametrize(("seconds", "longest"), [(0.1, range(4, 11)), (0.45, [2]), (2.0, [1])])
def test_calls_grow_shorter_and_hold_several_requests_only_if_those_are_known_to_be_short(
    monkeypatch, seconds, longest
):
    monkeypatch.setattr(divided, "time", SimpleNamespace(perf_counter=count(0, seconds).__next__))
    calls = []

    class Watched(Erratic):
        def submit(self, function, make, requests, spare=False):
            calls.append([value for _, value, _ in requests])
            return super().submit(function, make, requests, spare=spare)

    evaluator = DividedEvaluator(Watched(0), fails_beyond_eight, lambda _, n: n)
    evaluator([(EXACT, 1.0, (4,))], ())
    calls.clear()
    values = [9.0, 8.0, *np.linspace(1.1, 2, 24).tolist()]
    assert evaluator([(EXACT, value, (4,)) for value in values], ()) == [{4: (v, 4)} for v in values]
    assert calls[:2] == [[9.0], [8.0]], "these may need any precision"
    lengths = [len(call) for call in calls[2:]]
    assert lengths == sorted(lengths, reverse=True) and sum(lengths) == 24
    assert lengths[0] in longest and lengths[-3:] == [1, 1, 1]


def test_a_small_request_does_not_wait_for_a_far_larger_guess():
    class Slow(Erratic):
        def submit(self, *call, spare=False):
            future = super().submit(*call, spare=spare)
            if spare:
                future.set_running_or_notify_cancel()
                threading.Timer(5, future.set_result, [{}]).start()
            return future

    evaluator = DividedEvaluator(Slow(0), fails_beyond_eight, lambda _, n: n)
    evaluator([(EXACT, 1.0, (2,))], [(EXACT, 2.0, (2, 8))])
    assert evaluator([(EXACT, 2.0, (2,))], ()) == [{2: (2.0, 2)}]


def test_a_quick_guess_does_not_travel_with_one_that_may_be_long(monkeypatch):
    monkeypatch.setattr(divided, "_QUICK", 3600)
    pool = Erratic(1)
    evaluator = DividedEvaluator(pool, fails_beyond_eight, lambda _, n: n)
    evaluator([(EXACT, 1.0, (4,))], ())
    evaluator([(EXACT, 1.1, (4,))], [(EXACT, 9.0, (8,)), (EXACT, 1.2, (4,)), (EXACT, 1.3, (4,))])
    assert pool.spare == 2


def test_a_guess_made_twice_is_evaluated_once():
    pool = Erratic(1)
    DividedEvaluator(pool, fails_beyond_eight, lambda _, n: n)([(EXACT, 1.0, (4,))], [(EXACT, 2.0, (4,))] * 2)
    assert (pool.needed, pool.spare) == (1, 1)
