"""What outlasts a chat: texts to search and values to look up, in one SQLite file."""

from __future__ import annotations

import hashlib
import json
import math
import os
import time
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, cast

from .._config._tool import Tool, tool
from .._core._checks import require_int
from .._core._errors import ConfigError
from ..embedders._embedder import Embedder, EmbedderLike
from . import _words
from ._file import Space

if TYPE_CHECKING:
    from ._vectors import Vectors

_LONGEST = 1_000_000  # Characters of a text, a key, or a value as JSON.
_LONGEST_NOTE = 2_000  # Characters that a model may remember at once: they return in its prompts.
_LARGEST = 2**63 - 1  # SQLite's integers.


class Found(str):
    """An entry's text, as a search returns it.

    Attributes:
        id: What `add` returned.
        score: Above 0 and up to 1; higher is better. It ranks the results of one search.
    """

    id: int
    score: float

    def __new__(cls, text: str, id: int = 0, score: float = 0.0) -> Self:
        found = super().__new__(cls, text)
        found.id, found.score = id, score
        return found

    @property
    def text(self) -> str:
        """The text as a plain string."""
        return str(self)


class Memory:
    """Texts that are searched and values that are looked up by key, kept in a SQLite file.

    Every method blocks, and is safe from any number of threads and processes. There is nothing to
    close. A `ttl` is in seconds; without one, nothing expires.

    Args:
        path: The file. It is created, with its folder, if it is missing.
        namespace: Whose memory this is. No method reaches another namespace of the file.
        embedder: What `groupchat.embedders.Embedder` takes, to search by meaning too.

    Raises:
        ConfigError: The file is not a memory, is damaged, or is from a newer groupchat.

    Examples:
        >>> memory = Memory("memory.db", namespace="customer-1001")
        >>> note_id = memory.add("Prefers invoices by email.")
        >>> memory.search("Where is my invoice?")[0].text
        'Prefers invoices by email.'
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        namespace: str = "",
        embedder: EmbedderLike | None = None,
    ) -> None:
        if not isinstance(path, str | os.PathLike) or str(path).strip() in ("", ":memory:"):
            raise ConfigError(f"A Memory's path is {path!r:.80}. Give a file, such as 'memory.db'.")
        file = Path(path).expanduser().absolute()
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ConfigError(
                f"Cannot make the folder of {file}: {error.strerror}. Give another path."
            ) from error
        self._space = Space(file, _name("The namespace", namespace))
        self._vectors = None if embedder is None else _vectors(self._space, embedder)

    @property
    def path(self) -> Path:
        """The file."""
        return self._space.path

    @property
    def namespace(self) -> str:
        """Whose memory this is."""
        return self._space.name

    def add(self, text: str, *, ttl: float | None = None) -> int:
        """Keep `text`, and return its id.

        A text that is already there keeps its id, and the later of the two expiries. If the
        embedder fails, the text is kept all the same, and the next `add` or `search` embeds it.
        """
        return self.add_many([text], ttl=ttl)[0]

    def add_many(self, texts: Iterable[str], *, ttl: float | None = None) -> list[int]:
        """`add` for each text, in one transaction and with the embedder called in batches."""
        if isinstance(texts, str):
            raise ConfigError("add_many was given one string. Give a list of texts, or call add.")
        checked, expires, ids = [_text(text) for text in texts], _expiry(ttl), []
        if self._vectors:
            self._vectors.check()
        with self._space.writing() as (db, space):
            for text in checked:
                digest = _digest(text)
                if known := db.execute(
                    "SELECT id FROM entries WHERE space = ? AND digest = ?", (space, digest)
                ).fetchone():
                    (entry,) = known
                    # max() is NULL if either is, and NULL means never.
                    db.execute(
                        "UPDATE entries SET expires = max(expires, ?) WHERE id = ?",
                        (expires, entry),
                    )
                else:
                    cursor = db.execute(
                        "INSERT INTO entries (space, digest, expires, text) VALUES (?, ?, ?, ?)",
                        (space, digest, expires, text),
                    )
                    entry = cast(int, cursor.lastrowid)
                    _words.index(db, space, entry, text)
                ids.append(entry)
        if self._vectors:
            self._vectors.fill()
        return ids

    def search(self, query: str, limit: int = 5) -> list[Found]:
        """The texts that best fit `query`, best first. Any text is a query; it has no syntax.

        Without an embedder, a result shares a word with the query. With one, the nearest texts
        are returned, however far they are.

        Raises:
            ConfigError: The entries were embedded by another embedder. See `reembed`.
        """
        if not isinstance(query, str):
            raise ConfigError(f"The query is a {type(query).__name__}. Give a string.")
        require_int("The limit", limit, 0)
        if not limit or not query.strip():
            return []
        limit, vectors = min(limit, _LARGEST), self._vectors
        if vectors:
            vectors.check()
            vectors.fill()
            meaning = vectors.of(query)
        with self._space.reading() as (db, space):
            scores = _words.matches(db, space, query, max(limit, 100) if vectors else limit)
            if vectors:
                scores = vectors.nearest(db, space, meaning, scores, limit)
            select = "SELECT text FROM entries WHERE id = ? AND space = ?"
            return [
                Found(text, entry, min(score, 1.0))
                for entry, score in scores.items()
                for (text,) in db.execute(select, (entry, space))
            ]

    def get(self, key: str, default: Any = None) -> Any:
        """The value that `set` gave `key`, or `default`."""
        with self._space.reading() as (db, space):
            row = db.execute(
                "SELECT value FROM keyed WHERE space = ? AND key = ? "
                "AND (expires IS NULL OR expires > ?)",
                (space, _name("The key", key), time.time()),
            ).fetchone()
        return json.loads(row[0]) if row else default

    def set(self, key: str, value: Any, *, expect: Any = ..., ttl: float | None = None) -> bool:
        """Give `key` a value that JSON can hold, and a new expiry. `search` does not see it.

        Args:
            expect: Write only if `get(key)` equals this. `None` stands for a missing key.

        Returns:
            Whether it was written.
        """
        key, data, expires = _name("The key", key), _json("The value", value), _expiry(ttl)
        expected = ... if expect is ... else json.loads(_json("expect=", expect))
        with self._space.writing() as (db, space):
            row = db.execute(
                "SELECT value FROM keyed WHERE space = ? AND key = ?", (space, key)
            ).fetchone()
            if expected is not ... and expected != (json.loads(row[0]) if row else None):
                return False
            db.execute("REPLACE INTO keyed VALUES (?, ?, ?, ?)", (space, key, expires, data))
        return True

    def forget(self, what: int | str) -> bool:
        """Delete an entry or a keyed value, and say whether there was one.

        Args:
            what: An entry's id or a search result; else a key or, failing that, an entry's text.
        """
        what = what.id if isinstance(what, Found) else what
        if isinstance(what, bool) or not isinstance(what, int | str):
            raise ConfigError(f"Cannot forget {what!r:.80}. Give an id, a search result or a key.")
        with self._space.writing() as (db, space):

            def delete(table: str, column: str, value: object) -> bool:
                statement = f"DELETE FROM {table} WHERE space = ? AND {column} = ?"
                found = db.execute(statement, (space, value)).rowcount > 0
                if found and table == "entries":
                    _words.purge(db)
                return found

            if isinstance(what, int):
                return 0 < what <= _LARGEST and delete("entries", "id", what)
            key = _name("What to forget", what)
            return delete("keyed", "key", key) or delete("entries", "digest", _digest(key))

    def clear(self) -> None:
        """Delete every entry and keyed value of this namespace."""
        with self._space.writing() as (db, space):
            db.execute("DELETE FROM entries WHERE space = ?", (space,))
            db.execute("DELETE FROM keyed WHERE space = ?", (space,))
            _words.purge(db)

    def reembed(self) -> None:
        """Embed this namespace's entries anew, to switch to this memory's embedder."""
        if self._vectors is None:
            raise ConfigError("This Memory has no embedder to switch to. Give it embedder=.")
        self._vectors.of("Does it work?")  # If not, the old vectors are still wanted.
        with self._space.writing() as (db, space):
            db.execute("UPDATE entries SET vector = NULL WHERE space = ?", (space,))
        self._vectors.fill()

    def tools(
        self, *, risk: Literal["read", "write", "external"] | None = None, ttl: float | None = None
    ) -> list[Tool]:
        """`remember` and `search_memory`, for an agent's `tools=`.

        With them a model can add to this namespace and search it. It cannot delete or overwrite
        anything, read keyed values or choose a namespace.

        Args:
            risk: The tier of `remember`. By default it has none, so it runs freely only in a chat
                with no `tool_policy` and no `approver`.
            ttl: How long what the model remembers is kept.
        """
        _expiry(ttl)

        def remember(text: str) -> str:
            """Save a fact for later conversations.

            Args:
                text: One fact, in a sentence that makes sense on its own.
            """
            if len(text) > _LONGEST_NOTE:
                raise ValueError(f"That is too long. Use at most {_LONGEST_NOTE:,} characters.")
            self.add(text, ttl=ttl)
            return "Remembered."

        def search_memory(query: str) -> str:
            """Look up facts that were saved in earlier conversations.

            Args:
                query: Words that the facts may contain.
            """
            found = self.search(query)
            return "\n".join(f"- {' '.join(text.split())}" for text in found) or "Nothing found."

        return [tool(risk=risk)(remember), tool(risk="read")(search_memory)]

    def __repr__(self) -> str:
        return f"Memory({str(self.path)!r}, namespace={self.namespace!r})"


def _vectors(space: Space, embedder: EmbedderLike) -> Vectors:
    if find_spec("numpy") is None:
        raise ConfigError(
            'Search by meaning needs NumPy. In a clone, run: pip install ".[semantic]"'
        )
    from ._vectors import Vectors

    return Vectors(space, Embedder(embedder))


def _string(what: str, text: object) -> str:
    if not isinstance(text, str):
        raise ConfigError(f"{what} is {text!r:.80}. Give a string.")
    if len(text) > _LONGEST:
        raise ConfigError(f"{what} has {len(text):,} characters; {_LONGEST:,} is the most.")
    return text


def _text(text: str) -> str:
    if not _string("The text to add", text).strip():
        raise ConfigError("The text to add is blank. Give something to remember.")
    return text.encode(errors="replace").decode()


def _name(what: str, name: str) -> str:
    # Mending it, as a text is mended, could make two names one.
    if _string(what, name).encode(errors="replace").decode() != name:
        raise ConfigError(f"{what}, {name!a:.80}, is not valid Unicode. Decode it properly.")
    return name


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:16]


def _json(what: str, value: object) -> str:
    try:
        text = json.dumps(value, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise ConfigError(
            f"{what} is not JSON data: {error}. Use strings, numbers, lists and dicts."
        ) from None
    return _string(f"{what}, as JSON,", text)


def _expiry(ttl: float | None) -> float | None:
    if ttl is None or ttl == math.inf:
        return None
    if isinstance(ttl, bool) or not isinstance(ttl, int | float) or not ttl > 0:
        raise ConfigError(f"ttl is {ttl!r}. Give seconds, more than 0, or None to keep it.")
    return time.time() + ttl
