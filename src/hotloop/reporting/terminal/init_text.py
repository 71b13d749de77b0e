"""The result of `init` and `doctor` in the terminal."""

import os
import shlex
from pathlib import Path

from hotloop.project.durations import format_duration
from hotloop.project_init.draft import ProjectDraft, as_yaml
from hotloop.project_init.features import Diagnosis
from hotloop.reporting import phrases
from hotloop.reporting.terminal.check_text import print_length_advice
from hotloop.reporting.terminal.console import console, print_table

_FEW_NUMBERS = 20


def next_command(name: str, draft: ProjectDraft) -> str:
    folder = os.path.relpath(Path(draft.file).parent)
    return shlex.join(["hotloop", name, *[folder] * (folder != ".")])


def print_draft(draft: ProjectDraft) -> None:
    out = console()
    out.print(f"\nWrote {os.path.relpath(draft.file)}:\n", style="bold")
    for line in as_yaml(draft).splitlines()[1:]:
        out.print(f"  {line}".rstrip(), style="dim" if line.startswith("#") else "")
    out.print(f"\nThe build takes {format_duration(draft.build_seconds)}.")
    if draft.problem or not draft.check or draft.run_seconds is None:
        return
    out.print(f"The run printed:\n{draft.last_lines}")
    out.print(phrases.compared(draft.check))
    if not draft.check.full_values and draft.check.numbers < _FEW_NUMBERS:
        out.print("Make sure that a wrong result would show in those, or in the exit status.", style="yellow")
    print_length_advice(out, draft.run_seconds)
    out.print(f"Next: {next_command('tune', draft)} --budget 5m", style="bold")


def print_diagnosis(diagnosis: Diagnosis) -> None:
    out = console()
    rows = [
        ("yes" if feature.works else "NO", feature.name, feature.used_for, feature.detail)
        for feature in diagnosis.features
    ]
    print_table(out, ("works", "feature", "used for", "with"), rows)
    for feature in diagnosis.features:
        if feature.with_root:
            out.print(f"\nFor {feature.name}:", style="bold")
            out.print(f"  with root (Debian, Ubuntu): {feature.with_root}")
            out.print(f"  without: look in `module avail`, or {feature.without_root}")
    out.print()
    out.print(
        "hotloop can tune here. Start with `hotloop init` in your project."
        if diagnosis.can_tune
        else "hotloop cannot build or time here. `survey`, `view`, `query` and `fit` need no compiler."
    )
