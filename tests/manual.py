"""Code that the manual shows."""

import re
from pathlib import Path

ARCHITECTURE = Path(__file__).parents[1] / "docs" / "architecture.md"


def example(function):
    """The function of this name, from the block on the architecture page that defines it."""
    blocks = re.findall(r"```python\n(.*?)```", ARCHITECTURE.read_text(), re.DOTALL)
    names = {"__name__": __name__}
    exec(next(block for block in blocks if f"\ndef {function}(" in block), names)
    return names[function]
