"""Names of regions, metrics, parameters and choices. Two that look alike are one."""

import unicodedata
from functools import lru_cache


@lru_cache(maxsize=1 << 16)
def plain_name(text: str) -> str:
    """With single plain spaces, and without invisible characters such as a soft hyphen."""
    if not text.isascii():
        visible = (letter for letter in text if unicodedata.category(letter) != "Cf")
        text = unicodedata.normalize("NFC", "".join(visible))
    return " ".join(text.split())
