"""One search's evaluations, spread over a pool. Workers that a round would leave idle work on its guesses."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import islice
from typing import Any

from gpstudy.engines.choice import Method
from gpstudy.estimators.objectives import Terms
from gpstudy.estimators.table import Evaluator, Request
from gpstudy.measures.base import Pool

Key = tuple[Method, float, int]  # a method, a parameter value and one size
Results = dict[Key, tuple[Any, float]]  # None beyond the precision ladder; and the request's seconds
Answer = Future[Results]
_GUESSES = 4  # queued for each worker
_QUICK = 0.01  # seconds, which is about what a call of its own would add
_LONGEST = 1.0  # seconds, beyond which a call gains nothing by holding more requests
_SHARE = 0.7  # of a worker's part of what is left; the rest makes up for wrong forecasts
_NEAR = 2.1  # two steps of a scan


@dataclass(frozen=True)
class _Begun:
    answer: Answer
    largest: int  # of the sizes that are evaluated together
    guessed: bool


def _evaluate(make: Callable[[], Evaluator], requests: Sequence[Request]) -> Results:
    evaluator = make()
    results: Results = {}
    for method, value, sizes in requests:
        start = time.perf_counter()
        (terms,) = evaluator([(method, value, sizes)])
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
        self._begun: dict[Key, _Begun] = {}
        self._took: dict[Key, float] = {}  # seconds for each evaluation, by its largest size

    def __call__(
        self, requests: Sequence[Request], guesses: Iterable[Request] = ()
    ) -> list[dict[int, Terms]]:
        new = self._new(requests, impatient=True)
        # The costliest first, so that the workers finish together. A larger value may need more precision.
        self._submit(sorted(new, key=lambda r: (self.cost(r[0], r[2][-1]), r[1]), reverse=True))
        needed = {self._begun[method, value, n].answer for method, value, sizes in requests for n in sizes}
        spares = self._submit(islice(self._new(guesses), _GUESSES * self.pool.width), spare=True)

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

    def _new(self, requests: Iterable[Request], impatient: bool = False) -> Iterator[Request]:
        """Less the sizes that an earlier call serves. If impatient, not one that is still busy with far more."""

        def serves(begun: _Begun | None, method: Method, largest: int) -> bool:
            if not begun or begun.answer.cancelled():
                return False
            waiting = impatient and not begun.answer.done()
            return not (waiting and self.cost(method, begun.largest) > 2 * self.cost(method, largest))

        seen: set[Key] = set()
        for method, value, sizes in requests:
            keys = [key for n in sizes if (key := (method, value, n)) not in seen]
            seen.update(keys)
            if missing := [key[2] for key in keys if not serves(self._begun.get(key), method, sizes[-1])]:
                yield method, value, tuple(missing)

    def _forecast(self, request: Request) -> float:
        """Seconds, from the most similar evaluation. ∞ without one, since precision may cost any amount."""
        method, value, sizes = request
        like = [(v, n) for m, v, n in self._took if m == method and value <= _NEAR * v and sizes[-1] <= n]
        if not like:
            return math.inf
        v, n = min(like, key=lambda other: (abs(math.log(other[0] / value)), other[1]))
        return self._took[method, v, n] * self.cost(method, sizes[-1]) / self.cost(method, n)

    def _calls(self, requests: Sequence[Request]) -> list[list[Request]]:
        """Few calls, which grow shorter so that the workers finish together (guided self-scheduling)."""
        forecasts = [self._forecast(request) for request in requests]
        known = [seconds for seconds in forecasts if seconds < math.inf]
        usual = sum(known) / max(len(known), 1)
        left, load, target = usual * len(requests), math.inf, 0.0
        calls: list[list[Request]] = []
        for request, seconds in zip(requests, forecasts, strict=True):
            # Nothing waits behind a long request, which may be a guess that nobody will need.
            if load > _LONGEST or (seconds > _QUICK and load + seconds / 2 > target):
                calls.append([])
                load, target = 0.0, min(_SHARE * left / self.pool.width, _LONGEST)
            calls[-1].append(request)
            load, left = load + seconds, left - (seconds if seconds < math.inf else usual)
        return calls

    def _submit(self, requests: Iterable[Request], spare: bool = False) -> list[Answer]:
        calls = self._calls(list(requests))
        answers = [self.pool.submit(_evaluate, self.make, call, spare=spare) for call in calls]
        for call, answer in zip(calls, answers, strict=True):
            for method, value, sizes in call:
                self._begun |= {(method, value, n): _Begun(answer, sizes[-1], spare) for n in sizes}
        return answers

    def _collect(self, request: Request) -> dict[int, Terms]:
        (method, value, sizes), found = request, {}
        begun = [self._begun[method, value, n] for n in sizes]
        if any(call.guessed and call.answer.exception() for call in begun):
            self._submit([request])  # the fault may lie in a part of that call which nobody needs
        for n in sizes:
            call = self._begun.pop((method, value, n))
            terms, self._took[method, value, call.largest] = call.answer.result()[method, value, n]
            if terms:
                found[n] = terms
        return found
