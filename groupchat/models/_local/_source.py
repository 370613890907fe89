"""What the source of a `Local` names, and which of its files to use."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ..._core._checks import did_you_mean
from ..._core._errors import ConfigError

_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_PART = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")
_HELPER = re.compile(r"mmproj|imatrix", re.IGNORECASE)

# The best trades of quality for size and speed on a CPU come first.
_PREFERRED = ("Q4_K_M", "Q4_K_S", "Q4_0", "Q5_K_M", "Q6_K", "Q8_0", "F16", "BF16")


@dataclass(frozen=True)
class Source:
    """Where weights come from.

    Attributes:
        location: An absolute path, or a Hugging Face repository as `owner/name`.
        variant: The quantization or file name that followed a colon; may be empty.
    """

    location: str
    variant: str = ""

    @classmethod
    def parse(cls, source: str | os.PathLike[str]) -> Source:
        """Read `PATH` or `OWNER/NAME`, either with `:VARIANT`. What is on disk wins."""
        text = os.fspath(source)
        location, colon, variant = text.rpartition(":")
        if colon and (os.path.isdir(os.path.expanduser(location)) or _is_repository(location)):
            text = location
        else:
            variant = ""
        if isinstance(source, str) and _is_repository(text):
            return cls(text, variant)
        return cls(os.path.abspath(os.path.expanduser(text)), variant)

    @property
    def on_disk(self) -> bool:
        """The location is a path, whether or not anything is there."""
        return os.path.isabs(self.location)

    @property
    def name(self) -> str:
        """For logs, which may be shared and so hold no more of a path than its end."""
        name = Path(self.location).name if self.on_disk else self.location
        return f"{name}:{self.variant}" if self.variant else name


def _is_repository(text: str) -> bool:
    return bool(_REPOSITORY.fullmatch(text)) and not (text.endswith(".gguf") or Path(text).exists())


def choose_gguf(files: Iterable[str], source: Source) -> list[str]:
    """The parts, in order, of the GGUF model among `files` that `source` means.

    Returns:
        An empty list if there is no GGUF model at all.

    Raises:
        ConfigError: The variant fits no model or several, or a part is missing.
    """
    models: dict[str, list[str]] = {}
    for file in sorted(files):
        if file.endswith(".gguf") and not _HELPER.search(PurePosixPath(file).name):
            models.setdefault(_PART.sub(".gguf", file), []).append(file)
    if not models:
        return []

    if source.variant:
        found = _matching(models, _PART.sub(".gguf", source.variant))
        if not found:
            raise ConfigError(
                f"{source.location} has no {source.variant!r}. "
                + did_you_mean(source.variant, models)
            )
    else:
        found = next(filter(None, (_matching(models, each) for each in _PREFERRED)), list(models))
    if len(found) > 1:
        raise ConfigError(
            f"{source.location} has several models that fit: {', '.join(found)}. "
            f"Name one, as in '{source.location}:{found[0]}'."
        )

    parts = models[found[0]]
    whole = [part for part in parts if not _PART.search(part)]
    if whole:
        return whole
    expected = int(_PART.findall(parts[0])[0])
    if len(parts) != expected:
        raise ConfigError(
            f"{source.location} has {len(parts)} of the {expected} parts of {found[0]}. "
            "Add the missing ones, or name another model."
        )
    return parts


def _matching(models: Iterable[str], variant: str) -> list[str]:
    # Whole words only: F16 is not BF16, and Q4_0 is not Q4_0_4_8.
    word = re.compile(rf"(?<![a-z0-9]){re.escape(variant)}(?!\w)", re.IGNORECASE)
    found = [model for model in models if word.search(model)]
    return [variant] if variant in found else found
