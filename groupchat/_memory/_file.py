"""A memory's SQLite file: its schema, and transactions on it.

Each transaction has a connection of its own. So there is nothing to close, and nothing for
threads or forked processes to share.
"""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from .._core._errors import ConfigError

_APPLICATION = int.from_bytes(b"gcMe")
_VERSION = 1  # Covers the tables, and how `_words` splits a text.
_LOCK_TIMEOUT = 60  # Seconds to wait for another process's transaction.

_SCHEMA = (
    "CREATE TABLE spaces (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)",
    # AUTOINCREMENT, so that the id of a forgotten entry never names another.
    """CREATE TABLE entries (
        id INTEGER PRIMARY KEY AUTOINCREMENT, space INTEGER NOT NULL, digest BLOB NOT NULL,
        expires REAL, vector BLOB, text TEXT NOT NULL, UNIQUE (space, digest))""",
    "CREATE INDEX embedded ON entries (space) WHERE vector IS NOT NULL",
    "CREATE INDEX unembedded ON entries (space) WHERE vector IS NULL",
    "CREATE INDEX expiring_entries ON entries (expires) WHERE expires IS NOT NULL",
    "CREATE VIRTUAL TABLE words USING fts5 (terms, tokenize = 'porter ascii')",
    """CREATE TRIGGER forgotten AFTER DELETE ON entries
        BEGIN DELETE FROM words WHERE rowid = old.id; END""",
    """CREATE TABLE keyed (
        space INTEGER NOT NULL, key TEXT NOT NULL, expires REAL, value TEXT NOT NULL,
        PRIMARY KEY (space, key))""",
    "CREATE INDEX expiring_keys ON keyed (expires) WHERE expires IS NOT NULL",
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {_VERSION}",
)


class Space:
    """One namespace of a file. Every query must name the `space` that a transaction gives."""

    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name = path, name
        with self.reading():  # A wrong file is refused now, and not in the middle of a chat.
            pass

    @contextmanager
    def reading(self) -> Iterator[tuple[sqlite3.Connection, int]]:
        """A snapshot, and the namespace's number: 0, which no row has, if it was never written."""
        with self._transaction("BEGIN") as db:
            yield db, self._number(db)

    @contextmanager
    def writing(self) -> Iterator[tuple[sqlite3.Connection, int]]:
        """The write lock on a file with nothing expired in it, and the namespace's number."""
        with self._transaction("BEGIN IMMEDIATE") as db:
            db.execute("DELETE FROM entries WHERE expires <= ?", (time.time(),))
            db.execute("DELETE FROM keyed WHERE expires <= ?", (time.time(),))
            db.execute("INSERT OR IGNORE INTO spaces (name) VALUES (?)", (self.name,))
            yield db, self._number(db)

    def _number(self, db: sqlite3.Connection) -> int:
        row = db.execute("SELECT id FROM spaces WHERE name = ?", (self.name,)).fetchone()
        return row[0] if row else 0

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        try:
            db = sqlite3.connect(self.path, timeout=_LOCK_TIMEOUT, isolation_level=None)
            with closing(db):
                db.execute("PRAGMA secure_delete = ON")
                db.execute(begin)
                if self._is_new(db):
                    # A reader that asks for the write lock may be refused without any waiting.
                    db.execute("ROLLBACK")
                    db.execute("BEGIN IMMEDIATE")
                    for statement in _SCHEMA if self._is_new(db) else ():
                        db.execute(statement)
                yield db
                db.execute("COMMIT")
        except sqlite3.DatabaseError as error:
            raise self._explained(error) from error

    def _is_new(self, db: sqlite3.Connection) -> bool:
        (application,) = db.execute("PRAGMA application_id").fetchone()
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if application == _APPLICATION:
            if version > _VERSION:
                raise ConfigError(
                    f"{self.path} is a memory of version {version}, and this groupchat reads up "
                    f"to version {_VERSION}. Upgrade groupchat. The file was not changed."
                )
            return False
        if application or version or db.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise ConfigError(
                f"{self.path} is another program's database. Give Memory a file of its own. "
                "This one was not changed."
            )
        return True

    def _explained(self, error: sqlite3.DatabaseError) -> Exception:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_BUSY:
            return TimeoutError(
                f"{self.path} has been locked for {_LOCK_TIMEOUT} seconds. Close the program that "
                "holds it, and try again."
            )
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            return OSError(f"Cannot use {self.path}: {error}. Check the disk, and try again.")
        if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM):
            return ConfigError(
                f"Cannot use {self.path}: {error}. Give a file in a folder that you may write to."
            )
        if "no such module" in str(error):
            return ConfigError("This Python's SQLite lacks FTS5. Use a build that has it.")
        what = "is not a memory file" if code == sqlite3.SQLITE_NOTADB else "is damaged"
        return ConfigError(
            f"{self.path} {what}: {error}. Restore it from a backup, or give Memory another path."
        )
