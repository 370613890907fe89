"""Search by words, in any script.

Texts are split here and not by FTS5, which finds no words in Chinese. Only letters, digits and
symbols reach a query, each term in quotes, so no text is ever read as FTS5's syntax.
"""

import sqlite3
import time
import unicodedata
from collections.abc import Iterator
from operator import add

import regex  # type: ignore[import-untyped,unused-ignore]

_UNSPACED = (
    r"[[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
    r"&&[\p{L}\p{M}\p{Nl}]]"
)
_WORD = regex.compile(
    rf"({_UNSPACED}+)|([[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]{{1,64}}|\p{{So}})", regex.V1
)
_ACCENTS = regex.compile(r"[\u0300-\u036f\ufe00-\ufe0f\u00ad]+")
_PILES = regex.compile(r"[\p{M}\uff9e\uff9f]{30,}")  # Normalizing these takes quadratic time.
# BM25 discounts these only once a memory is large, and most memories are small.
_COMMON = frozenset(
    regex.findall(
        r"\S+",
        """a about am an and are as at be been but by can could did do does for from had has have
        he her him his how i if in is it its me my of on or our s she should so t that the their
        them there they this to us was we were what when where which who why will with would you
        your 的 了 是 在 我 你 他 她 们 吗 呢 和 这 那 有 什 么 一 个""",
    )
)
_READ = 100_000  # Characters of a query: half from its start, and half from its end.
_MAX_TERMS = 32


def index(db: sqlite3.Connection, space: int, entry: int, text: str) -> None:
    """Make an entry findable."""
    terms = " ".join(f"{space}x{term}" for term in _terms(text, asking=False))
    db.execute("INSERT INTO words (rowid, terms) VALUES (?, ?)", (entry, terms))


def purge(db: sqlite3.Connection) -> None:
    """Rewrite the index, which otherwise only marks the words of deleted entries."""
    db.execute("INSERT INTO words (words) VALUES ('optimize')")


def matches(db: sqlite3.Connection, space: int, query: str, limit: int) -> dict[int, float]:
    """The live entries that best share words with `query`, by BM25 as a share of the best."""
    if len(query) > _READ:
        query = f"{query[: _READ // 2]} {query[-_READ // 2 :]}"
    words = list(dict.fromkeys(_terms(query, asking=True)))
    # Each term carries its namespace's number, so a search never reads another's index.
    terms = [f'"{space}x{word}"' for word in [w for w in words if w not in _COMMON] or words]
    if len(terms) > _MAX_TERMS:
        count = "SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT 1000)"
        counts = {term: db.execute(count, (term,)).fetchone()[0] for term in terms}
        terms = sorted(filter(counts.get, terms), key=counts.__getitem__)[:_MAX_TERMS]
    if not terms:
        return {}
    rows = db.execute(
        """SELECT rowid, bm25(words) AS score FROM words
        WHERE words MATCH ? AND +rowid NOT IN (SELECT id FROM entries WHERE expires <= ?)
        ORDER BY score, rowid DESC LIMIT ?""",
        (" OR ".join(terms), time.time(), limit),
    ).fetchall()
    return {entry: score / rows[0][1] for entry, score in rows}


def _terms(text: str, asking: bool) -> Iterator[str]:
    """Words without case or accents; of a script without spaces, each character and each pair."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", _PILES.sub("", text)).casefold())
    for run, word in _WORD.findall(unicodedata.normalize("NFC", bare)):
        if word or (asking and len(run) <= 2):
            yield word or run
        else:
            yield from run
            yield from map(add, run, run[1:])
