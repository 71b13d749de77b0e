"""The self-contained HTML report of one `judge`."""

from pathlib import Path

from hotloop.reporting import phrases
from hotloop.reporting.html.charts import chart_of
from hotloop.reporting.html.rendering import write_page
from hotloop.reporting.terminal.judgement_text import own_gain, scope
from hotloop.results.verdicts.judgement import Judgement


def write_judgement_page(path: Path, judgement: Judgement, name: str) -> None:
    write_page(
        path,
        "judgement.html",
        name=name,
        judgement=judgement,
        scope=scope(judgement),
        own_gain=own_gain,
        phrases=phrases,
        chart_of=chart_of,
    )
