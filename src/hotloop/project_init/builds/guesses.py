"""The ways in which a folder might be built, likeliest first, judging by its files."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import PurePosixPath

from hotloop.lab.toolchain.identity import source_language
from hotloop.project_init.builds.bare_sources import loose_builds
from hotloop.project_init.builds.makefiles import MAKEFILES, assignments, makefile_text
from hotloop.project_init.builds.plan import GIVEN, BuildPlan, usable_cores
from hotloop.project_init.folder import SourceFolder

Way = tuple[BuildPlan, ...]
"""One choice that a user could make, and then what to fall back on without asking again."""

_DEEPEST = 3
_MOST_WAYS = 8
_OWN_CONFIGURE = {
    "configure": "bash",
    "configure.sh": "bash",
    "configure.py": "python3",
    "configure.pl": "perl",
}
_SCRIPT = re.compile(r"(build|compile|make|mk)([-_]\w+)?(\.(sh|bash|csh))?|Allw?make", re.IGNORECASE)
_REACHES_OUT = re.compile(
    r"(?m)^[^#\n]*(?<![\w.-])(s(batch|alloc|run|cancel)|q(sub|del)|b(sub|kill)|ssh|scp|rsync|sudo|docker|podman"
    r"|p?kill|killall|git +push)(?=\s)"
)
"""What a script does through these, no private copy holds back."""
_OTHER_MAKEFILE = re.compile(r"[Mm]akefile[._-](?:.*[._-])?(gnu|gcc|gfortran|linux|unix|serial|omp|openmp)")
_LIKELY = re.compile(
    r"src|source|code|build|serial|cpu|c|cpp|fortran|(omp|openmp)([-_]thread\w*)?", re.IGNORECASE
)
_UNLIKELY = re.compile(r"test|example|tool|util|script|contrib|port|lib", re.IGNORECASE)
_UNFIT = re.compile(r"^(docs?|man|tex|paper)$|cuda|^hip|sycl|opencl|acc$|offload|gpu|python", re.IGNORECASE)


def _make(folder: SourceFolder, place: PurePosixPath, command: str, file: PurePosixPath) -> BuildPlan:
    # Hand-written makefiles seldom say which Fortran module needs which, and then fail only now and then.
    has_fortran = any(source_language(source.name) == "fortran" for source in folder.sources)
    plan = BuildPlan("Make", place, command, jobs=1 if has_fortran else usable_cores())
    text = makefile_text(folder, file)
    known = assignments(text)
    for stem, selector in re.findall(r"\$[({](\w+_)\$[({](\w+)[)}][)}]", text):
        choice = next((name for name in ("GNU", "gnu", "GCC", "gcc") if stem + name in known), None)
        if choice and selector not in known:
            return plan.setting({selector: choice}, f"The makefile picks its flags by {selector}.")
    return plan


def _cmake(folder: SourceFolder, place: PurePosixPath) -> Iterator[Way]:
    variables = {"CMAKE_BUILD_TYPE": "Release"}
    commands = "cmake --build {tree}", "cmake -S . -B {tree}"
    fresh = BuildPlan("CMake", place, *commands, variables, usable_cores(), tree=_new_tree(folder, place))
    caches = [file for file in folder.files if file.name == "CMakeCache.txt" and file.is_relative_to(place)]
    configured = []
    for cache in sorted(caches, key=lambda cache: "debug" in str(cache).lower()):
        home = re.search(r"^CMAKE_HOME_DIRECTORY:INTERNAL=(.*)", folder.text(cache), re.MULTILINE)
        if home and (folder.path / home[1]).resolve() == folder.path / place:
            tree = shlex.quote(str(cache.parent.relative_to(place)))
            note = f"It keeps the settings in {cache}."
            configured.append(
                BuildPlan("CMake", place, f"cmake --build {tree}", jobs=usable_cores(), notes=(note,))
            )
    yield from ((plan, fresh) for plan in configured)
    if not configured:
        yield (fresh,)


def _new_tree(folder: SourceFolder, place: PurePosixPath) -> str:
    return "build-hotloop" if place / "build" in folder.names_in else "build"


def _without_manuals(folder: SourceFolder, plan: BuildPlan) -> BuildPlan:
    """Manuals need TeX or Doxygen, and take time. They can be left out where the top folder only lists others."""
    text = folder.text(plan.folder / "Makefile.am")
    listed = " ".join(assignments(text).get("SUBDIRS", ())).split()
    code = [
        name for name in listed if any(file.is_relative_to(plan.folder / name) for file in folder.sources)
    ]
    has_manual = any(_UNFIT.search(name) for name in listed)
    if not (has_manual and code) or re.search(r"_PROGRAMS|LIBRARIES|SUBDIRS.*[$@+]", text, re.MULTILINE):
        return plan
    jobs = f" -j{plan.jobs}" if plan.jobs > 1 else ""
    return replace(plan, build=" && ".join(f"make{jobs} -C {shlex.quote(name)}" for name in code), jobs=1)


def _configured(folder: SourceFolder, place: PurePosixPath, names: set[str]) -> Iterator[BuildPlan]:
    recipe = "".join(folder.text(place / name) for name in ("configure.ac", "configure.in") if name in names)
    script = next((name for name in _OWN_CONFIGURE if name in names), None)
    if not script and not recipe:
        return
    configure = f"./{script or 'configure'}"
    # A zip archive loses a file's mode, and many systems have no `python` for its first line to name.
    if script and (script.endswith(".py") or not os.access(folder.path / place / script, os.X_OK)):
        configure = f"{_OWN_CONFIGURE[script]} {configure}"
    # With shared libraries, libtool hides each program behind a script and compiles everything twice.
    configure += " --disable-shared" if re.search("LT_INIT|PROG_LIBTOOL", recipe) else ""
    plan = replace(_make(folder, place, "make", place / "Makefile.in"), system="Autotools", variables={})
    plan = _without_manuals(folder, plan)
    if script:
        yield replace(plan, configure=configure, system="Autotools" if recipe else "a configure script")
        return
    yield replace(plan, configure=f"autoreconf -fi && {configure}")
    for name in sorted(names & {"autogen.sh", "bootstrap", "bootstrap.sh"}):
        yield replace(plan, configure=f"bash {name} && {configure}")


def _documented(folder: SourceFolder, plan: BuildPlan) -> Iterator[BuildPlan]:
    """`make` with the targets and variables that the README gives it, where they only build."""
    for document in (file for file in folder.documents if file.parent in (plan.folder, PurePosixPath())):
        for words in re.findall(
            r"^[\s$>`]*make((?: +[\w=./+-]+)+)[ `]*$", folder.text(document), re.MULTILINE
        )[:3]:
            if not re.search(r"install|clean|test|check|bench|run|doc|dist|download|fetch|help|-j", words):
                yield replace(plan, build=f"make{words}", notes=(f"This is the command in {document}.",))


def _ways_in(folder: SourceFolder, place: PurePosixPath) -> Iterator[Way]:
    names = folder.names_in[place]
    makefile = next((place / name for name in MAKEFILES if name in names), None)
    configured = tuple(_configured(folder, place, names))
    if makefile and "CMakeCache.txt" not in names:
        plan = _make(folder, place, "make", makefile)
        # As it stands first, since configuring again would lose the choices that the user made.
        is_safe = not _REACHES_OUT.search(makefile_text(folder, makefile))
        yield plan, *configured, *(_documented(folder, plan) if is_safe else ())
    elif configured:
        yield configured
    if "CMakeLists.txt" in names and re.search(
        r"(?im)^\s*project\s*\(", folder.text(place / "CMakeLists.txt")
    ):
        yield from _cmake(folder, place)
    if "meson.build" in names and "project(" in folder.text(place / "meson.build"):
        commands = "ninja -C {tree}", "meson setup {tree} --buildtype=release"
        yield (BuildPlan("Meson", place, *commands, tree=_new_tree(folder, place)),)
    if "fpm.toml" in names and shutil.which("fpm"):
        tests = "" if (folder.path / place / "app").is_dir() else " --tests"
        yield (BuildPlan("fpm", place, f"fpm build --profile release{tests}"),)
    for name in sorted(names):
        if _OTHER_MAKEFILE.fullmatch(name):
            yield (_make(folder, place, f"make -f {shlex.quote(name)}", place / name),)
        elif _SCRIPT.fullmatch(name) and (text := folder.text(place / name)):
            shell = "csh" if "csh" in text.partition("\n")[0] else "bash"
            if (name.endswith("sh") or re.match(r"#!.*sh\b", text)) and not _REACHES_OUT.search(text):
                yield (BuildPlan("a script", place, f"{shell} {shlex.quote(name)}"),)


def _rank(place: PurePosixPath) -> tuple[bool, int, int]:
    likely = sum(bool(_LIKELY.fullmatch(part)) for part in place.parts)
    return any(map(_UNLIKELY.search, place.parts)), len(place.parts) - likely, len(place.parts)


def likely_builds(folder: SourceFolder, named: Sequence[PurePosixPath] = ()) -> list[Way]:
    """`named` are the paths in the run command. The folders on the way to them come first, from the top down."""
    near = {place for path in named for place in path.parents if place in folder.names_in}
    fit = (
        place
        for place in sorted(folder.names_in.keys() - near)
        if len(place.parts) <= _DEEPEST and not any(map(_UNFIT.search, place.parts))
    )
    places = (*sorted(near, key=lambda place: (len(place.parts), place)), *sorted(fit, key=_rank))
    ways = list(islice((way for place in places for way in _ways_in(folder, place)), _MOST_WAYS))
    if any(re.search("build|bld", str(path.parent), re.IGNORECASE) for path in named):
        ways.sort(key=lambda way: way[0].system not in ("CMake", "Meson") or way[0].folder not in near)
    return ways or list(loose_builds(folder))


def is_clear(ways: Sequence[Way]) -> bool:
    """Whether the first has no rival in as likely a folder."""
    return bool(ways) and all(_rank(way[0].folder) > _rank(ways[0][0].folder) for way in ways[1:])


def after_configure(
    folder: SourceFolder, configure: str, made: Sequence[PurePosixPath], found: Sequence[Way]
) -> list[Way]:
    """The build that follows the user's own `configure`, judging by the files that it made."""
    tools = {
        "CMakeCache.txt": "cmake --build",
        "build.ninja": "ninja -C",
        **dict.fromkeys(MAKEFILES, "make -C"),
    }
    files = sorted(
        (len(file.parts), list(tools).index(file.name), file) for file in made if file.name in tools
    )
    if not files:  # it wrote a file for a makefile to include
        makes = (plan for way in found for plan in way if plan.system == "Make")
        builds = list(dict.fromkeys(plan.build_command for plan in makes))[:1] or ["make"]
        return [(BuildPlan(GIVEN, PurePosixPath(), builds[0], configure),)]
    file = files[0][2]
    command = f"{tools[file.name]} {shlex.quote(str(file.parent))}".removesuffix(" -C .")
    jobs = _make(folder, file.parent, "make", file).jobs if file.name in MAKEFILES else usable_cores()
    system = "CMake" if file.name == "CMakeCache.txt" else GIVEN
    return [(BuildPlan(system, PurePosixPath(), command, configure, jobs=jobs),)]
