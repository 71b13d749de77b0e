"""Answers the compiler calls of one build: with the recipe's settings, and from the object cache where it can."""

import os
import tempfile
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from hotloop.lab.builds.generated_sources import Origin, trace_copies
from hotloop.lab.compiler_calls import interceptor
from hotloop.lab.compiler_calls.calls import CompilerCall
from hotloop.lab.compiler_calls.object_cache import ObjectCache
from hotloop.lab.compiler_calls.split_calls import split
from hotloop.lab.guard.write_sandbox import Activity, read_activity
from hotloop.lab.recipe import ORIGINAL, Recipe
from hotloop.lab.workspace.trees import Entry, File


@dataclass
class CallServer:
    recipe: Recipe
    root: Path
    scratch: Path
    cache: ObjectCache
    salt: Hashable
    reuse: bool
    laid: Mapping[Path, Entry]
    """The sources that were there before the build."""
    copies: dict[Path, bytes] = field(default_factory=dict)
    """All other sources as they were compiled, since the build may delete them."""
    is_clean: bool = True
    seen: dict[CompilerCall, frozenset[str]] = field(default_factory=dict)
    activities: list[Activity] = field(default_factory=list)

    def serve(self, call: CompilerCall, execute: interceptor.Execute) -> int:
        for source in call.sources if call.compiles and not call.is_probe else ():
            if source not in self.laid and source.is_file():
                self.copies[source] = source.read_bytes()
        # Settings for some files act on a whole call, and a clean build is made just as the user's will be.
        is_plain = self.reuse and self.recipe.compiler == ORIGINAL.compiler and not call.is_probe
        parts = split(call) if is_plain else None
        if parts is None:
            return self._serve_whole(call, execute)
        self.is_clean = False
        status = next((status for part in parts.calls if (status := self._serve_whole(part, execute))), 0)
        read = frozenset[str]().union(*(self.seen.pop(part, ()) for part in parts.calls))
        for path in parts.leftovers:
            path.unlink(missing_ok=True)
        if status == 0:
            self.seen[call] = read - set(map(str, parts.leftovers))
        return status

    def _serve_whole(self, call: CompilerCall, execute: interceptor.Execute) -> int:
        is_work = (call.compiles or call.links) and not call.is_probe
        with tempfile.TemporaryDirectory(dir=self.scratch) as scratch:
            commands: tuple[tuple[str, ...], ...] = ((call.compiler, *call.arguments),)
            if is_work:
                commands = self.recipe.compiler.commands(call, self.root, Path(scratch))
            key = (self.salt, call.folder, repr(commands).replace(scratch, ""))
            if is_work and self.reuse and (read := self.cache.restore(key)) is not None:
                self.seen[call], self.is_clean = read, False
                return 0
            log = Path(scratch, "log")
            log.touch()
            status = next((status for command in commands if (status := execute(command, log))), 0)
            self.activities.append(activity := read_activity(log))
            if is_work and status == 0:
                self.seen[call] = self.cache.files_read(activity) | set(map(str, call.sources))
                self.cache.remember(key, call, activity)
            return status

    def origins(self, own: Activity) -> dict[Path, Origin]:
        """A copy comes from a source that the build read and did not compile. `own` is what make and the like did."""
        if not self.copies:
            return {}
        read = {Path(os.path.realpath(path)) for it in (own, *self.activities) for path in it.read}
        read -= {source for call in self.seen for source in call.sources}
        texts = {
            path: it.content.read_bytes() for path in read if isinstance(it := self.laid.get(path), File)
        }
        return trace_copies(self.copies, texts)
