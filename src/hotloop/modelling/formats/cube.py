"""Score-P's Cube profiles: a folder for each run, named as `app.n64.p8.r1`, that holds a .cubex file."""

import warnings
from collections.abc import Iterator
from pathlib import Path

from hotloop.errors import InputError
from hotloop.modelling.fitting.measurements import MeasuredValue
from hotloop.modelling.formats.run_names import NAMING, points_of


def read_cubes(folder: Path, doubts: list[str]) -> Iterator[MeasuredValue]:
    """Each call path's own values, without its callees', as the mean over ranks and threads."""
    files = sorted(folder.glob("[!.]*/[!.]*.cubex"))
    if not files:
        raise InputError(f"{folder}: give a file of measurements, or a folder of Cube profiles with {NAMING}")
    points = points_of([file.parent for file in files], doubts)
    for file in files:
        try:
            values = list(_values(file))
        except Exception as error:  # pycubexr lets through whatever a damaged archive causes
            raise InputError(
                f"{file}: not a readable Cube profile ({type(error).__name__}: {error})"
            ) from None
        for region, metric, value in values:
            yield MeasuredValue(points[file.parent], region, metric, value, str(file))


def _values(file: Path) -> Iterator[tuple[str, str, float]]:
    from pycubexr import CubexParser
    from pycubexr.utils.exceptions import MissingMetricError

    # Some releases of Cube write wrong checksums, which pycubexr passes over with a warning.
    with warnings.catch_warnings(action="ignore"), CubexParser(file) as cube:
        nodes = [(cube.get_region(root).name, root) for root in cube.get_root_cnodes()]
        for path, node in nodes:
            nodes += [(f"{path}->{cube.get_region(child).name}", child) for child in node.get_children()]
        for metric in cube.get_metrics():
            try:
                values = cube.get_metric_values(metric, cache=False)
            except MissingMetricError:
                continue
            # Call paths that differ only in the line of the call have one name.
            sums: dict[str, float] = {}
            for path, node in nodes:
                own = values.cnode_values(node, convert_to_exclusive=True).astype(float)
                sums[path] = sums.get(path, 0.0) + float(own.mean())
            yield from ((path, metric.name, value) for path, value in sums.items())
