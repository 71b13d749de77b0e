"""The viewer as a user meets it, in Chromium."""

from dataclasses import replace

from playwright.sync_api import expect

from hotloop import survey, taint
from hotloop.lab.profiling.profile import Profile, StackShare
from hotloop.learning.traits import loop_traits
from hotloop.project.loading import load_project
from hotloop.results.evidence.store import EvidenceStore, Shelf, data_folder
from hotloop.results.modelling.forecast import Forecast, save_forecast
from hotloop.results.modelling.models import Model, Prediction
from hotloop.results.profiling.findings import CostlyPlace, save_findings
from hotloop.results.profiling.profile import save_profile
from hotloop.results.survey.classifications import classifications_path
from hotloop.results.tuning.changes import Change
from hotloop.results.tuning.result import Speedup, TimingVerdict, Tuning, new_result_folder, save_tuning
from tests.learning.made_up import case
from tests.projects import write_project
from tests.reporting.viewer.browsing import pressed, selected
from tests.results.profiling.test_findings import POW


def test_the_project_view(page, serve, basin):
    page.goto(serve(basin).url)
    names = page.locator(".kernels .where a")
    expect(names).to_have_text(["advance", "multiply", "relax"])
    page.get_by_role("button", name="Score").click()
    page.get_by_role("button", name="Score").click()
    expect(names).to_have_text(["relax", "multiply", "advance"])
    expect(page.locator(".remedy .chip")).to_have_text(["streaming", "stencil", "indirect"])
    # relax moves 32 bytes for 2 flops, at 20 GB/s.
    page.locator(".roofline a[href*=relax] circle").last.hover()
    expect(page.locator("#tip")).to_contain_text("at most 1.25 GFLOP/s")
    expect(page.locator(".readme h1")).to_have_text("Basin")
    expect(page.locator(".readme")).to_contain_text('<script>document.title = "ran"</script>')
    expect(page.locator(".readme :is(script, img, a)")).to_have_count(0)
    expect(page.locator("#alert")).to_be_hidden()


def test_from_the_tree_to_the_source_and_back(page, serve, basin):
    page.goto(serve(basin).url + "#calls")
    expect(selected(page)).to_contain_text("do j = 2, ny - 1")
    references = page.locator(".row.kernel .figure").nth(3)
    expect(references).to_have_text("10")
    page.get_by_role("button", name="ES2").click()
    expect(references).to_have_text("7")

    selected(page).dblclick()
    expect(page.locator(".line").first).to_contain_text("</script><img src=x onerror=")
    expect(page.locator(".code img")).to_have_count(0)
    page.locator(".code .array.load", has_text="height").first.hover()
    expect(page.locator("#tip")).to_contain_text("real(dp) :: height(nx, ny), u(nx, ny), v(nx, ny)")
    expect(page.locator("#tip")).to_contain_text("src/grid.f90:5")

    page.go_back()
    expect(selected(page)).to_contain_text("do j = 2, ny - 1")
    page.keyboard.press("ArrowDown")
    expect(selected(page)).to_contain_text("do i = 2, nx - 1")
    page.keyboard.press("/")
    page.keyboard.type("relax\n")
    expect(selected(page)).to_contain_text("src/relax.f:2")
    page.get_by_role("button", name="Paths to kernels").click()
    expect(page.locator(".row.call")).to_have_count(0)
    expect(page.locator("#alert")).to_be_hidden()


def test_a_classification_outlives_the_viewer_and_an_edit(page, serve, basin):
    first = serve(basin)
    page.goto(first.url + "#outline")
    expect(selected(page)).to_be_visible()
    page.get_by_role("button", name="ES1").click()
    page.keyboard.press("n")
    expect(pressed(page)).to_have_text("Not a kernel")
    page.get_by_label("Note").press_sequentially("<b>kun</b>")
    expect(page.locator(".status")).to_contain_text("Saved")
    first.close()
    page.get_by_role("button", name="Unsure").click()
    expect(page.locator("#alert")).to_contain_text("Not saved")
    expect(pressed(page)).to_have_text("Not a kernel")

    path = basin / "src" / "waves.f90"
    path.write_text("\n\n" + path.read_text().replace("dt*gravity*", "gravity*dt*"))
    page.goto(serve(basin).url)
    expect(page.locator(".progress")).to_contain_text("1 of 3 kernels classified")
    page.get_by_role("link", name="advance").click()
    expect(pressed(page)).to_have_text("Not a kernel")
    expect(page.get_by_label("Note")).to_have_value("<b>kun</b>")
    expect(page.locator(".status")).to_contain_text("before the loop was edited")


def test_profiles_and_tunings_appear_on_their_loops(page, serve, basin):
    stacks = (StackShare((("src/relax.f", 6),), 0.75), StackShare((("src/waves.f90", 13),), 0.25))
    project = load_project(basin, build="true", run="true")
    save_profile(project, Profile(100, 1.0, (), stacks), lambda name: (basin / name).read_bytes())
    relax = next(loop for loop in survey(basin, jobs=1).loops if loop.function == "relax")
    change = Change("simd", "omp simd", "Faster.", relax.file, relax.line, relax.id, "proven", (), 1.3, 2)
    tuning = Tuning(TimingVerdict.FASTER, "", Speedup(1.3, 1.2, 1.4), changes=(change,))
    save_tuning(new_result_folder(basin), tuning)
    file = next(file for file in survey(basin, jobs=1).projects[0].files if file.file == relax.file)
    alike = [case(number, "simd", 9.0, loop_traits(relax, file)) for number in range(3)]
    EvidenceStore(data_folder()).add(Shelf.OWN, alike)
    page.goto(serve(basin).url)
    expect(page.locator(".kernels tbody tr").first).to_contain_text("75%")
    expect(page.locator(".gain")).to_have_text("1.30× faster")
    page.locator(".tuned-loop a").click()
    expect(page.locator(".line[data-line='5'] .remark")).to_contain_text("75%streamingtuned")
    expect(page.locator(".inspector .change")).to_contain_text("omp simd1.30× with 2 othersproven")
    suggestion = page.locator(".inspector .suggestion").first
    expect(suggestion).to_contain_text("simdline 5On similar loops: faster in 3")
    expect(suggestion).not_to_contain_text("×")


def test_findings_appear_on_their_loops_and_lines(page, serve, basin):
    spent = (CostlyPlace("src/waves.f90", 25, "equation_of_state", 0.5),)
    finding = replace(POW, file="src/waves.f90", line=17, message="Half is in <b>exp</b>.", places=spent)
    save_findings(basin, (finding,), lambda name: (basin / name).read_bytes())
    page.goto(serve(basin).url)
    expect(page.locator(".card .finding")).to_contain_text(
        "50%math-callsrc/waves.f90:17Half is in <b>exp</b>."
    )
    page.get_by_role("link", name="src/waves.f90:17").click()
    expect(page.locator(".line[data-line='17'] .remark")).to_have_text("50% math-call")
    expect(page.locator(".inspector .finding")).to_contain_text("Multiply.")
    expect(page.locator(".line[data-line='11'] .cause")).to_have_count(0)
    page.locator(".line[data-line='23'] .cause").click()
    expect(page.locator(".inspector h2")).to_have_text("do i = 1, nx")
    expect(page.locator(".inspector .finding")).to_contain_text("at most 2.00× faster")


def test_search_finds_directives_paths_loop_names_and_modules(page, serve, basin):
    (basin / "src" / "named.F90").write_text(
        "subroutine named(a)\nreal a(9)\nRows: do i = 1, 9\na(i) = 0\nend do Rows\n"
        "!$OMP  PARALLEL SECTIONS\ncall drift\n!$OMP END PARALLEL SECTIONS\nend\n"
    )
    page.goto(serve(basin).url)
    for text, first in {
        "omp parallel": "loopdo j = 2, ny - 1src/waves.f90:11",
        "./src/waves.f90:13": "loopdo i = 2, nx - 1src/waves.f90:12",
        "!$omp parallel sections": "line!$OMP  PARALLEL SECTIONSsrc/named.F90:6",
        f"{basin}/src/relax.f:6:10: Warning": "loopDO 10 I = 1, Nsrc/relax.f:5",
        "rows": "src/named.F90:3",
        "../src/grid.f90:7": "linereal(dp) :: weight(5*cells)src/grid.f90:7",
        "grid": "modulegridsrc/grid.f90:2",
    }.items():
        page.get_by_label("Search").fill(text)
        expect(page.locator(".hits a").first).to_contain_text(first)
    page.keyboard.press("Enter")
    expect(page.locator(".line.chosen")).to_have_text("module grid")


def test_hovering_over_an_accessor_shows_the_member(page, serve, tmp_path):
    header = "struct Domain {\n  double &p(int i) { return m_p[i]; }\n  double *m_p;\n};\n"
    source = '#include "domain.h"\nvoid f(Domain &domain) { for (int i = 0; i < 9; i++) domain.p(i) = 0; }\n'
    page.goto(serve(write_project(tmp_path, {"domain.h": header, "a.cc": source})).url + "#source?file=a.cc")
    page.locator(".code .array").first.hover()
    expect(page.locator("#tip")).to_contain_text("double *m_p;domain.h:3")
    page.locator(".code .array").first.click(modifiers=["Control"])
    expect(page.locator(".line.chosen")).to_have_text("double *m_p;")


def test_what_is_missing_or_damaged_is_said_and_the_rest_shown(page, serve, basin, tmp_path):
    (tmp_path / "plain").mkdir()
    (tmp_path / "plain" / "a #1 & <b>.f90").write_text("subroutine lonely\nend\n")
    classifications_path(basin).parent.mkdir()
    classifications_path(basin).write_text("{")
    page.goto(serve(basin, tmp_path / "plain", roofline="no compiler").url)
    expect(page.locator("#alert")).to_contain_text("classifications.json:1: not valid JSON")
    expect(page.locator(".roofline")).to_contain_text("could not be measured: no compiler")
    page.get_by_label("Project").select_option("plain")
    expect(page.locator(".project")).to_contain_text("No loop looks like a kernel")
    page.get_by_role("link", name="Outline").click()
    page.locator(".row.routine").dblclick()
    expect(page.locator(".toolbar h2")).to_have_text("a #1 & <b>.f90")


def test_a_long_list_is_cut_around_what_was_sought(page, serve, tmp_path):
    (tmp_path / "many.f90").write_text("".join(f"subroutine part{n}\nend\n" for n in range(400)))
    page.goto(serve(tmp_path).url)
    page.get_by_label("Search").press_sequentially("part250\n")
    expect(selected(page)).to_have_text("part250")
    expect(page.locator(".row.routine")).to_have_count(200)
    page.get_by_role("button", name="Show more (150 left)").click()
    expect(page.locator(".row.routine")).to_have_count(400)


def test_a_taint_result_and_a_model(page, serve, tmp_path):
    text = "int main(int c, char **v) {\n  for (int i = 0; i < *v[1]; i++) c++;\n}\n"
    write_project(tmp_path, {"a.c": text}, build="gcc a.c", run="./a.out {n}", parameters={"n": [1, 2]})
    taint(tmp_path, method="counts")
    model = Model("main", "time", "0.5 * n", False, prediction=Prediction(50, 40, 60), share=0.9)
    total = replace(model, region="total", warnings=("the test run was 40% slower",))
    save_forecast(new_result_folder(tmp_path), Forecast((model, total), at={"n": 100.0}))
    page.goto(serve(tmp_path).url)
    expect(page.locator(".card", has_text="hotloop taint")).to_contain_text("n = 1worth modelling")
    page.keyboard.press("/")
    page.keyboard.type("a.c:2")
    page.get_by_text("for (int i").click()
    expect(page.locator("section", has_text="decide its trips").last).to_contain_text("n49 trips")
    panel = page.locator("section", has_text="The own time of main").last
    expect(panel).to_contain_text("0.5 * nPredicted at n=100: 50 s (95% interval 40 to 60), 90% of the run")
    expect(panel).to_contain_text("This model is in doubt:the test run was 40% slower")
