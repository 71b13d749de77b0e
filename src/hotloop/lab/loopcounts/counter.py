"""Builds a project so that it counts its jumps and calls, and runs it."""

import hashlib
import shlex
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from hotloop.errors import ProgramError
from hotloop.lab.bench import Bench, Extras, open_bench
from hotloop.lab.compiler_calls.settings import CompilerSettings
from hotloop.lab.loopcounts.contexts import ProcessCounts, read_process
from hotloop.lab.recipe import Recipe
from hotloop.lab.supervisor.process import FOREVER
from hotloop.lab.system import native
from hotloop.lab.timing.budget import Budget
from hotloop.project.model import Project

_SLOWDOWN = 100
# Without optimisation, a C99 `inline` function that has no `extern` declaration is defined nowhere.
_DEFINING_INLINE = "-fgnu89-inline -Wl,-z,muldefs"


@dataclass(frozen=True)
class Counts:
    processes: tuple[ProcessCounts, ...]
    code: tuple[str, ...]
    """The same for runs of the same binaries."""
    root: Path
    """Of the copy that ran. Its binaries stand until the next run."""
    read: frozenset[str]
    """The files that the run read, by their names in a tree."""
    seconds: float


def _library() -> Path:
    return native.library(Path(__file__).with_name("counter.c"), "-fno-omit-frame-pointer")


def counting_recipe(values: Mapping[str, str], extra: str = "") -> Recipe:
    text = f"counter={shlex.quote(str(_library()))}\nextra={shlex.quote(extra)}\n"
    text += Path(__file__).with_name("compile.sh").read_text()
    script = native.cache_folder() / f"compile-{hashlib.sha256(text.encode()).hexdigest()[:16]}.sh"
    if not script.exists() or script.read_text() != text:
        script.write_text(text)
    return Recipe(compiler=CompilerSettings(script=script), knobs=values)


@contextmanager
def open_counting_bench(
    project: Project, values: Mapping[str, str], budget: Budget | None
) -> Iterator[Bench]:
    """A bench whose original is the counting build."""
    with ExitStack() as stack:
        try:
            bench = stack.enter_context(open_bench(project, budget, counting_recipe(values)))
        except ProgramError as error:
            if "undefined " not in str(error) and "ld returned" not in str(error):
                raise
            try:
                recipe = counting_recipe(values, _DEFINING_INLINE)
                bench = stack.enter_context(open_bench(project, budget, recipe))
            except ProgramError:
                raise error from None
        yield bench


def count(bench: Bench, recipe: Recipe, values: Mapping[str, str]) -> Counts:
    """One run of a counting recipe at these values. Raises ProgramError if it fails or counts nothing."""
    project, folder = bench.project, bench.workspace.scratch()
    variant = bench.build(replace(recipe, knobs=values))
    # Preloaded as well as linked, so that its MPI routines come before the library's.
    extras = Extras({"HOTLOOP_COUNTS": str(folder), "OMP_WAIT_POLICY": "passive"}, [_library()], trace=True)
    limit = _SLOWDOWN * project.timeout if project.timeout else FOREVER
    done = bench.run(variant, extras=extras, limit=limit)
    reports = sorted(path for path in folder.iterdir() if path.stat().st_size)
    check = project.check
    if done.crashed or (done.failure and not (reports and check.says_what_is_right)):
        raise done.error(project.where("run"))
    if not reports:
        raise ProgramError(
            f"{project.where('run')}: `{done.launch.command}` ran nothing that the build compiled, or ended "
            "without calling `exit`, so no loop was counted. Name the program by a relative path."
        )
    processes = tuple(map(read_process, reports))
    for path in reports:
        path.unlink()
    code = tuple(sorted(file.digest for file in variant.build.products.values() if file.is_elf))
    return Counts(
        processes,
        code,
        done.sandbox.root,
        bench.in_tree(done.activity.read, done.sandbox),
        done.usage.seconds,
    )
