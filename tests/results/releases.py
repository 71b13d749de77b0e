"""Projects as released versions left them. Their files are never edited: each later version must open them."""

import json
import shutil
from pathlib import Path

RELEASED = Path(__file__).with_name("released")


def copy_released(version, parent):
    folder = Path(shutil.copytree(RELEASED / version, parent / "sums"))
    (folder / "state").rename(folder / ".hotloop")  # git ignores it under its real name
    return folder


def stored(path):
    return {
        key: value for key, value in json.loads(path.read_text()).items() if key not in ("format", "version")
    }


def lost(old, new, place=""):
    """The places of all that was stored and is not there when read. Anything may have been added."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [it for key in old for it in lost(old[key], new.get(key, ...), f"{place}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [it for n, pair in enumerate(zip(old, new, strict=True)) for it in lost(*pair, f"{place}.{n}")]
    return [] if old == new else [place]
