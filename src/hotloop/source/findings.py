"""The file in which an instrumented run says whether facts held. Each line is `VERDICT IDS .`.

A fact that cannot be tested gets no finding, like one whose loop never ran.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from urllib.parse import quote, unquote

from hotloop.source.facts import Fact

FINDINGS_VARIABLE = "HOTLOOP_FACTS"
"""In the environment, it names the file."""


def identifiers(facts: Iterable[Fact]) -> str:
    """As a line has them. They need no escape in a string of any language."""
    return ",".join(quote(fact.id, errors="surrogateescape") for fact in facts)


def _verdicts(path: Path) -> dict[str, set[str]]:
    text = path.read_text(errors="replace") if path.exists() else ""
    verdicts: dict[str, set[str]] = {}
    for verdict, listed in re.findall(r"^(holds|fails|unsettled) (\S+) \.$", text, re.MULTILINE):
        for identifier in listed.split(","):
            verdicts.setdefault(unquote(identifier, errors="surrogateescape"), set()).add(verdict)
    return verdicts


def read_findings(path: Path) -> Mapping[str, bool]:
    """Whether each fact held, by its id. One that was never reached, or is unsettled, is absent."""
    verdicts = _verdicts(path).items()
    return {fact: "fails" not in seen for fact, seen in verdicts if "fails" in seen or seen == {"holds"}}


def read_unsettled(path: Path) -> set[str]:
    """The facts that were too large to test, or whose address ranges met."""
    return {fact for fact, seen in _verdicts(path).items() if "unsettled" in seen and "fails" not in seen}
