"""The default embedder: all-MiniLM-L6-v2, on ONNX through fastembed."""

import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from .._core._errors import ConfigError, describe
from .._core._model import ModelError

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_FILES = ("tokenizer.json", "tokenizer_config.json", "onnx/model.onnx")
_READ = 8_000  # Characters. The model reads 512 tokens, so tokenizing more would be wasted.
_loading = threading.Lock()


class MiniLM:
    """all-MiniLM-L6-v2 on this computer: English, 384 dimensions, a text's first 512 tokens.

    The first call loads it for the whole process, after a download of 90 MB if need be.

    Args:
        folder: A copy of Xenova/all-MiniLM-L6-v2 to use in place of Hugging Face's.

    Raises:
        ConfigError: The extra `semantic` is not installed, or the folder lacks a file.
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        if find_spec("fastembed") is None:
            raise ConfigError(
                'The local embedder needs an extra. In a clone, run: pip install ".[semantic]"'
            )
        self._folder = None if folder is None else Path(folder).expanduser().absolute()
        for name in _FILES:
            if self._folder and not (self._folder / name).is_file():
                raise ConfigError(
                    f"{self._folder} has no {name}. Give a folder with {', '.join(_FILES)} "
                    f"from {_REPOSITORY}."
                )

    def __call__(self, texts: Sequence[str]) -> list[list[float]]:
        """A vector for each text.

        Raises:
            ModelError: The model could not be downloaded or loaded.
        """
        with _loading:
            model = _load(self._folder)
        return [vector.tolist() for vector in model.embed([text[:_READ] for text in texts])]

    def __repr__(self) -> str:
        return f"MiniLM({str(self._folder)!r})" if self._folder else "MiniLM()"


@cache
def _load(folder: Path | None) -> Any:
    from fastembed import TextEmbedding

    path = str(folder or _download())
    try:
        # Without `cache_dir`, fastembed makes a folder that nothing would use.
        return TextEmbedding(_registered(), cache_dir=path, specific_model_path=path, cuda=False)
    except Exception as error:
        raise ModelError(
            f"The embedding model in {path} cannot be loaded: {describe(error).rstrip('.')}. "
            "Delete that copy and download it again."
        ) from error


@cache
def _registered() -> str:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    name = "groupchat/all-MiniLM-L6-v2"
    TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=_REPOSITORY), 384)
    return name


def _download() -> Path:
    """The model in Hugging Face's cache. fastembed's own is a temporary folder."""
    from huggingface_hub import hf_hub_download

    def fetch(offline: bool) -> Path:
        paths = [hf_hub_download(_REPOSITORY, name, local_files_only=offline) for name in _FILES]
        return Path(paths[0]).parent

    with suppress(OSError):
        return fetch(offline=True)
    try:
        return fetch(offline=False)
    except Exception as error:
        raise ModelError(
            f"Could not download {_REPOSITORY}: {describe(error).rstrip('.')}. "
            "Try again, or give MiniLM(folder) a copy."
        ) from error
