import codecs
import socket

import pytest

from hotloop import InputError
from hotloop.results.factbase import ontology
from hotloop.results.factbase.questions import question, ready_made


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("SELECT ?x\nWHERE { ?x a hl:Kernal }", r"query:2:14: hl:Kernal .* Did you mean hl:Kernel\?"),
        ("SELECT ?x WHERE { ?x hl:fop ?y }", r"Did you mean hl:FOP\?"),
        ("SELECT ?x WHERE { ?x foo:bar ?y }", "query:1:22: the prefix 'foo:' is not declared"),
        ("SELECT ?x WHERE { ?x a hl:Loop", "query:1:17: this '{' is never closed"),
        ("SELECT ?x\nWHERE {\n ?x ?y }", r"query:3:\d+: not valid SPARQL"),
        ("SELECT ?x (COUNT(?y) AS ?n) { ?x ?p ?y }", "GROUP BY"),
        ("INSERT DATA { <a:a> <a:b> <a:c> }", "query:1:1: INSERT is not allowed"),
        ("  # nothing", "empty"),
        ("kernals", r"Did you mean 'kernels'\?"),
        ("absent.rq", "not a query file"),
    ],
)
def test_a_bad_query_is_explained(text, complaint):
    with pytest.raises(InputError, match=complaint):
        question(text)


@pytest.mark.parametrize(
    "template",
    [
        "SELECT * { SERVICE <URL> { ?a ?b ?c } }",
        "SELECT * { sErViCe silent<URL>{ ?a ?b ?c } }",
        "SELECT * { BIND (1 AS ?x).SERVICE<URL>{ ?a ?b ?c } }",
        "PREFIX : <URL> SELECT * { SERVICE:x { ?a ?b ?c } }",
        "SELECT * { OPTIONAL { ?a ?b 1SERVICE <URL> { ?a ?b ?c } } }",
        "SELECT * { \\u0053ERVICE <URL> { ?a ?b ?c } }",
        "LOAD <URL>",
    ],
)
def test_a_query_that_would_reach_the_network_is_refused(template):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        with pytest.raises(InputError):
            question(template.replace("URL", f"http://127.0.0.1:{listener.getsockname()[1]}/"))
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_keywords_are_harmless_in_names_strings_and_comments():
    text = 'SELECT ?service { ?service hl:name "SERVICE hl:no" } # LOAD the service'
    assert question(text).sparql == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, line_end):
    text = '# names\nASK { ?x hl:name "café" }\n'
    path = tmp_path / "mine.rq"
    path.write_bytes(codecs.encode(text.replace("\n", line_end), encoding))
    assert question(str(path)).sparql == text


def test_the_manual_lists_every_term_and_query(pytestconfig):
    manual = (pytestconfig.rootpath / "docs" / "reference" / "queries.md").read_text()
    assert [name for name in (*ontology.terms(), *ready_made()) if f"`{name}`" not in manual] == []
