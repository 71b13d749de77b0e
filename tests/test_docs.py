"""The manual's commands run, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from hotloop.cli import COMMANDS, application

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
GIT = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "test"), ("EMAIL", "test@example.org"))
}


def shell_blocks(page):
    return re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def test_the_tutorial(tmp_path):
    """On a smaller plate, to save time. `test_installed.py` runs it word for word."""
    script = "".join(shell_blocks(ROOT / "docs/tutorial.md")).replace(
        "~/heat", shlex.quote(f"{tmp_path}/mon été")
    )
    script = script.replace("hotloop init", "hotloop init --run './heat 512 8'")
    function = f'hotloop() {{ {shlex.quote(sys.executable)} -m hotloop "$@"; }}\n'
    done = subprocess.run(
        ["bash", "-ec", function + script], cwd=ROOT, env=os.environ | GIT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    for promised in ("to every bit", "\nfaster: ", "Patched heat.f90", "The bottleneck there"):
        assert promised in done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(file), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_commands_in_the_manual_have_the_options_that_it_gives_them():
    commands = get_command(application()).commands
    for page in PAGES:
        for name, rest in re.findall(
            r"(?:^|`)hotloop ([a-z]+)([^`#|\n]*)", "".join(shell_blocks(page)) + prose(page), re.M
        ):
            if name in commands:
                family = [commands[name], *getattr(commands[name], "commands", {}).values()]
                known = {
                    word
                    for each in family
                    for option in each.params
                    for word in option.opts + option.secondary_opts
                }
                given = re.findall(r" (--[\w-]+)", re.sub(r"'[^']*'|\"[^\"]*\"", "", rest))
                assert set(given) <= {*known, "--help"}, f"{page.name}: hotloop {name}{rest}"


def test_the_readme_names_every_command_and_page():
    readme = PAGES[0].read_text()
    assert [name for name in COMMANDS if f"`{name}`" not in readme] == []
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
