"""Writes reference/commands.md from the command line's own help. Run it with `make docs`."""

from collections.abc import Iterator
from pathlib import Path

from typer.main import get_command

from hotloop.cli import COMMANDS, GROUPS, application

PAGE = Path(__file__).with_name("reference") / "commands.md"
_OPENING = """# Commands

<!-- Written by `make docs` from the commands' own help. Do not edit. -->

`hotloop --version` prints the version, and `hotloop --install-completion` sets up bash, zsh or fish.
Every command also takes `--help`, and `--json` to print [one JSON document](scripting.md).
A TIME is written as `90s`, `5m` or `1h30m`."""


def _is_argument(parameter) -> bool:
    return parameter.param_type_name == "argument"


def _row(parameter) -> str:
    words = [] if _is_argument(parameter) else [", ".join(parameter.opts + parameter.secondary_opts)]
    if _is_argument(parameter) or not parameter.is_flag:
        words.append(parameter.metavar or parameter.name.upper())
    default = parameter.default
    if default is True:
        default = parameter.opts[0]
    shown = "" if default is None or default is False or default == "" else f"`{default}`"
    cells = f"`{' '.join(words)}`", parameter.help, shown
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _described(name: str, command) -> Iterator[str]:
    yield f"## {name}"
    yield " ".join(command.help.split())
    if rows := [_row(it) for it in command.params if "--json" not in it.opts]:
        yield "\n".join(["| argument or option | meaning | default |", "| --- | --- | --- |", *rows])
    for word, inner in getattr(command, "commands", {}).items():
        yield from _described(f"{name} {word}", inner)


def text() -> str:
    commands = get_command(application()).commands
    overview = ["| group | commands |", "| --- | --- |"]
    overview += [
        f"| {heading} | {', '.join(f'[`{name}`](#hotloop-{name})' for name in names)} |"
        for heading, names in GROUPS.items()
    ]
    parts = [part for name in COMMANDS for part in _described(f"hotloop {name}", commands[name])]
    return "\n\n".join([_OPENING, "\n".join(overview), *parts]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(text())
