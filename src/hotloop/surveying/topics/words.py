"""The words in a code's comments and identifiers, from a sample of bounded size."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

SAMPLE_BYTES = 2_000_000
SAMPLE_FILES = 400

# Splits snake_case and camelCase. Shorter runs of letters are loop indices and prefixes.
_WORD = re.compile(rb"[A-Z][a-z]{2,}|[a-z]{3,}|[A-Z]{3,}(?![a-z])")
_LONGEST = 24


def _stem(word: str) -> str:
    """Joins a plural to its singular; more stemming than that confuses abbreviations."""
    if len(word) > 4 and word.endswith("ies"):
        return word[:-3] + "y"
    if len(word) > 4 and word.endswith("s") and not word.endswith(("ss", "us", "is")):
        return word[:-1]
    return word


def count_words(text: bytes) -> Counter[str]:
    """A line that repeats counts once, so that a licence atop every file does not become the topic."""
    distinct = b"\n".join({line.strip() for line in text.splitlines()})
    counts: Counter[str] = Counter()
    for word, count in Counter(_WORD.findall(distinct)).items():
        if len(word) <= _LONGEST:
            counts[_stem(word.decode().lower())] += count
    return counts


def sample(paths: Sequence[Path]) -> bytes:
    """The beginnings of files spread evenly over the code. What a short file leaves, the others get."""
    ordered = sorted(paths)
    wanted = min(len(ordered), SAMPLE_FILES)
    chosen = [ordered[number * len(ordered) // wanted] for number in range(wanted)]
    pieces = []
    left = SAMPLE_BYTES
    for number, path in enumerate(chosen):
        try:
            with path.open("rb") as stream:
                pieces.append(stream.read(left // (wanted - number)))
        except OSError:  # The survey reports a file that it cannot read.
            continue
        left -= len(pieces[-1])
    return b"\n".join(pieces)
