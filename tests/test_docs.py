"""The manual's commands run, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from docs import command_reference
from hotloop.cli import application
from hotloop.project.editors import json_schema
from hotloop.results.profiling.findings import Cause
from hotloop.source.strategies.registry import AT_LOOPS, AT_REGIONS, AT_ROUTINES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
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
    script = script.replace("./heat 768 20", "./heat 512 8")
    function = f'hotloop() {{ {shlex.quote(sys.executable)} -m hotloop "$@"; }}\n'
    done = subprocess.run(
        ["bash", "-ec", function + script], cwd=ROOT, env=os.environ | GIT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    for promised in (
        "to every bit",
        "with a stride",
        "\nfaster: ",
        "Patched heat.f90",
        "The bottleneck there",
    ):
        assert promised in done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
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


def test_the_command_reference_is_current():
    assert command_reference.PAGE.read_text() == command_reference.text(), "Run `make docs`."


def test_every_page_is_listed_in_its_index():
    for page in PAGES[2:]:
        folder = page.parent.parent if page.name == "README.md" else page.parent
        index = ROOT / "README.md" if folder == ROOT / "docs" else folder / "README.md"
        assert f"]({page.relative_to(index.parent)})" in index.read_text(), page


def test_every_key_and_cause_is_described():
    schema = json_schema()
    keys = {key for part in (schema, *schema["$defs"].values()) for key in part.get("properties", ())}
    page = (ROOT / "docs/reference/project-file.md").read_text()
    assert [key for key in keys if not re.search(rf"[`{{ ]{key}[`: ]", page)] == []
    assert [it for it in Cause if f"| `{it}` |" not in (ROOT / "docs/profiling.md").read_text()] == []


def test_every_kind_of_rewrite_has_a_section_with_a_before_and_after():
    pages = (page.read_text() for page in ROOT.glob("docs/reference/rewrites/*.md") if page.stem != "README")
    sections = [it for page in pages for it in page.split("\n## ")[1:]]
    shown = "".join(it for it in sections if "```diff" in it or "| before | after |" in it)
    assert [kind for kind in (*AT_LOOPS, *AT_REGIONS, *AT_ROUTINES) if f"`{kind}`" not in shown] == []


def test_the_modules_that_the_architecture_page_names_are_there():
    page = (ROOT / "docs/architecture.md").read_text()
    paths = set(re.findall(r"`(\w+/[\w/.]*)`", page))
    examples = {"source/transforms/loops/peel_first.py", "findings/causes/mixed_precision.py"}
    places = ROOT, ROOT / "src/hotloop", ROOT / "src/hotloop/lab"
    assert [path for path in paths - examples if not any((it / path).exists() for it in places)] == []
