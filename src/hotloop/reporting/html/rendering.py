"""Renders a template to a page. Users' text is escaped."""

from pathlib import Path

from hotloop.errors import InputError
from hotloop.lab.system.atomic_write import write_whole


def write_page(path: Path, template: str, /, **values: object) -> None:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template(template).render(**values)
    try:
        write_whole(path, page.encode(errors="replace"))
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
