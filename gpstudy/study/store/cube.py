"""The cube: one Zarr group for each experiment, written by one process and in slabs of replicates."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import zarr
from zarr.codecs import Crc32cCodec, ZstdCodec
from zarr.storage import LocalStore

from gpstudy.measures.base import Arrays, Experiment, Labels, Variable
from gpstudy.status import Status
from gpstudy.study.config import Study
from gpstudy.study.errors import StudyError
from gpstudy.study.fingerprint import measure_fingerprint, versions
from gpstudy.study.keys import box_of, series_keys
from gpstudy.study.planning import portions
from gpstudy.study.store import shards
from gpstudy.study.store.spans import cut
from gpstudy.study.sweeps import Sweep, Variant, variants_of

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 1
CHUNK_CELLS = 2_000_000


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
    def __init__(self, group: zarr.Group, experiment: Experiment | Sweep) -> None:
        self.experiment, labels = experiment, experiment.cube_labels()
        self.variables = experiment.cube_variables()
        self.places = {dim: {label: k for k, label in enumerate(values)} for dim, values in labels.items()}
        self.sizes = {dim: len(values) for dim, values in labels.items()}
        widest = max(prod(self.sizes.get(dim, 1) for dim in v.dims) for v in self.variables.values())
        self.slab = min(2 ** max((CHUNK_CELLS // max(widest, 1)).bit_length() - 1, 0), experiment.replicates)
        for dim, values in labels.items():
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
            for name, variable in self.variables.items()
        }

    def _shape(self, variable: Variable, replicates: int) -> tuple[int, ...]:
        return tuple(replicates if dim == "replicate" else self.sizes[dim] for dim in variable.dims)

    def _blank(self, replicated: bool, replicates: int = 0) -> dict[str, np.ndarray]:
        return {
            name: np.full(self._shape(variable, replicates), variable.absent, variable.dtype)
            for name, variable in self.variables.items()
            if ("replicate" in variable.dims) == replicated
        }

    def fill(self, seed: int, store: Path) -> None:
        by_slab = defaultdict(list)
        variants = variants_of(self.experiment)
        for swept, part, d in ((v.labels, p, d) for v in variants for _, p, d in portions(v.experiment)):
            box, keys = box_of(part, d), series_keys(seed, part, d)
            held = {nu0: shards.intact(store, key, part.replicates, box) for nu0, key in keys.items()}
            if not part.is_optional(d) and shards.missing_cells(
                box, part.replicates, {nu0: [*own.values()] for nu0, own in held.items()}
            ):
                raise StudyError(f"shards are missing from {store}; repeat the run to compute them")
            for nu0, own in held.items():
                for name, shard in own.items():
                    for rows in cut(range(shard.start, min(shard.stop, part.replicates)), self.slab):
                        by_slab[rows.start // self.slab].append(
                            (swept, part, d, nu0, name, shard.start, rows)
                        )
        shared = self._blank(replicated=False)
        for span in cut(range(self.experiment.replicates), self.slab):
            slab = self._blank(replicated=True, replicates=len(span))
            for swept, part, d, nu0, name, first, rows in by_slab[span.start // self.slab]:
                narrow, arrays = _wanted(part, d, *shards.read(store, name), np.array(rows) - first)
                labels = {**narrow.coordinates(d), "d": [d], "nu0": [nu0]} | {
                    dim: [swept[dim]] for dim in swept
                }
                index = {dim: [self.places[dim][label] for label in labels[dim]] for dim in labels}
                self._place(arrays, slab | shared, index | {"replicate": np.array(rows) - span.start})
            for name, values in slab.items():
                dims = self.variables[name].dims
                where = tuple(
                    slice(span.start, span.stop) if dim == "replicate" else slice(None) for dim in dims
                )
                self.arrays[name][where] = values
        for name, values in shared.items():
            self.arrays[name][...] = values

    def _place(self, arrays: Arrays, targets: Mapping[str, np.ndarray], index: Mapping[str, Any]) -> None:
        for name, values in arrays.items():
            dims = self.variables[name].dims
            # A shard has no axis for d, nor for a sweep's lists.
            whole = values.reshape([len(index[dim]) for dim in dims])
            _merge(targets[name], [index[dim] for dim in dims], whole, self.variables[name].absent)


def _wanted(
    part: Experiment, d: int, held: shards.Box, arrays: dict[str, np.ndarray], rows: np.ndarray
) -> tuple[Experiment, Arrays]:
    """The part narrowed to what it asks of a shard, and those cells as if they had been computed alone."""
    coordinates, labels, picks = part.coordinates(d), {}, {"replicate": rows}
    for axis, wanted in box_of(part, d).items():
        common = [k for k, label in enumerate(wanted) if label in held[axis]]
        labels[axis] = [coordinates[axis][k] for k in common]
        picks[axis] = np.array([held[axis].index(wanted[k]) for k in common])
    for name, variable in part.variables.items():
        for position, dim in enumerate(dim for dim in variable.dims if dim != "d"):
            if dim in picks:
                arrays[name] = arrays[name].take(picks[dim], position)
    narrow = part.narrowed(labels)
    return narrow, narrow.trimmed(d, arrays)


def _described(variant: Variant, union: Labels) -> dict[str, Any]:
    """What it takes to cut a variant out of its sweep's group."""
    experiment = variant.experiment
    return {
        "labels": variant.labels,
        "settings": experiment.model_dump(mode="json"),
        "facts": experiment.facts(),
        "variables": list(experiment.cube_variables()),
        "only": {dim: own for dim, own in experiment.cube_labels().items() if own != union[dim]},
    }


def attributes_of(experiment: Experiment | Sweep) -> dict[str, str]:
    """Those of its group."""
    variants = variants_of(experiment)
    codes = [measure_fingerprint(type(part)) for variant in variants for part in variant.experiment.parts()]
    attributes = {
        "measure": experiment.measure,
        "settings": json.dumps(experiment.model_dump(mode="json"), sort_keys=True),
        "code": " ".join(dict.fromkeys(codes)),
    }
    if not isinstance(experiment, Sweep):
        return attributes | {"facts": json.dumps(experiment.facts(), sort_keys=True)}
    union = experiment.cube_labels()
    return attributes | {"facts": "{}", "variants": json.dumps([_described(v, union) for v in variants])}


def write_cube(study: Study, store: Path, path: Path) -> None:
    """Nothing in the cube depends on the time, the machine's name or the cluster."""
    provenance = {"format_version": FORMAT_VERSION, "seed": study.seed, "versions": json.dumps(versions())}
    root = zarr.create_group(
        LocalStore(path), attributes=provenance | {"experiments": list(study.experiments)}
    )
    for name, experiment in study.experiments.items():
        attributes = provenance | attributes_of(experiment)
        _Group(root.create_group(name, attributes=attributes), experiment).fill(study.seed, store)


def open_cube(path: Path) -> "dict[str, xr.Dataset]":
    """Each experiment as a lazy dataset."""
    import xarray as xr

    if not (path / "zarr.json").is_file():
        raise StudyError(f"there is no finished cube at {path}; run the study first")
    store: Any = LocalStore(
        path, read_only=True
    )  # given a name, Zarr would read "::" in it as a chain of URLs
    attributes: Any = zarr.open_group(store, mode="r").attrs
    if attributes["format_version"] > FORMAT_VERSION:
        raise StudyError(f"this cube has format {attributes['format_version']}; upgrade gpstudy to read it")
    return {
        name: xr.open_dataset(store, engine="zarr", group=name, consolidated=False, cache=False)
        for name in attributes["experiments"]
    }


def cells_of(group: "xr.Dataset", part: Experiment, d: int) -> "xr.Dataset":
    """A part's variables in one d, as it would compute them. An older cube may lack some."""
    cells = group.sel(d=d)[[name for name in part.variables if name in group]]
    for dim, labels in part.coordinates(d).items():
        if dim in cells.dims:  # a label that is computed may have been rounded otherwise on another processor
            cells = cells.sel({dim: list(labels)}, method="nearest" if cells[dim].dtype.kind == "f" else None)
            cells = cells.assign_coords({dim: list(labels)})
    return cells


def was_left_out(cells: "xr.Dataset", part: Experiment, d: int) -> bool:
    """Whether any of an optional part's cells has no status."""
    statuses = [cells[name] for name in cells.data_vars if "flag_meanings" in cells[name].attrs]
    return part.is_optional(d) and any(bool((status == Status.not_requested).any()) for status in statuses)
