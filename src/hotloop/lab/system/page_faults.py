"""Measures what the first touch of memory costs on this machine.

That is no constant. A small run gets the pages that the last one freed. A large one may need pages that the kernel
must first reclaim, or that a virtual machine has given back to its host.
"""

import mmap
import time
from dataclasses import dataclass

_CHUNK = 16 << 20


@dataclass(frozen=True)
class PageCosts:
    """Seconds for a byte."""

    cheapest: float
    dearest: float
    release: float


def _touched() -> tuple[mmap.mmap, float]:
    chunk, began = mmap.mmap(-1, _CHUNK, flags=mmap.MAP_PRIVATE), time.thread_time()
    chunk[:: mmap.PAGESIZE] = bytes(_CHUNK // mmap.PAGESIZE)
    return chunk, (time.thread_time() - began) / _CHUNK


def page_costs(size: float, seconds: float) -> PageCosts:
    """Touches up to `size` bytes, for about `seconds` at most."""
    _touched()[0].close()  # so that the first chunk gets pages that were just freed
    held, end = [_touched()], time.monotonic() + seconds
    while len(held) * _CHUNK < size and time.monotonic() < end:
        try:
            held.append(_touched())
        except OSError:  # a limit on the address space
            break
    began = time.thread_time()
    for chunk, _ in held:
        chunk.close()
    costs = sorted(cost for _, cost in held)
    release = (time.thread_time() - began) / (len(held) * _CHUNK)
    return PageCosts(costs[0], costs[len(costs) * 9 // 10], release)
