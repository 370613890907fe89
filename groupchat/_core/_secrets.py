"""Keeping keys and passwords out of the texts that a chat logs, shows or sends.

A secret is known by its value: one that was given as a key, or that an environment variable holds
under a name such as `OPENAI_API_KEY`. Hiding anything else would spoil a true result.
"""

from __future__ import annotations

import json
import os
import re
import threading
from functools import lru_cache
from urllib.parse import quote

HIDDEN = "[hidden]"
MAX_KEPT = 1000  # Given keys. Tokens are renewed, so the oldest must make way.

_SECRET_NAME = (
    r"(API|ACCESS|PRIVATE|AUTH|SUBSCRIPTION)_?KEY|SECRET|PASS(WORD|WD|PHRASE)|TOKEN(?![A-Z])"
    r"|AUTHORIZATION|COOKIE$|CREDENTIALS?$|(^|_)(PAT|PASS|AUTH)$|_PWD$"
)
_PUBLIC_NAME = r"(^|_)(ID|NAME|FILE|PATH|DIR|URL|URI|ENDPOINT|TYPE|LIMIT|HEADER|ENV|SHA|COMMIT)$"
_URL_PASSWORD = r"://[^/:@\s]*:([^/\s]+)@"
_RANDOM = r"(?<![A-Za-z\d])(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{16}"

_given: dict[str, frozenset[str]] = {}
_lock = threading.Lock()


def keep_secret(value: str) -> None:
    """Hide `value` from now on."""
    with _lock:
        _given[value] = _given.pop(value, frozenset()) or _spellings(value)
        if len(_given) > MAX_KEPT:
            del _given[next(iter(_given))]


def keep_if_secret(name: str, value: str) -> None:
    """Hide a setting, such as a header, if its name or its random look says that it is a key."""
    public = "/" in value or re.search(_PUBLIC_NAME, _words(name))
    for secret in _secrets_in(name, value) or ([] if public else _random_words(value)):
        keep_secret(secret)


def hide(text: str) -> str:
    """`text` with a mark in the place of each secret."""
    with _lock:
        known = [*_given.values()]
    known += [_of_variable(name, value) for name, value in os.environ.copy().items()]
    found = {secret for spellings in known for secret in spellings if secret in text}
    for secret in sorted(found, key=len, reverse=True):  # One may be a part of another.
        text = text.replace(secret, HIDDEN)
    return text


def hide_in(error: BaseException) -> None:
    """Take secrets out of `error` and all that led to it, since tracebacks get logged."""
    chain = [error]
    for link in chain:
        link.args = tuple(map(_hidden, link.args))
        vars(link).update({name: _hidden(value) for name, value in vars(link).items()})
        for name in ("strerror", "filename") if isinstance(link, OSError) else ():
            if getattr(link, name):
                setattr(link, name, _hidden(getattr(link, name)))
        causes = (link.__cause__, link.__context__, *getattr(link, "exceptions", ()))
        chain += [e for e in causes if isinstance(e, BaseException) and e not in chain]


def _hidden(value: object) -> object:
    if type(value) is list:
        return [_hidden(item) if isinstance(item, str) else item for item in value]
    if not isinstance(value, str | bytes | dict | tuple):
        return value
    return value if (text := hide(str(value))) == str(value) else text


@lru_cache(maxsize=4096)
def _of_variable(name: str, value: str) -> frozenset[str]:
    return frozenset().union(*map(_spellings, _secrets_in(name, value)))


def _secrets_in(name: str, value: str) -> list[str]:
    name, value = _words(name), value.strip()
    if passwords := re.findall(_URL_PASSWORD, value):
        return passwords
    if re.search(_PUBLIC_NAME, name) or (os.path.isabs(value) and os.path.exists(value)):
        return []
    # A bare KEY may be `SORT_KEY=created_at`.
    if re.search(_SECRET_NAME, name) or (name.endswith("KEY") and re.search(r"\d|\S{20}", value)):
        return [re.sub(r"(?i)^(bearer|basic|token) +", "", value)]
    return []


def _words(name: str) -> str:
    return name.upper().replace("-", "_")


def _random_words(value: str) -> list[str]:
    return [word for word in value.split() if re.search(_RANDOM, word)]


def _spellings(secret: str) -> frozenset[str]:
    """As it is, in JSON, in a `repr` and in a URL. Nothing for a stand-in such as `postgres`."""
    if len(secret) < 8 or re.fullmatch(r"[a-z]{,11}", secret):
        return frozenset()
    quoted = (json.dumps(secret), json.dumps(secret, ensure_ascii=False), repr(secret))
    in_url = quote(secret, safe="", errors="replace")
    return frozenset({secret, in_url, *(text[1:-1] for text in quoted)})
