"""The result of `judge` in the terminal."""

from rich.text import Text

from hotloop.reporting import phrases
from hotloop.reporting.terminal.check_text import print_check
from hotloop.reporting.terminal.console import console, print_table
from hotloop.results.verdicts.judgement import JudgedHunk, Judgement

_MOST_MASKS = 6
_STYLES = {"faster": "bold green", "slower": "bold red", "wrong": "bold red", "inconclusive": "bold yellow"}


def scope(judgement: Judgement) -> str:
    commands = ", ".join(f"`{command}`" for command in judgement.checked)
    advice = " Add others under `also_check` in hotloop.yaml." if len(judgement.checked) == 1 else ""
    return f"Checked on these inputs only: {commands}.{advice}"


def own_gain(hunk: JudgedHunk) -> str:
    gain = hunk.speedup
    return f"{gain.estimate:.2f}× ({gain.low:.2f} to {gain.high:.2f})" if gain else ""


def print_judgement(judgement: Judgement) -> None:
    out = console()
    figure = f": {phrases.interval(judgement.speedup)}" if judgement.pairs and judgement.speedup else ""
    out.print()
    out.print(Text.assemble((str(judgement.verdict), _STYLES.get(judgement.verdict, "bold")), figure))
    out.print(judgement.summary)
    for difference in judgement.differences:
        out.print(f"\n{difference.place}: `{difference.command}`:\n{difference.message}")
    if len(judgement.hunks) > 1:
        out.print()
        rows = [(f"{it.file}:{it.line}", it.verdict, own_gain(it), it.message) for it in judgement.hunks]
        print_table(out, ("hunk", "verdict", "own gain", ""), rows)
    out.print()
    if judgement.check:
        out.print(scope(judgement))
        print_check(out, judgement.check, _MOST_MASKS)
    for note in judgement.notes:
        out.print(note)
    if judgement.report:
        out.print(f"Report: {phrases.near(judgement.report)}")
