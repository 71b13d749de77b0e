"""A loop whose length doubles from stage to stage gets versions for its shortest stages."""

import pytest

from tests.source.rewrites.programs import offered
from tests.source.rewrites.test_vectorising import PROGRAMS, check


@pytest.mark.parametrize("name", ["stages.c", "stages.f90"])
def test_changes_and_traps(tmp_path, monkeypatch, name):
    found = offered(tmp_path, monkeypatch, {name: (PROGRAMS / name).read_text()}, ["specialise"])
    check(found, name.replace(".", "-"))
