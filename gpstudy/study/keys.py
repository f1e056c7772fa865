"""The names of stored work. Each depends only on what can change the numbers."""

from typing import Any

from gpstudy.measures.base import Experiment, Task, label_of
from gpstudy.measures.sampled import Sampled
from gpstudy.model.plugins import Plugin
from gpstudy.study.config import Study
from gpstudy.study.fingerprint import function_fingerprint, measure_fingerprint
from gpstudy.study.store import shards
from gpstudy.study.store.integrity import digest

# What a user declares of a function decides verdicts, and no estimate.
_DECLARATIONS = {"kind", "obeys", "sobolev", "quasi_uniform"}


def _by_effect(settings: Any) -> Any:
    """The settings, with each of the user's functions replaced by a hash of what it does."""
    if isinstance(settings, list | tuple):
        return [_by_effect(item) for item in settings]
    if not isinstance(settings, dict):
        return settings
    if "python" not in settings:
        return {key: _by_effect(value) for key, value in settings.items()}
    code = function_fingerprint(settings["source"], settings["python"].rpartition(":")[2])
    return {key: settings[key] for key in settings.keys() - _DECLARATIONS - {"source"}} | {"python": code}


def series_keys(seed: int, part: Experiment, d: int) -> dict[float, str]:
    """By ν₀, the hash of everything that decides a cell, except its replicate and its place in a box."""
    settings = digest([shards.FORMAT, measure_fingerprint(type(part)), seed, _by_effect(part.identity(d)), d])
    return {nu0: digest([settings, nu0]) for nu0 in part.nu0}


def box_of(part: Experiment, d: int) -> shards.Box:
    """The part's labels on the axes along which it extends. A user's function has its hash beside its name."""
    coordinates, box = part.coordinates(d), {}
    for axis, setting in part.extends_along.items():
        entries = getattr(part, setting)
        own = {
            label_of(entry): f"{label_of(entry)} {digest(_by_effect(entry.model_dump(mode='json')))}"
            for entry in (entries if isinstance(entries, tuple) else ())
            if isinstance(entry, Plugin)
        }
        box[axis] = [own.get(label, label) for label in coordinates[axis]]
    return box


def values_key(seed: int, part: Sampled, d: int) -> str:
    """Of a user's truth on a design. Its points and its random stream are checked as they are, not by their code."""
    [stream] = part.streams(Task(seed, d, (1.0,), range(1)), 1.0)
    settings = _by_effect(part.model_dump(mode="json", include={"truth", "design", "domain"}))
    truth = [settings["truth"][key] for key in ("python", "parameters")]
    return digest([truth, settings["design"], settings["domain"], d, stream.random()])


def values_keys(study: Study) -> set[str]:
    """Of all the users' truths in a study."""
    own = [e for e in study.plain_experiments() if isinstance(e, Sampled) and e.needs_values]
    return {values_key(study.seed, experiment, d) for experiment in own for d in experiment.d}
