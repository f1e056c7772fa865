"""The cube: one Zarr group for each experiment, written by one process and in slabs of replicates."""

import io
import json
from collections.abc import Mapping, Sequence
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import zarr
from zarr.codecs import Crc32cCodec, ZstdCodec

from gpstudy.measures.base import Experiment, Variable
from gpstudy.study import shards
from gpstudy.study.config import Study
from gpstudy.study.errors import StudyError
from gpstudy.study.fingerprint import measure_fingerprint, versions
from gpstudy.study.plan import series_keys

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 1
CHUNK_CELLS = 2_000_000
Labels = dict[str, list[Any]]


def _labels(experiment: Experiment) -> Labels:
    """The union over d: numbers in rising order, names in the measure's order."""
    union: dict[str, dict[Any, None]] = {}
    for d in experiment.d:
        for dim, values in experiment.coordinates(d).items():
            union.setdefault(dim, {}).update(dict.fromkeys(values))
    labels = {dim: list(v) if any(isinstance(x, str) for x in v) else sorted(v) for dim, v in union.items()}
    return labels | {"nu0": list(experiment.nu0), "d": list(experiment.d)}


def _create(group: zarr.Group, name: str, dims: Sequence[str], **options: Any) -> Any:
    # Every chunk is stored, with a checksum, so that no lost chunk or flipped bit looks like a result.
    return group.create_array(
        name,
        dimension_names=dims,
        compressors=[ZstdCodec(level=1), Crc32cCodec()],
        config={"write_empty_chunks": True},
        **options,
    )


def _write_coordinate(group: zarr.Group, dim: str, labels: Sequence[Any] | np.ndarray) -> None:
    values = np.asarray(labels)
    dtype = str if values.dtype.kind == "U" else values.dtype
    _create(group, dim, [dim], shape=values.shape, chunks=(max(len(values), 1),), dtype=dtype)[:] = values


def _merge(target: np.ndarray, index: Sequence[Any], values: np.ndarray, absent: float) -> None:
    """Where shards overlap, the first to hold a value decides."""
    cells = np.ix_(*index) if index else ()
    held = target[cells]
    target[cells] = np.where(np.isnan(held) if np.isnan(absent) else held == absent, values, held)


class _Group:
    def __init__(self, group: zarr.Group, experiment: Experiment) -> None:
        self.experiment, self.labels = experiment, _labels(experiment)
        self.sizes = {dim: len(values) for dim, values in self.labels.items()}
        widest = max(prod(self.sizes.get(dim, 1) for dim in v.dims) for v in experiment.variables.values())
        self.slab = min(2 ** max((CHUNK_CELLS // max(widest, 1)).bit_length() - 1, 0), experiment.replicates)
        for dim, values in self.labels.items():
            _write_coordinate(group, dim, values)
        _write_coordinate(group, "replicate", np.arange(experiment.replicates))
        self.arrays = {
            name: _create(
                group,
                name,
                variable.dims,
                shape=self._shape(variable, experiment.replicates),
                chunks=tuple(max(size, 1) for size in self._shape(variable, self.slab)),
                dtype=variable.dtype,
                fill_value=np.nan if np.dtype(variable.dtype).kind == "f" else 0,
                attributes={"long_name": variable.meaning, **variable.attrs},
            )
            for name, variable in experiment.variables.items()
        }

    def _shape(self, variable: Variable, replicates: int) -> tuple[int, ...]:
        return tuple(replicates if dim == "replicate" else self.sizes[dim] for dim in variable.dims)

    def _blank(self, replicated: bool, replicates: int = 0) -> dict[str, np.ndarray]:
        return {
            name: np.full(self._shape(variable, replicates), variable.absent, variable.dtype)
            for name, variable in self.experiment.variables.items()
            if ("replicate" in variable.dims) == replicated
        }

    def _positions(self, d: int, nu0: float) -> dict[str, np.ndarray]:
        own = {**self.experiment.coordinates(d), "d": [d], "nu0": [nu0]}
        return {dim: np.array([self.labels[dim].index(label) for label in own[dim]], int) for dim in own}

    def fill(self, store: Path, series: Mapping[tuple[int, float], Sequence[str]]) -> None:
        positions = {cell: self._positions(*cell) for cell in series}
        listed = [(cell, name, shards.parse(name)) for cell, names in series.items() for name in names]
        shared = self._blank(replicated=False)
        for start in range(0, self.experiment.replicates, self.slab):
            stop = min(start + self.slab, self.experiment.replicates)
            slab = self._blank(replicated=True, replicates=stop - start)
            for cell, name, shard in listed:
                if shard and shard.start < stop and start < shard.stop:
                    rows = np.arange(max(start, shard.start), min(stop, shard.stop))
                    index = positions[cell] | {"replicate": rows - start}
                    self._place(shards.read(store, name)[1], slab | shared, index, rows - shard.start)
            for name, values in slab.items():
                dims = self.experiment.variables[name].dims
                self.arrays[name][
                    tuple(slice(start, stop) if d == "replicate" else slice(None) for d in dims)
                ] = values
        for name, values in shared.items():
            self.arrays[name][...] = values

    def _place(
        self,
        content: bytes,
        targets: Mapping[str, np.ndarray],
        index: Mapping[str, np.ndarray],
        rows: np.ndarray,
    ) -> None:
        with np.load(io.BytesIO(content)) as arrays:
            for name, variable in self.experiment.variables.items():
                values, dims = arrays[name], variable.dims
                if "d" in dims:
                    values = np.expand_dims(values, dims.index("d"))
                if "replicate" in dims:
                    values = values.take(rows, dims.index("replicate"))
                _merge(targets[name], [index[dim] for dim in dims], values, variable.absent)


def write_cube(
    study: Study, store: Path, manifests: Mapping[str, Mapping[str, Sequence[str]]], path: Path
) -> None:
    """Nothing in the cube depends on the time, the machine's name or the cluster."""
    provenance = {"format_version": FORMAT_VERSION, "seed": study.seed, "versions": json.dumps(versions())}
    root = zarr.create_group(path, attributes=provenance | {"experiments": list(study.experiments)})
    for name, experiment in study.experiments.items():
        attributes = provenance | {
            "measure": experiment.measure,
            "settings": json.dumps(experiment.model_dump(mode="json"), sort_keys=True),
            "facts": json.dumps(experiment.facts(), sort_keys=True),
            "code": measure_fingerprint(type(experiment)),
        }
        series = {
            (d, nu0): manifests[name][key]
            for d in experiment.d
            for nu0, key in series_keys(study.seed, experiment, d).items()
        }
        _Group(root.create_group(name, attributes=attributes), experiment).fill(store, series)


def open_cube(path: Path) -> "dict[str, xr.Dataset]":
    """Each experiment as a lazy dataset."""
    import xarray as xr

    if not (path / "zarr.json").is_file():
        raise StudyError(f"there is no finished cube at {path}; run the study first")
    attributes: Any = zarr.open_group(path, mode="r").attrs
    if attributes["format_version"] > FORMAT_VERSION:
        raise StudyError(f"this cube has format {attributes['format_version']}; upgrade gpstudy to read it")
    return {
        name: xr.open_dataset(path, engine="zarr", group=name, consolidated=False, cache=False)
        for name in attributes["experiments"]
    }
