"""This machine's roofline: one core's memory bandwidth and peak, measured once for each kind of processor."""

import hashlib
import json
import os
import platform
import subprocess
from dataclasses import asdict, dataclass
from pathlib import Path

from hotloop.errors import MissingToolError
from hotloop.lab.system import native
from hotloop.lab.system.processor import processor_facts

_VERSION = 1
_ARRAY_MIB = 192
_TUNINGS = ("-march=native", "-mcpu=native")


@dataclass(frozen=True)
class Roofline:
    bandwidth: float
    """Bytes a second between one core and memory."""
    peak: float
    """Double-precision flops a second on one core."""
    processor: str

    @property
    def balance(self) -> float:
        """The B/F above which memory, not arithmetic, sets the limit."""
        return self.bandwidth / self.peak


def _processor() -> tuple[str, str]:
    """Its name, and a key for its kind: the nodes of a cluster share a cache but not an instruction set."""
    facts = processor_facts()
    name = facts.get("model name") or facts.get("cpu") or platform.machine()
    kind = (name, *(facts.get(key) for key in ("flags", "Features", "CPU part")))
    return name, hashlib.sha256(repr(kind).encode()).hexdigest()[:16]


def _cache() -> Path:
    return native.cache_folder() / f"roofline-v{_VERSION}-{_processor()[1]}.json"


def cached_roofline() -> Roofline | None:
    """The last measurement on this kind of processor, if there is one that can be read."""
    try:
        stored = json.loads(_cache().read_bytes())
        return Roofline(float(stored["bandwidth"]), float(stored["peak"]), str(stored["processor"]))
    except (OSError, ValueError, KeyError, TypeError, MissingToolError):
        return None


def _program() -> Path:
    source = Path(__file__).with_name("roofs.c")
    options = ("-O3", "-ffp-contract=fast", f"-DPROCESSOR_{_processor()[1]}")
    for tuning in _TUNINGS:
        try:
            return native.compiled(source, (*options, tuning))
        except MissingToolError:
            continue
    return native.compiled(source, options)


def measure_roofline(array_mib: int = _ARRAY_MIB) -> Roofline:
    """Measure afresh, which takes about a second, and cache the result."""
    done = subprocess.run([_program(), str(array_mib)], capture_output=True, text=True, errors="replace")
    if done.returncode:
        reason = done.stderr.strip() or f"its helper ended with status {done.returncode}"
        raise MissingToolError(f"cannot measure this machine's roofline: {reason}")
    bandwidth, peak = map(float, done.stdout.split())
    roofline = Roofline(bandwidth, peak, _processor()[0])
    draft = _cache().with_suffix(f".{os.urandom(4).hex()}")
    draft.write_text(json.dumps(asdict(roofline)))
    draft.replace(_cache())
    return roofline
