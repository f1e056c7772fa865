"""One search's evaluations, spread over a pool. Workers that a round would leave idle work on its guesses."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from itertools import islice

from gpstudy.engines.choice import Method
from gpstudy.estimators.nodes import Evaluator, Request
from gpstudy.estimators.objectives import Terms
from gpstudy.measures.base import Pool

Key = tuple[Method, float, int]  # a method, a parameter value and one size
Results = dict[Key, tuple[Terms | None, float]]  # None beyond the precision ladder; and the request's seconds
Answer = Future[Results]
_GUESSES = 4  # queued for each worker
_QUICK = 0.01  # seconds, which is about what a call of its own would add


def _evaluate(make: Callable[[], Evaluator], requests: Sequence[Request]) -> Results:
    evaluator = make()
    results: Results = {}
    for method, value, sizes in requests:
        start = time.perf_counter()
        (terms,) = evaluator([(method, value, sizes)], ())
        seconds = time.perf_counter() - start
        results |= {(method, value, n): (terms.get(n), seconds) for n in sizes}
    return results


class DividedEvaluator:
    """An `Evaluator` whose work is done by `make()` on each worker. `cost` ranks a method at a size.

    Which guesses get evaluated depends on timing. No result does, because the terms for one size are the same
    bits whatever else has been evaluated, with it or before it.
    """

    def __init__(
        self, pool: Pool, make: Callable[[], Evaluator], cost: Callable[[Method, int], float]
    ) -> None:
        self.pool, self.make, self.cost = pool, make, cost
        self._begun: dict[Key, Answer] = {}
        self._hardest: dict[Method, tuple[float, float]] = {}  # the largest value so far, and its seconds

    def __call__(self, requests: Sequence[Request], guesses: Iterable[Request]) -> list[dict[int, Terms]]:
        # The costliest first, so that the workers finish together. A larger value may need more precision.
        self._submit(
            sorted(self._new(requests), key=lambda r: (self.cost(r[0], r[2][-1]), r[1]), reverse=True)
        )
        spares = self._submit(islice(self._new(guesses), _GUESSES * self.pool.width), spare=True)
        needed = {self._begun[method, value, n] for method, value, sizes in requests for n in sizes}

        def withdraw_guesses(_: Answer) -> None:
            """Before the worker that ends the round takes one: the next round will know better."""
            if all(answer.done() for answer in needed):
                for spare in spares:
                    spare.cancel()

        for answer in needed:
            answer.add_done_callback(withdraw_guesses)
        try:
            return [self._collect(request) for request in requests]
        finally:
            for answer in (*spares, *needed):
                answer.cancel()

    def _new(self, requests: Iterable[Request]) -> Iterator[Request]:
        """Less the sizes that an earlier call serves."""
        for method, value, sizes in requests:
            begun = {n: self._begun.get((method, value, n)) for n in sizes}
            if missing := tuple(n for n, answer in begun.items() if not answer or answer.cancelled()):
                yield method, value, missing

    def _submit(self, requests: Iterable[Request], spare: bool = False) -> list[Answer]:
        """Quick requests travel with the one before them."""
        calls: list[list[Request]] = []
        for request in requests:
            if not calls or self._hardest.get(request[0], (0.0, math.inf))[1] > _QUICK:
                calls.append([])
            calls[-1].append(request)
        answers = [self.pool.submit(_evaluate, self.make, call, spare=spare) for call in calls]
        for call, answer in zip(calls, answers, strict=True):
            self._begun |= {(method, value, n): answer for method, value, sizes in call for n in sizes}
        return answers

    def _collect(self, request: Request) -> dict[int, Terms]:
        (method, value, sizes), found = request, {}
        for n in sizes:
            terms, seconds = self._begun.pop((method, value, n)).result()[method, value, n]
            self._hardest[method] = max(self._hardest.get(method, (0.0, 0.0)), (value, seconds))
            if terms:
                found[n] = terms
        return found
