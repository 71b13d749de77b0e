"""The space of settings that need no new build: the allocator, huge pages and the OpenMP runtime."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from hotloop.lab.compiler_calls.calls import CompilerCall
from hotloop.lab.profiling.profile import Profile
from hotloop.lab.recipe import Recipe
from hotloop.lab.system.affinity import usable_processors
from hotloop.lab.toolchain.installed import allocators, glibc_release, huge_pages_on_request
from hotloop.results.tuning.changes import Change, Refusal
from hotloop.tuning.spaces.candidate_list import CandidateChange, CandidateList

_THREADS = "runtime: threads"
_KEPT = "up to 512 MiB of freed memory stays at the top of the heap"
_ALLOCATING = re.compile(
    r"alloc|free|operator (new|delete)|m(un)?map|mprotect|brk|trim|madvise|page.?fault", re.I
)
_OPENMP_LIBRARY = re.compile(r"lib(g|i|nv)?omp")


def runtime_space(
    calls: Sequence[CompilerCall], env: Mapping[str, str], profile: Profile, *, threads: bool
) -> CandidateList:
    """`env` is what the project sets for the run. What the user's shell sets counts as chosen too."""
    env = {**os.environ, **env}
    words = {word for call in calls for word in call.arguments}
    found = list(_memory(words, env, profile))
    waiting = sum(f.share for f in profile.functions if _OPENMP_LIBRARY.search(f.library or ""))
    if waiting or any(
        re.fullmatch(r"-(f|q|fi)openmp(=.*)?|-mp(=.*)?|-homp|-l[gi]?omp5?", word) for word in words
    ):
        found += _openmp(words, env, waiting)
        found += _thread_counts(env, waiting) if threads else ()
    else:
        found.append(Refusal("openmp-runtime", "the program does not use OpenMP"))
    return CandidateList(
        [candidate for candidate in found if isinstance(candidate, CandidateChange)],
        [refusal for refusal in found if isinstance(refusal, Refusal)],
        ordered=(_THREADS,),
    )


def _candidate(
    dimension: str, change: Change, prior_gain: float, variables: Mapping[str, str]
) -> CandidateChange:
    def apply(recipe: Recipe) -> Recipe:
        return replace(recipe, env={**recipe.env, **variables})

    return CandidateChange(dimension, change, min(prior_gain, 0.6), apply)


def _chosen(env: Mapping[str, str], pattern: str) -> str | None:
    """The user's own setting of one of these variables."""
    return next(
        (f"{name}={value}" for name, value in env.items() if value and re.fullmatch(pattern, name)), None
    )


def _extended(env: Mapping[str, str], name: str, value: str) -> dict[str, str]:
    return {name: ":".join(filter(None, (env.get(name), value)))}


def _keep_memory() -> dict[str, str]:
    """The heap grows in large steps and is seldom handed back. Very large blocks still get mappings of their own:
    in the heap they would leave holes, and be copied by realloc, so that a larger input could run out of memory."""
    largest = 256 << 20 if glibc_release() >= (2, 35) else 32 << 20  # older releases ignore a higher value
    return {
        "MALLOC_MMAP_THRESHOLD_": str(largest),
        "MALLOC_TRIM_THRESHOLD_": str(512 << 20),
        "MALLOC_TOP_PAD_": str(64 << 20),
    }


def _memory(words: set[str], env: Mapping[str, str], profile: Profile) -> Iterator[CandidateChange | Refusal]:
    if re.search(r"(je|mi|tc|tbb)malloc|-fsanitize=", " ".join((*words, env.get("LD_PRELOAD", "")))):
        yield Refusal("allocator", "the program already has an allocator of its own")
        return
    # Page faults are charged to the line that touches the page, so a profile shows only part of the cost.
    churn = 2 * sum(f.share for f in profile.functions if f.file is None and _ALLOCATING.search(f.name))
    dimension = "runtime: memory"
    tunables = env.get("GLIBC_TUNABLES", "")
    own = _chosen(env, "MALLOC_(MMAP|TRIM|TOP)_.*") or next(
        (part for part in tunables.split(":") if re.match(r"glibc\.malloc\.(mmap|trim|top)_", part)), None
    )
    keep = {} if own or not glibc_release() else _keep_memory()
    if not keep:
        yield Refusal("allocator", f"{own} is your own choice" if own else "the C library is not glibc")
    huge = {}
    if "glibc.malloc.hugetlb" in tunables:
        yield Refusal("huge-pages", "glibc.malloc.hugetlb is your own choice")
    elif glibc_release() < (2, 35) or not huge_pages_on_request():
        yield Refusal(
            "huge-pages", "asking for them needs glibc 2.35, and transparent huge pages set to madvise"
        )
    else:
        huge = _extended(env, "GLIBC_TUNABLES", "glibc.malloc.hugetlb=1")
    fewer = "fewer page faults and address translations"
    if keep and huge:
        change = Change("allocator", "keep freed memory, in huge pages", fewer, caveats=(_KEPT,))
        yield _candidate(dimension, change, 0.12 + churn, keep | huge)
    if keep:
        reason = "memory that is freed and allocated again is not faulted in again"
        change = Change("allocator", "keep freed memory", reason, caveats=(_KEPT,))
        yield _candidate(dimension, change, (0.02 + churn / 2) if huge else (0.08 + churn), keep)
    if huge:
        change = Change("huge-pages", "huge pages", fewer)
        yield _candidate(dimension, change, 0.03 if keep else 0.08, huge)
    for name, library in allocators(env).items() if "-static" not in words else ():
        reason = "serves small blocks from a cache in each thread"
        change = Change("allocator", name, reason, caveats=(f"needs {library} where the program runs",))
        yield _candidate(dimension, change, 0.005 + churn / 2, _extended(env, "LD_PRELOAD", library))


def _spelled(variables: Mapping[str, str]) -> str:
    return " ".join(f"{name}={value}" for name, value in variables.items())


def _openmp(words: set[str], env: Mapping[str, str], waiting: float) -> Iterator[CandidateChange | Refusal]:
    if env.get("OMP_NUM_THREADS", "").strip() == "1":
        yield Refusal("openmp-runtime", "OMP_NUM_THREADS=1 leaves no threads to bind or to wait")
        return
    if own := _chosen(env, "OMP_PROC_BIND|OMP_PLACES|GOMP_CPU_AFFINITY|KMP_AFFINITY"):
        yield Refusal("binding", f"{own} is your own choice")
    elif any(word.startswith("-lmpi") or "libmpi" in word for word in words):
        reason = "binding is left to the MPI launcher: with more ranks on a node, all could be bound to the same cores"
        yield Refusal("binding", reason)
    else:
        caveat = "programs that share a node need separate cores, or they are all bound to the same ones"
        for bind, prior_gain in (("spread", 0.015), ("close", 0.008)):
            variables = {"OMP_PROC_BIND": bind, "OMP_PLACES": "cores"}
            reason = "each thread stays on one core, with its cache and its memory"
            change = Change("binding", _spelled(variables), reason, caveats=(caveat,))
            yield _candidate("runtime: binding", change, prior_gain + waiting / 20, variables)
    if own := _chosen(env, "OMP_WAIT_POLICY|GOMP_SPINCOUNT|KMP_BLOCKTIME|KMP_LIBRARY"):
        yield Refusal("wait-policy", f"{own} is your own choice")
        return
    for policy, prior_gain, reason, caveats in (
        (
            "active",
            0.01 + waiting / 10,
            "waiting threads spin, and start at once",
            ("idle threads keep their cores busy",),
        ),
        ("passive", 0.002, "waiting threads sleep, and leave their cores to those with work", ()),
    ):
        variables = {"OMP_WAIT_POLICY": policy}
        change = Change("wait-policy", _spelled(variables), reason, caveats=caveats)
        yield _candidate("runtime: waiting", change, prior_gain, variables)


def _thread_counts(env: Mapping[str, str], waiting: float) -> Iterator[CandidateChange]:
    cores = usable_processors()
    own = env.get("OMP_NUM_THREADS", "").strip()
    now = int(own) if own.isdecimal() and int(own) else cores
    caveats = (
        "sums over threads may round differently",
        *([f"replaces your OMP_NUM_THREADS={own}"] if own else []),
    )
    for count in sorted(
        {1, cores // 4, cores // 2, cores * 3 // 4, cores, now // 2, min(2 * now, cores)} - {0, now}
    ):
        variables = {"OMP_NUM_THREADS": str(count)}
        if count > now:
            reason, prior_gain = "uses more of the cores", (1 - now / count) / 2
        else:
            reason, prior_gain = (
                "fewer threads wait less for each other and for memory",
                0.01 + waiting * count / now / 2,
            )
        yield _candidate(
            _THREADS, Change("threads", _spelled(variables), reason, caveats=caveats), prior_gain, variables
        )
