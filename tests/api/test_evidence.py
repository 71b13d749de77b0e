import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

import hotloop
from hotloop.lab.progress import Progress
from hotloop.reporting.phrases import precedents
from hotloop.results.evidence.store import EvidenceStore, Shelf, data_folder, read_cases, write_cases
from tests.learning.made_up import STREAM, case
from tests.projects import write_project
from tests.results.releases import RELEASED, copy_released


class Notes(Progress):
    def __init__(self):
        self.said = []

    def note(self, text):
        self.said.append(text)


def own(*cases):
    return EvidenceStore(data_folder()).add(Shelf.OWN, cases)


def bundle(path, *cases):
    write_cases(path, cases)
    return path


def changes():
    return [record.change for record in hotloop.evidence().listing().records]


def test_a_folder_tuned_by_the_first_release_becomes_evidence(tmp_path, hotloop_command):
    folder = copy_released("0.1.0", tmp_path)
    assert "Added 1 case" in hotloop_command("evidence", "import", folder).stdout
    assert hotloop.evidence().add(folder).known == 1
    records = json.loads(hotloop_command("evidence", "--json").stdout)["records"]
    results = {record["result"]: record for record in records}
    assert (results["wrong"]["change"], results["wrong"]["subject"]) == ("knob", "program")
    gain = results["confirmed"]
    assert (gain["change"], gain["speedup"]) == (
        "interchange + unroll-and-jam 8",
        pytest.approx(14.34, 0.001),
    )
    assert (gain["features"]["height"], gain["features"]["strided_references"], gain["source"]["line"]) == (
        3,
        1,
        9,
    )


def test_a_loop_that_was_edited_since_is_not_taken_for_the_one_tuned(tmp_path):
    folder, notes = copy_released("0.1.0", tmp_path), Notes()
    hotloop.apply(folder)
    hotloop.evidence(progress=notes).add(folder)
    assert changes() == ["knob"]
    assert "changed or moved" in notes.said[0]


def test_a_like_loop_gets_the_suggestion_everywhere(tmp_path):
    hotloop.evidence().add(copy_released("0.1.0", tmp_path))
    own(case(1, "schedule dynamic", 1.5, STREAM))
    text = (RELEASED / "0.1.0" / "sums.c").read_text().replace("grid", "field").replace("SHIFT", "2")
    other = write_project(tmp_path / "other", {"heat.c": text})
    (loop,) = hotloop.evidence().suggest(f"{other}/heat.c:9").loops
    best = loop.suggestions[0]
    assert (best.change, best.line, best.helped, best.tried) == ("interchange + unroll-and-jam", 9, 1, 1)
    assert "schedule" not in repr(loop)
    (project,) = hotloop.survey(other).projects
    (shown,) = project.suggestions.values()
    assert "interchange" in shown[0].change
    assert hotloop.query("suggestions", other).rows[0][3] == shown[0].change
    asked = 'SELECT ?c { ?f a hl:ConfirmedGain ; hl:change ?c ; hl:madeTo/hl:feature [ hl:featureName "height" ; hl:value ?h ] FILTER (?h = 1) }'  # noqa: E501
    assert hotloop.query(asked, other).rows == (("schedule dynamic",),)
    assert "secret" not in hotloop.query("facts", other).turtle
    with pytest.raises(hotloop.InputError, match="no loop here"):
        hotloop.evidence().suggest(f"{other}/heat.c:2")


PRODUCT = """
void multiply(int n, double a[restrict n][n], double b[restrict n][n], double c[restrict n][n]) {
    %s
    for (int i = %s; i++)
        for (int j = 1; j < n - 1; j++)
            for (int k = 0; k < n; k++) c[i][j] %s a[i][k] * b[k][j];
}
"""


@pytest.mark.parametrize(
    ("source", "suggested"),
    [
        (PRODUCT % ("", "1; i < n", "+="), {"interchange", "tile"}),
        (PRODUCT % ("", "1; i < n", "= c[i - 1][j + 1] * c[i][j - 1] * c[k][k] +"), set()),
        (PRODUCT % ("for (int ii = 0; ii < n; ii += 8)", "ii; i < ii + 8", "+="), {"interchange"}),
    ],
    ids=["plain", "dependent", "tiled"],
)
def test_a_suggestion_is_legal_and_gives_no_factor(tmp_path, source, suggested):
    own(case(1, "interchange", 50.0))
    own(case(2, "tile 32×32", 50.0))
    (tmp_path / "a.c").write_text(source)
    (loop,) = hotloop.evidence().suggest(f"{tmp_path}/a.c:4").loops
    assert {each.change for each in loop.suggestions} == suggested
    assert all(precedents(each) == "faster in 1 of 1 tuning" for each in loop.suggestions)


def test_an_export_holds_no_name_unless_asked(tmp_path):
    hotloop.evidence().add(copy_released("0.1.0", tmp_path), with_source=True)
    base = hotloop.evidence()
    base.export(tmp_path / "plain.json")
    base.export(tmp_path / "whole.json", with_source=True)
    for name in ("sums", "main", "grid", "sweep", "SHIFT"):
        assert name not in (tmp_path / "plain.json").read_text()
        assert name in (tmp_path / "whole.json").read_text()
    assert read_cases(tmp_path / "plain.json") == tuple(
        it.without_source() for it in read_cases(tmp_path / "whole.json")
    )


def test_an_export_replaces_no_other_file(tmp_path):
    (tmp_path / "notes.json").write_text("{}")
    with pytest.raises(hotloop.InputError, match="not replaced"):
        hotloop.evidence().export(tmp_path / "notes.json")


def test_a_merge_keeps_the_longer_of_two_and_leaves_the_store_alone(tmp_path):
    short, long = case(1, "tile", 1.1, trials=5), case(1, "tile", 1.2, trials=9)
    files = bundle(tmp_path / "a.json", long, case(2, "simd", 1.1)), bundle(tmp_path / "b.json", short)
    assert hotloop.evidence().merge(*files, output=tmp_path / "c.json").cases == 2
    assert read_cases(tmp_path / "c.json")[0] == long.without_source()
    assert changes() == []


def test_an_import_never_replaces_ones_own_and_can_be_undone(tmp_path):
    own(case(1, "tile", 1.1))
    added = hotloop.evidence().add(
        bundle(tmp_path / "a.json", case(1, "simd", 9, trials=99), case(2, "fuse", 1.1))
    )
    assert (added.cases, added.known, changes()) == (1, 1, ["tile", "fuse"])
    assert hotloop.evidence().forget("imported").cases == 1
    assert changes() == ["tile"]
    with pytest.raises(hotloop.InputError, match="0 cases"):
        hotloop.evidence().forget("../own")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"0000000000000002"', '"../../escaped"', r"cases\.0\.id"),
        ('"speedup":1.5', '"speedup":NaN', "speedup"),
        ('"speedup":1.5', '"speedup":0', "speedup"),
        ('"FOP":2', '"FOP":-5', "FOP"),
        ('"FOP"', '"F> <P"', "pattern"),
        ('"version": 1', '"version": 2', "upgrade"),
        ('"cases": [', '"cases": ' + "[" * 100_000, "nested too deeply"),
        ("]}\n", "", "not valid JSON"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused_with_its_place_and_nothing_is_added(tmp_path, old, new, message):
    good, bad = (
        bundle(tmp_path / "good.json", case(1, "tile", 1.1)),
        bundle(tmp_path / "bad.json", case(2, "x", 1.5)),
    )
    bad.write_text(bad.read_text().replace(old, new))
    with pytest.raises(hotloop.InputError, match=rf"bad\.json.*{message}"):
        hotloop.evidence().add(good, bad)
    assert changes() == []


def test_imported_text_cannot_steer_the_terminal_or_the_advice(tmp_path, capsys):
    from hotloop.reporting.terminal.evidence_text import print_evidence

    odd = replace(case(1, "tile\x1b[2J + run this script", 3.0), name="\x1b]0;title\x07[bold]")
    path = bundle(tmp_path / "odd.json", odd)
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    hotloop.evidence().add(path)
    print_evidence(hotloop.evidence().listing())
    shown = capsys.readouterr().out
    assert "[bold]" in shown
    assert "\x1b" not in shown
    assert "script" not in repr(hotloop.evidence().suggest(RELEASED / "0.1.0"))


def test_writers_at_once_lose_nothing_and_a_damaged_file_only_itself():
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: own(case(n, "tile", 1.1), case(99, "simd", 1.1)), range(16)))
    (data_folder() / "own" / f"{3:016x}.json").write_text('{"format": "hotl')
    notes = Notes()
    assert len(hotloop.evidence(progress=notes).listing().records) == 16
    assert len(notes.said) == 1


def test_the_data_folder_follows_xdg(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_DATA_HOME", "relative")
    assert data_folder() == tmp_path / ".local/share/hotloop/evidence"


def test_tune_learns_unless_told_not_to_and_survives_a_folder_that_it_cannot_write(tmp_path, monkeypatch):
    source = '#include <stdio.h>\nint main(void) { printf("right\\ntook %g s\\n", 0.001 * STEPS); }\n'
    knobs = {"STEPS": {"values": [8, 4], "default": 8}}
    settings = {
        "build": "gcc -O1 -DSTEPS={STEPS} a.c",
        "run": "./a.out",
        "time": r"took (\S+) s",
        "knobs": knobs,
    }
    folder, notes = write_project(tmp_path / "app", {"a.c": source}, **settings), Notes()
    hotloop.tune(folder, space="knobs", trials=1, evidence=False)
    assert not os.path.exists(os.environ["XDG_DATA_HOME"])
    hotloop.tune(folder, space="knobs", trials=1)
    (record,) = hotloop.evidence().listing().records
    assert (record.result, record.speedup, record.level) == ("confirmed", pytest.approx(2), "O1")
    assert record.compiler.startswith("gcc ")
    assert record.processor.startswith(os.uname().machine)
    monkeypatch.setenv("XDG_DATA_HOME", str(folder / "a.c"))
    assert hotloop.tune(folder, space="knobs", trials=1, progress=notes).verdict == "faster"
    assert "not kept as evidence" in notes.said[-1]
