"""The outline and the call tree of a project, one level at a time."""

from collections import Counter, defaultdict
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from hotloop.reporting.viewer.viewed_project import NotFoundError, ViewedProject
from hotloop.results.survey.records import CallSite, RoutineKey, SurveyedLoop, SurveyedRoutine


class Key(NamedTuple):
    """Names a node. It is the same in both trees."""

    kind: str
    """`root`, `folder`, `file`, `routine`, `loop` or `call`."""
    file: int = 0
    """For a folder, its index in `FileOutline.folders`."""
    number: int = 0
    """Of the routine or loop in its file; for a call, of the caller."""
    call: int = 0

    def __str__(self) -> str:
        return "-".join(map(str, self))

    @classmethod
    def parse(cls, text: str) -> "Key":
        kind, *numbers = text.split("-")
        if len(numbers) != 3 or not all(part.isdecimal() and len(part) < 10 for part in numbers):
            raise NotFoundError(f"there is no node '{text}'")
        return cls(kind, *map(int, numbers))


ROOT = Key("root")


class ViewerTree:
    """What both trees share: a routine holds its loops and calls, nested as in the text."""

    def __init__(self, viewed: ViewedProject) -> None:
        self.viewed = viewed
        self.files = viewed.project.files
        self._nesting: dict[int, dict[Key, list[Key]]] = {}

    def loop(self, key: Key) -> SurveyedLoop:
        return self.files[key.file].loops[key.number]

    def routine(self, key: Key) -> SurveyedRoutine:
        return self.files[key.file].routines[key.number]

    def call(self, key: Key) -> CallSite:
        return self.routine(key).calls[key.call]

    def key_of(self, routine: RoutineKey) -> Key:
        return Key("routine", self.viewed.file_numbers[routine.file], routine.routine)

    def parent(self, key: Key) -> Key:
        if key.kind == "loop":
            around, routine = self.loop(key).parent, self.loop(key).routine
        elif key.kind == "call":
            around, routine = self.call(key).loop, key.number
        else:
            return ROOT
        return Key("routine", key.file, routine) if around is None else Key("loop", key.file, around)

    def children(self, key: Key) -> list[Key]:
        if key.kind not in ("routine", "loop"):
            return []
        if key.file not in self._nesting:
            self._nesting[key.file] = self._nested(key.file)
        return self._nesting[key.file].get(key, [])

    def has_children(self, key: Key) -> bool:
        """Quick for a routine, of which one list can hold thousands."""
        if key.kind != "routine":
            return bool(self.children(key))
        loops = self.files[key.file].loops
        return bool(self.routine(key).calls) or any(loop.routine == key.number for loop in loops)

    def _nested(self, index: int) -> dict[Key, list[Key]]:
        file = self.files[index]
        loops = [(loop.line, 0, Key("loop", index, number)) for number, loop in enumerate(file.loops)]
        calls = [
            (call.line, 1, Key("call", index, caller, number))
            for caller, routine in enumerate(file.routines)
            for number, call in enumerate(routine.calls)
        ]
        nested = defaultdict(list)
        for *_, key in sorted(loops + calls):
            nested[self.parent(key)].append(key)
        return nested

    def path(self, key: Key) -> list[Key]:
        """From a child of the root down to the node itself."""
        path = []
        while key != ROOT:
            path.append(key)
            key = self.parent(key)
        return path[::-1]

    @cached_property
    def kernels_within(self) -> Counter[Key]:
        """How many kernels each node is or holds."""
        return Counter(
            key
            for index, file in enumerate(self.files)
            for number, loop in enumerate(file.loops)
            if loop.kernel
            for key in self.path(Key("loop", index, number))
        )


class FileOutline(ViewerTree):
    """Folders, their files, and the routines of each."""

    def __init__(self, viewed: ViewedProject) -> None:
        super().__init__(viewed)
        places = [file.file.rpartition("/") for file in self.files]
        homes = {home: PurePosixPath(home) for home in {place[0] for place in places}}
        above = {folder for home in homes.values() for folder in (home, *home.parents)}
        self.folders = sorted(folder for folder in above if folder.name)
        keys = {folder: Key("folder", number) for number, folder in enumerate(self.folders)}
        self._parents = {key: keys.get(folder.parent, ROOT) for folder, key in keys.items()}
        for number, (home, _, _) in sorted(enumerate(places), key=lambda entry: entry[1][2].lower()):
            self._parents[Key("file", number)] = keys.get(homes[home], ROOT)
        self._entries: dict[Key, list[Key]] = defaultdict(list)
        for key, parent in self._parents.items():
            self._entries[parent].append(key)

    def parent(self, key: Key) -> Key:
        if key.kind == "routine":
            return Key("file", key.file)
        return self._parents.get(key) or super().parent(key)

    def children(self, key: Key) -> list[Key]:
        if key.kind == "file":
            return [Key("routine", key.file, number) for number in range(len(self.files[key.file].routines))]
        return self._entries.get(key) or super().children(key)


class CallTree(ViewerTree):
    """Each routine stands once, in the place of its deepest non-recursive call. Other calls are leaves."""

    def parent(self, key: Key) -> Key:
        if key.kind == "routine" and (call := self._deepest_call(key)):
            return super().parent(call)
        return super().parent(key)

    def children(self, key: Key) -> list[Key]:
        if key == ROOT:
            return self._roots
        return [shown for child in super().children(key) for shown in self._shown_at(child) or [child]]

    def path(self, key: Key) -> list[Key]:
        return super().path(next(iter(self._shown_at(key)), key))

    def _shown_at(self, key: Key) -> list[Key]:
        if key.kind != "call":
            return []
        targets = map(self.key_of, self.call(key).targets)
        return [target for target in targets if self._deepest_call(target) == key]

    def _deepest_call(self, key: Key) -> Key | None:
        routine = self.routine(key)
        if routine.deepest_caller is None or routine.deepest_call is None:
            return None
        return self.key_of(routine.deepest_caller)._replace(kind="call", call=routine.deepest_call)

    @cached_property
    def _roots(self) -> list[Key]:
        roots = [
            (routine.kind != "program", -self.kernels_within[key], routine.name, key)
            for index, file in enumerate(self.files)
            for number, routine in enumerate(file.routines)
            if routine.deepest_caller is None
            for key in [Key("routine", index, number)]
        ]
        return [key for *_, key in sorted(roots)]
