"""Shows that the user's own command, in a clean copy at another path, builds the confirmed program."""

import os
import re
from collections.abc import Hashable, Mapping
from pathlib import Path

from hotloop.errors import ProgramError
from hotloop.lab.bench import Bench, Variant
from hotloop.lab.builds.binaries import built_binaries
from hotloop.lab.builds.clean_build import clean_build
from hotloop.lab.compiler_calls.calls import CompilerCall
from hotloop.lab.compiler_calls.settings import CompilerSettings, steers_code

IDENTICAL = "In a clean copy, it gave the confirmed program, with the same machine code and data."
SAME_CALLS = "In a clean copy, it made each compiler call of the confirmed build with the same settings."


def _job(call: CompilerCall) -> Hashable:
    return call.folder, call.inputs, call.output


def _code_options(call: CompilerCall) -> list[str]:
    """Last first, since the last of each counts. A profile is judged by the counts that were read."""
    options = (
        word for word in reversed(call.options) if steers_code(word) and not re.search("profile|mllvm", word)
    )
    return list(dict.fromkeys(options))


def _is_same(call: CompilerCall, original: CompilerCall, settings: CompilerSettings) -> bool:
    wanted = settings.applied_to(original)
    return (
        os.path.basename(call.compiler) == os.path.basename(wanted.compiler)
        and _code_options(call) == _code_options(wanted)
        and set(wanted.arguments[len(original.arguments) :]) <= set(call.arguments)
        and settings.profile_guided <= any(word.startswith("-fprofile-use") for word in call.arguments)
        and settings.links_huge_static(call) <= any("huge_static" in word for word in call.arguments)
    )


def _guided(calls: Mapping[CompilerCall, frozenset[str]]) -> int:
    return sum(any(path.endswith(".gcda") for path in read) for read in calls.values())


def prove(
    bench: Bench, confirmed: Variant, settings: CompilerSettings, files: Mapping[Path, bytes], command: str
) -> str:
    """What the build with these files showed. Raises ProgramError, with the reason, if it is another program.

    A build that writes its date or its flags into the program never gives the same bytes twice. Then the calls
    decide.
    """
    originals = {_job(call): call for call in confirmed.build.calls}

    def objection(call: CompilerCall) -> str | None:
        original = originals.get(_job(call))
        # A pipeline's calls are not the build's own, so only the program can show it.
        if original is None or settings.pipeline_in_use or _is_same(call, original, settings):
            return None
        name = os.path.relpath(call.output or call.sources[0], bench.root)
        return f"the call that makes {name} did not get the settings after its own options"

    build = clean_build(bench, files, command, confirmed.recipe.knobs, objection)
    programs = built_binaries(confirmed.build.products)
    if programs and programs == built_binaries(build.products):
        return IDENTICAL
    if settings.pipeline_in_use or not originals or originals.keys() - set(map(_job, build.calls)):
        raise ProgramError("the build gave another program")
    if _guided(build.calls) < _guided(confirmed.build.calls):
        raise ProgramError("the compiler did not find the profile")
    return SAME_CALLS
