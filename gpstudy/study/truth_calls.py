"""Calls of a user's truth, as they run on a worker."""

import time
import traceback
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


def _answers(part: Any, order: Order, piece: Piece, x: Floats) -> list[Answer]:
    part.truth.load()
    answers = []
    for rng in part.streams(replace(order.task(), replicates=piece.replicates), piece.nu0):
        before, start = _state(rng), time.perf_counter()
        try:
            values = part.truth.values(x, piece.nu0, rng)
        except BaseException as error:
            values = TaskError(describe(error), traceback.format_exc())
        answers.append(
            Answer(values, time.perf_counter() - start, None if _state(rng) == before else _state(rng))
        )
    return answers


def evaluate(order: Order, piece: Piece, x: Floats) -> list[Answer]:
    return _answers(receive(order), order, piece, x)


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
    per_point = min(answer.seconds / length for length, answer in calls)
    per_call = max(min(answer.seconds for _, answer in calls) - per_point * min(lengths), 0.0)
    return values if pointwise else [], Pace(per_call, per_point, bool(pointwise))
