"""Experiments run in this process, and laid out as the cube would hold them."""

import json

import xarray as xr

from gpstudy.claims import judge
from gpstudy.measures.base import Task
from gpstudy.study.config import parse_study


def simulate(seed=1, **settings):
    """One experiment's group of the cube."""
    experiment = parse_study({"seed": seed, "experiments": {"it": settings}}).experiments["it"]
    replicates = range(experiment.replicates)
    parts = [experiment.dataset(Task(seed, d, experiment.nu0, replicates)) for d in experiment.d]
    data = xr.Dataset(coords={"d": list(experiment.d), "nu0": list(experiment.nu0), "replicate": replicates})
    for name, variable in experiment.variables.items():
        arrays = [part[name].expand_dims(d=[d]) for part, d in zip(parts, experiment.d, strict=True)]
        joined = xr.concat(arrays, "d", join="outer", fill_value=variable.absent)
        data[name] = (joined if "d" in variable.dims else parts[0][name]).transpose(*variable.dims)
        data[name].attrs.update(variable.attrs)
    return data.assign_attrs(
        measure=experiment.measure,
        seed=seed,
        settings=json.dumps(experiment.model_dump(mode="json")),
        facts=json.dumps(experiment.facts()),
    )


def restated(data, attribute, **changes):
    """The same numbers, under other facts or settings."""
    return data.assign_attrs({attribute: json.dumps(json.loads(data.attrs[attribute]) | changes)})


def verdicts(data, claim):
    return [verdict.as_json() for verdict in judge({"it": data}) if verdict.claim.id == claim]


def outcomes(data, claim):
    return {row["verdict"] for row in verdicts(data, claim)}
