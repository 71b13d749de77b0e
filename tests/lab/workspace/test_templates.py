import pytest

from hotloop.errors import InputError
from hotloop.lab.bench import open_bench
from hotloop.lab.builds import provenance
from hotloop.lab.recipe import Recipe
from hotloop.project.loading import load_project
from tests.projects import contents, write_project

FILES = {"in.nml": "{n}", "a.h": "{n}", "go.py": "{n}", "job": "#!/bin/sh {n}", "Makefile": "{n}"}


def printed(folder, values):
    with open_bench(load_project(folder)) as bench:
        return bench.run(bench.build(Recipe(knobs=values))).launch.stdout.read_bytes()


def test_only_input_files_are_filled_in_and_only_in_the_copy(tmp_path):
    write_project(
        tmp_path, FILES, build="cp in.nml copy", run=f"cat copy {' '.join(FILES)}", parameters={"n": [1]}
    )
    before = contents(tmp_path)
    assert printed(tmp_path, {"n": "7"}) == b"77{n}{n}#!/bin/sh {n}{n}"
    assert contents(tmp_path) == before


def test_all_else_in_the_file_stays_as_it_is(tmp_path):
    write_project(tmp_path, build="true", run="cat in", parameters={"n": [1]})
    (tmp_path / "in").write_bytes(b"\xef\xbb\xbf\xb5 {n}\r\n{m} ${n} {N}")
    assert printed(tmp_path, {}) == b"\xef\xbb\xbf\xb5 1\r\n{m} ${n} {N}"


@pytest.mark.parametrize(("listed", "output"), [(["*.h"], b"7{n}"), ([], b"{n}{n}")])
def test_listed_files_replace_the_default_and_reach_the_build(tmp_path, listed, output):
    write_project(
        tmp_path, FILES, build="cp a.h made", run="cat made in.nml", knobs={"n": [1, 7]}, templates=listed
    )
    assert printed(tmp_path, {"n": "7"}) == output


def test_a_knob_in_an_input_file_makes_another_variant(tmp_path):
    files = {"a.c": "int main() {}", "in": "{n}"}
    write_project(tmp_path, files, build="gcc a.c", run="./a.out < in", knobs={"n": [1, 2]})
    with open_bench(load_project(tmp_path)) as bench:
        variants = bench.original, bench.build(Recipe(knobs={"n": "2"}))
        assert (
            len({provenance.identity(bench, each, frozenset([f"{tmp_path.name}/in"])) for each in variants})
            == 2
        )


@pytest.mark.parametrize(("name", "message"), [("nothing", "no such file"), ("big/in", "not copied")])
def test_a_template_that_cannot_be_filled_is_refused(tmp_path, name, message):
    write_project(tmp_path, {"big/in": "{n}"}, build="true", run="true", link=["big"], templates=[name])
    with pytest.raises(InputError, match=rf"hotloop.yaml:\d+: .*{message}"):
        load_project(tmp_path)
