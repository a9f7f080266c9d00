"""Records and searches as values of PostgreSQL's text search, and of pgvector."""

import math
import struct
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ego3d_ros.core.records import Keyframe
from ego3d_ros.memory.search.words import index_terms, terms_in_order

_LONGEST_TERM_CHARS = 500
"""A lexeme has at most 2 kB."""
_ROUNDING = 0.002
"""Of a cosine: more than half-precision floats can take off it."""


def text_vectors(texts: Mapping[int, str]) -> Iterator[tuple[int, str]]:
    """Yield the `tsvector` of each text that has a word, with its number.

    The server keeps only the first 256 places of a word, so a phrase may be missed after those.
    """
    offsets: dict[int, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for term, number, offset in index_terms(texts.items()):
        offsets[number][term].append(str(offset + 1))
    for number, terms in offsets.items():
        yield number, ' '.join(f'{lexeme(term)}:{",".join(at)}' for term, at in terms.items())


def text_query(groups: Sequence[Sequence[str]]) -> str:
    """Return the `tsquery` for a phrase of each group."""
    either = (
        ' | '.join(' <-> '.join(map(lexeme, terms or [' '])) for terms in terms_in_order(group))
        for group in groups
    )
    return ' & '.join(f'({each})' for each in either)


def lexeme(term: str) -> str:
    """Return a term in quotes."""
    return "'" + term[:_LONGEST_TERM_CHARS].replace('\\', '\\\\').replace("'", "''") + "'"


def region_vectors(frame: Keyframe) -> Iterator[tuple[float, bytes]]:
    """Yield each region's `least_product`, and its embedding in the binary form of a `halfvec`."""
    rows = np.frombuffer(frame.embeddings, np.int8).reshape(-1, frame.dimensions)
    logit = 2 * math.atanh(min(max(2 * frame.threshold - 1, -1 + 1e-12), 1 - 1e-12))
    for region, row in zip(frame.regions, rows, strict=True):
        cosine = logit / region.scale - region.shift if region.scale > 0 else -1.0
        length = max(float(np.linalg.norm(row.astype(float))), 1.0)
        packed = struct.pack('>hh', frame.dimensions, 0) + row.astype('>f2').tobytes()
        yield (cosine - _ROUNDING) * length, packed
