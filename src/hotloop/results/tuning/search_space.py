"""What one `tune` chose among, and on what. Beside the journal, it makes a result into evidence or a replay."""

from dataclasses import dataclass, field
from pathlib import Path

from hotloop.results.storage import documents

VERSION = 1
_NAME = "offered.json"


@dataclass(frozen=True)
class Setting:
    """Each is empty where it is not known."""

    language: str = ""
    compiler: str = ""
    """Its family and release: `gcc 12.2.0`."""
    level: str = ""
    """The build's own optimisation level: `O2`."""
    processor: str = ""


@dataclass(frozen=True)
class StoredDimension:
    name: str
    shape: str
    promises: dict[str, float]
    """By option, as its space estimated them: before any evidence."""
    build_cost: float = 0.0
    region: str = ""


@dataclass(frozen=True)
class DescribedLoop:
    file: str
    """From the project's root, as dimensions name it."""
    line: int
    end_line: int
    function: str
    share: float
    traits: dict[str, float]
    text: str = ""


@dataclass(frozen=True)
class SearchSpace:
    setting: Setting
    dimensions: tuple[StoredDimension, ...] = ()
    loops: tuple[DescribedLoop, ...] = ()
    traits: dict[str, float] = field(default_factory=dict)
    """Of the whole program."""
    context: str = ""
    """That of its trials in the journal."""


def save_search_space(result_folder: Path, offered: SearchSpace) -> None:
    documents.save(result_folder / _NAME, "offered", VERSION, offered)


def load_search_space(result_folder: Path) -> SearchSpace | None:
    path = result_folder / _NAME
    return documents.load(path, "offered", VERSION, SearchSpace) if path.is_file() else None
