"""Our readers on damaged input: each gives a result or an explained failure, and never a crash."""

import random
import re
from contextlib import suppress
from pathlib import Path

import pytest

from hotloop.errors import InputError
from hotloop.project import document
from hotloop.project.constraints import parse_constraint
from hotloop.project.durations import format_duration, parse_duration
from hotloop.project.loading import load_project
from hotloop.project_init.runs import run_guesses
from hotloop.results.factbase.questions import question, ready_made
from hotloop.results.storage import documents
from hotloop.results.tuning.journal import Trial, read_trials
from hotloop.source.compilation import Compilation
from hotloop.source.frontends.fortran.reader import read
from tests.project.test_faros import CONFIG
from tests.project.test_loading import FULL

ODD = [
    *"\0\t\r\n\x1b\x7f\x85\u2028\ufeff\xa0é٣²'\"\\{}[]()<>&*!|%#:,;=-+.?$@`~",
    *(
        "",
        " ",
        "-1",
        "0",
        "1e999",
        "nan",
        "9" * 5000,
        "**",
        "<<: ",
        "- ",
        "&a ",
        "*a",
        "!!int ",
        "null",
        "---\n",
    ),
    *("(" * 300, "[" * 300, "{" * 300),
]
TRIAL = '{"context": "c", "choices": [["a", "b"]], "recipe": "r", "outcome": "timed", "speedup": 1.5}'
HEADER = '{"format": "hotloop-journal", "version": 1}'


@pytest.fixture(params=[1, pytest.param(20, marks=pytest.mark.long)])
def damaged(request):
    """Samples with a few words replaced, dropped, doubled or moved."""

    def variants(samples, count):
        chance = random.Random(request.param)
        words = [re.findall(r"\w+|\s+|.", sample) for sample in samples]
        for _ in range(count * request.param):
            chosen = list(chance.choice(words))
            for _ in range(chance.randint(1, 4)):
                at = chance.randrange(len(chosen) + 1)
                other = chance.choice(ODD if chance.random() < 0.5 else chance.choice(words))
                chosen[at : at + chance.choice([0, 1, 1, 3])] = [other]
            yield "".join(chosen)

    return variants


def test_durations(damaged):
    for text in damaged(["1h 30m", "2-01:30:00.5", "0.25 seconds", "90"], 1500):
        with suppress(InputError):
            seconds = parse_duration(text)
            if 0.001 <= seconds < 1e15:
                assert parse_duration(format_duration(seconds)) == pytest.approx(seconds, rel=0.06)


def test_constraints(damaged):
    samples = [
        "n % B == 0 and not B > 2 ** n",
        "-n // (B - 2) < 1.5 <= B / n or M == 'fast'",
        "(-n) ** 0.5 * B",
    ]
    for text in damaged(samples, 1500):
        with suppress(InputError):
            constraint = parse_constraint(text, ["n", "B", "M"], "here")
            assert constraint.holds({"n": "12", "B": "2", "M": "fast"}) in (True, False)


@pytest.mark.parametrize(
    ("sample", "program"), [(FULL, None), (CONFIG, "heat:omp")], ids=["hotloop", "FAROS"]
)
def test_project_files(damaged, tmp_path, sample, program):
    (tmp_path / "heat").mkdir()
    file, outcomes = tmp_path / "project.yaml", set()
    for text in damaged([sample], 120):
        file.write_text(text)
        try:
            outcomes.add(bool(load_project(file, program=program).run))
        except InputError as error:
            assert "project.yaml" in str(error)
            outcomes.add(False)
    assert outcomes == {True, False}


def test_stored_records(damaged, tmp_path):
    file = tmp_path / "record"
    for text in damaged([f"{HEADER}\n{TRIAL}\n", f"{HEADER[:-1]}, {TRIAL[1:]}"], 100):
        file.write_text(text)
        with suppress(InputError):
            assert len(list(read_trials(file))) <= 1
        with suppress(InputError):
            assert isinstance(documents.load(file, "journal", 1, Trial), Trial)


def test_queries(damaged):
    for text in damaged(ready_made().values(), 300):
        with suppress(InputError):
            assert question(text).sparql.strip()


def test_fortran(damaged, tmp_path):
    for suffix in (".f", ".f90", ".F90"):
        samples = [
            path.read_text() for path in sorted((Path(__file__).parent / "cases/fortran").glob(f"*{suffix}"))
        ]
        for text in damaged(samples, 80):
            (file := tmp_path / f"damaged{suffix}").write_text(text)
            (source,) = read([Compilation(file, tmp_path, "gfortran", ())], tmp_path)
            assert all(
                0 <= diagnostic.line <= len(text.splitlines()) + 1 for diagnostic in source.diagnostics
            )


def test_commands_in_documents(damaged):
    samples = [
        "$ OMP_NUM_THREADS=2 mpirun -np 4 --map-by core ./app -n 8 <in> [out] > log # how\n  -s SIZE size"
    ]
    for text in damaged(samples, 500):
        assert all(line.isprintable() for line in run_guesses.argument_lines("app", text))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("build: " + "[" * 100_000, "nested"),
        ("build: make\n#" + " " * (1 << 20), "larger than 1 MiB"),
        ("a: &a [x, x]\n" + "".join(f"a{n + 1}: &a [*a, *a, *a, *a]\n" for n in range(30)), "nested|entries"),
        (
            "a: &a [x" + ", x" * 400 + "]\nb: [*a" + ", *a" * 400 + "]",
            "entries once its aliases are expanded",
        ),
        ("build: make\nrun: x\nconstraints: '" + "1+" * 600 + "1'", "longer than 1000"),
    ],
    ids=["deep", "large", "aliases", "repeated", "constraint"],
)
def test_a_project_file_beyond_the_limits_is_refused(tmp_path, text, complaint):
    (tmp_path / "hotloop.yaml").write_text(text)
    with pytest.raises(InputError, match=complaint):
        load_project(tmp_path)


def test_too_many_entries_are_refused_before_they_are_parsed(tmp_path, monkeypatch):
    monkeypatch.delattr(document, "YAML")
    values = ",".join(map(str, range(120_000)))
    (tmp_path / "hotloop.yaml").write_text(f"build: make\nrun: ./a {{n}}\nknobs: {{n: [{values}]}}\n")
    with pytest.raises(InputError, match=r"limit of 100,000 entries\. List fewer"):
        load_project(tmp_path)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("SELECT * " + "{" * 20_000 + "}" * 20_000, "nested"),
        ("SELECT * { FILTER(" + "(" * 20_000 + "1" + ")" * 20_000 + ") }", "nested"),
        ("SELECT * { FILTER(" + "1+" * 100_000 + "1) }", "longer than"),
    ],
    ids=["groups", "expression", "long"],
)
def test_a_query_beyond_the_limits_is_refused(text, complaint):
    with pytest.raises(InputError, match=complaint):
        question(text)


def test_a_record_beyond_the_limits_is_refused(tmp_path):
    (file := tmp_path / "record").write_text("[" * 100_000)
    assert list(read_trials(file)) == []
    with pytest.raises(InputError, match="nested"):
        documents.load(file, "journal", 1, Trial)
