"""Search by meaning: an exact scan of a namespace's vectors, a batch at a time.

No transaction is open while the embedder works, so a slow one holds up nobody else.
"""

import heapq
import sqlite3
import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._core._errors import ConfigError
from ..embedders._embedder import Embedder
from ._file import Space

_FLOAT = np.dtype("<f4")
_BATCH = 128
_WORDS = 0.2  # What shared words count for, beside the cosine: enough to tell order numbers apart.
_DRIFT = 0.2  # How far a text's vector may move, as between CPUs or servers: a cosine of 0.98.


class Vectors:
    """The vectors of one namespace, all from one embedder."""

    def __init__(self, space: Space, embedder: Embedder) -> None:
        self._space, self._embedder = space, embedder
        self._trusted = b""  # A stored vector that this embedder is known to give.

    def check(self) -> None:
        """Refuse another embedder's vectors. A name would not tell, so embed an entry again."""
        with self._space.reading() as (db, space):
            oldest = db.execute(
                "SELECT vector, text FROM entries WHERE space = ? AND vector IS NOT NULL "
                "ORDER BY id LIMIT 1",
                (space,),
            ).fetchone()
        if oldest and oldest[0] != self._trusted:
            now = self.of(oldest[1])
            same_size = now.nbytes == len(oldest[0])
            if not same_size or np.linalg.norm(now - np.frombuffer(oldest[0], _FLOAT)) > _DRIFT:
                raise self._changed()
            self._trusted = oldest[0]

    def fill(self) -> None:
        """Embed the entries that have no vector. Each batch is saved before the next is bought."""
        while True:
            with self._space.reading() as (db, space):
                rows = db.execute(
                    "SELECT id, text FROM entries WHERE space = ? AND vector IS NULL "
                    "AND (expires IS NULL OR expires > ?) ORDER BY id LIMIT ?",
                    (space, time.time(), _BATCH),
                ).fetchall()
            if not rows:
                return
            vectors = np.array(self._embedder.embed([text for _, text in rows]), _FLOAT)
            with self._space.writing() as (db, _):
                db.executemany(
                    "UPDATE entries SET vector = ? WHERE id = ? AND vector IS NULL",
                    [(v.tobytes(), entry) for v, (entry, _) in zip(vectors, rows, strict=True)],
                )
            self._trusted = self._trusted or vectors[0].tobytes()
            if len(rows) < _BATCH:
                return

    def of(self, text: str) -> Any:
        """The vector of `text`."""
        return np.array(self._embedder.embed([text])[0], _FLOAT)

    def nearest(
        self, db: sqlite3.Connection, space: int, query: Any, words: Mapping[int, float], limit: int
    ) -> dict[int, float]:
        """The best live entries by meaning and `words` together, newest first among equals."""
        scan = db.execute(
            "SELECT id, vector FROM entries WHERE space = ? AND vector IS NOT NULL "
            "AND (expires IS NULL OR expires > ?)",
            (space, time.time()),
        )
        scores = {entry: _WORDS * score for entry, score in words.items()}
        while rows := scan.fetchmany(_BATCH):
            if any(len(vector) != query.nbytes for _, vector in rows):
                raise self._changed()
            matrix = np.frombuffer(b"".join([vector for _, vector in rows]), _FLOAT)
            # Not `@`: BLAS would wake a thread on every core for each small batch.
            cosines = np.einsum("ij,j->i", matrix.reshape(len(rows), -1), query).tolist()
            for (entry, _), cosine in zip(rows, cosines, strict=True):
                if cosine > 0:
                    scores[entry] = scores.get(entry, 0) + (1 - _WORDS) * cosine
        best = heapq.nlargest(limit, zip(scores.values(), scores, strict=True))
        return {entry: score for score, entry in best}

    def _changed(self) -> ConfigError:
        return ConfigError(
            f"The entries of namespace {self._space.name!r} in {self._space.path} were embedded by "
            f"another embedder than {self._embedder!r}, and their vectors cannot be compared. "
            "Go back to that one, or call memory.reembed() to switch."
        )
