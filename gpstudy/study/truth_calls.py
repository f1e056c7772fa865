"""Calls of a user's truth, as they run on a worker."""

import time
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpstudy.numerics.arithmetic import Floats
from gpstudy.study.cluster.worker import Order, receive
from gpstudy.study.errors import TaskError, describe
from gpstudy.study.store.values import Pace, Piece

_MEASURABLE = 0.2  # seconds for a call
_LONG = 30.0


@dataclass(frozen=True)
class Answer:
    """For one replicate: its values, or the error that it raised."""

    values: np.ndarray | TaskError
    seconds: float
    draws: Any  # the state in which it left its random stream, or None if it drew nothing


def _state(rng: Any) -> Any:
    return rng.bit_generator.state, rng.bit_generator.seed_seq.n_children_spawned


def _values(truth: Any, x: Floats, nu0: float, rng: Any, given: np.ndarray | None) -> np.ndarray:
    """`given` is NaN at the points that have yet to be evaluated."""
    if given is None:
        return truth.values(x, nu0, rng)
    values, new = given.copy(), np.isnan(given)
    if new.any():
        values[new] = truth.values(x[new], nu0, rng)
    return values


def _answers(
    part: Any, order: Order, piece: Piece, x: Floats, given: Mapping[int, np.ndarray] | None = None
) -> list[Answer]:
    part.truth.load()
    answers, streams = [], part.streams(replace(order.task(), replicates=piece.replicates), piece.nu0)
    for replicate, rng in zip(piece.replicates, streams, strict=True):
        values: np.ndarray | TaskError
        before, start = _state(rng), time.perf_counter()
        try:
            values = _values(part.truth, x, piece.nu0, rng, (given or {}).get(replicate))
        except BaseException as error:
            values = TaskError(describe(error), traceback.format_exc())
        seconds, after = time.perf_counter() - start, _state(rng)
        answers.append(Answer(values, seconds, None if after == before else after))
    return answers


def evaluate(order: Order, piece: Piece, x: Floats, given: Mapping[int, np.ndarray]) -> list[Answer]:
    return _answers(receive(order), order, piece, x, given)


def _line(calls: Sequence[tuple[int, float]]) -> tuple[float, float]:
    """The seconds for a call and for a point, from the longest call and the quickest. The first may have compiled."""
    (most, slow), (fewer, quick) = max(calls), min(calls, key=lambda call: call[1])
    per_point = slow / most
    if fewer < most:
        per_point = float(np.clip((slow - quick) / (most - fewer), per_point / 20, per_point))
    return slow - per_point * most, per_point


def probe(order: Order, piece: Piece, x: Floats) -> tuple[list[np.ndarray], Pace | TaskError]:
    """The first values of one replicate, in ever longer calls until their cost is plain, and what that showed.

    A truth whose random draws depend on the number of its points is not pointwise: in pieces, it would be another.
    """
    part: Any = receive(order)
    calls: list[tuple[int, Answer]] = []
    done, length = 0, 2
    while done < len(x):
        length = length if len(x) - done > length + 1 else len(x) - done
        [answer] = _answers(part, order, piece, x[done : done + length])
        if isinstance(answer.values, TaskError):
            return [], answer.values
        before = calls[-1][1] if calls else None
        calls.append((length, answer))
        done, length = done + length, max(length**2 if length < 4 else 4 * length, 4)
        if before and (
            answer.draws != before.draws or answer.seconds > max(_MEASURABLE, 1.5 * before.seconds)
        ):
            break
        if answer.seconds > _LONG and answer.draws is None:
            break

    lengths, values = [length for length, _ in calls], [np.asarray(answer.values) for _, answer in calls]
    draws = [answer.draws for _, answer in calls]
    pointwise = not any(draws) or (len(set(lengths)) > 1 and draws.count(draws[0]) == len(draws))
    if pointwise and part.truth.kind == "sample_path" and len(calls) > 1:
        # A path is often drawn jointly, by a generator of its own that the stream only seeds.
        [again] = _answers(part, order, piece, x[1:3])
        pointwise = isinstance(again.values, np.ndarray) and np.allclose(
            again.values, np.concatenate(values)[1:3]
        )
    per_call, per_point = _line([(length, answer.seconds) for length, answer in calls])
    dtype = values[0].dtype.name if values[0].dtype.kind == "f" else "float64"
    return values if pointwise else [], Pace(per_call, per_point, bool(pointwise), dtype)
