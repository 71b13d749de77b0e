"""What the kernel says of this machine's processor."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

_TELLING = ("cpu family", "model", "model name", "flags", "Features", "CPU part", "cpu", "isa")


def processor_facts() -> dict[str, str]:
    """The first processor's entries in /proc/cpuinfo, in their order. Empty if that cannot be read."""
    try:
        first = Path("/proc/cpuinfo").read_text(errors="replace").partition("\n\n")[0]
    except OSError:
        return {}
    return {key.strip(): value.strip() for key, _, value in (row.partition(":") for row in first.split("\n"))}


def this_processor() -> str:
    """Its architecture and model, as evidence names them."""
    names = (value for key, value in processor_facts().items() if key in ("model name", "cpu", "CPU part"))
    return " ".join([os.uname().machine, *next(names, "").split()])


@cache
def processor_features() -> str:
    """Its model and instruction sets, a line each. Code for `-march=native` suits all that have the same."""
    facts = processor_facts()
    return "\n".join(f"{key}: {facts[key]}" for key in _TELLING if key in facts) or os.uname().machine


def cache_sizes() -> list[int]:
    """Bytes in each level of the first processor's data caches, the smallest first. Empty if they are not given."""
    sizes = []
    for level in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*"):
        with suppress(OSError, ValueError):
            if (level / "type").read_text().strip() != "Instruction":
                sizes.append(1024 * int((level / "size").read_text().strip().removesuffix("K")))
    return sorted(sizes)
