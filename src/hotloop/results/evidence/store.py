"""Evidence on disk. Each case is a file that is replaced whole, so no lock is needed, on NFS or for two writers."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from pydantic import TypeAdapter

from hotloop.errors import InputError
from hotloop.lab.system.atomic_write import write_whole
from hotloop.results.evidence.cases import Case
from hotloop.results.storage import documents

VERSION = 1
_LARGEST_FILE = 32 << 20


class Shelf(StrEnum):
    """Where a case came from. Of two with one id, that on the earlier shelf counts."""

    OWN = "own"
    IMPORTED = "imported"


@dataclass(frozen=True)
class _Bundle:
    cases: tuple[Case, ...]


def read_cases(path: Path) -> tuple[Case, ...]:
    if not path.is_file():
        raise InputError(f"{path}: {'not a plain file' if path.exists() else 'no such file or folder'}")
    if path.stat().st_size > _LARGEST_FILE:
        raise InputError(f"{path}: a file of evidence may hold at most {_LARGEST_FILE >> 20} MiB")
    try:
        return documents.load(path, "evidence", VERSION, _Bundle).cases
    except (RecursionError, ValueError):
        raise InputError(f"{path}: this is not a hotloop evidence file") from None


def write_cases(path: Path, cases: Iterable[Case]) -> None:
    """One case a line, so that a file of many stays small and shows in a diff what was added."""
    adapter = TypeAdapter(Case)
    plain = (adapter.dump_python(case, mode="json", exclude_defaults=True) for case in cases)
    lines = ",\n".join(json.dumps(case, separators=(",", ":")) for case in plain)
    text = f'{{"format": "hotloop-evidence", "version": {VERSION}, "cases": [\n{lines}\n]}}\n'
    write_whole(path, text.encode())


def data_folder() -> Path:
    """As the XDG specification has it, a relative path in the variable is ignored."""
    given = Path(os.environ.get("XDG_DATA_HOME", ""))
    return (given if given.is_absolute() else Path(os.path.expanduser("~/.local/share"))) / "hotloop/evidence"


@dataclass(frozen=True)
class EvidenceStore:
    folder: Path

    def _path(self, shelf: Shelf, name: str) -> Path:
        return self.folder / shelf / f"{name}.json"

    def shelved(self, complain: Callable[[str], None]) -> list[tuple[Shelf, Case]]:
        """Every case. A file that cannot be read costs only itself."""
        found: dict[str, tuple[Shelf, Case]] = {}
        for shelf in (Shelf.OWN, Shelf.IMPORTED):
            for path in self._files(shelf):
                try:
                    for case in read_cases(path):
                        found.setdefault(case.id, (shelf, case))
                except (InputError, OSError) as error:
                    complain(f"Some evidence is left out: {error}")
        return list(found.values())

    def cases(self, complain: Callable[[str], None]) -> list[Case]:
        return [case for _, case in self.shelved(complain)]

    def _files(self, shelf: Shelf) -> list[Path]:
        try:
            return sorted((self.folder / shelf).glob("[0-9a-f]" * 16 + ".json"))
        except OSError:
            return []

    def add(self, shelf: Shelf, cases: Sequence[Case], *, with_text: bool = False) -> list[Case]:
        """Those that were new, or better than what was known. Nothing imported replaces a case of the user's own."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # it names the user's files
        cases = cases if with_text else [case.without_text() for case in cases]
        added = [case for case in cases if self._is_news(shelf, case)]
        for case in added:
            write_cases(self._path(shelf, case.id), [case])
        return added

    def _is_news(self, shelf: Shelf, case: Case) -> bool:
        if shelf is Shelf.IMPORTED and self._path(Shelf.OWN, case.id).exists():
            return False
        try:
            known = read_cases(self._path(shelf, case.id))
        except InputError:
            return True
        if shelf is Shelf.OWN:  # a later confirmation may follow the same trials
            return not any(each == case or each.outweighs(case) for each in known)
        return all(map(case.outweighs, known))

    def remove(self, prefix: str) -> int:
        """Removes the one case whose id begins so, or all imported ones for `imported`. Returns how many."""
        paths = self._files(Shelf.IMPORTED)
        if prefix != Shelf.IMPORTED:
            paths = [path for path in (*self._files(Shelf.OWN), *paths) if path.stem.startswith(prefix)]
            if (count := len({path.stem for path in paths})) != 1 or not prefix:
                raise InputError(
                    f"{prefix!r} begins the id of {count} cases of yours: `hotloop evidence list` shows the ids"
                )
        for path in paths:
            path.unlink(missing_ok=True)
        return len(paths)
