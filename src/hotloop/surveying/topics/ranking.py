"""Ranks the known applications, and their fields, by how much a project's words resemble theirs."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from hotloop.results.survey.records import Topic
from hotloop.surveying.topics import space
from hotloop.surveying.topics.words import count_words, sample

SHIPPED = Path(__file__).with_name("space.npz")
SHOWN = 10
_FEWEST_TERMS = 10


@cache
def _shipped() -> space.TopicSpace:
    return space.load(SHIPPED)


def rank_topics(paths: Sequence[Path]) -> tuple[Topic, ...]:
    """The most similar applications first; none when the files hold too few telling words to judge by."""
    words = count_words(sample(paths))
    if sum(term in words for term in _shipped().terms) < _FEWEST_TERMS:
        return ()
    return _shipped().rank(words)[:SHOWN]
