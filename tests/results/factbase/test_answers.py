import csv
import io
from dataclasses import replace

import pytest
from pyoxigraph import RdfFormat, Store

from hotloop import survey
from hotloop.results.factbase import ontology
from hotloop.results.factbase.answers import QueryTable, answer
from hotloop.results.factbase.questions import question, ready_made
from hotloop.results.factbase.scope import QueryScope
from hotloop.results.survey.classifications import classify
from hotloop.surveying.classes import REMEDIES
from tests.reporting.viewer.sample import copy_basin

NOTE = '=HYPERLINK("x") } \\ """ \n<é>'


@pytest.fixture(scope="module")
def basin(tmp_path_factory):
    surveyed = survey(copy_basin(tmp_path_factory.mktemp("facts")), jobs=1)
    relax = next(loop for loop in surveyed.loops if loop.file == "src/relax.f")
    classify(surveyed.projects[0], relax, "kernel", NOTE)
    return surveyed


def column(query, surveyed, name):
    table = answer(question(query), surveyed)
    return [row[table.columns.index(name)] for row in table.rows]


def test_the_loops_table_is_the_survey(basin):
    loops = sorted(basin.loops, key=lambda loop: (loop.file, loop.line))
    assert column("loops", basin, "id") == [loop.id for loop in loops]
    assert column("loops", basin, "BF2") == [loop.metrics.BF[2] for loop in loops]
    assert column("loops", basin, "MLL") == [loop.MLL for loop in loops]
    assert column("loops", basin, "kernel") == [loop.kernel for loop in loops]


def test_a_broad_class_finds_its_subclasses(basin):
    assert len(column("SELECT ?f { ?f a hl:FortranFile }", basin, "f")) == 5
    assert column("SELECT ?p { ?f a hl:FixedFormFile ; hl:path ?p }", basin, "p") == ["src/relax.f"]
    assert column("SELECT ?t { ?d a hl:Directive ; hl:construct ?t }", basin, "t") == ["parallel do"]
    broader = column("SELECT ?c { hl:StencilKernel rdfs:subClassOf+ ?c }", basin, "c")
    assert set(broader) == {"hl:Kernel", "hl:Loop", "hl:Construct"}


def test_each_kernel_class_has_a_class_of_its_own(basin):
    (project,) = basin.projects
    file = next(file for file in project.files if file.file == "src/relax.f")
    found = set()
    for name in REMEDIES:
        kernel = replace(file, loops=(replace(file.loops[0], kernel=True, kernel_class=name),))
        surveyed = replace(basin, projects=(replace(project, files=(kernel,)),))
        found.update(column("SELECT ?c { ?loop a ?c . ?c rdfs:subClassOf hl:Kernel }", surveyed, "c"))
    assert len(found) == len(REMEDIES)


def test_calls_are_followed_across_files(basin):
    query = 'SELECT DISTINCT ?name { ?caller hl:calls+/hl:name "relax" ; hl:name ?name } ORDER BY ?name'
    assert column(query, basin, "name") == ["basin", "solve"]
    assert column("external", basin, "routine") == ["mpi_finalize"]
    assert column("uncalled", basin, "routine") == ["drift"]


def test_arrays_are_known_by_their_declaration(basin):
    query = """SELECT ?name { ?loop hl:writes ?a . ?a hl:name ?name ; hl:file/hl:path "src/grid.f90" }
               ORDER BY ?name"""
    assert column(query, basin, "name") == ["density", "u", "v"]
    assert column("indirect", basin, "array") == ["x"]


def test_a_parallel_nest_is_not_a_serial_kernel(basin):
    (project,) = basin.projects
    files = [
        replace(file, loops=[replace(loop, kernel=True) for loop in file.loops]) for file in project.files
    ]
    serial = column("serial-kernels", replace(basin, projects=(replace(project, files=files),)), "routine")
    assert "equation_of_state" in serial
    assert "advance" not in serial


@pytest.mark.parametrize("name", ready_made())
def test_a_ready_made_query_loses_nothing_by_its_scope(basin, name):
    assert answer(question(name), basin) == answer(replace(question(name), scope=QueryScope()), basin)


@pytest.mark.parametrize(
    ("pattern", "is_narrowed"),
    [
        ('?x hl:name "x"', True),
        ("?x a hl:Loop ; hl:FOP ?n FILTER (?n > 2 && ?n != 7)", True),
        ("?x hl:uses [ hl:rank 2 ] OPTIONAL { ?x hl:note ?n }", True),
        ("?x hl:calls+/hl:name ?n", True),
        ("?x a hl:Loop ; ?p 1", False),
        ("?x?p?o", False),
        ('[ ?p "relax" ] hl:line ?x', False),
        ("?x a hl:Loop ; ?p # why\n []", False),
        ("?x a ?class", False),
        ("?x rdf:type/rdfs:subClassOf hl:Routine", False),
        ("?x a hl:Loop, ?class", False),
        ("?x !hl:name ?o", False),
        ("?x <urn:hotloop:ontology#FOP> ?o", False),
    ],
)
def test_a_users_query_loses_nothing_by_its_scope(basin, pattern, is_narrowed):
    asked = question(f"SELECT (COUNT(*) AS ?count) {{ {pattern} }}")
    assert (asked.scope != QueryScope()) == is_narrowed
    assert (
        answer(asked, basin)
        == answer(replace(asked, scope=QueryScope()), basin)
        != QueryTable(("count",), ((0,),))
    )


def test_two_projects_of_one_name_stay_apart(basin):
    twice = replace(basin, projects=basin.projects * 2)
    assert column("external", twice, "project") == ["basin", "basin (2)"]


def test_the_turtle_export_reads_back_with_the_users_text(basin):
    store = Store()
    store.load(answer(question("facts"), basin).turtle, RdfFormat.TURTLE)
    (solution,) = store.query("SELECT ?note { ?loop a hl:Loop ; hl:note ?note }", prefixes=ontology.PREFIXES)
    assert solution["note"].value == NOTE


def test_text_stays_text_in_a_spreadsheet(basin):
    (row,) = csv.DictReader(io.StringIO(answer(question("classified"), basin).as_csv()))
    assert row["note"] == "'" + NOTE
    assert QueryTable(("a", "b", "c"), ((-1, "-1+x", "\t@x"),)).as_csv() == "a,b,c\r\n-1,'-1+x,'\t@x\r\n"


def test_ask_gives_one_cell(basin):
    assert answer(question("ASK { ?r a hl:RecursiveRoutine }"), basin).rows == ((True,),)
