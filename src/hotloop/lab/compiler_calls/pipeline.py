"""A compiler call split in three, so that `opt` runs a pass pipeline of our choice in the middle."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Command = tuple[str, ...]

# The order of a value's uses steers some passes, and plain bitcode forgets it.
CLANG_FRONT = ("-Xclang", "-disable-llvm-passes", "-Xclang", "-emit-llvm-uselists", "-Qunused-arguments")
CLANG_BACK = ("-Xclang", "-disable-llvm-passes", "-Qunused-arguments")
# flang has no -disable-llvm-passes. A bisection limit of zero skips every optional pass.
FLANG_FRONT = ("-mllvm", "-opt-bisect-limit=0")
NO_OBJECT = ("-S", "-E", "-M", "-MM", "-emit-llvm", "-fsyntax-only", "-x")
"""A call with one of these is not split."""


@dataclass(frozen=True)
class Pipeline:
    passes: str
    """As `opt -passes=` takes it."""
    opt: Command
    """The tool, and the options that the compiler would have set."""
    files: tuple[str, ...]
    """The endings of the paths that it applies to. A call with one such source is split for all."""
    llc: Command = ()
    """The code generator and its options, for flang. clang generates the code itself."""

    def commands(self, argv: Command, sources: Sequence[int], scratch: Path) -> tuple[Command, ...]:
        """What to run for `argv`, whose sources stand at these positions."""
        others = tuple(word for position, word in enumerate(argv) if position not in sources)
        output = _value(argv, "-o")
        only_compiles = "-c" in argv
        commands: list[Command] = []
        last = list(argv)
        for number, position in enumerate(sources):
            source = Path(argv[position])
            target = (output if only_compiles else None) or f"{source.stem}.o"
            read, optimised = (str(scratch / f"{number}.{step}.bc") for step in ("read", "optimised"))
            front = (*(FLANG_FRONT if self.llc else CLANG_FRONT), *_dependency_options(argv, target))
            commands.append((*others, argv[position], *front, "-c", "-emit-llvm", "-o", read))
            commands.append((*self.opt, f"-passes={self.passes}", read, "-o", optimised))
            if self.llc:
                last[position] = target if only_compiles else str(scratch / f"{number}.o")
                commands.append((*self.llc, optimised, "-o", last[position]))
            elif only_compiles:
                commands.append((*others, optimised, *CLANG_BACK, "-o", target))
            else:
                last[position] = optimised
        if not only_compiles:
            commands.append((*last, *(() if self.llc else CLANG_BACK)))
        return tuple(commands)


def _value(argv: Command, option: str) -> str | None:
    for word, following in zip(argv, (*argv[1:], None), strict=True):
        if word.startswith(option):
            return word.removeprefix(option) or following
    return None


def _dependency_options(argv: Command, target: str) -> Command:
    """The build's own dependency file must still name the object, not the bitcode."""
    if "-MD" not in argv and "-MMD" not in argv:
        return ()
    named = _value(argv, "-MT") or _value(argv, "-MQ")
    return (
        *(() if _value(argv, "-MF") else ("-MF", str(Path(target).with_suffix(".d")))),
        *(() if named else ("-MQ", target)),
    )
