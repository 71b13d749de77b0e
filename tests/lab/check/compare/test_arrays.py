import sys

import h5py
import netCDF4
import numpy as np
import pytest

from hotloop.errors import MissingToolError
from hotloop.lab.check.compare.arrays import (
    ArrayFormat,
    UnreadableArrays,
    array_format,
    compare_arrays,
    read_arrays,
)

WAVE = np.sin(np.linspace(0, 2 * np.pi, 12)).reshape(3, 4)
NETCDF = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA", "NETCDF4"]


def write(path, kind, values, history="first run"):
    if kind == "npy":
        with path.open("wb") as stream:
            np.save(stream, values)
    elif kind == "hdf5":
        with h5py.File(path, "w", userblock_size=1024) as file:
            file.attrs["history"] = history
            file["array"] = values
    else:
        with netCDF4.Dataset(path, "w", format=kind) as file:
            file.history = history
            file.createDimension("t", None)
            file.createDimension("x", values.shape[1])
            file.createVariable("array", values.dtype, ("t", "x"))[:] = values
    return path


@pytest.fixture
def stored(tmp_path):
    def stored(values, kind="npy", **options):
        return read_arrays(write(tmp_path / "out.dat", kind, np.asarray(values), **options), "out.dat")

    return stored


@pytest.mark.parametrize("kind", ["npy", "hdf5", *NETCDF])
def test_a_field_that_crosses_zero_is_compared_by_its_largest_magnitude(stored, kind):
    original, rounded = stored(WAVE, kind), stored(WAVE + 1e-12, kind)
    assert compare_arrays(original, stored(WAVE, kind), None).difference is None
    assert compare_arrays(original, rounded, None).differing == {"array"}
    within = compare_arrays(original, rounded, 1e-9)
    assert within.difference is None
    assert within.largest["array"] == pytest.approx(1e-12, rel=0.05)

    wrong = WAVE.copy()
    wrong[1, 2] += 1e-6
    assert compare_arrays(original, stored(wrong, kind), 1e-9).difference == (
        f"'array'[1, 2] is {wrong[1, 2]} where the original has {WAVE[1, 2]}: "
        "a difference of 1e-06 of its largest magnitude, beyond rtol 1e-09"
    )


@pytest.mark.parametrize(
    ("original", "other", "rtol"),
    [
        ([10**9], [10**9 + 1], 0.1),
        ([1.0, np.nan], [np.nan, 1.0], 0.1),
        ([1.0, 2.0], [1.0, np.nan], 0.1),
        ([1.0, np.inf], [1.0, -np.inf], 0.1),
        ([1.0, np.inf], [2.0, np.inf], 0.1),
        ([1.0, np.finfo(float).max], [2.0, np.finfo(float).max], 0.1),
        ([0.0], [1e-300], 0.1),
        ([0.0], [-0.0], None),
        ([1 + 0j], [complex(1, -0.0)], None),
        ([1 + 1j], [1 + 2j], 0.1),
        (np.ones(1, np.longdouble), np.nextafter(np.ones(1, np.longdouble), 2), None),
        (np.ones(2, "f4"), np.ones(2, "f8"), 0.1),
        (np.ones((2, 3)), np.ones((3, 2)), 0.1),
        (["converged"], ["diverged"], 0.1),
    ],
)
def test_what_no_tolerance_covers(stored, original, other, rtol):
    assert compare_arrays(stored(original), stored(original), rtol).difference is None
    assert compare_arrays(stored(original), stored(other), rtol).differing == {"array"}


@pytest.mark.parametrize("kind", ["NETCDF3_64BIT_DATA", "NETCDF4"])
@pytest.mark.parametrize("fill", [None, -1e20])
def test_fill_values_do_not_set_the_scale(tmp_path, kind, fill):
    def partly_written(values):
        with netCDF4.Dataset(tmp_path / "sea.nc", "w", format=kind) as file:
            file.createDimension("x", 4)
            file.createVariable("depth", "f4", ("x",), fill_value=fill)[: len(values)] = values
        return read_arrays(tmp_path / "sea.nc", "sea.nc")

    original = partly_written([1, 2])
    assert compare_arrays(original, partly_written([1, 2.000001]), 1e-5).difference is None
    assert compare_arrays(original, partly_written([1, 2.1]), 1e-5).differing == {"depth"}
    assert compare_arrays(original, partly_written([1, 2, 3]), 1e-5).differing == {"depth"}


@pytest.mark.parametrize("kind", ["hdf5", "NETCDF3_CLASSIC", "NETCDF4"])
def test_attributes_count_unless_left_out(stored, kind):
    original, later = stored(WAVE, kind), stored(WAVE, kind, history="a later run")
    assert compare_arrays(original, later, 0.1).difference == (
        "':history' is 'a later run' where the original has 'first run'"
    )
    assert compare_arrays(original, later, None, left_out={":history"}).difference is None


def test_an_allowance_covers_an_array_of_rounding_noise(stored):
    original, other = stored([3e-16, -1e-16]), stored([-2e-16, 0.0])
    assert compare_arrays(original, other, 1e-9).largest_absolute == {"array": pytest.approx(5e-16, abs=0)}
    assert compare_arrays(original, other, 1e-9, allowances={"array": 1e-15}).difference is None
    assert compare_arrays(original, other, 1e-9, allowances={"array": 1e-16}).difference


def test_groups_compounds_ragged_rows_and_links(tmp_path):
    def particles(mass=1.0, count=7, row=2.0, target="/step/cells", group="step"):
        with h5py.File(tmp_path / "p.h5", "w") as file:
            step = file.create_group(group)
            step["cells"] = np.array([(mass, count)], [("mass", "f8"), ("count", "i4")])
            step.create_dataset("rows", (2,), h5py.vlen_dtype("f8"))[0] = [1.0, row]
            step["nothing"] = h5py.Empty("f8")
            step.attrs["source"] = str(tmp_path / "input")
            file["latest"] = h5py.SoftLink(target)
        return read_arrays(tmp_path / "p.h5", "p.h5", lambda text: text.replace(bytes(tmp_path), b"<root>"))

    original = particles()
    assert original["step:source"].values == b"<root>/input"
    assert compare_arrays(original, particles(mass=1 + 1e-12, row=2 + 1e-12), 1e-9).difference is None
    changed = particles(mass=2, count=8, row=3, target="/step")
    assert compare_arrays(original, changed, 1e-9).differing == {
        "step/cells.mass",
        "step/cells.count",
        "step/rows",
        "latest",
    }
    assert compare_arrays(original, particles(group="stop"), 1e-9).difference == "'step' is missing"


def test_every_array_saved_to_one_npy_file_is_read(tmp_path):
    with (tmp_path / "steps").open("wb") as stream:
        np.save(stream, WAVE)
        np.save(stream, 2 * WAVE)
    assert list(read_arrays(tmp_path / "steps", "steps")) == ["array", "array 2"]


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("npy", ArrayFormat.NPY), ("NETCDF4", ArrayFormat.HDF5), ("NETCDF3_64BIT_DATA", ArrayFormat.NETCDF)],
)
def test_a_file_is_known_by_its_start_and_a_broken_one_is_named(tmp_path, kind, expected):
    path = write(tmp_path / "out.txt", kind, WAVE)
    assert array_format(path) is expected
    path.write_bytes(path.read_bytes()[:8] + b"\xff" * 30)
    with pytest.raises(UnreadableArrays, match=r"out\.txt cannot be read"):
        read_arrays(path, "out.txt")
    path.write_text("CDF of the residuals\n" * 100)
    assert array_format(path) is None


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    path = write(tmp_path / "out.nc", "NETCDF3_CLASSIC", WAVE)
    monkeypatch.setitem(sys.modules, "netCDF4", None)
    with pytest.raises(MissingToolError, match=r"out\.nc .* `netcdf` extra"):
        read_arrays(path, "out.nc")
