"""The count method, from a project to what it saw."""

import os
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace

from hotloop.lab.bench import Bench
from hotloop.lab.builds.compiled_sources import read_sources
from hotloop.lab.builds.provenance import require_guardable
from hotloop.lab.loopcounts.counter import open_counting_bench
from hotloop.lab.progress import Progress
from hotloop.lab.timing.budget import Budget
from hotloop.modelling.taint.counts.count_trees import Tally
from hotloop.modelling.taint.counts.differences import grouped
from hotloop.modelling.taint.counts.experiment import CountExperiment
from hotloop.modelling.taint.counts.runs import CountedRuns
from hotloop.modelling.taint.counts.source_loops import SourceLoops
from hotloop.modelling.taint.observation import LoopSite, MessageSite, Node, TaintObservation
from hotloop.project.model import Project


def _nodes(
    tallies: Mapping[Hashable, Tally], experiment: CountExperiment, ranks: str | None
) -> Iterator[Node]:
    for each in tallies.values():
        children = list(_nodes(each.children, experiment, ranks))
        names = experiment.parameters.get(each, set())
        if isinstance(each.site, MessageSite) and ranks:
            names = names | {ranks}
        if each.site is None or (isinstance(each.site, LoopSite) and each.site.library and not names):
            yield from children
        else:
            terms = grouped(sorted(names), experiment.adding.get(each, ()))
            trips = each.trips if isinstance(each.site, LoopSite) else 0
            yield Node(each.site, terms, each.entries, trips, children)


def _is_passed(bench: Bench, name: str, read: frozenset[str]) -> bool:
    """Whether `{name}` is in a command, or in a file that the build or the run read."""
    project, original = bench.project, bench.original
    other = replace(original, recipe=replace(original.recipe, knobs={**original.recipe.knobs, name: "\0"}))
    trees = bench.laid_out(original), bench.laid_out(other)
    texts = [project.build, project.run, *project.env.values()]
    texts += (os.fsdecode(path.read_bytes()) for path in project.templates or ())
    return any(trees[0].get(file) != trees[1].get(file) for file in read) or any(
        project.fill(text, {name: "\0"}) != project.fill(text) for text in texts
    )


def observe(
    project: Project, values: Mapping[str, str], progress: Progress, budget: Budget | None = None
) -> TaintObservation:
    progress.step("building with counters")
    with open_counting_bench(project, values, budget) as bench:
        require_guardable(bench, project.run, project.where("run"))
        progress.step("reading the sources")
        written = SourceLoops(read_sources(bench, bench.original).files)
        experiment = CountExperiment(
            project, CountedRuns(bench, bench.original.recipe, written), values, progress, bench.budget
        )
        first, build = experiment.first, bench.original.build
        read = first.read | bench.in_tree(build.all_read, bench.workspace.sandbox(0))
        notes = experiment.notes
        lost, unpassed = set(), set()
        for name in values:
            if not _is_passed(bench, name, read):
                notes.append(f"{{{name}}} is in no command, and in no input file that the program read.")
                unpassed.add(name)
            elif name not in experiment.varied:
                notes.append(f"No run with another value of {name} could be made.")
                lost.add(name)
        own = (name.partition("/")[2] for name in read - build.products.keys())

    routines, ranks = first.code.routines(), experiment.ranks_parameter
    loops = (each.site for each in experiment.tree.walk() if isinstance(each.site, LoopSite))
    ran = {(loop.file, loop.line) for loop in loops if not (loop.library or loop.recursion)}
    return TaintObservation(
        "counts",
        values,
        list(_nodes(experiment.tree.children, experiment, ranks)),
        routines,
        list(written.never_run(routines, ran)),
        experiment.forks,
        frozenset(lost | unpassed),
        len(first.ranks),
        ranks,
        notes,
        frozenset(own),
        frozenset(unpassed),
    )
