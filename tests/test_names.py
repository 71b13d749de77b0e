"""A name means one thing in the whole project."""

import re
from collections import defaultdict
from pathlib import Path

import hotloop

PACKAGE = Path(hotloop.__file__).parent


def test_no_two_classes_have_one_name():
    homes = defaultdict(list)
    for path in PACKAGE.rglob("*.py"):
        for name in re.findall(r"(?m)^class (\w+)[(:]", path.read_text()):
            homes[name].append(str(path.relative_to(PACKAGE)))
    assert "Bench" in homes
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
