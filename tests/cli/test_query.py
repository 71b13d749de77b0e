import json

from tests.reporting.viewer.sample import copy_basin


def test_several_projects_are_queried_as_json(hotloop_command, tmp_path):
    basin = copy_basin(tmp_path)
    done = hotloop_command("query", "external", basin, basin / "src", "--json")
    assert json.loads(done.stdout)["rows"] == [
        {"project": project, "routine": "mpi_finalize", "calls": 1} for project in ("basin", "src")
    ]


def test_the_suffix_chooses_the_format(hotloop_command, tmp_path):
    basin = copy_basin(tmp_path)
    assert hotloop_command("query", "external", "-o", "found.csv", cwd=basin).returncode == 0
    assert (basin / "found.csv").read_text() == "project,routine,calls\nbasin,mpi_finalize,1\n"


def test_without_a_query_the_names_are_listed(hotloop_command):
    lines = hotloop_command("query").stdout.splitlines()
    assert ["kernels", "The kernels, the most promising first."] in [line.split(None, 1) for line in lines]


def test_a_bad_query_is_reported_before_any_survey(hotloop_command, tmp_path):
    (tmp_path / "mine.rq").write_text("SELECT ?x {\n  ?x a hl:Lop }\n")
    done = hotloop_command("query", "mine.rq", "absent", cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.startswith("hotloop: mine.rq:2:8: hl:Lop is not in the ontology")
