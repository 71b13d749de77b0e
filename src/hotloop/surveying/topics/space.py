"""The latent space of a set of known codes: fitting it, storing it, and placing another code in it."""

from __future__ import annotations

import io
import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hotloop.lab.system.atomic_write import write_whole
from hotloop.results.storage.documents import check_version
from hotloop.results.survey.records import Topic

Vector = NDArray[np.float64]

DIMENSIONS = 32
TERMS = 8000
_VERSION = 1


@dataclass(frozen=True)
class KnownCode:
    name: str
    field: str
    words: Mapping[str, int]


@dataclass(frozen=True)
class TopicSpace:
    terms: tuple[str, ...]
    importance: Vector
    """What each term's logarithmic count is multiplied by."""
    axes: Vector
    """Terms × dimensions: the left singular vectors."""
    names: tuple[str, ...]
    fields: tuple[str, ...]
    places: Vector
    """Known codes × dimensions, of unit length."""

    def rank(self, words: Mapping[str, int]) -> tuple[Topic, ...]:
        """Every known code by its cosine to these words; none if no word is known."""
        place = _weights(words, self.terms, self.importance) @ self.axes
        if not place.any():
            return ()
        # Not scaled up after projection: a code that is like none of these must not look close to one.
        cosines = self.places @ place
        return tuple(
            Topic(self.names[index], self.fields[index], round(float(cosines[index]), 3))
            for index in np.argsort(-cosines, kind="stable")
        )


def _unit(vector: Vector) -> Vector:
    return vector / (float(np.linalg.norm(vector)) or 1.0)


def _weights(words: Mapping[str, int], terms: Sequence[str], importance: Vector) -> Vector:
    return _unit(np.log1p([words.get(term, 0) for term in terms]) * importance)


def _telling(codes: Sequence[KnownCode]) -> dict[str, float]:
    """How much each word tells of a field: its inverse document frequency, times its lead in its best field.

    Without the lead, the words of a language or a house style outweigh those of the science.
    A word must be in two codes of one field, since one code's own words say nothing about any other.
    """
    sizes = Counter(code.field for code in codes)
    users: dict[str, Counter[str]] = {field: Counter() for field in sizes}
    for code in codes:
        users[code.field].update(code.words.keys())
    spread = sum(users.values(), Counter[str]())
    weights: dict[str, float] = {}
    for field, size in sizes.items():
        for word, inside in users[field].items():
            lead = inside / size - (spread[word] - inside) / max(1, len(codes) - size)
            weight = lead * math.log(len(codes) / spread[word])
            if inside >= 2 and weight > weights.get(word, 0.0):
                weights[word] = weight
    return weights


def fit(codes: Sequence[KnownCode]) -> TopicSpace:
    telling = _telling(codes)
    terms = tuple(sorted(sorted(telling, key=lambda word: (-telling[word], word))[:TERMS]))
    importance = np.array([telling[term] for term in terms])
    matrix = np.array([_weights(code.words, terms, importance) for code in codes])
    axes = np.linalg.svd(matrix, full_matrices=False)[2][:DIMENSIONS].T
    places = np.array([_unit(row) for row in matrix @ axes])
    names, fields = tuple(code.name for code in codes), tuple(code.field for code in codes)
    return TopicSpace(terms, importance, axes, names, fields, places)


def save(path: Path, space: TopicSpace) -> None:
    """NumPy's archive, with no pickle in it. Eight bits for a term's weight keep it small."""
    labels = {"terms": space.terms, "names": space.names, "fields": space.fields}
    header = {"format": "hotloop-topics", "version": _VERSION, **labels}
    steps = np.abs(space.axes).max(axis=0) / 127
    content = io.BytesIO()
    np.savez_compressed(
        content,
        header=np.frombuffer(json.dumps(header).encode(), np.uint8),
        importance=space.importance,
        axes=np.round(space.axes / steps).astype(np.int8),
        steps=steps,
        places=space.places,
    )
    write_whole(path, content.getvalue())


def load(path: Path) -> TopicSpace:
    with np.load(path, allow_pickle=False) as stored:
        header = json.loads(stored["header"].tobytes())
        check_version(path, header, "topics", _VERSION)
        terms, names, fields = (tuple(header[key]) for key in ("terms", "names", "fields"))
        return TopicSpace(
            terms, stored["importance"], stored["axes"] * stored["steps"], names, fields, stored["places"]
        )
