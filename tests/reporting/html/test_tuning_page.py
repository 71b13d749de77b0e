from playwright.sync_api import expect

from hotloop.reporting.html.tuning_page import write_tuning_page
from hotloop.results.tuning.changes import Change
from hotloop.results.tuning.result import Rounding, Speedup, TimingVerdict, Tuning
from tests.results.profiling.test_findings import POW

REASON = "The inner loop then walks along memory, so each cache line is used whole, and it can be vectorised."


def test_the_first_screen_has_the_gain_the_rewrite_and_how_to_keep_it(page, tmp_path):
    flags = [
        Change(
            "flag", f"-fsomething-{number}", REASON, speedup=1.2, gain=Speedup(1.2, 1.1, 1.3), method="race"
        )
        for number in range(9)
    ]
    rewrite = Change("interchange", "interchange to <i>, k", REASON, "a.c", 7, "id", "proven", speedup=1.1)
    (patch := tmp_path / "hotloop.patch").write_text("--- a/a.c\n+++ b/a.c\n" + "+line\n" * 80)
    tuning = Tuning(
        TimingVerdict.FASTER,
        "Confirmed by 12 pairs of fresh runs, on a clean build.",
        Speedup(2.0, 1.9, 2.1),
        str(patch),
        (*flags, rewrite),
        env={"OMP_PROC_BIND": "close"},
        instructions=("Add after the build's own flags: " + " ".join(flag.title for flag in flags),),
        rounding=Rounding(Speedup(3.0, 2.9, 3.1), 1e-12, ("-ffast-math",)),
        findings=(POW,),
        notes=("A long note.\n" * 30,),
    )
    write_tuning_page(tmp_path / "report.html", tuning, "solver")
    page.set_content((tmp_path / "report.html").read_text())
    first = page.locator(".changes tr").first
    expect(first).to_contain_text("interchange to <i>, k a.c:7")
    expect(page.locator("#keep")).to_contain_text("OMP_PROC_BIND=close")
    for part in (page.locator(".verdict"), first, page.locator("#keep")):
        expect(part).to_be_in_viewport(ratio=1)
    expect(page.locator(".changes tr")).to_have_count(10)
    expect(page.locator("#rounding")).to_contain_text("--rtol 1e-12")
    expect(page.locator("#keep ~ .finding")).to_contain_text("s += pow(r, k);")
