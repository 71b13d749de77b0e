"""The self-contained HTML report of one `judge`."""

from pathlib import Path

from hotloop.reporting import phrases
from hotloop.reporting.charts import chart_of
from hotloop.reporting.judgement_text import own_gain, scope
from hotloop.reporting.pages import write_page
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
