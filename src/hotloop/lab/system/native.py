"""Compiles hotloop's own C helpers on first use, and caches them by content and compiler."""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from hotloop.errors import MissingToolError


@cache
def cache_folder() -> Path:
    """The user's cache, or a private temporary folder where that is unwritable or unfit for LD_PRELOAD."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "hotloop"
    spare = Path(tempfile.gettempdir()) / f"hotloop-cache-{os.getuid()}"
    for folder in (usual, spare):
        if set(str(folder)) & set(" :"):
            continue
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError:
            continue
        if folder.stat().st_uid == os.getuid() and os.access(folder, os.W_OK):
            return folder
    raise MissingToolError(
        f"cannot use {usual} as a cache: set XDG_CACHE_HOME to a folder of yours with no space in its path"
    )


def _c_compiler() -> str:
    for name in ("cc", "gcc", "clang"):
        if found := shutil.which(name):
            return os.path.abspath(found)
    raise MissingToolError("no C compiler on PATH: hotloop needs gcc or clang to build its timing helpers")


def _headers_of(sources: Sequence[Path]) -> list[Path]:
    """Those of hotloop's own that they include, directly or not."""
    found: set[Path] = set()
    unread = list(sources)
    while unread:
        path = unread.pop()
        names = re.findall(rb'(?m)^#include "(.+)"', path.read_bytes())
        named = {(path.parent / name.decode()).resolve() for name in names}
        unread += (new := set(filter(Path.is_file, named)) - found)
        found |= new
    return sorted(found)


@cache
def compiled(
    source: Path, options: Sequence[str] = (), compiler: str | None = None, others: Sequence[Path] = ()
) -> Path:
    """The binary built from `source` and any `others`."""
    compiler = os.path.abspath(shutil.which(compiler) or compiler) if compiler else _c_compiler()
    tool = os.path.realpath(compiler)
    digest = hashlib.sha256(repr((tool, os.stat(tool).st_mtime_ns, options)).encode())
    sources = (source, *others)
    for path in (*sources, *_headers_of(sources)):
        digest.update(path.read_bytes())
    binary = cache_folder() / f"{source.stem}-{digest.hexdigest()[:16]}"
    if not binary.exists():
        is_c = all(path.suffix == ".c" for path in sources)
        standard = ["-std=gnu11"] if is_c else []  # gcc's default was C89 until release 5
        command = [compiler, "-O2", *standard, *map(str, sources), "-o", binary.name, *options]
        if (complaint := make_cached(binary, command)) is not None:
            raise MissingToolError(f"{compiler} cannot build hotloop's {source.name}:\n{complaint}")
    return binary


def make_cached(target: Path, command: Sequence[str]) -> str | None:
    """Runs a command that writes a file named as `target` in its working folder, and moves that into place.

    Returns what it printed if it failed. Even after `kill -9`, none of its processes or files is left.
    """
    scratch = target.with_name(f"tmp-{os.urandom(8).hex()}")
    with subprocess.Popen(
        ["bash", "-p", Path(__file__).with_name("in_scratch.sh"), scratch, *command],  # -p: without BASH_ENV
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as script:
        assert script.stdout
        if script.stdout.readline() != b"0\n":
            log = scratch / "log"
            return log.read_text(errors="replace") if log.exists() else f"cannot write in {target.parent}"
        (scratch / target.name).replace(target)
    return None


def library(source: Path, *options: str) -> Path:
    """`source` as a library for LD_PRELOAD."""
    return compiled(source, ("-shared", "-fPIC", "-pthread", "-ldl", *options))
