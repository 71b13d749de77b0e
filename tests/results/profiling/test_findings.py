from dataclasses import replace

from hotloop.results.profiling.findings import (
    Cause,
    CostlyPlace,
    ExcerptLine,
    Finding,
    load_findings,
    save_findings,
)

POW = Finding(
    file="a.c",
    line=1,
    function="moment",
    share=0.5,
    cause=Cause.MATH_CALL,
    message="moment spends 50% of the run in pow.",
    advice="Multiply.",
    fixable=False,
    evidence=("50% of the run is in pow.",),
    max_speedup=2.0,
    source=(ExcerptLine(1, "s += pow(r, k);"),),
    places=(CostlyPlace("a.c", 1, "moment", 0.5),),
)


def test_findings_are_stored_and_forgotten_once_a_file_of_theirs_is_edited(tmp_path):
    assert load_findings(tmp_path) == ()
    for name in ("a.c", "b.c"):
        (tmp_path / name).write_text("s += pow(r, k);\n")
    both = (POW, replace(POW, places=(CostlyPlace("b.c", 1, "main", 0.5),)))
    save_findings(tmp_path, both, lambda name: (tmp_path / name).read_bytes())
    assert load_findings(tmp_path) == both
    (tmp_path / "b.c").write_text("s += r * r;\n")
    assert load_findings(tmp_path) == (POW,)
