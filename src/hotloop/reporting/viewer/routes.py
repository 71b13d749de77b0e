"""The addresses that the page asks for."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from hotloop.errors import HotloopError
from hotloop.lab.roofline import Roofline
from hotloop.reporting.viewer import rows, summary
from hotloop.reporting.viewer.access_token import guarded
from hotloop.reporting.viewer.classifications import ClassificationEditor
from hotloop.reporting.viewer.listing import listing
from hotloop.reporting.viewer.search import SourceSearch
from hotloop.reporting.viewer.tree import ROOT, CallTree, FileOutline, Key, ViewerTree
from hotloop.reporting.viewer.viewed_project import NotFoundError, ViewedProject
from hotloop.results.storage.documents import as_json

_HERE = Path(__file__).parent
_TREES: dict[str, type[ViewerTree]] = {"outline": FileOutline, "calls": CallTree}


def application(
    viewed_projects: Sequence[ViewedProject],
    remedies: Mapping[str, str],
    roofline: Roofline | str,
    token: str,
) -> ASGIApp:
    """`roofline` is this machine's, or the reason why it could not be measured."""

    def viewed(request: Request) -> ViewedProject:
        return viewed_projects[int(request.path_params["project"])]

    editors = [ClassificationEditor(shown) for shown in viewed_projects]

    def editor(request: Request) -> ClassificationEditor:
        return editors[int(request.path_params["project"])]

    @cache
    def search(project: int) -> SourceSearch:
        return SourceSearch(FileOutline(viewed_projects[project]))

    @cache
    def tree_named(project: int, name: str) -> ViewerTree:
        return _TREES[name](viewed_projects[project])

    def tree(request: Request) -> ViewerTree:
        return tree_named(request.path_params["project"], request.query_params["tree"])

    def node(request: Request) -> Key:
        return Key.parse(request.query_params["key"]) if "key" in request.query_params else ROOT

    def page(_: Request) -> Response:
        return HTMLResponse((_HERE / "page.html").read_text("utf-8").replace("{token}", token))

    def setting(_: Request) -> object:
        return {
            "projects": [shown.project.name for shown in viewed_projects],
            "remedies": dict(remedies),
            "roofline": {"missing": roofline} if isinstance(roofline, str) else as_json(roofline),
        }

    def children(request: Request) -> object:
        return [rows.row(tree(request), child) for child in tree(request).children(node(request))]

    async def save(request: Request) -> Response:
        body = await request.body()
        return await run_in_threadpool(_as_json(lambda request: editor(request).save(body)), request)

    readers: dict[str, Callable[[Request], object]] = {
        "summary": lambda request: summary.summary(viewed(request)),
        "classifications": lambda request: editor(request).read(),
        "readme": lambda request: summary.readme(viewed(request), request.query_params["file"]),
        "source": lambda request: listing(viewed(request), request.query_params["file"]),
        "children": children,
        "path": lambda request: list(map(str, tree(request).path(node(request)))),
        "search": lambda request: search(request.path_params["project"]).rows(request.query_params["text"]),
    }
    routes = [
        Mount("/static", StaticFiles(directory=_HERE / "static")),
        Route("/setting", _as_json(setting)),
        Route("/{project:int}/classifications", save, methods=["PUT"]),
        *(Route(f"/{{project:int}}/{name}", _as_json(reader)) for name, reader in readers.items()),
    ]
    return guarded(Starlette(routes=[Route("/", page), Mount(f"/{token}", routes=routes)]), token)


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
