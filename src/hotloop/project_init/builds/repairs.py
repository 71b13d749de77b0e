"""Changes to a build command that answer what a failed build printed. No file is edited."""

import os
import re
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from hotloop.lab.toolchain.identity import driven_language
from hotloop.project_init.builds.makefiles import assignments, makefile_of
from hotloop.project_init.builds.plan import BuildPlan, compiler_for
from hotloop.project_init.folder import SourceFolder

_COMPILER = re.compile(
    r"(mpii?|pg|nv|xl|arm|cray)?(i?cc|CC|cxx|c\+\+|c|f(77|90|95)?|i?fort(ran)?|ftn)(_r)?"
    r"|(g(cc|\+\+|fortran|77|95)|clang(\+\+)?|flang|(mpi)?(ic[px]+|icpc|ifx))(-[\w.]+)?"
)
_MISSING = re.compile(r"([\w./+-]+): (?:No such file or directory|(?:[Cc]ommand )?not found)")
_UNKNOWN_OPTION = re.compile(r"unrecognized (?:command.line|debug output) (?:option|level) [‘'](\S+?)[’']")
_FOREIGN_OPENMP = re.compile(r"-(q|fi|x)?openmp(=\w+)?|-mp(=\w+)?|-qsmp=omp")
_FOREIGN_OPTION = re.compile(r"-x(?i:host|core-\w+|avx\w*|sse[\w.]*)|-ipo?")
_SAME_OPTION = {"-fast": "-O3", "-fpp": "-cpp", "-r8": "-fdefault-real-8", "-i8": "-fdefault-integer-8"}
_LENIENCE = (
    (r"(Type|Rank) mismatch", "fortran", "-fallow-argument-mismatch"),
    (r"Line truncated", "fortran", "-ffree-line-length-none"),
    (r"BOZ literal", "fortran", "-fallow-invalid-boz"),
    (r"Illegal preprocessor directive", "fortran", "-cpp"),
    (r"multiple definition of .*\n?.*\.bss", "c", "-fcommon"),
)
_LACKS = (
    (r"\bAX_[A-Z_]+", "Install autoconf-archive, whose macros it uses"),
    (r"\bPKG_CHECK_MODULES", "Install pkg-config, whose macros it uses"),
    (r"autoreconf: .*not found|LIBTOOL. is undefined|LT_INIT", "Install autoconf, automake and libtool"),
    (r"internal compiler error", "That is a fault in the compiler. Build with another, or another release"),
    (r"\bmpi\w*(\.h|\.mod.)?:.* (No such file|not found)", "Load an MPI module"),
)
_FLAGS = {"fortran": ("FCFLAGS", "FFLAGS"), "c": ("CFLAGS",)}


def _variables(folder: SourceFolder, plan: BuildPlan) -> dict[str, list[str]]:
    if plan.system != "Make":
        return {}
    known = assignments(makefile_of(folder, plan))
    return known | {name: [value] for name, value in plan.variables.items()}


def _other_compiler(folder: SourceFolder, plan: BuildPlan, output: str) -> BuildPlan:
    for missing in _MISSING.findall(output):
        name = os.path.basename(missing)
        if not _COMPILER.fullmatch(name):
            continue
        language = "fortran" if re.search(r"f(77|9\d|x)?(_r)?$|g77|g95", name) else driven_language(name)
        installed = name if shutil.which(name) else compiler_for(language, mpi=name.startswith("mpi"))
        changed = {
            variable: value.replace(missing, installed, 1)
            for variable, values in _variables(folder, plan).items()
            for value in values
            if value.split()[:1] == [missing] and installed != missing
        }
        if changed:
            return plan.setting(changed, f"The makefile names {missing}, which is not installed.")
    return plan


def _other_options(folder: SourceFolder, plan: BuildPlan, output: str) -> BuildPlan:
    unknown = set(_UNKNOWN_OPTION.findall(output))
    if not unknown and not re.search(r"language \S+ not recognized|undefined reference to .omp_", output):
        return plan

    def translated(word: str) -> str:
        if _FOREIGN_OPENMP.fullmatch(word):
            return "-fopenmp"
        return _SAME_OPTION.get(word, "" if word in unknown or _FOREIGN_OPTION.fullmatch(word) else word)

    printed = set(output.split())
    changed = {
        name: " ".join(dict.fromkeys(filter(None, map(translated, words))))
        for name, values in _variables(folder, plan).items()
        for words in map(str.split, values)
        if any(translated(word) != word and (word in printed or word in unknown) for word in words)
        and f"$({name})" not in words
    }
    note = "The makefile's flags are another compiler's. Check that these stand for them."
    return plan.setting(changed, note) if changed else plan


def _lenience(folder: SourceFolder, plan: BuildPlan, output: str) -> BuildPlan:
    """Old code that newer compilers refuse by default."""
    for sign, language, flag in _LENIENCE:
        if not re.search(sign, output) or flag in f"{plan.build} {plan.variables}":
            continue
        note = f"This compiler needs {flag} for it."
        if plan.system == "source files":
            return replace(plan, build=f"{plan.build} {flag}", notes=(*plan.notes, note))
        if plan.system == "CMake":
            name = f"CMAKE_{language.capitalize()}_FLAGS"
            return plan.setting({name: f"{plan.variables.get(name, '')} {flag}".strip()}, note)
        if plan.system == "Autotools":
            flags = {name: f"{plan.variables.get(name, '-g -O2')} {flag}" for name in _FLAGS[language]}
            return plan.setting(flags, note)
        compilers = {
            name: f"{value} {flag}"
            for name, values in _variables(folder, plan).items()
            for value in values
            for command in value.split()[:1]
            if _COMPILER.fullmatch(os.path.basename(command)) and shutil.which(command)
            if driven_language(command) == language and command in output
        }
        if compilers:
            return plan.setting(compilers, note)
    return plan


def _wider_root(folder: SourceFolder, plan: BuildPlan, output: str) -> BuildPlan:
    """A file that the build missed in its copy, and that lies above the project's folder."""
    for name in re.findall(r"(?<![\w/])(?:-I)?((?:\.\./)+[\w+-][\w./+-]*)", output):
        path = Path(os.path.normpath(plan.folder / name))
        above = path.parts.count("..")
        if plan.above < above < len(folder.path.parents) and os.path.exists(folder.path / path):
            return replace(plan, above=above, notes=(*plan.notes, f"The build needs {path}."))
    return plan


def _one_job(folder: SourceFolder, plan: BuildPlan, output: str) -> BuildPlan:
    is_race = plan.system != "CMake" and re.search("No such file|No rule to make|cannot find", output)
    return replace(plan, jobs=1) if is_race else plan


_REPAIRS: tuple[Callable[[SourceFolder, BuildPlan, str], BuildPlan], ...] = (
    _other_compiler,
    _wider_root,
    _other_options,
    _lenience,
    _one_job,
)


def repaired(folder: SourceFolder, plan: BuildPlan, output: str) -> BuildPlan | None:
    return next((better for repair in _REPAIRS if (better := repair(folder, plan, output)) != plan), None)


def advice_on(output: str) -> str:
    """What a failed build lacks, where its output is known not to say so."""
    return next((f"{advice}.\n" for sign, advice in _LACKS if re.search(sign, output)), "")


def with_programs(folder: SourceFolder, plan: BuildPlan) -> BuildPlan | None:
    """For a CMake project that does not build the run's program: its benchmarks, examples or tests, in turn."""
    if plan.system != "CMake" or not plan.configure:
        return None
    options = re.findall(r"(?i)option\s*\(\s*(\w+)", folder.text(plan.folder / "CMakeLists.txt"))
    for kind in ("BENCH", "EXAMPLE", "TEST"):
        if wanted := [name for name in options if kind in name.upper() and name not in plan.variables]:
            return plan.setting({wanted[0]: "ON"}, "By default it does not build the program.")
    return None
