"""`report`: makes the HTML page of a stored result again."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from hotloop.errors import InputError
from hotloop.reporting.html.judgement_page import write_judgement_page
from hotloop.reporting.html.models_page import remake_models_page
from hotloop.reporting.html.tuning_page import write_tuning_page
from hotloop.results.storage.runs import Remade, project_folder, result_folders
from hotloop.results.tuning.result import load_tuning
from hotloop.results.verdicts.judgement import load_judgement


def _tuning_page(record: Path, output: Path, name: str) -> None:
    tuning = load_tuning(record)
    # The project may have moved since, and a record that came with it may name any file.
    patch = record.with_name(Path(tuning.patch).name) if tuning.patch else None
    if patch and not patch.is_file():
        raise InputError(f"{patch}: the result's patch is gone, so its report cannot be made")
    write_tuning_page(output, replace(tuning, patch=str(patch) if patch else None, report=str(output)), name)


_PAGES: dict[str, Callable[[Path, Path, str], None]] = {
    "tuning.json": _tuning_page,
    "judgement.json": lambda record, output, name: write_judgement_page(output, load_judgement(record), name),
    "page.json": lambda record, output, _: remake_models_page(record.parent, output),
}
"""By the record that a page is made from."""


def report(
    folder: str | Path = ".", *, result: int | None = None, output: str | Path | None = None
) -> Remade:
    """For the numbered result, by default the latest. Nothing is built or run.

    The page goes into the result's own folder, unless `output` names a file.
    """
    folder = project_folder(folder)
    records = [
        place / name
        for place in result_folders(folder)
        for name in _PAGES
        if (place / name).is_file() and result in (None, int(place.name))
    ]
    if not records:
        which = "no result yet" if result is None else f"no result {result}"
        raise InputError(
            f"{folder}: there is {which} of `tune`, `judge` or `model`; `hotloop status` lists the results"
        )
    record = records[-1]
    page = record.with_name("report.html") if output is None else Path(output).absolute()
    if page.suffix.lower() not in (".html", ".htm") or page.is_dir() or not page.parent.is_dir():
        raise InputError(f"{output}: --output needs the name of an .html file in a folder that exists")
    _PAGES[record.name](record, page, folder.name)
    return Remade(int(record.parent.name), str(page))
