"""Keeps hotloop, and so all that it starts, on the cores that it was given.

When one of these variables is set, an OpenMP run-time library binds the thread that loads it to one core.
scikit-learn brings such a library, and so do some builds of NumPy and HDF5.
"""

import os
import re
from pathlib import Path

_BINDING = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY")


def _cores_of_libgomp() -> set[int]:
    """Those that it found when it was loaded, if a user's script did that before importing hotloop."""
    if not any(name in os.environ for name in _BINDING):
        return set()
    import ctypes

    cores: set[int] = set()
    for path in set(re.findall(rb"(?m)/.*/libgomp[^/]*\.so[\d.]*$", Path("/proc/self/maps").read_bytes())):
        library = ctypes.CDLL(os.fsdecode(path))
        for place in range(library.omp_get_num_places()):
            numbers = (ctypes.c_int * library.omp_get_place_num_procs(place))()
            library.omp_get_place_proc_ids(place, numbers)
            cores.update(numbers)
    return cores


_GIVEN = os.sched_getaffinity(0) | _cores_of_libgomp()
"""`hotloop/__init__.py` imports this module before hotloop loads any such library."""


def unbind() -> None:
    """Call before starting a process whose speed matters."""
    if any(name in os.environ for name in _BINDING) and os.sched_getaffinity(0) < _GIVEN:
        os.sched_setaffinity(0, _GIVEN)


def usable_processors() -> int:
    unbind()
    return len(os.sched_getaffinity(0))
