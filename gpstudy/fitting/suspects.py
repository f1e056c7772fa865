"""Rows that alone decide the estimate: an outlier, or values that conflict at one place."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
import scipy

from gpstudy.estimators.inputs import repeats
from gpstudy.estimators.intervals import Profile
from gpstudy.estimators.joint import rough_surface
from gpstudy.estimators.observed import Observed
from gpstudy.estimators.surface import Surface, log
from gpstudy.fitting.choices import LEVEL, Choice, Request, choose_model, has
from gpstudy.fitting.rows import FEWEST_POINTS
from gpstudy.model.process import Model
from gpstudy.numerics.arithmetic import Ints

_MOST_ROWS = 10
_SHARE = 0.05  # of the data fit; a row with less cannot move ν far
_SPREAD = 50  # innovations, over which a row's share may be spread
_MANY = 30_000  # points, among which no innovation has such a part of that share by chance
_FEW_SITES = 3  # with conflicts; more are evidence of noise
_DECISIVE = 0.1  # the least change in log ν that counts
_NOISIER = 1.25  # the least factor on the noise that counts
_PARTNER = 0.95  # of the largest score, from which another row is as likely to be the wrong one
_SLIGHT_NOISE = 0.2  # the share of the data fit that it explains


@dataclass(frozen=True)
class Screened:
    choice: Choice
    request: Request
    rows: Ints  # the suspects
    why: str = ""
    left_out: bool = False


def screened(data: Observed, request: Request, keep_all: bool) -> Screened:
    """Choose a model, without the rows that decide it if the others are then free of such rows."""
    sites, again = repeats(data.domain.embed(data.x))
    if len(again) and "noise" in request.open:
        rows = np.union1d(sites, again)
        few = len(rows) - len(again) <= _FEW_SITES and len(data.y) - len(rows) >= 4 * FEWEST_POINTS
        if few and not keep_all:
            rest = choose_model(_without(data, rows), request)
            if not has(rest.best, "noise") and "noise" not in rest.doubts:
                why = "the values differ at the same point, though the other rows show no noise"
                return Screened(rest, request, rows, why, left_out=True)
        request = request.with_noise()
    choice = choose_model(data, request)
    plain = Screened(choice, request, np.empty(0, int))
    if keep_all or choice.best.objective == math.inf:
        return plain
    best, model = choice.best, choice.best.model
    rows = _extreme_rows(choice.surface, model)
    # Noise that few rows show may be a conflict between two of them, which it hides.
    if not len(rows) and "noise" in request.open and 0 < model.nugget * best.value.noise_gain < _SLIGHT_NOISE:
        rows = _extreme_rows(choice.surface, replace(model, noise=0.0))
        rows = rows if len(rows) <= 2 * _FEW_SITES else rows[:0]
    if not len(rows):
        return plain
    log.info("fitting again without %d suspect rows", len(rows))
    rest = choose_model(_without(data, rows), request)
    if has(best, "noise") and not (has(rest.best, "noise") or "noise" in rest.doubts):
        why = f"the other rows show no noise, and with all it is {model.noise:.3g} and ν is {model.nu:.3g}"
    elif _moves_nu(choice, rest):
        why = f"ν is {model.nu:.3g} with all the rows, and {rest.best.model.nu:.3g} with the others alone"
    elif has(best, "noise") and model.noise > _NOISIER * rest.best.model.noise > 0:
        why = f"the noise is {model.noise:.3g} with all the rows, and {rest.best.model.noise:.3g} with the others alone"
    else:
        return plain
    isolated = not len(_extreme(rest.surface, rest.best.model))
    if not isolated and has(best, "noise") and not has(rest.best, "noise"):
        choice = choose_model(data, replace(request, open=tuple(f for f in request.open if f != "noise")))
        why = f"ν is {choice.best.model.nu:.3g} with all the rows, and {rest.best.model.nu:.3g} with the others alone"
    return Screened(rest if isolated else choice, request, rows, why, isolated)


def _without(data: Observed, rows: Ints) -> Observed:
    return data[np.delete(np.arange(len(data.y)), rows)]


def _moves_nu(choice: Choice, rest: Choice) -> bool:
    if "nu" not in rest.best.chart.free or rest.best.objective == math.inf:
        return False
    errors = [Profile(c.surface, c.best, "nu").standard_error for c in (choice, rest)]
    return abs(math.log(rest.best.model.nu / choice.best.model.nu)) > max(_DECISIVE, min(errors))


def _extreme(surface: Surface, model: Model) -> Ints:
    """The row with the largest leave-one-out score, and any that rival it, if a t-test over all rows rejects it."""
    # Leave-one-out costs more, and such a row would show in its own innovation or in those next to it.
    if (
        surface.n > _MANY
        and (surface.at(model, True).scores ** 2).max(initial=0) < surface.n * _SHARE / _SPREAD
    ):
        return np.empty(0, int)
    n, found = surface.n, surface.whiten(model, True)
    freedom = n - 1 - surface.regression.count(model.basis)
    if found is None or freedom < 2 * FEWEST_POINTS:
        return np.empty(0, int)
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = np.nan_to_num(found[0].leave_one_out()[0][:, 0] ** 2 / found[0].data_fit[0])
    critical = scipy.special.stdtrit(freedom, LEVEL / 2 / n) ** 2
    if shares.max() < max(critical / (freedom + critical), _SHARE):
        return np.empty(0, int)
    return surface.rows[shares >= _PARTNER**2 * shares.max()]


def _extreme_rows(surface: Surface, model: Model) -> Ints:
    """One after another, since an outlier gives its neighbours large scores too.

    Where they do not end, the data have a feature that the model lacks, and only the first is tried.
    """
    data, rounds = surface.data, []
    kept = np.arange(len(data.y))
    while len(found := _extreme(surface, model)):
        rounds.append(kept[found])
        if sum(map(len, rounds)) > min(_MOST_ROWS, len(data.y) / 5):
            return np.sort(rounds[0][:2])
        kept = np.delete(kept, found)
        if np.ptp(data.y[kept]) == 0 or not np.ptp(data.x[kept], axis=0).all():
            return np.empty(0, int)  # nothing would be left to fit
        surface = rough_surface(data[kept], "ml", model, surface.basis)
    return np.delete(np.arange(len(data.y)), kept)
