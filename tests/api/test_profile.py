import json
import re

from hotloop.results.profiling.findings import Cause, load_findings
from hotloop.results.profiling.profile import load_profile
from tests.projects import SPIN, write_project


def test_files_are_named_from_the_folder_and_forgotten_once_edited(tmp_path, hotloop_command):
    (tmp_path / "a.c").write_text(SPIN + "int main(void) { spin(60); }\n")
    folder = write_project(tmp_path / "case", build="gcc -O1 ../a.c", run="./a.out", root="..")
    hottest = json.loads(hotloop_command("profile", folder, "--json").stdout)["functions"][0]
    assert (hottest["name"], hottest["file"]) == ("spin", "../a.c")
    assert "../a.c:5" in hotloop_command("profile", folder).stdout
    assert load_profile(folder).within("../a.c", 5, 5) > 0.5
    (tmp_path / "a.c").write_text("")
    assert load_profile(folder).within("../a.c", 5, 5) == 0


def test_findings_as_lines_as_sarif_and_as_a_page(tmp_path, hotloop_command):
    source = """#include <math.h>
        volatile double sum, order = 1.5;
        int main(void) {
            for (int i = 0; i < 6000000; i++) sum += pow(i, order); /* </pre><script>alert(1)</script> */
        }
    """
    folder = write_project(tmp_path / "case", {"my sums.c": source}, build="gcc -O2 *.c -lm", run="./a.out")
    sarif = tmp_path / "found.sarif"
    first = hotloop_command("profile", folder, "--brief", "--sarif", sarif).stdout.splitlines()[0]
    assert re.fullmatch(r".*case/my sums\.c:4: `main` .*`pow`\. \[math-call, \d+% of the run]", first)

    document = json.loads(sarif.read_text())
    result = document["runs"][0]["results"][0]
    place = result["locations"][0]["physicalLocation"]
    assert (document["version"], result["ruleId"], result["level"]) == ("2.1.0", "math-call", "warning")
    assert (place["artifactLocation"]["uri"], place["region"]) == ("my%20sums.c", {"startLine": 4})
    assert {rule["id"] for rule in document["runs"][0]["tool"]["driver"]["rules"]} == set(Cause)

    page = (folder / ".hotloop" / "profile.html").read_text()
    assert "&lt;script&gt;alert(1)" in page
    assert "<script>alert" not in page
    assert re.search(r'<button[^>]* title="pow: \d+%">pow</button>', page)
    assert load_findings(folder)[0].cause is Cause.MATH_CALL
