import pytest

import hotloop


@pytest.fixture
def surveyed(tmp_path):
    """Surveys the given files, as name=text with `_` for the dot."""

    def run(**files):
        for name, text in files.items():
            (tmp_path / name.replace("_", ".")).write_text(text)
        return hotloop.survey(tmp_path, jobs=1, cache=False).projects[0]

    return run
