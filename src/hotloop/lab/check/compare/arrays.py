"""Reads NetCDF, HDF5 and .npy files into named arrays, and compares two such files by value."""

import importlib
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hotloop.errors import MissingToolError

_NETCDF_DEFAULT_FILL = 9.969209968386869e36
_FILL_ATTRIBUTES = ("_FillValue", "missing_value")
_MARKS = (
    *(10.0**power for power in (15, 20, 30, 32, 33, 35, 36, 37, 38, 99, 100, 300)),
    9999.0,
    99999.0,
    _NETCDF_DEFAULT_FILL,
)
"""With either sign, these stand for missing data by custom, also where no attribute says so."""
_BLOCK = 1 << 20
"""Elements compared at once, so that a large array needs no temporaries of its own size."""


class ArrayFormat(StrEnum):
    NPY = "NumPy"
    NETCDF = "NetCDF"
    HDF5 = "HDF5"
    """NetCDF-4 too."""


class UnreadableArrays(Exception):
    """A file starts as an array file does, but its library cannot read it."""


@dataclass(frozen=True, eq=False)
class StoredArray:
    """A variable, a dataset, one field of a compound type, or an attribute."""

    values: NDArray[Any]
    layout: str
    """Its type, shape and dimensions, in words."""
    fills: tuple[float, ...] = ()
    """The values that stand for missing data."""


Arrays = Mapping[str, StoredArray]
"""By name: `temp`, `group/temp`, `cells.mass`. Attributes are named as in CDL: `temp:units`, `:history`."""


@dataclass(frozen=True)
class ArrayComparison:
    difference: str | None
    """The first, as a sentence without the file's name."""
    differing: frozenset[str]
    """The names of all that differ beyond what was allowed."""
    largest: Mapping[str, float]
    """For each floating-point array, its largest difference over its largest magnitude."""
    largest_absolute: Mapping[str, float]


def array_format(path: Path) -> ArrayFormat | None:
    with path.open("rb") as stream:
        start = stream.read(8)
        if start.startswith(b"\x93NUMPY"):
            return ArrayFormat.NPY
        if start[:4] in (b"CDF\x01", b"CDF\x02", b"CDF\x05"):
            return ArrayFormat.NETCDF
        offset = 512  # HDF5's signature may follow a user block of 512 bytes, or of twice that, and so on
        while start and start != b"\x89HDF\r\n\x1a\n":
            stream.seek(offset)
            start, offset = stream.read(8), 2 * offset
    return ArrayFormat.HDF5 if start else None


def read_arrays(path: Path, name: str, clean: Callable[[bytes], bytes] = bytes) -> Arrays:
    """All of the file, in memory. `name` is for messages, and every string passes through `clean`.

    Raises MissingToolError if its library is not installed, and UnreadableArrays."""
    readers = {ArrayFormat.NPY: _npy, ArrayFormat.NETCDF: _netcdf, ArrayFormat.HDF5: _hdf5}
    if (kind := array_format(path)) is None:
        raise UnreadableArrays(f"{name} is not a NetCDF, HDF5 or .npy file")
    try:
        return {
            part: array
            for item, whole in readers[kind](path, name)
            for part, array in _plain(item, whole, clean)
        }
    except (OSError, ValueError, TypeError, KeyError, RuntimeError, EOFError, MemoryError) as error:
        raise UnreadableArrays(f"{name} cannot be read as a {kind} file: {error}") from None


def _library(module: str, extra: str, name: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise MissingToolError(
            f"comparing {name} by value needs the {module} package, which hotloop's `{extra}` extra installs: "
            f"in hotloop's folder, run pip install '.[{extra}]'"
        ) from None


def _stored(value: object, fills: tuple[float, ...] = (), dimensions: tuple[str, ...] = ()) -> StoredArray:
    values = np.asarray(value)
    kind = "text" if values.dtype.kind in "SU" else str(values.dtype)
    over = f" over {', '.join(dimensions)}" if dimensions else ""
    return StoredArray(values, f"{kind} of shape {values.shape}{over}", fills)


def _fills(attributes: Mapping[str, object], default: object) -> tuple[float, ...]:
    stated = [np.ravel(np.asarray(value)) for value in (*map(attributes.get, _FILL_ATTRIBUTES), default)]
    # Zero is HDF5's default, and an ordinary result.
    return tuple(float(fill) for values in stated if values.dtype.kind in "fiu" for fill in values if fill)


def _npy(path: Path, name: str) -> Iterator[tuple[str, StoredArray]]:
    with path.open("rb") as stream:
        count = 0
        while stream.peek(1):  # one file may hold several, saved in turn
            count += 1
            yield f"array {count}" if count > 1 else "array", _stored(np.lib.format.read_array(stream))


def _netcdf(path: Path, name: str) -> Iterator[tuple[str, StoredArray]]:
    with _library("netCDF4", "netcdf", name).Dataset(path) as file:
        file.set_auto_maskandscale(False)
        file.set_auto_chartostring(False)
        for dimension in file.dimensions.values():
            yield f"dimension {dimension.name}", _stored(len(dimension))
        for owner, item in (("", file), *file.variables.items()):
            # Latin-1 keeps every byte of a text.
            attributes = {key: item.getncattr(key, encoding="latin-1") for key in item.ncattrs()}
            if owner:
                yield owner, _stored(item[...], _fills(attributes, _NETCDF_DEFAULT_FILL), item.dimensions)
            for key, value in attributes.items():
                yield f"{owner}:{key}", _stored(value.encode("latin-1") if isinstance(value, str) else value)


def _hdf5(path: Path, name: str) -> Iterator[tuple[str, StoredArray]]:
    h5py = _library("h5py", "hdf5", name)
    with h5py.File(path, "r", locking=False) as file:

        def resolved(value: Any) -> Any:
            """A reference is an address in the file, so its target's name stands for it."""
            if isinstance(value, h5py.Reference):
                return (file[value].name or "") if value else ""
            if isinstance(value, h5py.Empty):
                return np.empty(0, value.dtype)
            if isinstance(value, np.ndarray | np.void) and value.dtype.hasobject:
                value = np.array(value)
                for field in value.dtype.names or ():
                    value[field] = resolved(value[field])
                for index in () if value.dtype.names else np.ndindex(value.shape):
                    value[index] = resolved(value[index])
            return value

        if file.userblock_size:
            yield "user block", _stored(np.fromfile(path, np.uint8, file.userblock_size).tobytes())
        links = {"": h5py.HardLink()}
        file.visititems_links(links.__setitem__)
        for owner, link in links.items():
            if not isinstance(link, h5py.HardLink):
                yield owner, _stored(f"a link to {getattr(link, 'filename', '')}{link.path}")
                continue
            item = file[owner or "/"]
            attributes = {key: resolved(value) for key, value in item.attrs.items()}
            if isinstance(item, h5py.Dataset):
                default = item.fillvalue if item.dtype.kind == "f" else None
                yield owner, _stored(resolved(item[()]), _fills(attributes, default))
            elif owner:
                yield owner, _stored("a group" if isinstance(item, h5py.Group) else str(item.dtype))
            yield from ((f"{owner}:{key}", _stored(value)) for key, value in attributes.items())


def _plain(
    name: str, array: StoredArray, clean: Callable[[bytes], bytes]
) -> Iterator[tuple[str, StoredArray]]:
    """Splits compound and ragged arrays into arrays of numbers, and of strings."""
    values = array.values
    if values.dtype.names:
        for field in values.dtype.names:
            yield from _plain(f"{name}.{field}", _stored(values[field], array.fills), clean)
    elif values.dtype.kind == "O" and values.size and isinstance(values.flat[0], np.ndarray):
        yield f"{name}.lengths", _stored(np.reshape([len(row) for row in values.flat], values.shape))
        yield from _plain(name, _stored(np.concatenate(list(values.flat)), array.fills), clean)
    elif values.dtype.kind in "SUO":
        if values.dtype == "S1" and values.ndim and values.size:  # NetCDF stores a string as a row of letters
            values = np.ascontiguousarray(values).view(f"S{values.shape[-1]}")[..., 0]
        texts = [
            clean(text if isinstance(text, bytes) else str(text).encode(errors="surrogatepass"))
            for text in values.flat
        ]
        yield name, StoredArray(np.array(texts, object).reshape(values.shape), array.layout)
    else:
        yield name, array


def compare_arrays(
    original: Arrays,
    other: Arrays,
    rtol: float | None,
    left_out: Collection[str] = (),
    allowances: Mapping[str, float] = MappingProxyType({}),
) -> ArrayComparison:
    """A floating-point array may differ by `rtol` of its largest magnitude, plus its allowance. With neither,
    and in all else, every bit counts."""
    differences: dict[str, str] = {}
    largest, largest_absolute = {}, {}
    for name in {**original, **other}:
        if name in left_out:
            continue
        if name not in original or name not in other:
            differences[name] = f"'{name}' is {'missing' if name in original else 'not in the original'}"
            continue
        wanted, got = original[name], other[name]
        if wanted.layout != got.layout:
            differences[name] = f"'{name}' is {got.layout}, and {wanted.layout} in the original"
            continue
        position, size = None, ""
        if wanted.values.dtype.kind in "fc":
            scale, gap, position = _widest_gap(wanted, got)
            largest_absolute[name] = gap
            largest[name] = gap / scale if scale else np.inf if gap else 0.0
            if rtol is not None or name in allowances:
                if gap <= (rtol or 0.0) * scale + allowances.get(name, 0.0):
                    continue
                size = f", beyond rtol {rtol:g}" if rtol else ""
            if 0 < largest[name] < np.inf:
                size = f": a difference of {largest[name]:.2g} of its largest magnitude{size}"
        if position is None:
            position = _first_unequal(wanted.values, got.values)
        if position is not None:
            index = ", ".join(map(str, np.unravel_index(position, wanted.values.shape)))
            differences[name] = (
                f"'{name}'{index and f'[{index}]'} is {_shown(got.values.flat[position])} "
                f"where the original has {_shown(wanted.values.flat[position])}{size}"
            )
    return ArrayComparison(
        next(iter(differences.values()), None), frozenset(differences), largest, largest_absolute
    )


def _shown(value: object) -> str:
    return repr(value[:80].decode(errors="replace")) if isinstance(value, bytes) else str(value)


def _blocks(wanted: NDArray[Any], got: NDArray[Any]) -> Iterator[tuple[int, NDArray[Any], NDArray[Any]]]:
    wanted, got = wanted.ravel(), got.ravel()
    for start in range(0, wanted.size, _BLOCK):
        yield start, wanted[start : start + _BLOCK], got[start : start + _BLOCK]


def _parts(values: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    return (values.real, values.imag) if values.dtype.kind == "c" else (values,)


def _widest_gap(wanted: StoredArray, got: StoredArray) -> tuple[float, float, int | None]:
    """The largest magnitude, the largest difference and its position. NaN, infinity and fill values have no
    magnitude, and are infinitely far from anything else."""
    scale, gap, position = 0.0, 0.0, None
    with np.errstate(all="ignore"):
        huge = np.finfo(wanted.values.dtype).max  # Fortran's usual mark for "not set"
        fills = np.array([*wanted.fills, huge, -huge, *_MARKS, *np.negative(_MARKS)]).astype(
            wanted.values.dtype
        )
        for start, first, second in _blocks(wanted.values, got.values):
            is_number = np.isfinite(first) & ~np.isin(first, fills)
            both = is_number & np.isfinite(second) & ~np.isin(second, fills)
            alike = np.logical_and.reduce(
                [
                    (a == b) | (np.isnan(a) & np.isnan(b))
                    for a, b in zip(_parts(first), _parts(second), strict=True)
                ]
            )
            wide = first.astype(np.result_type(first, np.float64))
            gaps = np.where(both, np.abs(wide - second), np.where(alike, 0.0, np.inf))
            scale = max(scale, float(np.abs(wide).max(where=is_number, initial=0.0)))
            if gaps.max() > gap:
                gap, position = float(gaps.max()), start + int(gaps.argmax())
    return scale, gap, position


def _first_unequal(wanted: NDArray[Any], got: NDArray[Any]) -> int | None:
    for start, first, second in _blocks(wanted, got):
        unequal = np.logical_or.reduce(list(map(_unequal, _parts(first), _parts(second))))
        if unequal.any():
            return start + int(unequal.argmax())
    return None


def _unequal(first: NDArray[Any], second: NDArray[Any]) -> Any:
    if first.dtype.kind in "fmM" and first.itemsize <= 8:
        return first.view(f"u{first.itemsize}") != second.view(f"u{first.itemsize}")
    if first.dtype.kind == "f":  # a long double is stored with bytes of padding, which hold anything
        return ((first != second) & ~(np.isnan(first) & np.isnan(second))) | (
            np.signbit(first) != np.signbit(second)
        )
    return first != second
