"""`doctor`: which features work on this machine."""

from hotloop.lab.progress import SILENT, Progress
from hotloop.modelling.taint.llvm.toolchain import find_llvm
from hotloop.project_init.features import Diagnosis, diagnose


def _llvm_taint() -> str:
    llvm = find_llvm()
    return f"LLVM {llvm.major}, {'with' if llvm.flang else 'without'} Fortran"


def doctor(*, progress: Progress = SILENT) -> Diagnosis:
    """Builds and runs a few tiny programs. Installs nothing."""
    return diagnose(_llvm_taint, progress)
