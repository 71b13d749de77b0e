import json

from hotloop.results.profile import load_profile
from tests.projects import SPIN, write_project


def test_files_are_named_from_the_folder_and_forgotten_once_edited(tmp_path, hotloop_command):
    (tmp_path / "a.c").write_text(SPIN + "int main(void) { spin(200); }\n")
    folder = write_project(tmp_path / "case", build="gcc ../a.c", run="./a.out", root="..")
    hottest = json.loads(hotloop_command("profile", folder, "--json").stdout)["functions"][0]
    assert (hottest["name"], hottest["file"]) == ("spin", "../a.c")
    assert "../a.c:5" in hotloop_command("profile", folder).stdout
    assert load_profile(folder).within("../a.c", 5, 5) > 0.5
    (tmp_path / "a.c").write_text("")
    assert load_profile(folder).within("../a.c", 5, 5) == 0
