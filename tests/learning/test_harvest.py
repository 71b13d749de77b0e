import math
import random
from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest

from hotloop.lab.outcome import Outcome
from hotloop.lab.timing.comparison import TimingVerdict
from hotloop.learning.changes import aim_of
from hotloop.learning.harvest import PastTuning
from hotloop.results.tuning.changes import Change, ChangeStep, StoredRewrite
from hotloop.results.tuning.result import Tuning
from hotloop.results.tuning.search_space import DescribedLoop, SearchSpace
from hotloop.results.tuning.titles_of_version_one import rewrite_in, steps_in
from hotloop.tuning.domain import Choice
from hotloop.tuning.spaces.source_candidates import change_of
from tests.learning.made_up import PRODUCT, SETTING, mixed_trials, trial
from tests.source.rewrites.kernels import c_kernel

SWAP = ("src/a.c:3 loops", "interchange to k, j at line 4")
NATIVE, UNROLL = ("flags: target", "-march=native"), ("flags: unroll", "-funroll-loops")
LINKED, PAGES = ("flags: link", "-flto"), ("runtime: memory", "huge pages")


def findings(trials, *kept):
    offered = SearchSpace(SETTING, loops=(DescribedLoop("src/a.c", 4, 6, "step", 0.8, PRODUCT),))
    tuning = Tuning(TimingVerdict.FASTER, "", changes=kept)
    found = PastTuning(Path("project"), date(2024, 1, 1), tuning, offered, trials).case()
    return {finding.change: finding for _, finding in found.findings}


def test_each_choice_gets_its_own_effect_from_trials_of_many():
    speedups = {SWAP: 2.0, NATIVE: 1.1, UNROLL: 1.0, PAGES: 0.9}
    found = findings(mixed_trials(speedups, 30))
    assert {change: each.result for change, each in found.items()} == {
        "interchange": "faster",
        "-march=native": "faster",
        "-funroll-loops": "no-gain",
        "huge pages": "slower",
    }
    for choice, speedup in speedups.items():
        assert found[aim_of(Choice(*choice), rewrite_in(*choice)).change].speedup == pytest.approx(
            speedup, rel=0.025
        )


def test_choices_that_were_never_apart_are_not_both_credited():
    for speedup in (1.06, 3.0):
        found = findings([trial([NATIVE, UNROLL, LINKED], speedup)] * 5)
        assert {each.result for each in found.values()} <= {"no-gain"}


def test_timings_that_scatter_more_than_the_journal_says_prove_little():
    draw = random.Random(1)
    idle = mixed_trials({("flags: " + name, name): 1.0 for name in "abcdefghij"}, 40)
    found = findings([replace(it, speedup=math.exp(draw.gauss(0, 0.08)), at=n) for n, it in enumerate(idle)])
    assert sum(each.result != "no-gain" for each in found.values()) <= 1
    assert min(each.error for each in found.values()) > 0.015


def test_only_what_was_weighed_alone_is_confirmed():
    alone = Change("interchange", "interchange to k, j", "", "../src/a.c", 4, speedup=1.9)
    shared = Change("flags", "-march=native", "", speedup=1.2, shares_with=1)
    found = findings(mixed_trials({SWAP: 2.0, NATIVE: 1.1}, 12), alone, shared)
    assert (found["interchange"].result, found["interchange"].speedup) == ("confirmed", 1.9)
    assert (found["-march=native"].result, found["-march=native"].speedup) == (
        "kept",
        pytest.approx(1.1, 0.02),
    )


def test_a_failure_is_laid_only_to_a_sole_suspect():
    failed = [trial([NATIVE, LINKED], None, Outcome.NOT_BUILT), trial([UNROLL, PAGES], None, Outcome.WRONG)]
    found = findings([trial([NATIVE], 1.1), *failed])
    assert {change: each.result for change, each in found.items()} == {
        "-march=native": "faster",
        "-flto": "not-built",
    }


def test_an_unchanged_binary_shows_that_a_choice_does_nothing():
    twin = trial([NATIVE, UNROLL], 1.3, Outcome.SAME_BINARY, binary="one")
    found = findings([trial([NATIVE], 1.3, binary="one"), twin])["-funroll-loops"]
    assert (found.result, found.speedup) == ("no-gain", pytest.approx(1, abs=0.005))


@pytest.mark.parametrize(
    ("dimension", "option", "change"),
    [
        ("a.c:3 loops", "interchange to secret2, j + tile 8×all + unroll-and-jam secret4 by 2, k by 4", "interchange + tile 8×all + unroll-and-jam 2×4"),  # noqa: E501
        ("a.c:3 loops'", "restrict secret, other'", "restrict"),
        ("a b:c.f90:3 threads", "parallel do reduction(+:secret)", "parallelize"),
        ("a.c:3 threads", "critical to reduction(+: secret[:4])", "reduction"),
        ("a.c:3 threads", "schedule(dynamic, 16)", "schedule dynamic"),
        ("a.c:3 threads", "one parallel region with line 9", "merge"),
        ("a.c:3 sharing", "firstprivate(secret)", "firstprivate"),
        ("a.c:3 loops", "secret is rewritten in some new way", "other"),
        ("flags: level in secret.c", "-O3", "-O3"),
        ("knob:SECRET", "32", "knob"),
    ],
)  # fmt: skip
def test_a_change_in_a_first_journal_keeps_no_name_from_the_source(dimension, option, change):
    assert aim_of(Choice(dimension, option), rewrite_in(dimension, option)).change == change


def test_a_new_transform_reaches_the_evidence_by_its_stored_steps():
    choice, steps = ("any name", "any title"), (ChangeStep("brand new"), ChangeStep("tile", "8×8"))
    rewrite = StoredRewrite(*choice, "secret", "src/a.c", 4, steps)
    (found,) = findings([replace(trial([choice], 2.0), rewrites=(rewrite,))]).values()
    assert (found.change, found.steps) == ("brand new + tile 8×8", ("brand new", "tile"))


def test_the_steps_of_a_change_are_those_that_its_title_once_gave(tmp_path):
    kernel = c_kernel(tmp_path, "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a[i] += A[j][i];")
    changes = [change_of(it) for it in kernel.findings.mutations]
    old = [it for it in changes if "other" not in [step.name for step in steps_in(it.title)]]
    assert {"tile", "interchange", "parallelize", "unroll-and-jam"} <= {
        s.name for it in old for s in it.steps
    }
    assert [it.steps for it in old] == [steps_in(it.title) for it in old]
