"""Reuses what a compiler call made, when its commands and every file that it read are the same.

Each variant is a clean build, so that no object is ever stale; this cache is what makes that cheap. It goes
by the files that the call was seen to open, and so needs no dependency output from the compiler.
"""

import hashlib
import os
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path

from hotloop.lab.compiler_calls.calls import CompilerCall
from hotloop.lab.guard.write_sandbox import Activity
from hotloop.lab.workspace.trees import ContentStore, File

_STEADY = ("/usr/", "/lib", "/etc/", "/proc/", "/sys/", "/dev/")


@dataclass(frozen=True)
class CachedCall:
    read: Mapping[str, str | None]
    made: Mapping[str, File]


class ObjectCache:
    def __init__(self, store: ContentStore, home: Path) -> None:
        self._store = store
        self._home = f"{home}/"
        self.results: dict[Hashable, list[CachedCall]] = {}
        self._digests: dict[tuple[object, ...], str] = {}

    def _digest(self, path: str) -> str | None:
        try:
            facts = os.stat(path)
            signature = (path, facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)
            if signature not in self._digests:
                with open(path, "rb") as stream:
                    self._digests[signature] = hashlib.file_digest(stream, "sha256").hexdigest()
        except OSError:
            return None
        return self._digests[signature]

    def files_read(self, activity: Activity) -> frozenset[str]:
        """The inputs that can differ between builds, with links resolved."""
        paths = (
            path for path in activity.read if path.startswith(self._home) or not path.startswith(_STEADY)
        )
        return frozenset(map(os.path.realpath, paths)) - activity.written

    def restore(self, key: Hashable) -> frozenset[str] | None:
        """Write the call's outputs if they are known, and return the files that they were made from."""
        for result in self.results.get(key, ()):
            is_stored = all(file.content in self._store.sizes for file in result.made.values())
            if is_stored and all(self._digest(path) == digest for path, digest in result.read.items()):
                for path, file in result.made.items():
                    Path(path).parent.mkdir(parents=True, exist_ok=True)
                    Path(path).unlink(missing_ok=True)
                    Path(path).write_bytes(file.content.read_bytes())
                    os.chmod(path, file.mode)
                return frozenset(result.read)
        return None

    def remember(self, key: Hashable, call: CompilerCall, activity: Activity) -> None:
        read = self.files_read(activity)
        made = [path for path in activity.written if path.startswith(self._home) and os.path.isfile(path)]
        inputs = {os.path.realpath(call.folder / name) for name in call.inputs}
        # A tool that the trace cannot see into shows as an input never read or an output never written.
        seen_all = all(path in read or path.startswith(_STEADY) for path in inputs - activity.written)
        if inputs and seen_all and call.output and os.path.realpath(call.output) in made:
            result = CachedCall(
                {path: self._digest(path) for path in read},
                {path: self._store.keep(Path(path)) for path in made},
            )
            self.results.setdefault(key, []).append(result)
