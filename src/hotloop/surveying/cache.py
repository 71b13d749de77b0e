"""Keeps what was read from each file, so that only changed files, and those that depend on them, are read again.

It lies in the user's own cache folder: a survey writes nothing into a project, and a pickle that came with a
downloaded one must never be loaded. Since that is outside the project, what was read from a file is encrypted, with
the file's own digest as the key: only someone who has the file can read its names and text here.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import pickle
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from hotloop.errors import HotloopError
from hotloop.lab.system.atomic_write import write_whole
from hotloop.lab.system.native import cache_folder
from hotloop.source.frontends.fortran.structure.module_index import Catalogue
from hotloop.surveying.discovery import SourceTree
from hotloop.surveying.file_reader import FileReading, Task

_NONCE = 12
_KEPT = 200
"""Projects; those surveyed longest ago are dropped."""


def fingerprint(digest: bytes) -> bytes:
    """Tells whether a file has changed, and does not give its digest away."""
    return hashlib.sha256(digest).digest()[:16]


def sealed(reading: FileReading) -> FileReading:
    """As the cache holds it."""
    nonce = os.urandom(_NONCE)
    facts = nonce + AESGCM(reading.digest).encrypt(nonce, reading.facts, None)
    return FileReading(fingerprint(reading.digest), reading.lookups, facts)


def opened(reading: FileReading, digest: bytes) -> bytes:
    """The facts of a sealed reading, given the digest of its file."""
    return AESGCM(digest).decrypt(reading.facts[:_NONCE], reading.facts[_NONCE:], None)


@dataclass
class Cache:
    readings: dict[str, FileReading] = field(default_factory=dict)
    """Sealed."""
    fingerprints: dict[str, bytes] = field(default_factory=dict)
    """Of every file that a reading depends on."""
    tasks: dict[str, Task] = field(default_factory=dict)

    def still_valid(
        self, tasks: Mapping[str, Task], catalogue: Catalogue, digest: Callable[[str], bytes]
    ) -> dict[str, FileReading]:
        stale = []
        dependents: dict[str, list[str]] = {}
        for file, task in tasks.items():
            reading = self.readings.get(file)
            if not reading or reading.digest != fingerprint(digest(file)) or task != self.tasks.get(file):
                stale.append(file)
                continue
            for kind, name, asker, found in reading.lookups:
                if catalogue.find(kind, name, asker) != found or (
                    found and fingerprint(digest(found)) != self.fingerprints.get(found)
                ):
                    stale.append(file)
                elif found and kind == "module":
                    dependents.setdefault(found, []).append(file)
        # A module passes on what it uses.
        for file in stale:
            stale += dependents.pop(file, ())
        return {file: self.readings[file] for file in tasks.keys() - stale}


@cache
def _version() -> bytes:
    """Any change to the code that reads files empties the cache."""
    package = Path(__file__).parents[1]
    digest = hashlib.sha256()
    for pattern in (
        "source/*.py",
        "source/ir/*.py",
        "source/frontends/**/*.py",
        "surveying/*.py",
        "results/survey/records.py",
    ):
        for path in sorted(package.glob(pattern)):
            digest.update(path.read_bytes())
    return b"hotloop-survey-cache " + digest.hexdigest().encode() + b"\n"


def _path(tree: SourceTree) -> Path:
    identity = repr((str(tree.root), None if tree.whole else tree.candidates))
    return cache_folder() / "surveys" / hashlib.sha256(identity.encode()).hexdigest()[:24]


def load_cache(tree: SourceTree) -> Cache:
    """Empty if there is none, or if it is damaged or another version's."""
    try:
        content = _path(tree).read_bytes()
    except (OSError, HotloopError):
        return Cache()
    start = len(_version()) + hashlib.sha256().digest_size
    body = memoryview(content)[start:]
    if content[:start] != _version() + hashlib.sha256(body).digest():
        return Cache()
    found: Cache = pickle.loads(body)
    return found


def save_cache(tree: SourceTree, contents: Cache) -> None:
    """A survey is no worse for a cache that cannot be written."""
    body = pickle.dumps(contents)
    with contextlib.suppress(OSError, HotloopError):
        path = _path(tree)
        write_whole(path, _version() + hashlib.sha256(body).digest() + body)
        for old in sorted(path.parent.glob("[0-9a-f]" * len(path.name)), key=os.path.getmtime)[:-_KEPT]:
            old.unlink()
