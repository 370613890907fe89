"""Where a model's server is."""

from __future__ import annotations

import hashlib
import ipaddress
from urllib.parse import urlsplit


def address_of(model: object) -> str:
    """The model's `base_url`; blank if it has none."""
    return str(getattr(model, "base_url", None) or "").rstrip("/")


def server_of(model: object) -> str:
    """A digest of the model's address, which may be private. Models with none share one."""
    return hashlib.sha256(address_of(model).encode(errors="replace")).hexdigest()[:12]


def is_on_this_computer(url: str) -> bool:
    """Whether `url` names a loopback address, or none."""
    host = urlsplit(url).hostname or "localhost"
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
