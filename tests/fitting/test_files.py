import json

import numpy as np
import pytest
import xarray as xr
import zarr

from gpstudy.fitting.files import read
from gpstudy.fitting.observations import Selection, usable

CLEAN = "x,y,z\n0.5,1,1234.5\n1.5,-2,7\n2.25,0.125,-8.5\n3,4,0.001\n4.5,2,9\n"
TABLE = np.loadtxt(CLEAN.splitlines()[1:], delimiter=",")
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
GRID = np.random.default_rng(0).random((9, 12))


def load(path, drop_missing=False, **selection):
    return usable(read(path, Selection(**selection)), drop_missing)


def table(tmp_path, text, **options):
    path = tmp_path / "table.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load(path, **options)


@pytest.mark.parametrize(
    "text",
    [
        EUROPEAN,
        EUROPEAN.replace("1234,5", "1.234,5"),
        EUROPEAN.replace(";", "\t"),
        "\ufeffsep=;\r\n" + EUROPEAN.replace("\n", ";\r\n"),
        CLEAN.replace("1234.5", '"1,234.5"').replace("-2", "−2").replace("0.001", "1.0D-03"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", " , "),
        "# " + CLEAN.replace(",", "   "),
        "Survey of 2024,,\n,,\n" + CLEAN.replace("\n3,", "\n\n,,\n3,") + "\nExported by a program\n",
        "Höhe\n".encode("cp1252") + CLEAN.encode(),
        CLEAN.replace("z\n", "z\n[m],[m],[ft]\n"),
        CLEAN.replace("\n3,", "\nx,y,z\n3,"),
        CLEAN + "3,4,0.001\n",
        CLEAN.replace("z", "z,remarks").replace(",7", ",7,checked"),
        "".join(f"{k or ''},{line}\n" for k, line in enumerate(CLEAN.splitlines())),
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    data = table(tmp_path, text)
    assert np.array_equal(np.column_stack([data.x, data.y]), TABLE)
    assert (data.inputs, data.response) == (("x", "y"), "z")


def test_columns_by_name_or_number(tmp_path):
    data = table(tmp_path, CLEAN, inputs=["Z"], response="1")
    assert np.array_equal(np.column_stack([data.y, data.x]), TABLE[:, [0, 2]])
    assert np.array_equal(table(tmp_path, CLEAN[6:]).y, TABLE[:, 2])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace(",7", ",NA").replace("3,4", "3,"), "missing or infinite values in row 3, row 5"),
        (CLEAN.replace("0.5,1,1234.5", "0.5,,"), "row 2"),
        (CLEAN + "\n3,4,5\n", "row 5 and row 8 have the same x"),
        (CLEAN + "Total,5,1242\n", "row 7 has 'Total' under 'x'"),
        (CLEAN.replace(",7", ",7,5"), "row 3 has more cells"),
        (EUROPEAN.replace("4,5;2", "4.5;2"), "row 6 has '4.5'"),
        ("x;z\n1;1.234\n2;987\n", "--decimal"),
        (CLEAN.replace("x,y,z", "0,1,2"), "header or a point"),
        (
            "".join(f"{k or 'run'},{line}\n" for k, line in enumerate(CLEAN.splitlines())),
            "'run' counts the rows",
        ),
        (CLEAN.replace("z", "z,depth"), "missing or infinite values in row 2"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("", "no rows"),
        ("1,2\n" * 4_300_000, "too many"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_faulty_tables_name_the_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause):
        table(tmp_path, text)


def test_missing_rows_can_be_dropped(tmp_path):
    data = table(tmp_path, CLEAN + "7,7,#N/A\n", drop_missing=True)
    assert np.array_equal(data.y, TABLE[:, 2]) and "row 7" in data.notes[0]


def _dataset():
    coords = {"north": 2.0 * np.arange(9), "east": 3.0 * np.arange(12), "time": [5]}
    return xr.Dataset({"h": (("time", "north", "east"), GRID[None])}, coords)


@pytest.mark.parametrize(
    ("name", "write", "selection"),
    [
        ("a.npy", lambda path: np.save(path, GRID), {"spacing": [2, 3]}),
        ("a.npz", lambda path: np.savez(path, h=GRID, dx=3), {"spacing": [2, 3]}),
        (
            "a.npz",
            lambda path: np.savez(path, h=GRID, n=2 * np.arange(9), e=3 * np.arange(12)),
            {"inputs": ["n", "e"]},
        ),
        ("a.nc", lambda path: _dataset().to_netcdf(path), {}),
        ("a.nc", lambda path: _dataset().to_netcdf(path, engine="scipy"), {}),
        ("a.zarr", lambda path: _dataset().to_zarr(path, consolidated=False), {}),
        ("a.zarr", lambda path: _dataset().to_zarr(path, zarr_format=2), {}),
        ("a.zarr", lambda path: zarr.save_array(path, GRID), {"spacing": [2, 3]}),
    ],
)
def test_grids(tmp_path, name, write, selection):
    write(tmp_path / name)
    data = load(tmp_path / name, **selection)
    assert np.array_equal(data.x, np.indices(GRID.shape).reshape(2, -1).T * [2, 3])
    assert np.array_equal(data.y, GRID.ravel())


def test_stations_are_placed_by_their_coordinates(tmp_path):
    coords = {"east": ("station", TABLE[:, 0]), "north": ("station", TABLE[:, 1]), "station": np.arange(5)}
    xr.Dataset({"h": ("station", TABLE[:, 2])}, coords).to_netcdf(tmp_path / "a.nc")
    assert np.array_equal(load(tmp_path / "a.nc").x, TABLE[:, :2])


def test_a_narrow_array_may_be_a_table(tmp_path):
    np.save(tmp_path / "a.npy", TABLE)
    with pytest.raises(ValueError, match="grid or a table"):
        load(tmp_path / "a.npy")
    assert np.array_equal(load(tmp_path / "a.npy", response="3").x, TABLE[:, :2])


def test_a_hole_in_a_grid_is_named(tmp_path):
    np.save(tmp_path / "a.npy", np.where(GRID[2, 7] == GRID, np.nan, GRID))
    with pytest.raises(ValueError, match=r"cell \[2, 7\]"):
        load(tmp_path / "a.npy")


def test_a_huge_grid_is_refused_unread(tmp_path):
    zarr.create_array(tmp_path / "a.zarr", shape=(10**6, 10**6), dtype=float)
    with pytest.raises(ValueError, match="too many"):
        load(tmp_path / "a.zarr")


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", GRID.astype(object))
    with pytest.raises(ValueError, match="holds objects"):
        load(tmp_path / "a.npy")
    zarr.save_array(tmp_path / "a.zarr", GRID, zarr_format=2)
    metadata = tmp_path / "a.zarr" / ".zarray"
    metadata.write_text(json.dumps(json.loads(metadata.read_text()) | {"filters": [{"id": "pickle"}]}))
    with pytest.raises(ValueError, match="pickled"):
        load(tmp_path / "a.zarr")
