import io
import json
import random
import struct
import tarfile

import pytest

from hotloop.errors import InputError
from hotloop.modelling.formats import reader
from hotloop.modelling.formats.columns import ColumnChoice
from hotloop.modelling.formats.reader import read_measurements
from hotloop.modelling.formats.writer import write_measurements

VALUES = {2: [1.5, 1.625], 4: [3.25], 1024: [1200.5]}
EXPECTED = {("total", "time"): {(p,): values for p, values in VALUES.items()}}
RUNS = [(p, value) for p, values in VALUES.items() for value in values]
CSV = "p,time\n2,1.5\n2,1.625\n4,3.25\n1024,1200.5\n"
WITH_IDS = {
    "parameters": [{"id": 7, "name": "p"}],
    "callpaths": [{"id": 3, "name": "total"}],
    "metrics": [{"id": 1, "name": "time"}],
    "coordinates": [
        {"id": p, "parameter_value_pairs": [{"parameter_id": 7, "parameter_value": p}]} for p in VALUES
    ],
    "measurements": [{"callpath_id": 3, "coordinate_id": p, "metric_id": 1, "value": v} for p, v in RUNS],
}
NESTED = {
    "parameters": ["p"],
    "measurements": {"total": {"time": [{"point": [p], "values": values} for p, values in VALUES.items()]}},
}
SAMPLES = {
    "csv": CSV,
    "text": "# runs\nPARAMETER p\n  POINTS (2) ( 4 )\nPOINTS 1024\nDATA 1.5 1.625\n\tdata 3.25\nDATA 1200.5\n",
    "nested": json.dumps(NESTED, indent=1),
    "ids": json.dumps(WITH_IDS),
    "lines": "".join(
        json.dumps({"params": {"p": p}, "value": values}) + "\n" for p, values in VALUES.items()
    ),
    "talpas": "".join(f'{{"parameters":{{"p":{p}}};"metric":"time";"value":{value}}}\n' for p, value in RUNS),
}


@pytest.fixture
def read(tmp_path):
    def read(content, **wanted):
        path = tmp_path / "runs"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_measurements(path, ColumnChoice(**wanted))

    return read


def table(measurements):
    return {
        (series.region, series.metric): {tuple(s.point.values()): list(s.values) for s in series.samples}
        for series in measurements.series
    }


@pytest.mark.parametrize("kind", SAMPLES)
def test_every_format_reads_alike_however_it_was_saved(read, kind):
    text = SAMPLES[kind]
    for content in (
        text,
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.replace("\n", "\r").encode("utf-16"),
        "\n \n" + text.replace("\n", "\n\n"),
        f"```\n{text}\n```\n",
    ):
        assert table(read(content)) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        CSV.replace(",", "\t"),
        "p;Time\n2;1,5\n2;1,625\n4;3,25\n1.024;1.200,5\n",
        'p,time\n2,"1,5"\n2,"1,625"\n4,"3,25"\n1024,"1200,5"\n',
        'p,time\n2,1.5\n2,1.625\n4,3.25\n"1,024","1,200.5"\n',
        "sep=;\nScaling, run 3;;\nNodes:;4\n;;\np;time;\n2;1.5;\n;;\n2;1.625;\n4;3.25;\n1024;1200.5;\n;;\n",
        "# p  time\n2   1.5\n2   1.625\n\n4\t3.25\n1024 1200.5\n",
        "| p | time |\n|---|---:|\n| 2 | 1.5 |\n| 2 | 1.625 |\n| 4 | 3.25 |\n| 1024 | 1200.5 |\n",
        "p,time\n-,(s)\n2,1500 ms\n2,0m1.625s\np,time\n4,0.325D+01\n1024,20:00.5\n",
        ",time,p,date\n0,1.5,2,2024-01-01\n1,1.625,2,2024-01-01\n2,3.25,4,2024-01-02\n3,1200.5,1024,2024-01-03\n",
        "p,Run 1,Run 2\n2,1.5,1.625\n4,3.25,\n1024,1200.5\n",
        "p,rep,time,stddev\n2,1,1.5,0.113\n2,2,1.625,0.127\n4,1,3.25,0.231\n1024,1,1200.5,3.17\n",
        "Function,Metric,p,Value\n" + "".join(f"total,time,{p},{value}\n" for p, value in RUNS),
        "p,2,4,1024\ntotal,1.5,3.25,1200.5\ntotal,1.625,,\n",
        "region,p=2,p=4,p=1024\ntotal,1.5,3.25,1200.5\ntotal,1.625,,\n",
        CSV + "Total,1206.875\n",
    ],
)
def test_tables_as_people_save_them(read, text):
    found = read(text)
    assert (found.parameters, table(found)) == (("p",), EXPECTED)


def test_columns_of_regions_metrics_and_choices(read):
    found = read(
        "n,solver,setup,solve,bytes\n8,CG,0.113,1.271,64\n16,cg,0.227,5.113,256\n8,lu,0.111,2.349,65\n"
    )
    assert list(table(found)) == [("setup", "time"), ("solve", "time"), ("total", "bytes")]
    assert list(table(found)["solve", "time"]) == [(8, "CG"), (16, "CG"), (8, "lu")]
    assert "parameters: n, solver" in found.notes[0]


def test_columns_can_be_named(read):
    found = read("a,b,c\n1,2,3\n4,5,6\n", parameters=("C",), values=("a",))
    assert table(found) == {("total", "a"): {(3,): [1], (6,): [4]}}


def test_what_is_left_out_is_named(read):
    found = read("p,time\n2,1.5\n4,NaN\n,3\n8,6.5\n16,9.5\n")
    assert found.series[0].warnings[0].endswith("runs:3: the value is not a number and was left out")
    assert found.warnings[0].endswith("runs:4: this row has no value for p and was left out")


def test_a_semicolon_inside_a_talpas_name_stays(read):
    assert read('{"parameters":{"p":1};"callpath":"a;b";"value":1}').series[0].region == "a;b"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "found no measurements"),
        (b"\x7fELF\0\0\0\1\2", "not a text file"),
        (b"PK\3\4", "save the measurements as CSV"),
        ("2,1.5\n4,3\n", "runs:1: the table has no header"),
        ("p,time\n2,1,5\n4,3,25\n", "runs:2: 3 cells, but the header has 2"),
        ("p\ttime\n2\t1,500\n4\t3,250\n", "runs:2: the comma in 1,500"),
        ("p,p,time\n1,2,3.5\n", "2 columns are named 'p'"),
        ("p,time\n" + "1," * 6000 + "1\n", "limit of 5,000 columns"),
        ("PARAMETER p\nPOINTS 1 2\nDATA 1\nREGION b\n", "runs:3: this region has 1 DATA lines for 2"),
        ("PARAMETER p\nPOINTS 1\nDATA 1\nDATA 2\n", "runs:4: more DATA lines"),
        ("PARAMETER p q\nPOINTS (1)\n", "runs:2: the point .1. needs one value for each of p, q"),
        ("PARAMETER p\nPOINTS 1\nDATA 1,5\n", "runs:3: '1,5' is not a number"),
        (
            '{"params":{"p":1},"value":1}\n{"params":{"p":1,"n":2},"value":1}',
            "runs:2: the parameters here are p, n",
        ),
        ('{"params":{"p":1},"value":1}\n{"params":', "runs:2: not valid JSON"),
        ('{"params":{"p":1}}', "runs:1: 'value' is missing"),
        ('{"params":{"p":[]},"value":1}', "p must be a number"),
        ('{"params":{"p":1},"value":null}', "no number for time"),
        ('{"params":{"p":1},"value":1e300}', "too large"),
        ("[" * 200_000, "nested too deeply"),
        (json.dumps(WITH_IDS | {"metrics": []}), r"measurements\[0\]: nothing has the metric_id 1"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_names_its_place_and_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("limit", ["MOST_BYTES", "MOST_VALUES"])
def test_too_much_is_refused(read, monkeypatch, limit):
    monkeypatch.setattr(reader, limit, 3)
    with pytest.raises(InputError, match="limit"):
        read(CSV)


def test_too_many_rows_are_refused_before_they_are_parsed(read, monkeypatch):
    monkeypatch.delattr(reader, "read_table")
    with pytest.raises(InputError, match="limit of 1,000,000 values"):
        read("n,time\n" + "2,1.5\n" * 1_000_100)


@pytest.mark.parametrize("kind", SAMPLES)
def test_damaged_files_are_read_or_explained(read, kind):
    chance = random.Random(kind)
    pieces = [
        *'{}[]",;:()#=\t\n\\ -.|',
        "1e999",
        "null",
        "true",
        "\\ud800",
        "²",
        "٣",
        "DATA",
        "p=",
        "9" * 400,
        "",
    ]
    outcomes = set()
    for _ in range(250):
        text = SAMPLES[kind]
        for _ in range(chance.randint(1, 4)):
            start = chance.randrange(len(text) + 1)
            text = text[:start] + chance.choice(pieces) + text[start + chance.choice([0, 1, 1, 6]) :]
        try:
            outcomes.add(bool(read(text).series))
        except InputError as error:
            outcomes.add("runs" in str(error) and "explained")
    assert outcomes == {True, "explained"}


@pytest.mark.parametrize("name", ["out.jsonl", "out.txt"])
def test_what_is_written_reads_back(read, tmp_path, name):
    found = read("n,kind,a b,c\n8,x,0.113,1.271\n16,y,0.1,5.113\n8,x,1e-9,2.349\n", parameters=("n", "kind"))
    write_measurements(tmp_path / name, found)
    assert table(read_measurements(tmp_path / name)) == table(found)


ANCHOR = """<?xml version="1.0"?><cube version="4.4"><attr key="a" value="b"/><metrics>
<metric id="0" type="INCLUSIVE"><disp_name>Time</disp_name><uniq_name>time</uniq_name><dtype>DOUBLE</dtype>
<uom>sec</uom><url/><descr/></metric></metrics><program>{regions}
<cnode id="0" calleeId="0"><cnode id="1" calleeId="1"/></cnode></program><system>
<systemtreenode Id="0"><name>node</name><class>node</class><locationgroup Id="0"><name>rank</name><rank>0</rank>
<type>process</type>{locations}</locationgroup></systemtreenode></system></cube>"""


def write_cube(path, inclusive):
    """Of main and its callee solve, on two threads."""
    region = '<region id="{0}" mod="" begin="1" end="2"><name>{1}</name><mangled_name>{1}</mangled_name><paradigm/><role/><url/><descr/></region>'  # noqa: E501
    location = '<location Id="{0}"><name>thread</name><rank>{0}</rank><type>thread</type></location>'
    regions, locations = (
        region.format(0, "main") + region.format(1, "solve"),
        location.format(0) + location.format(1),
    )
    members = {
        "anchor.xml": ANCHOR.format(regions=regions, locations=locations).encode(),
        "0.index": b"CUBEX.INDEX" + struct.pack("<ihb3i", 1, 0, 1, 2, 0, 1),
        "0.data": b"CUBEX.DATA" + struct.pack("<4d", *inclusive),
    }
    path.parent.mkdir()
    with tarfile.open(path, "w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def test_cube_folders_give_each_call_path_its_own_time(tmp_path):
    write_cube(tmp_path / "app2.n8.h0,5.r1" / "profile.cubex", (5, 7, 3, 5))
    write_cube(tmp_path / "app2.n8.h0,5.r2" / "profile.cubex", (6, 6, 5, 5))
    write_cube(tmp_path / "app2.n16h0.25" / "profile.cubex", (9, 9, 8, 8))
    assert table(read_measurements(tmp_path)) == {
        ("main", "time"): {(8, 0.5): [2, 1], (16, 0.25): [1]},
        ("main->solve", "time"): {(8, 0.5): [4, 5], (16, 0.25): [8]},
    }
    (tmp_path / "app2.n16h0.25" / "profile.cubex").write_bytes(b"cut short")
    with pytest.raises(InputError, match="not a readable Cube profile"):
        read_measurements(tmp_path)


@pytest.mark.parametrize(
    "odd",
    [
        "solve\u00a0step",
        "solve\u202fstep",
        "solve  step",
        "\x1b[1m\uff53olve step\x1b[0m",
        "sol\u00adve step\u200b",
    ],
)
@pytest.mark.parametrize("form", ["csv", "json", "text"])
def test_names_that_look_alike_are_one_region(tmp_path, odd, form):
    rows = [("solve step", 2, 4.0), (odd, 2, 5.0)]
    text = {
        "csv": "region,n,time\n" + "".join(f"{region},{n},{value}\n" for region, n, value in rows),
        "json": "\n".join(json.dumps({"params": {"n": n}, "callpath": it, "value": v}) for it, n, v in rows),
        "text": "PARAMETER n\nPOINTS 2\n" + "".join(f"REGION {it}\nDATA {value}\n" for it, _, value in rows),
    }[form]
    (tmp_path / "runs").write_text(text)
    assert table(read_measurements(tmp_path / "runs")) == {("solve step", "time"): {(2,): [4, 5]}}


def test_a_no_break_space_makes_no_further_choice(tmp_path):
    (tmp_path / "runs.csv").write_text("solver,time\nmulti grid,1\nMulti\u00a0Grid,2\ncg,3\ncg,4\n")
    (series,) = table(read_measurements(tmp_path / "runs.csv")).values()
    assert series == {("multi grid",): [1, 2], ("cg",): [3, 4]}


def test_an_empty_column_of_times_is_not_replaced_by_a_parameter(tmp_path):
    (tmp_path / "runs.csv").write_text("n,p,time\n2,1,\n4,1,\n8,2,\n16,2,\n")
    with pytest.raises(InputError, match="column of times is empty"):
        read_measurements(tmp_path / "runs.csv")
