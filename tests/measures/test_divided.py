"""A divided search gives the same bits, whichever guesses the workers find time for."""

import pickle
import random
from concurrent.futures import Future

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpstudy.measures import smoothness
from gpstudy.measures.base import Task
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


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.sampled_from(list(CASES)), st.floats(0.3, 5), st.floats(0.3, 5), st.data())
def test_terms_do_not_depend_on_what_else_is_evaluated(case, nu, before, data):
    experiment = Smoothness(truth={"name": "singular", "centre": 0.250001}, nu0=0.6, **CASES[case])
    task = Task(3, CASES[case]["d"], (0.6,), range(1))
    methods = experiment.methods(task.d)
    n = data.draw(st.sampled_from(list(methods)))
    method, kin = methods[n], [size for size in methods if methods[size] == methods[n]]
    some = st.sets(st.sampled_from(kin), min_size=1)
    (alone,) = experiment._evaluator(task)([(method, nu, (n,))])
    requests = [(method, before, sorted(data.draw(some))), (method, nu, sorted(data.draw(some) | {n}))]
    _, among = experiment._evaluator(task)(requests)
    np.testing.assert_equal(vars(among[n]), vars(alone[n]))


def fails_beyond_eight():
    def evaluate(requests, _):
        ((_, value, sizes),) = requests
        if sizes[-1] > 8:
            raise ValueError("too many")
        return [{n: (value, n) for n in sizes}]

    return evaluate
