"""Finds a project's file, and joins it with the command line's `--build` and `--run`."""

import glob
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from hotloop.errors import InputError
from hotloop.project.constraints import parse_constraint, typed
from hotloop.project.document import Document, read_document
from hotloop.project.faros import is_faros, read_faros
from hotloop.project.model import Check, Choices, Pattern, Project, Timer, Value
from hotloop.project.schema import ChoicesSection, PatternSection, ProjectFile, spelled
from hotloop.project.slurm import Slurm
from hotloop.project.validation import as_written, validated

_NAMES = ("hotloop.yaml", "hotloop.yml")
_FAROS_NAME = "config.yaml"


def _place(document: Document, *key: str | int) -> str:
    return document.place(*as_written(document, key))


def is_project_file(name: str) -> bool:
    return name.lower() in _NAMES


def project_file(folder: Path) -> Path | None:
    try:
        present = sorted(os.listdir(folder))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None
    for name in (*_NAMES, *filter(is_project_file, present)):
        if name in present:
            return folder / name
    return None


def _faros_in(folder: Path, read: Callable[[Path], Document]) -> Document | None:
    """FAROS's own file name is a common one, so a file that is anything else is passed over."""
    try:
        document = read(folder / _FAROS_NAME)
    except InputError:
        return None
    return document if is_faros(document) else None


def _pattern(section: PatternSection, place: str) -> Pattern:
    return Pattern(section.match, section.file, place)


def _timer(given: ProjectFile, document: Document) -> Timer | None:
    if given.time and given.rate:
        raise InputError(f"{_place(document, 'rate')}: give 'time' or 'rate', not both")
    key, section = ("rate", given.rate) if given.rate else ("time", given.time)
    return None if section is None else Timer(_pattern(section, _place(document, key)), key == "rate")


def _check(given: ProjectFile, document: Document) -> Check:
    check = given.check
    return Check(
        expect=tuple(
            _pattern(item, _place(document, "check", "expect", index))
            for index, item in enumerate(check.expect)
        ),
        values=tuple(
            Value(_pattern(item, _place(document, "check", "values", index)), item.rtol, item.atol)
            for index, item in enumerate(check.values)
        ),
        files=tuple(check.files),
        command=check.command,
        ignore=tuple(check.ignore),
        ignore_files=tuple(check.ignore_files),
        accept_spread=check.accept_spread,
        rtol=check.rtol,
    )


def _choices(sections: dict[str, ChoicesSection], document: Document, kind: str) -> dict[str, Choices]:
    declared = {}
    for name, section in sections.items():
        values = tuple(dict.fromkeys(section.values))
        default = values[0] if section.default is None else section.default
        if default not in values:
            default = next((value for value in values if typed(value) == typed(default)), default)
        if default not in values and kind == "knobs":
            raise InputError(
                f"{_place(document, kind, name, 'default')}: the default of '{name}', {default}, "
                f"is not among its values: {', '.join(values)}"
            )
        declared[name] = Choices(values, default)
    return declared


def _absolute(folder: Path, path: str) -> Path:
    return Path(os.path.normpath(folder / os.path.expandvars(os.path.expanduser(path))))


def _root(given: ProjectFile, document: Document, folder: Path) -> Path:
    root = Path(os.path.realpath(_absolute(folder, given.root or ".")))
    if not folder.is_relative_to(root):
        raise InputError(f"{_place(document, 'root')}: 'root' must contain {folder}, and {root} does not")
    return root


def _links(given: ProjectFile, document: Document, folder: Path, root: Path) -> tuple[Path, ...]:
    links: list[Path] = []
    for index, item in enumerate(given.link):
        place, path = _place(document, "link", index), _absolute(folder, item)
        fitting = [path] if os.path.exists(path) else sorted(glob.glob(item, root_dir=folder))
        if not fitting:
            raise InputError(f"{place}: 'link' names {path}, which does not exist")
        for found in (Path(os.path.normpath(folder / name)) for name in fitting):
            if not found.is_relative_to(root):
                raise InputError(
                    f"{place}: {found} is outside {root}, which is all that is copied. Set 'root'."
                )
            if folder.is_relative_to(found):
                raise InputError(f"{place}: '{item}' holds the project itself. Link only its large inputs.")
            links.append(found)
    return tuple(links)


def _templates(given: ProjectFile, document: Document, folder: Path, root: Path) -> tuple[Path, ...] | None:
    if given.templates is None:
        return None
    templates: list[Path] = []
    for index, item in enumerate(given.templates):
        place = _place(document, "templates", index)
        names = [item] if os.path.isfile(folder / item) else glob.glob(item, root_dir=folder, recursive=True)
        if not (
            paths := sorted((folder / name).resolve() for name in names if os.path.isfile(folder / name))
        ):
            raise InputError(f"{place}: 'templates' names {item}, and there is no such file in {folder}")
        for path in paths:
            if not path.is_relative_to(root) or any(
                path.is_relative_to(link) for link in _links(given, document, folder, root)
            ):
                raise InputError(
                    f"{place}: {path} is not copied, so it cannot be filled in. See 'root' and 'link'."
                )
        templates += paths
    return tuple(templates)


def _places(document: Document) -> dict[str, str]:
    places = {"": document.name}
    for key in filter(None, document.lines):
        declares = spelled(key[0]) in ("env", "knobs", "parameters")
        parts = (str(part) if declares and depth == 1 else spelled(part) for depth, part in enumerate(key))
        places[".".join(parts)] = document.place(*key)
    return places


def _check_version(document: Document) -> None:
    """Before anything else, since a later version's keys would be reported as mistakes."""
    entries = document.tree if isinstance(document.tree, dict) else {}
    for key, version in entries.items():
        if spelled(key) == "version" and version not in (None, "1", "1.0"):
            raise InputError(
                f"{document.place(key)}: this hotloop reads version 1 of the project file, not {version}. "
                "Upgrade hotloop."
            )


def _read(document: Document, folder: Path) -> Project:
    _check_version(document)
    given = validated(ProjectFile, document)
    if both := sorted(given.knobs.keys() & given.parameters.keys()):
        raise InputError(f"{_place(document, 'knobs', both[0])}: '{both[0]}' is both a knob and a parameter")
    root = _root(given, document, folder)
    project = Project(
        folder=folder,
        root=root,
        configure=given.configure,
        build=given.build or "",
        run=given.run or "",
        env=given.env,
        timer=_timer(given, document),
        timeout=given.timeout,
        check=_check(given, document),
        also_check=tuple(given.also_check),
        confirm_run=given.confirm_run,
        link=_links(given, document, folder, root),
        writable=tuple(_absolute(folder, path) for path in given.writable),
        parameters=_choices(given.parameters, document, "parameters"),
        knobs=_choices(given.knobs, document, "knobs"),
        constraints=tuple(
            parse_constraint(text, [*given.parameters, *given.knobs], _place(document, "constraints", index))
            for index, text in enumerate(given.constraints)
        ),
        templates=_templates(given, document, folder, root),
        workdir=given.workdir,
        slurm=Slurm(**{**dict(given.slurm), "setup": tuple(given.slurm.setup)}),
        places=_places(document),
    )
    if project.configure and project.fill(project.configure) != project.configure:
        raise InputError(
            f"{project.where('configure')}: 'configure' runs only once, so it cannot hold a knob or a parameter. "
            "Move that step to 'build'."
        )
    for constraint in project.constraints:
        if not replace(project, constraints=(constraint,)).allows({}):
            raise InputError(
                f"{constraint.place}: the default values break the constraint '{constraint.text}'"
            )
    return project


def load_project(
    path: Path | str,
    *,
    build: str | None = None,
    run: str | None = None,
    program: str | None = None,
    read: Callable[[Path], Document] = read_document,
    rtol: float | None = None,
) -> Project:
    """The project in a folder or a YAML file. `program` picks `name` or `name:tag` from a FAROS file."""
    path = Path(path)
    if os.path.isdir(path):
        folder = path.resolve()
        if file := project_file(folder):
            document: Document | None = read(file)
        else:
            document = None if build and run and not program else _faros_in(folder, read)
    elif os.path.isfile(path):
        folder, document = path.absolute().parent.resolve(), read(path)
    else:
        raise InputError(f"{path}: no such folder or project file")

    if document and is_faros(document):
        project = read_faros(document, folder, program)
    elif program:
        raise InputError(f"--program chooses from a FAROS file, and {path} is not one")
    else:
        project = _read(document, folder) if document else Project(folder, folder, "", "")

    for key, command in (("build", build), ("run", run)):
        if command is not None and not command.strip():
            raise InputError(f"--{key} is empty")
        if command is None and not getattr(project, key):
            source = f"{document.name}: '{key}' is missing" if document else f"{folder} has no hotloop.yaml"
            raise InputError(
                f"{source}. {'' if document else '`hotloop init` writes one. '}"
                "You can give --build and --run, or write both in hotloop.yaml:\n  build: make\n  run: ./app"
            )
    if rtol is not None:
        if not 0 <= rtol < 1:
            raise InputError(f"--rtol is {rtol:g}. Give a number from 0 up to 1, such as 1e-9.")
        project = replace(project, check=replace(project.check, rtol=rtol))
    given = {key: f"--{key}" for key, command in (("build", build), ("run", run)) if command}
    return replace(
        project, build=build or project.build, run=run or project.run, places={**project.places, **given}
    )
