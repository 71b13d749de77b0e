"""Which source files a run's time is in, by the symbols of their objects. It needs no debugging information."""

import os
from collections import Counter, defaultdict
from pathlib import Path

from hotloop.lab.bench import Bench
from hotloop.lab.profiling.aggregation import sites_of
from hotloop.lab.profiling.samples import read_samples
from hotloop.lab.profiling.symbols import functions_of

_LEAST_SHARE, _MOST_UNPLACED = 0.002, 0.05


def hot_files(bench: Bench, samples: Path, copy: Path) -> dict[Path, float]:
    """The sources that are on the stack in a sampled run of the original in `copy`, each with the share of the
    run that is in its own code or in the libraries that it calls directly.

    Empty if the program is stripped, or its objects are gone or hold no machine code, as with -flto.
    """
    stacks = read_samples(samples).nanoseconds
    sites = sites_of(a for stack in stacks for a in stack if Path(a.binary).is_relative_to(copy))
    own, below = Counter[str | None](), Counter[str | None]()
    for stack, nanoseconds in stacks.items():
        symbols = [sites[it].symbol for it in stack if it in sites and sites[it].symbol != "_start"]
        own.update(dict.fromkeys(symbols[:1], nanoseconds))
        below.update(dict.fromkeys(symbols, nanoseconds))
    total, build = sum(stacks.values()), bench.original.build
    hot = {symbol for symbol, spent in below.items() if spent >= _LEAST_SHARE * total}
    homes: dict[str | None, set[Path]] = defaultdict(set)
    for call in build.calls:
        name = os.path.relpath(os.path.realpath(call.output or "/"), bench.workspace.sandbox(0).copy.base)
        if call.compiles and name in build.products:
            for _, symbol in functions_of(str(build.products[name].content)):
                if symbol in hot:
                    homes[symbol].update(call.sources)
    if not homes or any(below[symbol] > _MOST_UNPLACED * total for symbol in hot - homes.keys()):
        return {}
    shares: dict[Path, float] = defaultdict(float)
    for home, sources in homes.items():
        for source in sources:
            shares[source] += own[home] / total / len(sources)
    return dict(shares)
