"""Ties timings to what was timed: that the variant itself ran, and whether two variants or runs are the same."""

import hashlib
import os
import platform
import re
from pathlib import Path

from hotloop.errors import InputError
from hotloop.lab.bench import Bench, ProgramRun, Variant
from hotloop.lab.builds.binaries import Binary, built_binaries
from hotloop.lab.compiler_calls.calls import is_source_text
from hotloop.lab.system.affinity import usable_processors
from hotloop.lab.workspace.trees import File

_SET_ON_IMPORT = ("KMP_DUPLICATE_LIB_OK", "KMP_INIT_AT_FORK")
"""By scikit-learn, so they appear halfway through a process."""
_INFLUENTIAL = re.compile(
    r"(OMP|GOMP|KMP|MALLOC|GLIBC)_|(C|CXX|CPP|F|FC|LD)FLAGS$|LD_(PRELOAD|LIBRARY_PATH)$"
)


def _binaries(variant: Variant) -> dict[str, Binary]:
    return built_binaries(variant.build.products)


def require_own_binaries(bench: Bench, done: ProgramRun, place: str) -> None:
    """Stop if a traced run of the original did not use its own build, since every variant would then be alike."""
    project, built = bench.project, _binaries(bench.original)
    for path in map(Path, map(os.path.realpath, done.activity.loaded)):
        is_shared = any(path.is_relative_to(folder) for folder in project.writable)
        is_users = path.is_relative_to(project.root) and (
            f"{bench.workspace.top}/{path.relative_to(project.root)}" in built
        )
        if is_shared or is_users:
            raise InputError(
                f"{place}: the run uses {path}, not the one built in hotloop's private copy, so no change could "
                "show. Name it by a relative path, in the command and in any RPATH or LD_LIBRARY_PATH."
            )
    static = [name for name, binary in built.items() if binary.is_static]
    # A job script may run a copy of the program, in a folder of its own.
    unbuilt = bench.original.build.tree.keys() - built.keys()
    if built and not static and not bench.in_tree(done.activity.loaded, done.sandbox) - unbuilt:
        names = ", ".join(
            os.path.relpath(done.sandbox.copy.base / name, done.sandbox.folder) for name in sorted(built)[:4]
        )
        raise InputError(
            f"{place}: the run uses nothing that the build makes ({names}), so no change could show."
        )


def require_guardable(bench: Bench, command: str, place: str) -> None:
    """A static binary's writes cannot be watched, so it must have no way to the user's files."""
    static = [name for name, binary in _binaries(bench.original).items() if binary.is_static]
    if not static:
        return
    real = os.fsencode(bench.project.root)
    texts = [bench.original.build.products[name].content.read_bytes() for name in static]
    texts += map(os.fsencode, (bench.project.fill(text) for text in (command, *bench.project.env.values())))
    leads = [str(path) for path in bench.workspace.pristine.outside if path not in bench.project.link]
    if any(real in text.replace(bench.workspace.store.home, b"") for text in texts):
        leads.append(str(bench.project.root))
    if leads:
        raise InputError(
            f"{place}: {os.path.basename(static[0])} is linked statically, so hotloop cannot keep it from writing "
            f"to {leads[0]}, where a link or an absolute path leads. Link it dynamically, use relative paths, or "
            "list the link under `link` if it is only read."
        )


def identity(bench: Bench, variant: Variant, run_reads: frozenset[str]) -> str:
    """Equal for variants that run the same code on the same input, which need only one timing."""
    project, recipe = bench.project, variant.recipe
    filled = [
        (name, entry.digest)
        for name, entry in bench.laid_out(variant).items()
        if isinstance(entry, File) and entry != bench.workspace.pristine.tree.get(name)
        if name not in variant.build.products or entry != variant.build.tree[name]
        if name in run_reads
    ]
    parts = (
        *sorted(filled),
        sorted((name, binary.digest) for name, binary in _binaries(variant).items()),
        sorted((name, file.digest) for name, file in variant.build.products.items() if name in run_reads),
        [project.fill(text, recipe.knobs) for text in (project.run, *project.env.values())],
        sorted(recipe.env.items()),
        # With no binary to go by, only equal recipes are known to be equal.
        "" if _binaries(variant) else recipe.digest,
    )
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _processor() -> str:
    """Stored contexts hold a digest of exactly this text."""
    lines = Path("/proc/cpuinfo").read_text(errors="replace").splitlines()
    names = [line for line in lines if line.startswith(("model name", "cpu\t", "CPU part"))]
    return f"{platform.machine()} {names[:1]} {usable_processors()}"


def context(bench: Bench, run_reads: frozenset[str], fitness: str) -> str:
    """Changes whenever earlier timings stop being valid, but not with files that nothing reads, such as logs."""
    project, build = bench.project, bench.original.build
    used = run_reads | bench.in_tree(build.all_read, bench.workspace.sandbox(0))
    pristine = bench.workspace.pristine
    files = sorted(
        (name, entry.digest)
        for name, entry in pristine.tree.items()
        if isinstance(entry, File) and name not in build.products and name not in pristine.leftovers
        if name in used or is_source_text(name)
    )
    compilers = sorted({(call.compiler, os.stat(call.compiler).st_mtime_ns) for call in build.calls})
    linked = [(path, path.stat().st_mtime_ns) for path in (*project.link, *pristine.outside) if path.exists()]
    files += sorted((str(path), state) for path, state in pristine.bulk.items())
    commands = [project.fill(project.build), project.whole_build, project.fill(project.run), project.run]
    settings = (commands, sorted(project.env.items()), project.timer, project.check, project.timeout)
    defaults = sorted(
        (name, choices.default) for name, choices in {**project.parameters, **project.knobs}.items()
    )
    inherited = sorted(
        item for item in os.environ.items() if _INFLUENTIAL.match(item[0]) and item[0] not in _SET_ON_IMPORT
    )
    parts = (files, compilers, linked, settings, defaults, inherited, fitness, _processor())
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
