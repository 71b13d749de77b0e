import json

import pytest

import hotloop
from hotloop.lab.progress import Progress
from hotloop.reporting.terminal.forecast_text import print_forecast
from hotloop.reporting.terminal.plan_text import print_plan
from hotloop.reporting.viewer.rows import loop_row
from hotloop.reporting.viewer.tree import Key
from hotloop.reporting.viewer.viewed_project import ViewedProject
from hotloop.results.modelling.forecast import load_forecast
from hotloop.results.survey.model_annotations import modelled
from tests.modelling.clocked import clocked_project
from tests.projects import contents

FIVE = [10, 20, 30, 40, 50]
TWO_KERNELS = """
void prepare(void) { WORK(700); }
void foo(int a) { for (int i = 0; i < a; i++) WORK(a); }
void bar(int b, int a, int step) { WORK(100 * b); EXTRA; }
int main(int argc, char **argv) {
    int a = atoi(argv[1]), b = atoi(argv[2]), steps = atoi(argv[3]);
    prepare();
    for (int step = 0; step < steps; step++) foo(a), bar(b, a, step);
    REPORT(0);
}
"""
ONE_KERNEL = """
void kernel(int n, int waste) {
    for (int i = 0; i < n * n; i++) now += 1000000 + 100000 * waste * n;
}
int main(void) {
    kernel(atoi(getenv("N")), atoi(getenv("WASTE")));
    printf("the answer is 42\\n");
    REPORT(0);
}
"""


def two_kernels(folder, extra="", **settings):
    source = TWO_KERNELS.replace("EXTRA", extra)
    return clocked_project(folder, source, {"a": FIVE, "b": FIVE, "steps": FIVE}, **settings)


def model(folder, at=None, budget="1d", **options):
    return hotloop.model(folder, at=at, method="counts", budget=budget, **options)


def kinds(plan):
    return [deduction.kind for deduction in plan.deductions]


def test_five_points_predict_the_time_and_a_bottleneck_that_no_run_had(tmp_path, capsys):
    folder = two_kernels(tmp_path / "a project")
    before = contents(folder)
    found = model(folder, "a=1000,b=100,steps=200", export=tmp_path / "runs.jsonl", trips=True)

    assert (len(found.plan.points), found.plan.full_factorial) == (5, 125)
    assert kinds(found.plan) == ["main-loop", "together", "repetitions", "early-stop"]
    assert found.plan.deductions[-1].cost == pytest.approx(5 * 6 / (625 * 30))
    assert "prepare" not in found.plan.instrumented
    assert found.time_of().prediction.value == pytest.approx(0.7 + 200 * (1000 + 10), rel=0.01)
    assert found.bottleneck == "foo"
    assert set(found.time_of("foo").parameters) == {"a", "steps"}
    assert abs(found.held_out.error) < 0.01
    assert found.held_out.point not in found.plan.points
    assert (found.contention, found.switches) == ((), ())
    assert (found.stand_in["a"], found.stand_in["b"]) == ("50", "10")
    assert [(path.functions, path.calls) for path in found.paths][1] == (("main", "bar"), 6)
    (trips,) = (m for m in found.models if (m.region, m.metric) == ("bar", "loop trips per rank"))
    assert trips.prediction.value == pytest.approx(200 * 100 * 100, rel=0.01)
    assert load_forecast(folder).bottleneck == "foo"
    assert contents(folder) == before
    exported = [json.loads(line) for line in (tmp_path / "runs.jsonl").read_text().splitlines()]
    assert "main->foo" in {line["callpath"] for line in exported}

    print_forecast(found)
    assert capsys.readouterr().out.splitlines()[1].startswith("The bottleneck there is foo")
    print_plan(found.plan)
    assert "625 runs become 125; saves 93%" in capsys.readouterr().out
    assert model(folder, "a=1000,b=100,steps=200").runs.new == 0


def test_iterations_that_grow_are_not_taken_for_repetitions(tmp_path):
    plan = hotloop.plan(two_kernels(tmp_path, "MILLISECONDS(100 * step)"), method="counts")
    assert kinds(plan) == ["together"]
    assert (len(plan.points), plan.repetitions) == (25, 5)
    assert any("differ in time" in note for note in plan.notes)


def test_iterations_that_get_slower_after_those_of_the_short_runs_are_predicted(tmp_path):
    source = """
    void force(int n, int step) { WORK(10 * n); if (step >= 100) MILLISECONDS(5 * n); }
    int main(int argc, char **argv) {
        int n = atoi(argv[1]), steps = atoi(argv[2]);
        for (int step = 0; step < steps; step++) force(n, step);
        REPORT(0);
    }
    """
    found = model(clocked_project(tmp_path, source, {"n": FIVE, "steps": FIVE}), "n=200,steps=1000")
    assert found.time_of().prediction.value == pytest.approx(1000 * 2 + 900 * 1, rel=0.01)
    assert "they took 45% more on average" in found.notes[0]


@pytest.mark.parametrize(
    ("env", "mapped_bytes"),
    [({}, 100 * 8e7), ({"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "1000000000"}, 0)],
)
def test_temporaries_too_large_to_be_reused_add_their_page_faults(tmp_path, monkeypatch, env, mapped_bytes):
    source = """
    char *volatile scratch;
    void step(long n) { scratch = malloc(n * 800); memset(scratch, 1, n * 800); WORK(n); free(scratch); }
    int main(int argc, char **argv) {
        for (int i = 0; i < 100; i++) step(atoi(argv[1]));
        REPORT(0);
    }
    """
    monkeypatch.setattr("hotloop.modelling.work.allocations._seconds_for_a_byte", lambda: 1e-6)
    folder = clocked_project(tmp_path, source, {"n": [200, 300, 400, 500, 600]}, env=env)
    total = model(folder, "n=100000", design="full", repetitions=1).time_of()
    assert total.prediction.value == pytest.approx(10_000 + 1e-6 * mapped_bytes, rel=0.03)
    assert any("step will allocate and free blocks of 76 MiB" in w for w in total.warnings) == bool(
        mapped_bytes
    )


@pytest.mark.parametrize(("trips", "is_struck_out"), [("atoms[cell]", True), ("atoms[cell] + steps", False)])
def test_a_loop_over_evolving_state_keeps_steps_in_the_design_only_if_it_grows(
    tmp_path, trips, is_struck_out
):
    source = f"""
    int atoms[2] = {{300, 300}};
    void force(int n, int steps) {{
        for (int cell = 0; cell < 2; cell++)
            for (int atom = 0; atom < {trips}; atom++) MILLISECONDS(n);
    }}
    int main(int argc, char **argv) {{
        int n = atoi(argv[1]), steps = atoi(argv[2]);
        for (int step = 0; step < steps; step++) force(n, steps), atoms[0] += steps % 3, atoms[1] -= steps % 3;
        REPORT(0);
    }}
    """
    plan = hotloop.plan(clocked_project(tmp_path, source, {"n": FIVE, "steps": FIVE}), method="llvm")
    assert ("main-loop" in kinds(plan)) == is_struck_out
    assert any("it also decides the loop at a.c:" in note for note in plan.notes) != is_struck_out


def test_a_main_loop_that_calls_no_function_is_struck_out(tmp_path):
    source = """
    int main(int argc, char **argv) {
        int n = strtol(argv[1], NULL, 10), steps = strtol(argv[2], NULL, 10);
        MILLISECONDS(3500);
        for (int step = 0; step < steps; step++)
            WORK(100 * n);
        for (int i = 0; i < steps; i++)
            for (int j = 0; j < steps; j++) now++;
        REPORT(0);
    }
    """
    folder = clocked_project(tmp_path, source, {"n": FIVE, "steps": FIVE, "idle": [1, 2]})
    found = model(folder, "n=100,steps=200,idle=9")
    assert kinds(found.plan) == ["main-loop", "unused", "repetitions", "early-stop"]
    assert (len(found.plan.points), found.plan.instrumented) == (5, ("main",))
    assert found.time_of().prediction.value == pytest.approx(3.5 + 200 * 10, rel=0.001)
    ignoring, outgrowing = found.time_of().warnings
    assert "ignores idle=9" in ignoring and "may grow with the square of steps" in outgrowing


def test_a_main_loop_whose_length_also_depends_on_the_size_is_varied(tmp_path):
    source = """
    void advance(int n) { WORK(n); }
    int main(int argc, char **argv) {
        int n = atoi(argv[1]), end = atoi(argv[2]);
        for (int step = 0; step < end * n / 10; step++) advance(n);
        REPORT(0);
    }
    """
    found = model(clocked_project(tmp_path, source, {"n": FIVE, "end": FIVE}), "n=100,end=100", repetitions=1)
    assert any("10 iterations at end=10, n=10 but 50 at end=10, n=50" in note for note in found.plan.notes)
    assert found.time_of().prediction.value == pytest.approx(100, rel=0.01)


def test_a_main_loop_that_no_parameter_names_is_found_and_cut_short_at_the_target(tmp_path):
    source = """
    void sweep(int n) { WORK(n * n); }
    void solve(int n) { for (int iteration = 0; iteration < 5 * n; iteration++) sweep(n); }
    int main(int argc, char **argv) {
        for (int step = 0; step < 2; step++) solve(atoi(argv[1]));
        REPORT(0);
    }
    """
    found = model(clocked_project(tmp_path, source, {"n": FIVE}), "n=200")
    assert (kinds(found.plan), found.plan.repetitions) == (["repetitions"], 1)
    assert any(run.startswith("n=200, stopped after") for run in found.runs.further)
    assert found.time_of().prediction.value == pytest.approx(10 * 200**3 / 1000, rel=0.01)


def test_a_signal_leaves_the_best_model_so_far(tmp_path):
    class Interrupting(Progress):
        def step(self, text):
            if text.startswith("running at"):
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        model(two_kernels(tmp_path), "a=100,b=100,steps=100", progress=Interrupting())
    assert load_forecast(tmp_path).time_of().prediction.value == pytest.approx(2000, rel=0.1)


def test_a_budget_that_ends_before_any_run_says_so(tmp_path):
    with pytest.raises(
        hotloop.InputError, match=r"--budget: .* ended before the program was built and timed"
    ):
        model(two_kernels(tmp_path), budget="1ms")


def test_contention_is_reported_and_keeps_two_parameters_apart(tmp_path):
    found = model(two_kernels(tmp_path, "MILLISECONDS(2 * a * b)"), "a=100,b=100,steps=10")
    assert "together" not in kinds(found.plan)
    assert [(each.region, each.parameter) for each in found.contention] == [("bar", "a")]
    assert "hardware contention" in found.time_of("bar").warnings[0]
    assert found.time_of().prediction.value == pytest.approx(0.7 + 10 * (10 + 10 + 20), rel=0.05)


@pytest.mark.parametrize(
    "body", ["if (n < 35) small(n); else large(n);", "if (n < 35) WORK(n * n * n); else WORK(5000 * n);"]
)
def test_a_switch_of_kernels_is_modelled_in_segments(tmp_path, body):
    source = f"""
    void small(int n) {{ WORK(n * n * n); }}
    void large(int n) {{ WORK(5000 * n); }}
    void solve(int n) {{ {body.replace("; else", ";" + chr(10) + "else")} }}
    int main(int argc, char **argv) {{ solve(atoi(argv[1])); REPORT(0); }}
    """
    found = model(clocked_project(tmp_path, source, {"n": FIVE}), "n=1000", repetitions=1)
    assert [(switch.parameter, switch.last, switch.first) for switch in found.switches] == [("n", 30, 40)]
    assert found.time_of().prediction.value == pytest.approx(5000, rel=0.02)


def test_the_total_is_what_the_users_timer_covers(tmp_path):
    source = """
    void read_mesh(int a) { WORK(a * a * a); }
    void solve(int b) { WORK(50 * b); }
    int main(int argc, char **argv) {
        read_mesh(atoi(argv[1]));
        long long began = now;
        solve(atoi(argv[2]));
        REPORT(began);
    }
    """
    folder = clocked_project(tmp_path, source, {"a": FIVE, "b": FIVE, "idle": [1, 2]})
    found = model(folder, "a=500,b=200", repetitions=1)
    assert kinds(found.plan) == ["unused", "together"]
    assert (found.time_of().prediction.value, found.bottleneck) == (pytest.approx(10, rel=0.01), "solve")


def test_choices_constraints_and_a_failing_point(tmp_path):
    source = """
    void direct(int n) { WORK(n * n); }
    void iterative(int n) { WORK(30 * n); }
    int main(int argc, char **argv) {
        int n = atoi(argv[1]);
        if (n == 20) return puts("singular"), 3;
        if (!strcmp(argv[2], "lu")) direct(n); else iterative(n);
        REPORT(0);
    }
    """
    parameters = {"n": [*FIVE, 60, 70], "solver": ["lu", "cg"]}
    folder = clocked_project(tmp_path, source, parameters, constraints="n != 70 or solver != 'lu'")
    found = model(folder, "n=1000,solver=cg", repetitions=1)
    assert {"n": 70, "solver": "lu"} not in found.plan.points
    assert (found.time_of().prediction.value, found.bottleneck) == (pytest.approx(30, rel=0.02), "iterative")
    assert "singular" in found.warnings[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"at": "step=3"}, "Did you mean 'steps'"),
        ({"at": "a=big"}, "needs a number"),
        ({"at": "a=-4"}, "above zero"),
        ({"at": "a=15"}, "a % 10 == 0"),
        ({"design": "latin"}, "plackett-burman"),
        ({"budget": "soon"}, "not a length of time"),
        ({"repetitions": 0}, "at least 1"),
        ({"export": "runs.xlsx"}, ".jsonl"),
    ],
)
def test_bad_options_are_refused_before_anything_is_built(tmp_path, options, message):
    with pytest.raises(hotloop.InputError, match=message):
        hotloop.model(two_kernels(tmp_path, constraints="a % 10 == 0"), **options)
    assert not (tmp_path / ".hotloop").exists()


def test_tune_searches_on_a_stand_in_and_confirms_at_the_target(tmp_path):
    folder = clocked_project(
        tmp_path, ONE_KERNEL, {"n": FIVE}, env={"N": "{n}", "WASTE": "{WASTE}"}, knobs={"WASTE": [3, 0]}
    )
    hotloop.taint(folder, method="counts")
    tuning = hotloop.tune(folder, at="n=100", space="knobs", trials=2, evidence=False)
    assert (tuning.verdict, tuning.knobs) == ("faster", {"WASTE": "0"})
    assert "kernel will take 100% of the time. The search runs at n=10," in tuning.notes[0]
    assert tuning.speedup.estimate == pytest.approx(31, rel=0.01)  # it is 4 at n=10

    (project,) = hotloop.survey(folder).projects
    (loop,) = (loop for loop in project.files[0].loops if loop.function == "kernel")
    row = loop_row(ViewedProject(project, 0, modelled=modelled(project)), Key("loop"), loop)
    assert row["model"]["seconds"] == pytest.approx(310, rel=0.01)
    assert any("kernel" in row and "n=100" in row for row in hotloop.query("models", folder).rows)
