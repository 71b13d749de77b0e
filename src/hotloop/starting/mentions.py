"""Finds the arguments that a document, a script or a usage message gives a program."""

import re
from collections.abc import Iterator

_BEFORE = (
    r"(?:^|`|&&|(?i:usage|example|run|e\.g\.)\s*:)[ \t$%>#@]*(?:(?:time|env|exec|ENV)\s+|\w+=\S+\s+)*"
    r"(?:(?:mpirun|mpiexec|srun|aprun|jsrun)\s+(?:-\S+\s+(?:\[[^]\n]*\]\s+|[^-\s]\S*\s+)??)*?)?"
)
_OPTION = re.compile(
    r"^\s*(?:-\w,?\s+)?(--?[A-Za-z][\w-]*)([ =])\s*(<[^>\n]+>|[A-Z][A-Z_]*\b)(.*)", re.MULTILINE
)
_SIZE = re.compile(r"\b(size|elements|cells|points|particles|atoms|dimension|length|order)\b|size$", re.I)
_REPEATS = re.compile(r"steps|iterations|\btimes\b|cycles|trials|repe(at|tition)", re.IGNORECASE)
_NO_SIZE = re.compile(r"block|tile|cache|buffer|group|chunk|batch|word|vector size", re.IGNORECASE)
_NO_WORK = re.compile(r"\s(-h|-V|--?(help|version|usage|license|list\S*))(\s|$)")
_ANY_PROGRAM = re.compile(r"(usage\s*:\s*)<(prog(ram)?|exe(cutable)?|binary|app)([ _-]?name)?>", re.I)
FIRST_SIZE = "16"


def argument_lines(program: str, text: str) -> Iterator[str]:
    """A name's last word will do behind a path, since documents write `./<model>-stream` and `[path]/snap`."""
    name = re.escape(program)
    ending = re.escape(re.split(r"[-_]", program)[-1])
    called = rf"(?:\S*/)?{name}|\S*/\S*[>\]][-_]{ending}|\S*/{re.escape(program[1:])}"
    for found in re.finditer(rf"{_BEFORE}(?:{called})((?:[ \t][^`\n]*)?)(?:`|$)", text, re.MULTILINE):
        is_heading = found[0].lstrip().startswith("#") and "/" not in found[0].removesuffix(found[1])
        if not is_heading and not _NO_WORK.search(found[1]):
            yield re.split(r"\s(?:#|\||[12&]?>|&)|;|\s\((?=\w+ )", found[1])[0]


def expanded(text: str) -> str:
    """A script with the variables that it sets to plain words filled in."""
    values: dict[str, str] = {}
    for name, value in re.findall(r"""(?m)^\s*(?:export )?(\w+) *[:?]?= *["']?([\w./ +-]+?)["']? *$""", text):
        values.setdefault(name, value)
    return re.sub(r"\$[{(]?(\w+)[})]?", lambda found: values.get(found[1], found[0]), text)


def usage_lines(program: str, output: str) -> Iterator[str]:
    """Usage messages put a word before the program, and often call it by another name."""
    name = re.escape(program)
    text = _ANY_PROGRAM.sub(lambda found: found[1] + program, output[:20_000])
    text = re.sub(rf"(?m)^[^\n:]{{0,20}}:[ \t]*(?=\S*{name})", "", text)
    text = re.sub(rf"(?im)^(\s*usage\s*:\s*)(?!\S*{name})[^\s<\[]+", lambda found: found[1] + program, text)
    return argument_lines(program, text)


def small_sizes(help_text: str) -> Iterator[tuple[str, ...]]:
    """For each option that sets the size of the problem, and then each that sets repeats: it, with a small value."""
    options = _OPTION.findall(help_text)
    for kind in (_SIZE, _REPEATS):
        for option, joint, placeholder, words in options:
            if any(map(kind.search, (option, placeholder, words))) and not _NO_SIZE.search(option + words):
                value = "small" if re.search(r"\bsmall[,|/]", placeholder + words) else FIRST_SIZE
                yield (f"{option}={value}",) if joint == "=" else (option, value)
