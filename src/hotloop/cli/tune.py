"""`hotloop tune`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from hotloop.cli import options
from hotloop.cli.printing import show


def command(
    folder: options.Folder = Path(),
    at: options.At = None,
    build: options.Build = None,
    run: options.Run = None,
    program: options.Program = None,
    budget: options.Budget = None,
    trials: Annotated[
        int | None, Option(metavar="N", help="Build and try at most this many variants.")
    ] = None,
    space: Annotated[
        str, Option(metavar="LIST", help="What may change.")
    ] = "openmp,loops,flags,runtime,passes,knobs",
    search: Annotated[
        str, Option(metavar="NAME", help="auto, delta, bayes, genetic, anneal or random.")
    ] = "auto",
    seed: Annotated[int, Option(metavar="N", help="Seeds the search.")] = 0,
    rtol: options.Rtol = None,
    accept_spread: options.AcceptSpread = False,
    trust_tests: options.TrustTests = False,
    proven_only: options.ProvenOnly = False,
    allow_parallel: Annotated[
        bool, Option("--allow-parallel", help="Add parallel loops even to a build without OpenMP.")
    ] = False,
    modernize: Annotated[
        bool, Option("--modernize", help="Also keep newer spellings of OpenMP that are no slower.")
    ] = False,
    allow_threads: Annotated[bool, Option("--allow-threads", help="Try other thread counts.")] = False,
    portable: Annotated[
        bool, Option("--portable", help="Leave out flags that tie it to this processor.")
    ] = False,
    finite_math: Annotated[
        bool, Option("--finite-math", help="With a tolerance: assume no NaN, and flush tiny numbers to zero.")
    ] = False,
    other_compilers: Annotated[
        bool, Option("--other-compilers", help="Try other installed compilers.")
    ] = False,
    fresh: Annotated[bool, Option("--fresh", help="Reuse no trial from the journal.")] = False,
    evidence: Annotated[
        bool, Option(help="Start from this project's earlier results, and keep what this one shows.")
    ] = True,
    regions: Annotated[
        bool, Option(help="With --search auto: time many source changes in one build.")
    ] = True,
    repetitions: Annotated[
        int | None,
        Option(metavar="N", help="Runs for each trial. By default 1, or up to 3 if they are short."),
    ] = None,
    statistic: Annotated[str, Option(metavar="mean|min", help="What counts of a trial's runs.")] = "mean",
    fitness: Annotated[str, Option(metavar="wall|cpu", help="The time that guides the search.")] = "wall",
    threshold: Annotated[float, Option(metavar="X", help="The smallest gain that counts.")] = 0.01,
    shuffle: Annotated[
        bool, Option("--shuffle", help="With --search delta: shuffle the changes first.")
    ] = False,
    population: Annotated[int, Option(metavar="N", help="With --search genetic: individuals.")] = 20,
    generations: Annotated[int, Option(metavar="N", help="With --search genetic: generations.")] = 10,
    crossover: Annotated[
        float, Option(metavar="X", help="With --search genetic: chance of a crossover.")
    ] = 0.75,
    mutation: Annotated[
        float, Option(metavar="X", help="With --search genetic: chance of a mutation.")
    ] = 0.2,
    elite: Annotated[
        float, Option(metavar="X", help="With --search genetic: share that survives unchanged.")
    ] = 0.2,
    tournament: Annotated[
        int, Option(metavar="N", help="With --search genetic: individuals in a tournament.")
    ] = 2,
    executor: options.Executor = "local",
    jobs: options.Jobs = None,
    workdir: options.Workdir = None,
    json: options.Json = False,
) -> None:
    """Search for a faster variant, confirm it, and write a patch."""
    arguments = {name: value for name, value in locals().items() if name not in ("json", "at")}

    from hotloop.api.tune import tune
    from hotloop.reporting.terminal.console import live_progress
    from hotloop.reporting.terminal.tuning_text import print_tuning

    with live_progress() as progress:
        tuning = tune(**arguments, at=",".join(at or ()), progress=progress)
    show(tuning, print_tuning, as_json=json)
