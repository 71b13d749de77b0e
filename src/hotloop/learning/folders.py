"""The cases in a project's folder: one for each state of the sources that was tuned there."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from hotloop.errors import InputError
from hotloop.lab.progress import SILENT
from hotloop.learning.harvest import PastTuning
from hotloop.learning.situation import described
from hotloop.learning.traits import program_traits
from hotloop.project.loading import load_project
from hotloop.results.profiling.profile import load_profile
from hotloop.results.tuning.journal import Trial, read_trials
from hotloop.results.tuning.result import Tuning, load_tuning, stored_tunings
from hotloop.results.tuning.search_space import SearchSpace, Setting, load_search_space
from hotloop.surveying.discovery import find_trees
from hotloop.surveying.survey import survey_tree


def past_tunings(
    folder: Path, complain: Callable[[str], None], context: str | None = None
) -> list[PastTuning]:
    """Of the results that share a context, the latest that confirmed a gain, or else the latest."""
    folder = folder.resolve()
    by_context: dict[str, list[Trial]] = defaultdict(list)
    for trial in read_trials(folder / ".hotloop" / "journal.jsonl"):
        by_context[trial.context].append(trial)
    found: dict[str, PastTuning] = {}
    for path in stored_tunings(folder):
        try:
            offered = load_search_space(path.parent)
            if context and not (offered and offered.context == context):
                continue
            tuning = load_tuning(path)
            offered = offered or _reconstructed(folder, tuning, by_context, complain)
        except InputError as error:
            complain(f"A result is left out: {error}")
            continue
        if offered and (trials := by_context.get(offered.context)):
            earlier = found.get(offered.context)
            if not earlier or tuning.changes or not earlier.tuning.changes:
                day = date.fromtimestamp(path.stat().st_mtime)
                found[offered.context] = PastTuning(folder, day, tuning, offered, trials)
    return list(found.values())


def _reconstructed(
    folder: Path, tuning: Tuning, by_context: Mapping[str, Sequence[Trial]], complain: Callable[[str], None]
) -> SearchSpace | None:
    """For a result with no record of its offers. Its compiler and its processor stay unknown."""
    timings = {attempt.speedup for attempt in tuning.history} - {None, 1.0}
    contexts = (name for name, trials in by_context.items() if any(it.speedup in timings for it in trials))
    if not (context := next(contexts, None)):
        return None
    try:
        root = load_project(folder, build=tuning.build or None, run=tuning.run or None).root
    except InputError:
        root = folder
    tree = find_trees([root])[0]
    hot = {os.path.relpath(folder / loop.file, root) for loop in tuning.loops}
    others = (*tree.others, *(file for file in tree.candidates if file not in hot))
    tree = replace(tree, candidates=tuple(sorted(hot.intersection(tree.candidates))), others=others)
    files = survey_tree(tree, jobs=1, use_cache=False, progress=SILENT).files
    # An id ends with a digest of the loop's text, so a loop that was edited since is not taken for the one tuned.
    now = {(loop.file, loop.line): loop.id.partition("~")[0][-8:] for file in files for loop in file.loops}
    shares = {
        place: loop.share
        for loop in tuning.loops
        if now.get(place := (os.path.relpath(folder / loop.file, root), loop.line)) == loop.id[-8:]
    }
    if edited := len(tuning.loops) - len(shares):
        complain(f"{folder}: {edited} of the tuned loops have changed or moved since, and are left out.")
    loops = tuple(described(files, shares, lambda file: (root / file).read_bytes()))
    return SearchSpace(Setting(), (), loops, program_traits(loops, load_profile(folder)), context)
