"""Whole tasks of a study, each in a process of its own."""

import resource
import sys
from collections.abc import Iterator

from benchmarks.timing import duration, in_fresh_process, timed


def _task(settings: dict, full: bool = False, extent: str = "search") -> tuple[float, float, str]:
    """CPU time, peak memory in GB, and what came of it."""
    # Imported here to keep the parent small, since a child's peak memory starts from its parent's.
    from gpstudy.engines.groups import Groups
    from gpstudy.estimators.objectives import evaluate
    from gpstudy.measures.base import Task
    from gpstudy.measures.smoothness import Smoothness
    from gpstudy.status import Status

    d, experiment = settings["d"], Smoothness(**settings, nu0=0.75, amplitudes=1)
    task = Task(1, d, (0.75,), range(experiment.block(d) if full else 1))

    def work() -> str:
        if extent == "search":
            status = experiment.dataset(task)["status"].isel(n=-1)
            return f"{float((status == Status.ok).mean()):.0%} ok"
        n, method = list(experiment.methods(d).items())[-1]
        sample, others = experiment.observe(task), []
        terms = evaluate(sample, method, experiment.kernel_at(d, 1.75), [n], True)
        if extent == "first count":
            return f"one evaluation, in {terms[n].bits} bits"
        for m in (method.cruder().neighbours, *(more.neighbours for more in method.refinements(n))):
            others.append(Groups(sample.x, sample.data, m))
            others[-1].reach(n)
        return f"{method.neighbours} neighbours, and then {', '.join(str(other.m) for other in others)}"

    seconds, result = timed(work, 0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return seconds, peak / 1e9, result


def memory(quick: bool) -> Iterator[dict]:
    """The process's peak, for ML and CV at every nested size, with ν₀ = 0.75 and the default bounds.

    Sample paths come as many to a task as the pipeline ever gives it. At a million scattered points a search
    takes hours, so it is cut to one evaluation, and the neighbour search for every other count that it could use.
    """
    for truth, design, d, n in [
        ("sample_path", "dyadic", 1, 4095),
        ("sample_path", "kronecker", 2, 4095),
        ("self_similar", "kronecker", 1, 4095),
        ("self_similar", "dyadic", 1, 1_048_575),
        ("self_similar", "dyadic", 2, 1_046_529),
        ("sample_path", "dyadic", 2, 1_046_529),
        ("self_similar", "kronecker", 2, 1_048_576),
        ("self_similar", "kronecker", 3, 1_048_576),
    ][: 6 if quick else None]:
        extent = "every count" if design == "kronecker" and n > 10**6 else "search"
        n = n // 16 if quick else n
        settings = dict(truth=truth, design=design, d=d, max_n=n)
        seconds, peak, result = in_fresh_process(_task, settings, truth == "sample_path", extent)
        yield {
            "Task": f"{truth}, {design}, d = {d}, n = {n:,}",
            "Time": duration(seconds),
            "Peak memory": f"{peak:.2f} GB",
            "Result": result,
        }


def growth(quick: bool) -> Iterator[dict]:
    """A self-similar function in d = 2, from making the data onwards.

    On the lattice this is a whole ML trajectory. On scattered points, where that takes many minutes at a
    million, it is the neighbour search and one evaluation of ML and CV. Growth is linear if the cost for
    each point does not rise with n; loading the libraries and the exact engine's part are the same at every
    size.
    """
    for design, sizes in [
        ("dyadic", [(2**level - 1) ** 2 for level in ((7, 8) if quick else (9, 10, 11, 12))]),
        ("kronecker", [2**k for k in ((13,) if quick else (16, 18, 20))]),
    ]:
        for n in sizes:
            settings = dict(truth="self_similar", design=design, d=2, max_n=n, estimators="ml")
            extent = "search" if design == "dyadic" else "first count"
            seconds, peak, result = in_fresh_process(_task, settings, False, extent)
            yield {
                "Design": design,
                "n": f"{n:,}",
                "Time": duration(seconds),
                "For each point": f"{seconds / n * 1e6:.1f} µs",
                "Peak memory": f"{peak:.2f} GB",
                "Bytes for each point": f"{peak * 1e9 / n:,.0f}",
                "Result": result,
            }
