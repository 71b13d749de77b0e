"""The project view's content: totals, kernels, topics and READMEs."""

from collections import Counter
from typing import Any

from hotloop.reporting.viewer.rows import loop_row
from hotloop.reporting.viewer.tree import Key
from hotloop.reporting.viewer.viewed_project import NotFoundError, ViewedProject
from hotloop.results.modelling.taint import spelled
from hotloop.results.storage.documents import as_json

_MOST_DIAGNOSTICS = 200
_LONGEST_README = 200_000


def summary(viewed: ViewedProject) -> dict[str, Any]:
    project = viewed.project
    languages: Counter[str] = Counter()
    for file in project.files:
        languages[file.language.value] += file.lines
    keys = {
        loop.id: (Key("loop", index, number), loop)
        for index, file in enumerate(project.files)
        for number, loop in enumerate(file.loops)
        if loop.kernel or loop.id in viewed.changes
    }
    diagnostics = list(project.diagnostics)
    return {
        "name": project.name,
        "root": str(project.root),
        "files": len(project.files),
        "languages": dict(languages.most_common()),
        "routines": sum(len(file.routines) for file in project.files),
        "loops": sum(len(file.loops) for file in project.files),
        "profiled": project.profiled,
        "kernels": [loop_row(viewed, *keys[loop.id]) for loop in project.kernels()],
        "findings": list(map(as_json, viewed.findings)),
        "tuning": _tuning(viewed),
        "tuned": [loop_row(viewed, *keys[loop]) for loop in viewed.changes],
        "taint": _taint(viewed),
        "topics": [as_json(topic) for topic in project.topics],
        "readmes": project.readmes,
        "diagnosticCount": len(diagnostics),
        "diagnostics": [
            {"file": diagnostic.file, "line": diagnostic.line, "message": diagnostic.message}
            for diagnostic in diagnostics[:_MOST_DIAGNOSTICS]
        ],
    }


def _tuning(viewed: ViewedProject) -> dict[str, Any] | None:
    if (tuning := viewed.tuning) is None:
        return None
    placed = [change for changes in viewed.changes.values() for change in changes]
    others = [change for change in tuning.changes if change not in placed and tuning.verdict == "faster"]
    return {
        "verdict": tuning.verdict,
        "summary": tuning.summary,
        "speedup": as_json(tuning.speedup),
        "others": [as_json(change) for change in others],
    }


def _taint(viewed: ViewedProject) -> dict[str, Any] | None:
    if (taint := viewed.tainted.taint) is None:
        return None
    return {
        "terms": spelled(taint.terms, is_complete=not taint.lost),
        "parameters": [
            {"name": name, "verdict": each.verdict, **as_json(each)}
            for name, each in taint.parameters.items()
        ],
        "branches": [as_json(each) for each in taint.branches if each.file in viewed.file_numbers],
    }


def readme(viewed: ViewedProject, name: str) -> dict[str, str]:
    """Markdown as HTML in which the author's own tags are text; anything else as text."""
    if name not in viewed.project.readmes:
        raise NotFoundError(f"{name} is not one of the project's READMEs")
    content, _ = viewed.read(name)
    if b"\0" in content or content.startswith(b"%PDF"):
        raise NotFoundError(f"{name} is not a text file")
    text = content.decode("utf-8-sig", errors="replace")
    if len(text) > _LONGEST_README:
        text = text[:_LONGEST_README] + "\n\n[The rest is not shown.]"
    if not name.lower().endswith((".md", ".markdown")):
        return {"text": text}
    return {"html": _rendered(text)}


def _rendered(text: str) -> str:
    from markdown_it import MarkdownIt

    markdown = MarkdownIt("js-default")
    tokens = markdown.parse(text)
    for token in tokens:
        token.attrs.pop("style", None)  # a table's alignment, which the content security policy would refuse
        for child in token.children or ():
            if child.type == "image":  # it would be fetched from the network, so its description stands in
                child.type = "text"
    return str(markdown.renderer.render(tokens, markdown.options, {}))
