"""Reads a file that a user wrote as text."""

import json
import re


def as_text(content: bytes) -> str:
    """With plain line ends. What is not Unicode is taken for Windows-1252, as in every release."""
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        text = content.decode("cp1252", errors="replace")
    return re.sub(r"\r\n?", "\n", text)
