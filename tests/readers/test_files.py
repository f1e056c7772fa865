import json

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st

from gpstudy.fitting.rows import usable
from gpstudy.readers.cells import from_text
from gpstudy.readers.files import new_points, read
from gpstudy.readers.observations import Selection

CLEAN = "x,y,z\n0.5,1,1234.5\n1.5,-2,7\n2.25,0.125,-8.5\n3,4,0.001\n4.5,2,9\n"
TABLE = np.loadtxt(CLEAN.splitlines()[1:], delimiter=",")
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
GRID = np.random.default_rng(0).random((9, 12))


def load(path, drop_missing=False, **selection):
    return usable(read(path, None, Selection(**selection)), drop_missing)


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
        CLEAN.replace("z", "z,depth"),
        CLEAN.replace(",", " , "),
        "# " + CLEAN.replace(",", "   "),
        "Survey of 2024,,\n,,\n" + CLEAN.replace("\n3,", "\n\n,,\n3,") + "\nExported by a program\n",
        "Höhe\n".encode("cp1252") + CLEAN.encode(),
        CLEAN.replace("z\n", "z\n[m],[m],[ft]\n"),
        CLEAN.replace("z\n", "z\nm,m,-\n"),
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
        ("x,y\n0.01,failed\n0.05,failed\n" + "0.1,2\n" * 9, "row 2 has 'failed' under 'y'.*row 3"),
        ("run,x,y\na,0.01,failed\n" + "b,0.1,2\n" * 9, "row 2 has"),
        ("day,y\n" + "01/02/2024,2\n" * 9, "row 2 has .*2021-12-31"),
        ("day,y\n2024-02-28,1\n2024-02-30,2\n", "row 3 has '2024-02-30'"),
        ("y\n1.5\n2.5\n\n3\n4\n5\n", "missing or infinite values in row 4"),
        (CLEAN + "Total,5,1242\n", "row 7 has 'Total' under 'x'"),
        (CLEAN.replace(",7", ",7,5"), "row 3 has more cells"),
        (EUROPEAN.replace("4,5;2", "4.5;2"), "row 6 has '4.5'"),
        ("x;z\n1;1.234\n2;987\n", "--decimal"),
        (
            "".join(f"{k or 'run'},{line}\n" for k, line in enumerate(CLEAN.splitlines())),
            "'run' counts the rows",
        ),
        (CLEAN.replace("z", "z,depth").replace(",7", ",7,1"), "missing or infinite values in row 2"),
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
    data = load(tmp_path / "a.npy")
    assert len(data.y) == GRID.size - 1 and "cell [2, 7]" in data.notes[-1]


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


def test_the_header_that_pandas_writes_is_no_point(tmp_path):
    for index in (False, True):
        data = table(tmp_path, pd.DataFrame(TABLE).to_csv(index=index))
        assert np.array_equal(np.column_stack([data.x, data.y]), TABLE) and "Row 1" in data.notes[0]


_CELLS = st.sampled_from(["1", "2.5", "", "failed", "# 3", "NA", "x"])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.lists(_CELLS, min_size=1, max_size=3), max_size=4), st.integers(0, 6))
def test_no_row_with_a_number_is_skipped_in_silence(odd, place):
    lines = CLEAN.splitlines()
    lines[place:place] = map(",".join, odd)
    try:
        found = from_text("\n".join(lines), None)
    except ValueError:
        return
    named = "".join(note.partition("numbers: row")[2] for note in found.notes).replace(".", ",").split(",")
    for number, line in enumerate(lines, 1):
        cells = line.split(",")
        if {"1", "2.5"} & set(cells) or line in CLEAN.splitlines()[1:]:
            is_header = [cell.lstrip("# ") for cell in cells if cell] == [
                name for name in found.header if name
            ]
            assert number in found.frame.index or f" {number}" in named or is_header


FRAME = pd.DataFrame(TABLE, columns=["x", "y", "z"])


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.xlsx", lambda path: FRAME.to_excel(path, index=False, startrow=2)),
        ("a.parquet", FRAME.to_parquet),
        ("a.csv.gz", lambda path: FRAME.to_csv(path, index=False)),
        ("a.csv.xz", FRAME.to_csv),
    ],
)
def test_other_kinds_of_table(tmp_path, name, write):
    write(tmp_path / name)
    data = load(tmp_path / name)
    assert np.array_equal(np.column_stack([data.x, data.y]), TABLE) and data.inputs == ("x", "y")


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.csv.gz"])
def test_a_damaged_file_is_refused(tmp_path, name):
    (tmp_path / name).write_text(CLEAN)
    with pytest.raises(ValueError, match=r"damaged|corrupted"):
        load(tmp_path / name)


def test_objects_in_memory():
    for source in (FRAME, FRAME.set_index(["x", "y"])["z"]):
        data = load(source)
        assert np.array_equal(np.column_stack([data.x, data.y]), TABLE) and data.response == "z"
    assert np.array_equal(load(_dataset()["h"]).y, GRID.ravel())
    assert read(FRAME[["y", "x"]], FRAME["z"], Selection()).inputs == ("y", "x")


def test_dates_count_in_days(tmp_path):
    days = pd.date_range("1970-01-29", periods=5)
    series = pd.Series(TABLE[:, 2], days.rename("date"), name="level")
    parts = pd.DataFrame({"Year": days.year, "Month": days.month, "Day": days.day, "level": TABLE[:, 2]})
    timed = series.to_csv(date_format="%Y-%m-%d %H:%M:%S")
    texts = series.to_csv(), timed, timed.replace("-0", "/0").replace("1-", "1/"), parts.to_csv(index=False)
    for data in (load(series), load(series.to_xarray()), *(table(tmp_path, text) for text in texts)):
        assert np.array_equal(data.x[:, 0], np.arange(28, 33)) and data.inputs == ("date",)
    for at in (days.to_numpy(), series.to_frame(), parts):
        assert np.array_equal(new_points(at, ["date"])[0][:, 0], np.arange(28, 33))


def test_one_column_is_a_series(tmp_path):
    data = table(tmp_path, "level\n" + "\n".join(map(str, TABLE[:, 2])))
    assert np.array_equal(np.column_stack([data.x, data.y]), np.column_stack([np.arange(5), TABLE[:, 2]]))


def test_an_esri_grid(tmp_path):
    head = "ncols 3\nnrows 2\nxllcorner 100\nyllcorner 0\ncellsize 10\nNODATA_value -1\n"
    data = table(tmp_path, head + "1 2 3\n4 -1 6\n")
    expected = [[105, 15, 1], [115, 15, 2], [125, 15, 3], [105, 5, 4], [125, 5, 6]]
    assert np.array_equal(np.column_stack([data.x, data.y]), expected)


@pytest.mark.parametrize("kind", ["f4", "i2"])
def test_missing_values_are_those_of_netcdf4(tmp_path, kind):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("y", 9)
        file.createDimension("x", 12)
        variable = file.createVariable("h", kind, ("y", "x"))
        variable.setncatts({"valid_range": np.array([10, 90] if kind == "i2" else [0.1, 1e38], kind)})
        if kind == "i2":
            variable.scale_factor = 0.01
        variable[:8] = GRID[:8]
    with netCDF4.Dataset(tmp_path / "a.nc") as file:
        expected = file["h"][:].compressed()
    data = load(tmp_path / "a.nc")
    assert data.y == pytest.approx(expected) and len(expected) < 96
    assert data.step == 0.01 * (kind == "i2")


def test_a_bare_zarr_array_leaves_out_its_fill_value(tmp_path):
    zarr.create_array(tmp_path / "a.zarr", shape=GRID.shape, dtype=float, fill_value=-7)[:8] = GRID[:8]
    assert np.array_equal(load(tmp_path / "a.zarr").y, GRID[:8].ravel())


def test_a_slice_of_a_group_is_selected(tmp_path):
    values = np.random.default_rng(1).random((2, 3, 9, 12))
    coords = {"time": pd.date_range("2020-05-01", periods=2), "level": np.float32([0.1, 0.2, 0.3])}
    dataset = xr.Dataset({"h": (("time", "level", "y", "x"), values)}, coords)
    for path, write in ((tmp_path / "a.nc", dataset.to_netcdf), (tmp_path / "a.zarr", dataset.to_zarr)):
        for group in ("first", "second"):
            write(path, group=group, mode="a", **({"consolidated": False} if path.suffix == ".zarr" else {}))
        with pytest.raises(ValueError, match="--select group=NAME"):
            load(path)
        data = load(path, select={"group": "second", "time": "2020-05-02", "level": "0.3"})
        assert np.array_equal(data.y, values[1, 2].ravel())
        with pytest.raises(ValueError, match="is not one value of 'level'"):
            load(path, select={"group": "second", "level": "0.4"})


def test_rows_of_a_table_are_selected(tmp_path):
    both = pd.concat([FRAME.assign(z=0.5, site="a"), FRAME.assign(site="b")])
    assert np.array_equal(table(tmp_path, both.to_csv(index=False), select={"site": "b"}).y, TABLE[:, 2])
