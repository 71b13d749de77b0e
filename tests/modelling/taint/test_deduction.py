from hotloop.modelling.taint.deduction import deduce
from hotloop.modelling.taint.observation import (
    LoopSite,
    MessageSite,
    Node,
    ObservedBranch,
    ObservedRoutine,
    TaintObservation,
)
from hotloop.project.model import Choices, Project
from hotloop.results.modelling.taint import current_taint, load_taint, save_taint

MAIN, WORK, IDLE = (
    ObservedRoutine("main", "a.c", 20),
    ObservedRoutine("work", "a.c", 1),
    ObservedRoutine("idle", "a.c", 10),
)
REGION = ObservedRoutine("work._omp_fn.0", "a.c", 2)


def loop(routine, line, names, trips, *children):
    return Node(LoopSite(routine, "a.c", line), (tuple(names),) if names else (), 1, trips, list(children))


def call(routine, *children):
    return Node(routine, (), 1, 0, list(children))


def example(folder, run="./a"):
    project = Project(folder, folder, "make", run, parameters={"a": Choices(("1", "2"), "1")})
    send = Node(MessageSite(MAIN, "a.c", 24, "MPI_Send"), (("p",),), 1)
    root = call(
        MAIN,
        loop(MAIN, 21, "a", 10, call(WORK, call(REGION, loop(REGION, 3, "b", 980)))),
        call(WORK, call(REGION, loop(REGION, 3, "c", 10))),
        send,
    )
    seen = TaintObservation(
        "llvm",
        dict.fromkeys("abcpmuz", "1"),
        [root],
        loops=[LoopSite(IDLE, "a.c", 11)],
        forks=[ObservedBranch(WORK, "a.c", 2, frozenset("m"), [[IDLE], []])],
        lost=frozenset("z"),
        ranks_parameter="p",
    )
    return project, deduce(project, seen)


def test_nested_loops_multiply_and_others_add(tmp_path):
    _, taint = example(tmp_path)
    main, work = taint.functions["main"], taint.functions["work"]
    assert main.terms == taint.terms == (("a", "b"), ("c",), ("p",))
    assert main.own == (("a",), ("p",))
    assert work.terms == work.own == (("b",), ("c",))
    assert (work.called, work.total) == ((("a",),), (("a", "b"), ("c",)))
    assert (work.callers, work.symbols, work.calls) == (("main",), ("work",), 2)
    assert (taint.main_loop.line, taint.main_loop.callees) == (21, ("work",))


def test_what_never_ran_or_was_lost_is_not_called_constant(tmp_path):
    _, taint = example(tmp_path)
    assert {loop.line: loop.parameters for loop in taint.loops} == {3: ("b", "c"), 11: None, 21: ("a",)}
    assert not taint.functions["idle"].constant
    assert taint.functions["main"].switches == ("m",)
    assert [taint.parameters[name].status for name in "muz"] == ["relevant", "unused", "lost"]
    assert [name for name, each in taint.parameters.items() if each.worth_modelling] == ["a", "b", "p"]


def test_a_stored_result_goes_stale_with_its_sources_or_commands(tmp_path):
    (tmp_path / "a.c").write_text("one")
    project, taint = example(tmp_path)
    save_taint(project, taint)
    assert current_taint(project) == load_taint(tmp_path) == taint
    assert current_taint(example(tmp_path, run="./a 2")[0]) is None
    (tmp_path / "a.c").write_text("two")
    assert current_taint(project) is None
    assert {loop.line for loop in load_taint(tmp_path).loops} == {0}
