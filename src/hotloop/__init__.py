"""hotloop makes scientific C, C++ and Fortran programs faster, and shows that it did."""

from importlib import import_module
from typing import TYPE_CHECKING

from hotloop.errors import HotloopError, InputError, MissingToolError, ProgramError
from hotloop.lab.system import affinity as _affinity  # noqa: F401  (notes the cores before a library binds us)
from hotloop.lab.timing import budget as _budget  # noqa: F401  (notes the time before the slow imports)

if TYPE_CHECKING:
    from hotloop.api.apply import apply
    from hotloop.api.check import check
    from hotloop.api.clean import clean
    from hotloop.api.compare import compare
    from hotloop.api.doctor import doctor
    from hotloop.api.evidence import evidence
    from hotloop.api.fit import fit
    from hotloop.api.init import init
    from hotloop.api.judge import judge
    from hotloop.api.model import model
    from hotloop.api.mutations import mutations
    from hotloop.api.plan import plan
    from hotloop.api.profile import profile
    from hotloop.api.query import query
    from hotloop.api.report import report
    from hotloop.api.schema import schema
    from hotloop.api.screen import screen
    from hotloop.api.status import status
    from hotloop.api.survey import survey
    from hotloop.api.taint import taint
    from hotloop.api.train import train
    from hotloop.api.tune import tune
    from hotloop.api.view import view

__all__ = [
    "HotloopError",
    "InputError",
    "MissingToolError",
    "ProgramError",
    "apply",
    "check",
    "clean",
    "compare",
    "doctor",
    "evidence",
    "fit",
    "init",
    "judge",
    "model",
    "mutations",
    "plan",
    "profile",
    "query",
    "report",
    "schema",
    "screen",
    "status",
    "survey",
    "taint",
    "train",
    "tune",
    "view",
]


def __getattr__(name: str) -> object:
    """Load a command's function on first use, so that `import hotloop` stays instant."""
    if name in __all__:
        return getattr(import_module(f"hotloop.api.{name}"), name)
    raise AttributeError(f"module 'hotloop' has no attribute {name!r}")
