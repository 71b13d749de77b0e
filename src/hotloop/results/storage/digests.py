"""Tells whether the files that a stored result rests on are still as they were."""

import hashlib
from collections.abc import Mapping
from pathlib import Path


def content_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def file_digest(path: Path) -> str:
    """Empty if there is no such file."""
    if not path.is_file():
        return ""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def changed_files(folder: Path, digests: Mapping[str, str]) -> set[str]:
    return {name for name, digest in digests.items() if file_digest(folder / name) != digest}
