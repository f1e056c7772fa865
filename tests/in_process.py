"""Experiments run in this process, and laid out as the cube would hold them."""

import json

import xarray as xr

from gpstudy.claims import judge
from gpstudy.measures.base import Task
from gpstudy.study.config import parse_study


def simulate(seed=1, **settings):
    """One experiment's group of the cube. It has deep levels only if `max_level` is given; None is their default."""
    if settings.get("measure", "smoothness") in ("smoothness", "scale", "prediction"):
        settings = {"max_level": 0} | settings
    [experiment] = parse_study({"seed": seed, "experiments": {"it": settings}}).plain_experiments()
    data = xr.Dataset(coords={"d": list(experiment.d), "nu0": list(experiment.nu0)})
    data = data.assign_coords(replicate=range(experiment.replicates))
    for part in experiment.parts():
        by_d = [part.dataset(Task(seed, d, part.nu0, range(part.replicates))) for d in part.d]
        for name, variable in part.variables.items():
            arrays = [found[name].expand_dims(d=[d]) for found, d in zip(by_d, part.d, strict=True)]
            joined = xr.concat(arrays, "d", join="outer", fill_value=variable.absent)
            array = (joined if "d" in variable.dims else by_d[0][name]).transpose(*variable.dims)
            shared = {dim: data[dim] for dim in array.dims if dim in data.dims}
            data[name] = array.reindex(shared, fill_value=variable.absent).assign_attrs(variable.attrs)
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
