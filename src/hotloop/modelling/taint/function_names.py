"""One name for each function of the source, however many routines the compiler made of it."""

from collections import defaultdict
from collections.abc import Callable, Collection
from pathlib import PurePath

from hotloop.lab.compiler_calls.calls import FORTRAN_SUFFIXES
from hotloop.lab.profiling.names import is_outlined, readable
from hotloop.modelling.taint.observation import ObservedRoutine


def function_names(
    routines: Collection[ObservedRoutine], shown: Callable[[str], str]
) -> dict[ObservedRoutine, str]:
    """`shown` turns a path from the root into the one that the user reads."""
    demangled = readable({routine.symbol for routine in routines})
    sharing: dict[str, list[ObservedRoutine]] = defaultdict(list)
    for routine in routines:
        name = demangled[routine.symbol]
        sharing[name.removesuffix("_") if PurePath(routine.file).suffix in FORTRAN_SUFFIXES else name].append(
            routine
        )

    names = {}
    for name, group in sharing.items():
        places = sorted({(each.file, each.line) for each in group if not is_outlined(each.symbol)})
        for routine in group:
            before = [place for place in places if place[0] == routine.file and place[1] <= routine.line]
            file, line = before[-1] if before else (routine.file, routine.line)
            names[routine] = f"{name} ({shown(file)}:{line})" if len(places) > 1 else name
    return names
