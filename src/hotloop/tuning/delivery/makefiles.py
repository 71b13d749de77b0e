"""Edits makefiles: extends the variables that the compiling recipes use, or else the recipes themselves.

`override` at a makefile's end holds whatever came before: `CC ?=`, the environment, or make's command line.
"""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from hotloop.lab.compiler_calls.settings import steers_code
from hotloop.lab.compiler_calls.wrapper import NATIVE
from hotloop.tuning.delivery.edits import PURPOSE, BuildEdits, EditRequest
from hotloop.tuning.delivery.make_database import MakeRecipe, MakeRun
from hotloop.tuning.delivery.shell import ShellWord, calls_compiler, simple_commands

_BEST_NAMES_FIRST = (r"(C|CXX|F|FC|F77|F90|LD)FLAGS", r"(?!.*(PP|DEP|INC)).*(FLAG|OPT).*", r".*FLAG.*")


def _variable(request: EditRequest, words: list[ShellWord], spans: list[tuple[str, int, int]]) -> str | None:
    """The one that can put the wrapper before this command, or flags after its own."""
    heads = [name for name, start, end in spans if start == words[0].start and end >= words[0].end]
    if request.wrapped:
        return heads[0] if heads else None
    own = max(word.end for word in words if word is words[0] or steers_code(word.text))
    late = [name for name, start, end in spans if start >= words[0].start and end >= own]
    named = (name for pattern in _BEST_NAMES_FIRST for name in late if re.fullmatch(pattern, name, re.I))
    return next(named, None) or next((name for name in heads if name in late), None)


def _in_recipe(request: EditRequest, recipe: MakeRecipe, words: list[ShellWord]) -> BuildEdits:
    if not recipe.file or (text := request.text(path := recipe.file.resolve())) is None:
        return BuildEdits()
    start = sum(len(line) + 1 for line in text.split("\n")[: recipe.line - 1])
    spelled = re.compile(r"(?:\s|\\\n)+".join(re.escape(word.text) for word in words))
    if not (found := spelled.search(text, start)):
        return BuildEdits()
    if request.wrapped:
        return BuildEdits(frozenset({(path, found.start(), f"$({request.prefix}_WRAPPER) ")}))
    return BuildEdits(frozenset({(path, found.end(), f" $({request.prefix}_FLAGS)")}))


def _sources_of(request: EditRequest, makefile: Path) -> list[Path]:
    """The makefile if it is the user's, and the template that a configure script makes it from."""
    own = [makefile] if request.text(makefile.resolve()) is not None else []
    templates = [makefile.with_name(f"{makefile.name}.in")]
    if not own:
        read = map(Path, sorted(request.bench.original.build.read))
        templates += [path for path in read if path.stem == makefile.name]
    templates = [path for path in templates if request.text(path.resolve()) is not None][:1]
    # automake writes the template too, and would drop an edit without a word.
    return [] if any(path.with_suffix(".am").exists() for path in templates) else own + templates


def _escaped(flag: str) -> str:
    return shlex.quote(flag).replace("$", "$$").replace("#", r"\#")


def _flag_lines(request: EditRequest) -> Iterator[str]:
    prefix = request.prefix
    yield f"# {PURPOSE} `make {prefix}_FLAGS=` builds without them."
    if request.native:
        yield from (f"# {NATIVE}", f"{prefix}_NATIVE = {' '.join(request.native)}")
    yield f"{prefix}_FLAGS = {' '.join(request.spelled(f'$({prefix}_NATIVE)', _escaped))}"


def _closing_lines(
    request: EditRequest, makefile: Path, names: set[str], shared: Path | None
) -> Iterator[str]:
    def reached(path: Path) -> str:
        return f"$(dir $(firstword $(MAKEFILE_LIST))){os.path.relpath(path, makefile.parent.resolve())}"

    prefix = request.prefix
    if not request.wrapped:
        yield from [f"include {reached(shared)}"] if shared else _flag_lines(request)
        yield from (f"override {name} += $({prefix}_FLAGS)" for name in sorted(names))
        return
    yield f"# {PURPOSE} `make {prefix}_WRAPPER=` builds without them."
    yield f"{prefix}_WRAPPER := '$(abspath {reached(request.wrapper)})'"
    yield from (f"override {name} := $({prefix}_WRAPPER) $({name})" for name in sorted(names))
    if request.train:
        target = f"{request.name}-profile"
        yield from ("", f".PHONY: {target}", f"{target}: ; {reached(request.train)}")


def edit_makefiles(request: EditRequest, runs: Sequence[MakeRun], *, prefer_recipes: bool) -> BuildEdits:
    edits = BuildEdits()
    variables: dict[Path, set[str]] = defaultdict(set)
    for run in runs:
        written = ((it, words) for it in run.recipes for words in simple_commands(it.text))
        for recipe, words in written:
            text, spans = run.expanded(" ".join(word.text for word in words))
            for command in simple_commands(text):
                if calls_compiler(command, request.compiler):
                    name, in_recipe = _variable(request, command, spans), _in_recipe(request, recipe, words)
                    names = variables[Path(os.path.normpath(run.makefile))]
                    # Flags in the compiler's own variable would stand twice in most commands.
                    is_plain = name and (request.wrapped or re.search("FLAG|OPT", name, re.I))
                    if name and (not in_recipe or (is_plain and not prefer_recipes)):
                        names.add(name)
                    else:
                        edits |= in_recipe
    shared = request.folder / "flags.mk" if len(variables) > 1 and not request.wrapped else None
    if shared:
        edits |= BuildEdits(added={shared: "".join(f"{line}\n" for line in _flag_lines(request))})
    for makefile, names in variables.items():
        if not (paths := _sources_of(request, makefile)):
            return BuildEdits()
        for path in paths:
            edits |= request.appending(path, _closing_lines(request, makefile, names, shared))
    return edits
