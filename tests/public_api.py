"""The public names and their signatures. Run this file to record a change that you meant."""

import dataclasses
import inspect
import pkgutil
from functools import cached_property
from importlib import import_module
from pathlib import Path

import groupchat

RECORDED = Path(__file__).parent / "data/public-api.txt"
MODULES = ["groupchat"] + [
    f"groupchat.{one.name}"
    for one in pkgutil.iter_modules(groupchat.__path__)
    if one.name[0] != "_"
]
GIVEN = {"ChatState", "Stream", "DurableChat", "Backtest", "Report"}  # Users never build these.


class Shown(str):
    __repr__ = str.__str__


def signature(thing):
    """Names, kinds and defaults: what a caller depends on."""
    try:
        parameters = inspect.signature(thing).parameters.values()
    except ValueError:  # An exception with no arguments of its own.
        return ""
    kept = []
    for one in parameters:
        if one.name in ("self", "cls", "seq", "time") or one.name.startswith("_"):
            continue
        simple = one.default is one.empty or isinstance(
            one.default, str | int | float | tuple | None
        )
        kept.append(
            one.replace(annotation=one.empty, default=one.default if simple else Shown("..."))
        )
    return str(inspect.Signature(kept))


def members(kind):
    """The public methods and properties that a class has from this project."""
    found = {}
    for base in reversed(kind.__mro__):
        if base.__module__.startswith("groupchat"):
            found |= {name: getattr(kind, name) for name in vars(base) if name[0] != "_"}
    data = (
        {field.name for field in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else ()
    )
    return {
        name: member
        for name, member in found.items()
        if name not in data
        and (inspect.isroutine(member) or isinstance(member, property | cached_property))
    }


def entries():
    """(module, name, signature, object) for everything public."""
    for module in map(import_module, MODULES):
        for name in sorted(module.__all__, key=str.lower):
            thing = getattr(module, name)
            real = inspect.isclass(thing) or inspect.isfunction(thing)
            built = not (getattr(thing, "_is_protocol", False) or name in GIVEN)
            yield (
                module,
                name,
                signature(thing) if real and built else "",
                thing if real else None,
            )
            for key, member in members(thing).items() if inspect.isclass(thing) else ():
                called = not isinstance(member, property | cached_property)
                yield module, f"{name}.{key}", signature(member) if called else "", member


def listing():
    return "".join(f"{module.__name__}.{name}{shown}\n" for module, name, shown, _ in entries())


if __name__ == "__main__":
    RECORDED.write_text(listing(), encoding="utf-8")
