"""Finds the pass pipeline that clang or flang runs for a call, and tests that `opt` can stand in for it."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

from hotloop.lab.compiler_calls.calls import CompilerCall
from hotloop.lab.compiler_calls.pipeline import Pipeline
from hotloop.lab.compiler_calls.settings import CompilerSettings
from hotloop.lab.toolchain.identity import identify
from hotloop.lab.toolchain.tools import ask

# `default<O3>` sets these inside its passes, and the printed pipeline leaves them out.
_O3_THRESHOLDS = (
    "-inlinedefault-threshold=250",
    "-locally-hot-callsite-threshold=525",
    "-unroll-threshold-default=300",
)
_COMPILE_TIMEOUT = 600
_NO_CODE = ("SHT_SYMTAB", "SHT_STRTAB", "SHT_NOBITS")


def pipeline_of(call: CompilerCall, level: str) -> Pipeline | str:
    """The unpatched pipeline of a call at `level`, such as `O3`, or why there is none."""
    compiler = identify(call.compiler)
    flang = compiler.family == "flang"
    opt, llc = compiler.llvm_tool("opt"), compiler.llvm_tool("llc") if flang else ""
    if opt is None or llc is None:
        return f"LLVM's {'llc' if opt else 'opt'} of the same release as {compiler.name} is not installed"
    options = _O3_THRESHOLDS if level == "O3" else ()
    printed = []
    if not flang:  # clang's own list also shows what -fno-vectorize and the like change
        empty = ("-mllvm", "-print-pipeline-passes", "-x", "c", "-c", "/dev/null", "-o", "/dev/null")
        tuning = [
            option for option in call.options if re.fullmatch(r"-O.*|-f.*(vectorize|unroll-loops)", option)
        ]
        printed.append([call.compiler, *tuning, *empty])
    printed.append([opt, f"-passes=default<{level}>", "-print-pipeline-passes", "-disable-output"])
    for command in printed:
        passes = ask(command).out.strip()
        if flang and compiler.version < (21,):  # it leaves this pass out, and cannot print its own list
            passes = passes.replace("slp-vectorizer,", "")
        if passes and ask([opt, *options, f"-passes={passes}", "-disable-output"]).ok:
            back = (llc, f"-{level}", "-relocation-model=pic", "-filetype=obj") if flang else ()
            return Pipeline(passes, (opt, *options), (), back)
    return f"{opt} cannot print and read back its pipeline, which needs LLVM 14 or later"


def installed_passes(pipeline: Pipeline) -> frozenset[str]:
    return frozenset(re.findall(r"^  ([\w-]+)", ask([pipeline.opt[0], "--print-passes"]).out, re.M))


def reproduces(pipeline: Pipeline, call: CompilerCall, source: Path) -> bool | str:
    """Whether the split call makes the same code and data as the real one, or why it makes none."""
    with tempfile.TemporaryDirectory(prefix="hotloop-probe-") as scratch:
        made = Path(scratch) / "made.o"
        # Debug information records the command, and unused link options must not become errors.
        alone = replace(call, arguments=(*call.options, "-g0", "-w", "-c", str(source), "-o", str(made)))
        objects = []
        for settings in (CompilerSettings(), CompilerSettings(pipeline=replace(pipeline, files=("",)))):
            for command in settings.commands(alone, call.folder, Path(scratch)):
                answer = ask(command, call.folder, _COMPILE_TIMEOUT)
                if not answer.ok:
                    said = [line for line in answer.err.splitlines() if not line.startswith("BISECT")]
                    return f"{Path(command[0]).name} failed: {' '.join(said[:2])}"
            objects.append(_contents(made))
    return objects[0] == objects[1]


def _contents(made: Path) -> list[bytes]:
    """An object without its symbols' names: opt numbers the private labels that it adds differently."""
    from elftools.elf.elffile import ELFFile

    with made.open("rb") as stream:
        sections = ELFFile(stream).iter_sections()
        return [part.data() for part in sections if part["sh_type"] not in _NO_CODE]
