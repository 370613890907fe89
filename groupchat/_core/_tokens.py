"""Counting a prompt before a server has billed it."""

from __future__ import annotations

import asyncio
import hashlib
import os
import re
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from ._events import Call
from ._model_info import is_on_this_computer

if TYPE_CHECKING:
    import tiktoken

# Characters; bytes that tokenize badly (digits, capitals, marks, non-ASCII); tokens of media.
Size = tuple[int, int, int]

PER_MESSAGE = 8  # A chat template's wrapping, in dense bytes.
LONGEST_OUTPUT = 128_000  # The highest cap that is sent to a model of unknown limits.
PACE = 200  # The tokens a second that a fast model writes, to estimate a reply that never came.
_EASY = b"abcdefghijklmnopqrstuvwxyz "
_VOCABULARY = "https://openaipublic.blob.core.windows.net/encodings/{}.tiktoken"
_PATIENCE = 2.0  # Seconds, once in a process. After that a vocabulary is used when it has come.

_encodings: dict[str, tiktoken.Encoding] = {}
_loading: dict[str, tuple[threading.Thread, float]] = {}  # With the time at which waiting ends.


def dense(raw: bytes) -> int:
    """How many bytes of UTF-8 text may each take most of a token."""
    return len(raw.translate(None, _EASY))


def measure(text: str) -> Size:
    """The size of a text."""
    return len(text), dense(text.encode(errors="replace")), 0


def estimate_tokens(size: Size) -> int:
    """A likely count, a little high: for usage that no server reported."""
    return round(size[0] / 3.6 + size[1] * 0.2) + size[2] // 2


def _cautious(chars: int, dense: int, media: int) -> float:
    return chars / 2.4 + dense * 0.6 + media


def max_likely_tokens(size: Size, last: Call | None, extends: bool = False) -> int:
    """A count that the server is very unlikely to exceed.

    Args:
        last: A billed call to the same model, which gives its tokens per character.
        extends: That call's prompt opens this one, so only the rest is uncertain.
    """
    if last is None:
        return int(_cautious(*size)) + 32
    known, billed = last.size, last.usage.input_tokens
    if extends:
        base, size = float(billed), (size[0] - known[0], size[1] - known[1], size[2] - known[2])
    else:  # More than even caution expects is text that the server adds to every prompt.
        base = max(0.0, billed - _cautious(*known))
    new = _cautious(*size) * max(1.0, billed / _cautious(*known))
    if not (known[2] or size[2]):
        # The rate covers text as dense as that prompt was, so far as its density was billed.
        rate = max(billed / known[0], 0.2)
        covered = min(known[1] / known[0], (rate - 0.2) / 0.8) * size[0]
        new = min(new, size[0] * rate * 1.15 + max(0.0, size[1] - covered) * 0.8)
    return int(base + new) + 8


def smaller_cap(refusal: str, sent: int) -> int:
    """The limit that a server names in refusing the output cap `sent`, or else half of that."""
    # Not the digits of a model's name, a date, an address, a status or an id.
    words = re.sub(r"(?i)(code|status|answered|http)\W{0,3}[45]\d\d\b|\b[45]\d\d\)", "", refusal)
    found = re.findall(r"(?<![\w./-])(?<!\w:)\d{1,3}(?:,?\d{3}){0,2}(?![\w-]|\.\d)", words)
    numbers = [int(number.replace(",", "")) for number in found]
    if named := [number for number in numbers if 256 <= number < sent]:
        return max(named) - ("(exclusive)" in refusal)
    return sent // 2


def count_exactly(model: str, texts: Iterable[str]) -> int | None:
    """The count by tiktoken, if it knows the model and `load_tokenizer` has succeeded."""
    if (encoding := _encodings.get(_encoding_name(model))) is None:
        return None
    # In slices, because tiktoken panics on very long runs of one character.
    slices = (text[at : at + 20_000] for text in texts for at in range(0, len(text), 20_000))
    return sum(len(encoding.encode_ordinary(piece)) for piece in slices)


async def load_tokenizer(model: str, url: str) -> None:
    """Have tiktoken load the model's vocabulary, and wait a moment for it.

    tiktoken downloads a missing one with no timeout, so it works in a thread that nothing joins.
    """
    name = _encoding_name(model)
    if not name or name in _encodings:
        return
    if name not in _loading:
        if not _may_load(name, url):
            return
        thread = threading.Thread(target=_load, args=(name,), name="tiktoken", daemon=True)
        thread.start()
        _loading[name] = thread, time.monotonic() + _PATIENCE
    thread, until = _loading[name]
    if thread.is_alive() and (left := until - time.monotonic()) > 0:
        await asyncio.to_thread(thread.join, left)


def _encoding_name(model: str) -> str:
    if not re.match(r"(ft:|chat)?gpt-|o\d", model):  # Other models need not import tiktoken.
        return ""
    import tiktoken

    try:
        return tiktoken.encoding_name_for_model(model)
    except KeyError:
        return ""


def _may_load(name: str, url: str) -> bool:
    """Whether the vocabulary is in tiktoken's cache, or the chat uses the network anyway."""
    import tempfile

    default = os.environ.get("DATA_GYM_CACHE_DIR", f"{tempfile.gettempdir()}/data-gym-cache")
    if not (folder := os.environ.get("TIKTOKEN_CACHE_DIR", default)):
        return False
    file = hashlib.sha1(_VOCABULARY.format(name).encode(), usedforsecurity=False).hexdigest()
    return os.path.isfile(os.path.join(folder, file)) or not is_on_this_computer(url)


def _load(name: str) -> None:
    import tiktoken

    with suppress(Exception):  # Counts are then estimated, as for any other model.
        _encodings[name] = tiktoken.get_encoding(name)
