"""Names of regions, metrics, parameters and choices. Two that look alike are one."""

import re
import unicodedata
from functools import lru_cache

from hotloop.modelling.fitting.measurements import TIME

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}


@lru_cache(maxsize=1 << 16)
def plain_name(text: str) -> str:
    """With single plain spaces and narrow letters, and nothing invisible such as a soft hyphen."""
    if not (text.isascii() and text.isprintable()):
        letters = _COLOUR.sub("", text).translate(_FULL_WIDTH)
        visible = (it for it in letters if it.isspace() or unicodedata.category(it) not in ("Cf", "Cc"))
        text = unicodedata.normalize("NFC", "".join(visible))
    return " ".join(text.split())


def metric_name(text: str) -> str:
    """Regions are ranked by the metric `time`, however it is written."""
    name = plain_name(text)
    return TIME if name.rstrip(".").casefold() == TIME else name
