"""Turn a source into a GGUF file on disk: download once, convert once, cache."""

from __future__ import annotations

import errno
import hashlib
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import filelock
import platformdirs

from ..._core._checks import did_you_mean
from ..._core._errors import ConfigError
from ..._core._model import ModelError
from ._source import Source, choose_gguf

_SHARD = re.compile(r"model(-\d+-of-\d+)?\.safetensors")

# Four bits cost a model with less than this much in weights more quality than they save time.
_SMALL_MODEL_BYTES = 1_000_000_000


def cache_folder() -> Path:
    """Where finished weights are kept, one folder per source."""
    root = os.environ.get("GROUPCHAT_CACHE") or platformdirs.user_cache_dir("groupchat", False)
    return Path(root).expanduser().absolute() / "models"


def discard_unfinished() -> None:
    """Remove what this process was building. Safe from any thread, just before it exits."""
    for scratch in cache_folder().glob(f"*.partial-{os.getpid()}"):
        shutil.rmtree(scratch, ignore_errors=True)


def resolve(source: Source) -> Path:
    """The GGUF file of `source`, or its first part. Says on stderr what takes time.

    Raises:
        ConfigError: The source holds no model that can be served, or the cache cannot hold it.
        ModelError: The download failed.
    """
    if not source.on_disk:
        return _cached(source, "", lambda scratch: _build_from_hub(source, scratch))
    path = Path(source.location)
    if path.is_file():
        return path

    stats = {file.name: file.stat() for file in sorted(path.iterdir()) if file.is_file()}
    if parts := choose_gguf(stats, source):
        return path / parts[0]
    sizes = {name: stat.st_size for name, stat in stats.items()}
    # Retrained weights in the same folder must not be answered from the cache.
    version = repr([(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()])
    return _cached(source, version, lambda scratch: _convert(source, sizes, scratch, path))


def _cached(source: Source, version: str, build: Callable[[Path], None]) -> Path:
    """Have `build` write GGUF files to the top of an empty folder, unless it has done so before."""
    label = re.sub(r"[^\w.-]+", "--", source.name)[:80]
    digest = hashlib.sha256(repr((source.location, source.variant, version)).encode())
    entry = cache_folder() / f"{label}-{digest.hexdigest()[:8]}"
    if not any(entry.glob("*.gguf")):
        try:
            with _locked(entry):
                if not any(entry.glob("*.gguf")):
                    _fill(entry, build)
        except OSError as error:
            raise ConfigError(
                f"Cannot store {source.name} in {entry.parent}: {error}. "
                "Set GROUPCHAT_CACHE to a writable folder with room."
            ) from error
    return min(entry.glob("*.gguf"))


@contextmanager
def _locked(entry: Path) -> Iterator[None]:
    entry.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(f"{entry}.lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        _say("Waiting for another process that is fetching the same model.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _fill(entry: Path, build: Callable[[Path], None]) -> None:
    # We hold the lock, so these were left by a process that was killed.
    for stale in [entry, *entry.parent.glob(f"{entry.name}.partial-*")]:
        shutil.rmtree(stale, ignore_errors=True)
    scratch = Path(f"{entry}.partial-{os.getpid()}")
    scratch.mkdir()
    try:
        build(scratch)
        shutil.rmtree(scratch / "download", ignore_errors=True)
        for file in scratch.glob("*.gguf"):
            with file.open("rb+") as written:
                os.fsync(written.fileno())
        scratch.rename(entry)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    size = _size(sum(file.stat().st_size for file in entry.glob("*.gguf")))
    _say(f"Kept {size} in {entry}")


def _build_from_hub(source: Source, scratch: Path) -> None:
    import huggingface_hub as hub

    with _hub_errors(source):
        tree = hub.list_repo_tree(source.location, recursive=True)
        sizes = {file.path: file.size for file in tree if isinstance(file, hub.RepoFile)}
    if parts := choose_gguf(sizes, source):
        _download_weights(source, {part: sizes[part] for part in parts}, scratch / "download")
        for part in parts:
            (scratch / "download" / part).rename(scratch / Path(part).name)
    else:
        _convert(source, sizes, scratch, scratch / "download")


def _convert(source: Source, sizes: Mapping[str, int], scratch: Path, folder: Path) -> None:
    """Convert the safetensors in `folder`, where a repository's are first downloaded."""
    from huggingface_hub.utils.tqdm import disable_progress_bars

    from . import _gguf

    shards = {name: size for name, size in sizes.items() if _SHARD.fullmatch(name)}
    if not shards:
        raise ConfigError(
            f"{source.location} has no .gguf file and no model.safetensors. "
            "Name a GGUF file, or a repository or folder that has one."
        )
    small = sum(shards.values()) < _SMALL_MODEL_BYTES
    quantization = source.variant.upper() or ("Q8_0" if small else "Q4_0")
    if quantization not in _gguf.QUANTIZATIONS:
        raise ConfigError(
            f"Local cannot convert {source.location} to {source.variant!r}. "
            + did_you_mean(source.variant, _gguf.QUANTIZATIONS)
        )

    if not source.on_disk:
        with disable_progress_bars():
            _download(source, sizes.keys() & _gguf.DESCRIPTION_FILES, folder)
    model = _gguf.describe(folder, source.location)
    if not source.on_disk:
        _download_weights(source, shards, folder)

    _say(f"Converting {source.name} to {quantization}, once.")
    try:
        _gguf.convert(
            model, [folder / name for name in shards], scratch / "model.gguf", quantization
        )
    except (LookupError, ValueError) as error:
        raise ConfigError(
            f"Local cannot convert {source.location}: {error!r}. Its files are damaged or of an "
            "unknown kind. Fetch them again, or name a GGUF build."
        ) from error


def _download_weights(source: Source, sizes: Mapping[str, int], folder: Path) -> None:
    total = sum(sizes.values())
    free = shutil.disk_usage(folder.parent).free
    if free < total:
        raise OSError(f"the download takes {_size(total)} and {_size(free)} is free")
    _say(f"Downloading {source.name} ({_size(total)}) from Hugging Face, once.")
    _download(source, sizes, folder)


def _download(source: Source, files: Iterable[str], folder: Path) -> None:
    import huggingface_hub as hub

    # With `local_dir` the user's own hub cache is read but never written, so all that
    # we download is ours to delete.
    with _hub_errors(source):
        for file in files:
            hub.hf_hub_download(source.location, file, local_dir=folder)


@contextmanager
def _hub_errors(source: Source) -> Iterator[None]:
    from huggingface_hub import errors

    try:
        yield
    except errors.GatedRepoError as error:
        raise ConfigError(
            f"{source.location} is gated. Accept its terms on huggingface.co and set HF_TOKEN."
        ) from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise ConfigError(
            f"{source.location} is neither a path here nor a repository on Hugging Face. "
            "Check the spelling; for a private repository, set HF_TOKEN."
        ) from error
    except Exception as error:  # The hub passes on those of its HTTP and Xet clients.
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise ModelError(
            f"Could not download {source.name}: {' '.join(str(error).split()).rstrip('.')}. "
            "Check the name and the connection, or give Local the path of a GGUF file."
        ) from error


def _size(count: int) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


def _say(line: str) -> None:
    print(line, file=sys.stderr)
