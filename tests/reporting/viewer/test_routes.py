import hashlib
import os
import time

import httpx
import psutil
import pytest

import hotloop
from hotloop.results.tuning.changes import Change
from hotloop.results.tuning.result import TimingVerdict, Tuning, new_result_folder, save_tuning
from tests.projects import write_project

CLIENT = httpx.Client(trust_env=False, timeout=None, headers={"Connection": "close"})


def base(viewer):
    return viewer.url.replace("?token=", "")


def ask(viewer, what, **parameters):
    return CLIENT.get(f"{base(viewer)}/0/{what}", params=parameters)


def unfolded(viewer, tree, above=(), **key):
    """Every node with the nodes above it."""
    for node in ask(viewer, "children", tree=tree, **key).json():
        yield (*above, node)
        if node["parent"]:
            yield from unfolded(viewer, tree, (*above, node), key=node["key"])


def pieces(viewer, file, line):
    return ask(viewer, "source", file=file).json()["lines"][line - 1]


def test_every_address_needs_the_token(serve, basin):
    viewer = serve(basin)
    origin, token = viewer.url.split("/?token=")
    assert CLIENT.get(viewer.url).headers["content-security-policy"].startswith("default-src 'none'")
    for path in ("/", "/?token=", f"/?token={token[:-1]}", "/?token=é", "/0/summary", "/x/static/main.js"):
        response = CLIENT.get(origin + path)
        assert response.status_code == 403
        assert token not in response.text
    assert CLIENT.put(f"{origin}/{token[::-1]}/0/classifications", json={}).status_code == 403


def test_it_answers_on_loopback_alone(serve, basin):
    viewer = serve(basin)
    listening = [found.laddr for found in psutil.Process().net_connections() if found.status == "LISTEN"]
    assert [address.ip for address in listening if address.port == viewer.port] == ["127.0.0.1"]
    for host, status in {"localhost:9": 200, "example.org": 403, "localhost.example.org": 403}.items():
        assert CLIENT.get(viewer.url, headers={"Host": host}).status_code == status


def test_nothing_outside_the_project_is_served(basin, tmp_path, request):
    secret = tmp_path / "secret.f90"
    secret.write_text("subroutine hidden(a)\nreal a(9)\ndo i = 1, 9\na(i) = 0\nend do\ncall drift\nend\n")
    (basin / "src" / "link.f90").symlink_to(secret)
    (basin / "README").symlink_to(secret)
    (basin / "notes.txt").write_text("hidden")
    viewer = hotloop.view(basin)
    request.addfinalizer(viewer.close)
    (basin / "src" / "relax.f").unlink()
    (basin / "src" / "relax.f").symlink_to(secret)
    for file in ("../secret.f90", str(secret), "src/link.f90", "README", "src/relax.f", "notes.txt", "\0"):
        assert ask(viewer, "source", file=file).status_code == 404
        assert ask(viewer, "readme", file=file).status_code == 404
    assert ask(viewer, "search", text="hidden").json() == []
    assert "drift" in [node["name"] for node in ask(viewer, "children", tree="calls").json()]
    assert [found["file"] for found in ask(viewer, "summary").json()["diagnostics"]] == [
        "README",
        "src/link.f90",
    ]
    assert CLIENT.get(f"{base(viewer)}/static/%2e%2e/routes.py").status_code == 404


def test_a_file_named_by_the_user_may_lie_anywhere(basin, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    with hotloop.view("../basin/src/relax.f") as viewer:
        hit, *_ = ask(viewer, "search", text="relax.f").json()
        assert len(ask(viewer, "source", file=hit["file"]).json()["lines"]) == 8


def test_a_bad_request_gets_a_reason(serve, basin):
    viewer = serve(basin)
    responses = [
        ask(viewer, "children", tree="outline", key="loop-99-0-0"),
        ask(viewer, "children", tree="outline", key="loop"),
        ask(viewer, "children", tree="bush"),
        CLIENT.get(f"{base(viewer)}/7/summary"),
        CLIENT.put(f"{base(viewer)}/0/classifications", json={"loop": "none", "label": "kernel"}),
        CLIENT.put(f"{base(viewer)}/0/classifications", content=b"{"),
    ]
    assert [response.status_code for response in responses] == [404] * 5 + [400]
    assert all(response.json()["error"] for response in responses)


@pytest.mark.parametrize("tree", ["outline", "calls"])
def test_a_tree_holds_each_loop_once_and_knows_the_way_to_it(serve, basin, tree):
    viewer = serve(basin)
    paths = [path for path in unfolded(viewer, tree) if path[-1]["kind"] == "loop"]
    assert len(paths) == len({path[-1]["id"] for path in paths}) == 10
    for path in paths:
        assert ask(viewer, "path", tree=tree, key=path[-1]["key"]).json() == [node["key"] for node in path]
    assert sum(node["kernels"] for node in ask(viewer, "children", tree=tree).json()) == 3


def test_a_routine_stands_at_its_deepest_non_recursive_call(serve, basin):
    paths = list(unfolded(serve(basin), "calls"))

    def places(kind, name):
        return [
            [n["line"] for n in path]
            for path in paths
            if (path[-1]["kind"], path[-1]["name"]) == (kind, name)
        ]

    assert places("routine", "multiply") == [[2, 10, 7, 11, 18]]
    assert places("call", "multiply") == [[2, 9]]
    assert places("routine", "solve") == [[2, 10, 7]]
    assert places("call", "solve") == [[2, 10, 7, 15]]


def test_search_finds_names_directives_and_places(serve, basin):
    viewer = serve(basin)

    def first(text):
        hit = ask(viewer, "search", text=text).json()[0]
        return hit["kind"], hit["line"]

    assert first("MULTI") == ("routine", 18)
    assert first("parallel do") == ("loop", 11)
    assert first("waves.f90:13") == ("loop", 12)


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("latin-1", "\r\n")])
def test_references_are_marked_in_their_place(serve, basin, encoding, line_end):
    path = basin / "src" / "floats.c"
    text = path.read_text("utf-8")
    path.write_bytes(text.replace("\n", line_end).encode(encoding))
    line = pieces(serve(basin), "src/floats.c", 5)
    assert "".join(part for part, _, _ in line) == text.splitlines()[4].encode(encoding).decode(
        errors="replace"
    )
    assert "".join(part for part, style, _ in line if "store" in style) == "position[i]"
    assert "".join(part for part, style, _ in line if "load" in style) == "current[i]"


def test_a_reference_leads_to_the_declaration_of_its_own_array(serve, tmp_path):
    files = {
        "include/domain.h": "struct Domain {\n  double &p(int i) { return m_p[i]; }\n  void clear(int n);\n"
        "  double *m_p;\n};\nextern double table[9];\ninline double &entry(int i) { return table[i]; }\n",
        "a.cc": '#include "include/domain.h"\nvoid Domain::clear(int n) { for (int i = 0; i < n; i++) p(i) = 0; }\n'
        "void f(Domain &domain) { for (int i = 0; i < 9; i++) domain.p(i) = entry(i); }\n",
        "b.f90": "subroutine g\ntype cell\nreal :: mass(9)\nend type\ntype(cell) :: c\n"
        "do i = 1, 9\nc%mass(i) = 0\nend do\nend\n",
    }
    viewer = serve(write_project(tmp_path, files))
    found = {
        each["name"]: (each["file"], each["line"], each["text"], each["surveyed"])
        for file in ("a.cc", "b.f90")
        for each in ask(viewer, "source", file=file).json()["definitions"]
    }
    assert found == {
        "m_p": ("include/domain.h", 4, "double *m_p;", True),
        "domain.m_p": ("include/domain.h", 4, "double *m_p;", True),
        "table": ("include/domain.h", 6, "extern double table[9];", True),
        "c%mass": ("b.f90", 3, "real :: mass(9)", True),
    }


def test_a_file_edited_since_the_survey_is_shown_without_stale_marks(serve, basin):
    viewer = serve(basin)
    assert pieces(viewer, "src/relax.f", 1)[0][1] == "comment"
    assert any("array" in style for _, style, _ in pieces(viewer, "src/relax.f", 6))
    os.utime(basin / "src" / "relax.f", (time.time() + 5,) * 2)
    assert ask(viewer, "source", file="src/relax.f").json()["changed"]
    assert not any("array" in style for _, style, _ in pieces(viewer, "src/relax.f", 6))


def test_a_change_finds_its_loop_by_line_only_in_an_unchanged_file(serve, basin):
    path = basin / "src" / "waves.f90"
    change = Change("tile", "tile 16×16", "Reuse.", "src/waves.f90", 11, loop="another id")
    patched = {"src/waves.f90": hashlib.sha256(path.read_bytes()).hexdigest()}
    save_tuning(
        new_result_folder(basin), Tuning(TimingVerdict.FASTER, "", changes=(change,), patched=patched)
    )
    (new_result_folder(basin) / "tuning.json").write_text("damaged")
    assert [loop["routine"] for loop in ask(serve(basin), "summary").json()["tuned"]] == ["advance"]
    path.write_text(path.read_text().replace("! Shallow", "\n! Shallow").replace("\n\n  sub", "\n  sub"))
    summary = ask(serve(basin), "summary").json()
    assert (summary["tuned"], len(summary["tuning"]["others"])) == ([], 1)
