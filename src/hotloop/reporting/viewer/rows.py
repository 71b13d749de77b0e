"""Nodes of a tree as the page draws them."""

from typing import Any

from hotloop.reporting.phrases import precedents
from hotloop.reporting.viewer.tree import FileOutline, Key, ViewerTree
from hotloop.reporting.viewer.viewed_project import ViewedProject
from hotloop.results.modelling.taint import spelled
from hotloop.results.storage.documents import as_json
from hotloop.results.survey.records import SurveyedLoop

Row = dict[str, Any]


def loop_row(viewed: ViewedProject, key: Key, loop: SurveyedLoop) -> Row:
    return {
        "key": str(key),
        "kind": "loop",
        "name": loop.header,
        "id": loop.id,
        "file": loop.file,
        "line": loop.line,
        "endLine": loop.end_line,
        "routine": loop.function,
        "depth": loop.depth,
        "metrics": {**loop.metrics._asdict(), "MLL": loop.MLL},
        "kernel": loop.kernel,
        "score": loop.score,
        "class": loop.kernel_class,
        "share": loop.share,
        "directives": [{"family": line.family, "text": line.text} for line in loop.directives],
        "changes": [as_json(change) for change in viewed.changes.get(loop.id, ())],
        "findings": list(map(as_json, viewed.findings_in(loop.file, loop.first_line, loop.end_line))),
        "taint": (known := viewed.tainted.loop(loop)) and as_json(known),
        "model": (model := viewed.modelled.loop(loop)) and as_json(model),
        "suggestions": [
            {"change": each.change, "line": each.line, "grounds": precedents(each)}
            for each in viewed.project.suggestions.get(loop.id, ())
        ],
    }


def row(tree: ViewerTree, key: Key) -> Row:
    return {
        "key": str(key),
        "kind": key.kind,
        "parent": tree.has_children(key),
        "kernels": tree.kernels_within[key],
        **_particulars(tree, key),
    }


def _particulars(tree: ViewerTree, key: Key) -> Row:
    if key.kind == "folder" and isinstance(tree, FileOutline):
        return {"name": tree.folders[key.file].name}
    file = tree.files[key.file]
    if key.kind == "loop":
        return loop_row(tree.viewed, key, tree.loop(key))
    if key.kind == "routine":
        routine = tree.routine(key)
        terms = tree.viewed.tainted.routine(file.file, routine)
        return {
            "name": routine.name,
            "what": routine.kind,
            "file": file.file,
            "line": routine.line,
            "endLine": routine.end_line,
            "findings": list(
                map(as_json, tree.viewed.findings_in(file.file, routine.line, routine.end_line))
            ),
            "recursive": routine.recursive,
            "terms": None if terms is None else spelled(terms),
            "model": (model := tree.viewed.modelled.routine(file.file, routine)) and as_json(model),
        }
    if key.kind == "call":
        call = tree.call(key)
        targets = [{"key": str(tree.key_of(target)), "file": target.file} for target in call.targets]
        return {"name": call.name, "file": file.file, "line": call.line, "targets": targets}
    return {
        "name": file.file.rpartition("/")[2],
        "what": file.language.value,
        "file": file.file,
        "lines": file.lines,
        "diagnostics": len(file.diagnostics),
    }
