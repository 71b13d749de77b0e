"""Surveys of source text, read in this process so that many tests stay quick."""

import textwrap
from pathlib import Path

from hotloop.results.survey.records import SurveyedProject
from hotloop.source.frontends.fortran.reader import Reader
from hotloop.source.frontends.fortran.structure.module_index import Catalogue, modules_in
from hotloop.surveying.facts import gather
from hotloop.surveying.linking import link


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        keeps_columns = Path(name).suffix.lower() in (".f", ".inc", "")
        (folder / name).write_text(text if keeps_columns else textwrap.dedent(text).lstrip("\n"))
    return folder


def fortran_project(folder, files):
    write(folder, files)
    catalogue = Catalogue()
    catalogue.add_files(files)
    contents = {name: (folder / name).read_bytes() for name in files}
    for name, content in contents.items():
        catalogue.add_modules(name, modules_in(content))
    reader = Reader(folder, catalogue)
    facts = [gather(reader.read(name, content)) for name, content in contents.items() if Path(name).suffix]
    return SurveyedProject("test", folder, link(facts))


def surveyed(source):
    return link([gather(source)])[0]


def places(project):
    return sorted([loop.line, loop.end_line, loop.depth] for loop in project.loops)


def callees(project, caller):
    """Each call of a routine, with the `file:routine` of its targets."""
    files = {file.file: file for file in project.files}
    (routine,) = (routine for file in project.files for routine in file.routines if routine.name == caller)
    return {
        call.name: [f"{key.file}:{files[key.file].routines[key.routine].name}" for key in call.targets]
        for call in routine.calls
    }
