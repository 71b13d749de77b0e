"""The addresses that the page asks for."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from hotloop.errors import HotloopError, InputError
from hotloop.lab.roofline import Roofline
from hotloop.reporting.viewer import rows, summary
from hotloop.reporting.viewer.exhibit import Exhibit, NotFoundError
from hotloop.reporting.viewer.guard import guarded
from hotloop.reporting.viewer.listing import listing
from hotloop.reporting.viewer.tree import ROOT, CallTree, Key, Outline, Tree
from hotloop.results.classifications import Label, classify
from hotloop.results.documents import as_json

_HERE = Path(__file__).parent
_TREES: dict[str, type[Tree]] = {"outline": Outline, "calls": CallTree}


@dataclass(frozen=True)
class _Verdict:
    loop: str
    label: Label | None
    note: Annotated[str, Field(max_length=10_000)] | None = None


def application(
    exhibits: Sequence[Exhibit], remedies: Mapping[str, str], roofline: Roofline | str, token: str
) -> ASGIApp:
    """`roofline` is this machine's, or the reason why it could not be measured."""

    def exhibit(request: Request) -> Exhibit:
        return exhibits[int(request.path_params["project"])]

    @cache
    def tree_named(project: int, name: str) -> Tree:
        return _TREES[name](exhibits[project])

    def tree(request: Request) -> Tree:
        return tree_named(request.path_params["project"], request.query_params["tree"])

    def node(request: Request) -> Key:
        return Key.parse(request.query_params["key"]) if "key" in request.query_params else ROOT

    def page(_: Request) -> Response:
        return HTMLResponse((_HERE / "page.html").read_text("utf-8").replace("{token}", token))

    def setting(_: Request) -> object:
        return {
            "projects": [shown.project.name for shown in exhibits],
            "remedies": dict(remedies),
            "roofline": {"missing": roofline} if isinstance(roofline, str) else as_json(roofline),
        }

    def children(request: Request) -> object:
        return [rows.row(tree(request), child) for child in tree(request).children(node(request))]

    async def save(request: Request) -> Response:
        body = await request.body()
        return await run_in_threadpool(_as_json(lambda request: _saved(exhibit(request), body)), request)

    readers: dict[str, Callable[[Request], object]] = {
        "summary": lambda request: summary.summary(exhibit(request)),
        "verdicts": lambda request: summary.verdicts(exhibit(request)),
        "readme": lambda request: summary.readme(exhibit(request), request.query_params["file"]),
        "source": lambda request: listing(exhibit(request), request.query_params["file"]),
        "children": children,
        "path": lambda request: list(map(str, tree(request).path(node(request)))),
        "search": lambda request: rows.search(tree(request), request.query_params["text"]),
    }
    routes = [
        Mount("/static", StaticFiles(directory=_HERE / "static")),
        Route("/setting", _as_json(setting)),
        Route("/{project:int}/verdicts", save, methods=["PUT"]),
        *(Route(f"/{{project:int}}/{name}", _as_json(reader)) for name, reader in readers.items()),
    ]
    return guarded(Starlette(routes=[Route("/", page), Mount(f"/{token}", routes=routes)]), token)


def _saved(exhibit: Exhibit, body: bytes) -> object:
    try:
        verdict = TypeAdapter(_Verdict).validate_json(body)
    except ValidationError as error:
        raise InputError(f"the classification was not saved: {error.errors()[0]['msg']}") from None
    loop = next((loop for loop in exhibit.project.loops if loop.id == verdict.loop), None)
    if loop is None:
        raise NotFoundError(f"there is no loop {verdict.loop}")
    classify(exhibit.project, loop, verdict.label, verdict.note)
    return summary.verdicts(exhibit)


def _as_json(reader: Callable[[Request], object]) -> Callable[[Request], Response]:
    def respond(request: Request) -> Response:
        try:
            status, content = 200, reader(request)
        except LookupError:
            status, content = 404, {"error": "this is not part of the survey"}
        except HotloopError as error:
            status, content = 404 if isinstance(error, NotFoundError) else 400, {"error": str(error)}
        except OSError as error:
            status, content = 500, {"error": f"{error.filename}: {error.strerror}"}
        return Response(json.dumps(content, separators=(",", ":")), status, media_type="application/json")

    return respond
