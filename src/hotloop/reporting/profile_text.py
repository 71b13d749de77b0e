"""A profile in the terminal."""

from collections import defaultdict

from hotloop.lab.profiling.profile import Profile
from hotloop.reporting.terminal import console, print_table

_ROWS = 15
_LEAST_SHARE = 0.005


def print_profile(profile: Profile) -> None:
    out = console()
    if not profile.samples:
        out.print("No samples were taken: the run was too short, or the program is linked statically.")
        return
    out.print(f"{profile.samples} samples of {profile.seconds:.2f} s of processor time\n")
    functions = sorted(profile.functions, key=lambda function: -function.share)[:_ROWS]
    rows = [
        (f"{found.share:.1%}", found.name, found.file or found.library or "")
        for found in functions
        if found.share >= _LEAST_SHARE
    ]
    print_table(out, ("share", "function", "in"), rows, numeric=1)

    lines: dict[tuple[str, int], float] = defaultdict(float)
    for stack in profile.stacks:
        for line in stack.lines[:1]:
            lines[line] += stack.share
    hottest = sorted(lines.items(), key=lambda item: -item[1])[:_ROWS]
    if line_rows := [
        (f"{share:.1%}", f"{file}:{line}") for (file, line), share in hottest if share >= _LEAST_SHARE
    ]:
        out.print()
        print_table(out, ("share", "line"), line_rows, numeric=1)
