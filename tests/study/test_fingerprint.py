"""Which edits to the code discard shards."""

import pytest

from gpstudy.measures import MEASURES
from gpstudy.study import fingerprint

ALL = set(MEASURES)


@pytest.fixture
def discarded(monkeypatch):
    """The measures whose fingerprints change when a text in a module is replaced, or without one, appended."""
    sources, module = fingerprint._sources(), fingerprint._module

    def hashes():
        return {
            name: fingerprint.measure_fingerprint.__wrapped__(measure) for name, measure in MEASURES.items()
        }

    def after(name, old, new):
        before, name = hashes(), f"gpstudy.{name}"
        assert old in sources[name]
        monkeypatch.setitem(sources, name, sources[name].replace(old, new) if old else sources[name] + new)
        edited = module.__wrapped__(name)
        monkeypatch.setattr(fingerprint, "_module", lambda other: edited if other == name else module(other))
        return {measure for measure, now in hashes().items() if now != before[measure]}

    return after


@pytest.mark.parametrize(
    "edit",
    [
        ("engines.factor", "", "\n\n# a comment\n"),
        ("engines.factor", "Cholesky factors in", "Triangular factors in"),
        ("measures.sampled", "nu0 is missing", "there is no nu0"),
        ("engines.sampling", "is too smooth to sample", "cannot be sampled"),
        ("measures.sampled", "The sequence of points.", "Where the data lie."),
        ("measures.smoothness", "the estimate of ν;", "the estimated ν;"),
        ("measures.costs", "_FLOPS = ", "_FLOPS = 2 * "),
        ("measures.trace", "64 * n**2", "65 * n**2"),
        ("measures.sampled", "2**22", "2**21"),
        ("measures.__init__", "", "MEASURES['other'] = Trace\n"),
    ],
)
def test_wording_and_cost_models_discard_nothing(discarded, edit):
    assert discarded(*edit) == set()


@pytest.mark.parametrize(
    ("edit", "measures"),
    [
        (("measures.trace", "np.swapaxes(found, 1, 2)", "np.swapaxes(found, 2, 1) + 1"), {"trace"}),
        (("measures.prediction", "_RESOLVED = ", "_RESOLVED = 2 * "), {"prediction"}),
        (("estimators.sequence", "", "np.seterr(all='raise')\n"), {"sequence"}),
        (("measures.smoothness", '"float32"', '"float16"'), {"smoothness"}),
        (("numerics.arithmetic", "", "FLOAT64 = DOUBLE_DOUBLE\n"), ALL),
        (("numerics.matrix_loops", "range(", "range(1, "), ALL),  # which is imported only within functions
    ],
)
def test_a_change_to_the_numbers_discards_the_measures_that_use_it(discarded, edit, measures):
    assert discarded(*edit) == measures


USERS = '''
SHIFT = 1

def helper(x):
    return x + SHIFT

def f(x):
    """Words."""
    if x is None:
        raise ValueError(f"no {x}")
    return helper(x)

def unrelated(x):
    return 2 * x
'''


@pytest.mark.parametrize(
    ("extra", "old", "new", "matters"),
    [
        ("", "Words.", "Other words.", False),
        ("", "no {x}", "not {x}", False),
        ("", "2 * x", "3 * x", False),
        ("", "SHIFT = 1", "SHIFT = 1.0", True),
        ("", "x + SHIFT", "x - SHIFT", True),
        ("SHIFT = unrelated(1)", "2 * x", "3 * x", True),
        ("helper = globals()['un' + 'related']", "2 * x", "3 * x", True),
        ("SHIFT = len(f.__doc__)", "Words.", "Other words.", True),
        ("def helper(x): raise StopIteration(x + 1)", "x + 1", "x + 2", True),
    ],
)
def test_a_users_function_depends_on_what_it_can_reach(extra, old, new, matters):
    before, after = (
        fingerprint.function_fingerprint(text, "f")
        for text in (USERS + extra, (USERS + extra).replace(old, new))
    )
    assert (before != after) == matters
