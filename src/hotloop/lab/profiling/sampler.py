"""How to run a program under the sampler: preload `library()` and set `environment(folder)`."""

from pathlib import Path

from hotloop.lab.system import native


def library() -> Path:
    # timer_create is in librt before glibc 2.34.
    return native.library(Path(__file__).with_name("sampler.c"), "-lrt")


def environment(folder: Path) -> dict[str, str]:
    """What makes the preloaded sampler add its samples to `folder`. LD_PRELOAD is the caller's to set."""
    folder.mkdir(parents=True, exist_ok=True)
    return {"HOTLOOP_SAMPLES": str(folder.resolve())}


def tracing(binaries: Path, period: float) -> dict[str, str]:
    """What makes it trace a thousand instructions about every `period` seconds, in the binaries under a folder."""
    return {"HOTLOOP_TRACED": f"{binaries}/", "HOTLOOP_PERIOD": str(round(min(period, 2.0) * 1e9))}
