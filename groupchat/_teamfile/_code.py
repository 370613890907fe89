"""Python objects that a team file names, as `module:name` or `file.py:name`."""

import hashlib
import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from .._core._checks import did_you_mean
from .._core._errors import describe
from ._nodes import Node


def imported(node: Node, spec: str | None = None) -> Any:
    """The object that `spec`, by default the node's text, names. Importing it runs its module."""
    spec = node.value if spec is None else spec
    source, _, names = (part.strip() for part in spec.rpartition(":"))
    if not source or not names:
        raise node.mistake(
            f"{spec!r:.80} names no Python object. Write module:name or file.py:name."
        )
    is_file = source.lower().endswith(".py")
    file = node.path(source if is_file else source.replace(".", "/") + ".py")
    if is_file and not file.is_file():
        raise node.mistake(f"There is no file {file}.")
    # As for a script, modules beside the file can be imported while it loads.
    folder = str((file if is_file else node.file).parent.resolve())
    sys.path.insert(0, folder)
    try:
        importlib.invalidate_caches()
        alone = is_file or ("." not in source and file.is_file())
        found: Any = _from_file(file.resolve()) if alone else importlib.import_module(source)
    except Exception as error:
        raise node.mistake(f"Importing {source} failed: {describe(error)}.") from error
    finally:
        sys.path.remove(folder)
    for name in names.split("."):
        if not hasattr(found, name):
            public = [other for other in dir(found) if not other.startswith("_")]
            raise node.mistake(f"{source} has no {name!r:.80}. {did_you_mean(name, public)}")
        found = getattr(found, name)
    return found


def _from_file(file: Path) -> ModuleType:
    known = sys.modules.get(file.stem)
    if known and Path(getattr(known, "__file__", None) or "").resolve() == file:
        return known
    # Two teams may each have a tools.py, and neither may stand in for an installed module.
    name = f"{file.stem}_{hashlib.sha256(bytes(file)).hexdigest()[:12]}"
    if name not in sys.modules:
        spec: Any = importlib.util.spec_from_file_location(name, file)
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
