"""The iterations that pass a test are listed before their work is done, and every bit stays."""

import pytest

from tests.source.rewrites.programs import offered
from tests.source.rewrites.test_vectorising import PROGRAMS, check


@pytest.mark.parametrize("name", ["compact.c", "compact.f90"])
def test_changes_and_traps(tmp_path, monkeypatch, name):
    found = offered(tmp_path, monkeypatch, {name: (PROGRAMS / name).read_text()}, ["compact"])
    check(found, name.replace(".", "-"))
