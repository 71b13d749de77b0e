"""Turns each compiler call of the user's build, for whichever compiler, into an instrumenting one of LLVM's."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from hotloop.lab.compiler_calls.calls import CompilerCall
from hotloop.lab.compiler_calls.pipeline import Command
from hotloop.lab.compiler_calls.settings import CompilerSettings
from hotloop.lab.toolchain.identity import driven_language, source_language
from hotloop.modelling.taint.llvm.toolchain import HERE, Llvm

# Options that say what the program means or where its parts are. All others only tune it, and are left out.
_KEPT = (
    r"-[IDULl].*|-o(?!pt-).*|-c|-S|-r|-shared|-rdynamic|-pthread|-Wl,.*|-Xlinker|-rpath|-x(c|c\+\+|none)?|"
    r"-isysroot|--sysroot.*|-fopenmp"
)
_KEPT_FOR_C = re.compile(
    rf"{_KEPT}|-M(M?D|[PG]|[FTQ].*)|-Wp,.*|-i(nclude|macros|system|quote|dirafter).*|-std=.*|-ansi|-nostd.*|-[uzT]|"
    r"-m(arch=.*|(no-)?(sse|ssse|avx|fma|bmi|aes|popcnt|f16c).*|cmodel=.*)|"
    r"-f(no-)?(common|exceptions|rtti|wrapv|(un)?signed-char|short-enums|strict-aliasing|gnu89-inline|ms-extensions)"
)
_KEPT_FOR_FORTRAN = re.compile(
    rf"{_KEPT}|-J.*|-module-dir|-(no)?cpp|-f(fixed|free)-form|-ffixed-line-length[-=]\w+|-fconvert=.*|"
    r"-fdefault-(real|double|integer)-8|-f(no-)?(backslash|underscoring|automatic)|-mcmodel=.*"
)
_RENAMED = {
    **dict.fromkeys(
        ("-qopenmp", "-openmp", "-fiopenmp", "-mp", "-fopenmp=libomp", "-fopenmp=libgomp"), "-fopenmp"
    ),
    "-fpp": "-cpp",
    "-Mpreprocess": "-cpp",
    "-module": "-module-dir",
    "-r8": "-fdefault-real-8",
    "-i8": "-fdefault-integer-8",
    "-free": "-ffree-form",
    "-fixed": "-ffixed-form",
}
_GNU_OPENMP = re.compile(r"-lgomp|.*/libgomp\.(so[.\d]*|a)")
_GNU_FORTRAN = re.compile(r"-lgfortran|.*/libgfortran\.(so[.\d]*|a)")

_ALWAYS = ("-fPIC", "-gline-tables-only")
_FOR_FORTRAN = ("-O1",)  # above this, flang takes far longer to build than a small run can win back
_FOR_C = (
    *("-O2", "-w", "-Qunused-arguments", "-U_FORTIFY_SOURCE", "-Xclang", "-disable-lifetime-markers"),
    # gcc only warns of these.
    *("-Wno-implicit-function-declaration", "-Wno-implicit-int", "-Wno-int-conversion", "-Wno-return-type"),
    *("-Wno-incompatible-function-pointer-types", "-Wno-c++11-narrowing", "-Wno-register"),
    *("-Wno-reserved-user-defined-literal", "-Wno-non-pod-varargs"),
    *("-idirafter", str(HERE / "include"), "-include", str(HERE / "include" / "own_strings.h")),
)


def include_folders(call: CompilerCall) -> Iterator[Path]:
    for option, *value in call.parts:
        if found := re.fullmatch(r"(?:-I|-isystem)(.*)", option):
            yield call.folder / (value[0] if value else found[1])


def _translated(call: CompilerCall, is_fortran: bool) -> Iterator[str]:
    for option, *value in call.parts:
        option = _RENAMED.get(option, option)
        if _GNU_OPENMP.fullmatch(option):
            yield "-fopenmp"
        elif not option.startswith("-") or (_KEPT_FOR_FORTRAN if is_fortran else _KEPT_FOR_C).fullmatch(
            option
        ):
            yield from (option.replace("-ffixed-line-length-", "-ffixed-line-length="), *value)


def _by_language(call: CompilerCall, scratch: Path) -> Iterator[CompilerCall]:
    """gfortran also compiles the C files that it is given beside Fortran ones. flang does not."""
    languages = {name: source_language(name) for name in call.inputs}
    others = [name for name, language in languages.items() if language in ("c", "c++")]
    if not (others and "fortran" in languages.values()):
        yield call
        return
    objects = {
        name: str(scratch / f"{n}.o" if call.links else f"{Path(name).stem}.o")
        for n, name in enumerate(others)
    }
    options = tuple(word for word in call.options if not word.startswith("-std="))
    for name, target in objects.items():
        yield replace(call, arguments=(*options, "-c", name, "-o", target))
    rest = (objects.get(word, word) for word in call.arguments if call.links or word not in objects)
    yield replace(call, arguments=tuple(rest))


@dataclass(frozen=True)
class Instrumenter:
    llvm: Llvm
    label_bytes: int
    plugin: Path
    runtime: Path
    libraries: str
    openmp_header: Path

    def command(self, call: CompilerCall) -> Command:
        driver = driven_language(call.compiler)
        languages = {source_language(source) for source in call.sources}
        language = (
            "fortran" if "fortran" in languages else "c" if languages and driver == "fortran" else driver
        )
        is_fortran = language == "fortran"
        words = list(_translated(call, is_fortran))
        mode = ["--driver-mode=g++"] if language == "c++" else []
        return (
            "env",
            f"HOTLOOP_TAINT_ROUTINES={HERE / 'routines.txt'}",
            f"HOTLOOP_TAINT_LABEL_BYTES={self.label_bytes}",
            self.llvm.compiler(language),
            *(self._modules(call) if is_fortran else mode),
            *words,
            *((*_ALWAYS, f"-fpass-plugin={self.plugin}") if call.compiles else ()),
            *((*_FOR_FORTRAN, f"-I{self.openmp_header}") if is_fortran else _FOR_C),
            *(self._libraries(words, driver) if call.links and "-r" not in words else ()),
        )

    def _modules(self, call: CompilerCall) -> Iterator[str]:
        for folder in include_folders(call) if call.compiles else ():
            if (folder / "mpif.h").is_file():
                yield f"-I{self.llvm.mpi_module(folder / 'mpif.h')}"

    def _libraries(self, words: Sequence[str], driver: str) -> Iterator[str]:
        # The runtime points into each instrumented library until the process ends.
        yield f"-Wl,--no-as-needed,{self.runtime},-z,nodelete,-rpath,{self.libraries}"
        yield f"-L{self.libraries}"
        if self.llvm.flang and (driver == "fortran" or any(map(_GNU_FORTRAN.fullmatch, words))):
            yield from (
                ("-lFortranRuntime", "-lFortranDecimal") if self.llvm.major < 21 else ("-lflang_rt.runtime",)
            )
            yield "-lm"


@dataclass(frozen=True)
class InstrumenterSettings(CompilerSettings):
    instrumenter: Instrumenter = field(kw_only=True)

    def commands(self, call: CompilerCall, root: Path, scratch: Path) -> tuple[Command, ...]:
        return tuple(map(self.instrumenter.command, _by_language(call, scratch)))


def instrumenting(llvm: Llvm, label_bytes: int) -> InstrumenterSettings:
    return InstrumenterSettings(
        instrumenter=Instrumenter(
            llvm, label_bytes, llvm.plugin(), llvm.runtime(label_bytes), llvm.libraries, llvm.openmp_header()
        )
    )
