"""What the kernel says of this machine's processor."""

import os
from pathlib import Path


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
