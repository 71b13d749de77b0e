"""Keeps hotloop, and so all that it starts, on the cores that it was given.

When one of these variables is set, an OpenMP run-time library binds the thread that loads it to one core.
scikit-learn brings such a library, and so do some builds of NumPy and HDF5.
"""

import os

_BINDING = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY")
_GIVEN = os.sched_getaffinity(0)
"""`hotloop/__init__.py` imports this module before any such library."""


def unbind() -> None:
    """Call before starting a process whose speed matters."""
    if any(name in os.environ for name in _BINDING) and os.sched_getaffinity(0) < _GIVEN:
        os.sched_setaffinity(0, _GIVEN)


def usable_processors() -> int:
    unbind()
    return len(os.sched_getaffinity(0))
