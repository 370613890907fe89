"""Write docs/api.md from the docstrings, and tests/data/public-api.txt from the signatures."""

import dataclasses
import inspect
import re
from functools import cached_property
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).parents[1]
MODULES = [
    "",
    ".strategies",
    ".models",
    ".testing",
    ".embedders",
    ".evaluation",
    ".otel",
    ".temporal",
]
GIVEN = {"ChatState", "Stream", "DurableChat", "Backtest", "Report"}  # Users never build these.
SECTION = re.compile(r"(Args|Attributes|Raises|Returns|Yields):")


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
    for suffix in MODULES:
        module = import_module(f"groupchat{suffix}")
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


def markdown(doc):
    """A Google-style docstring, with each section as a list."""
    lines, listed = [], False
    for line in inspect.cleandoc(doc).splitlines():
        if SECTION.fullmatch(line):
            lines, listed = [*lines, f"*{line}*", ""], True
        elif listed and (item := re.match(r"    (\S+?):(.*)", line)):
            lines.append(f"- `{item[1]}`:{item[2]}")
        elif listed and re.match(r" +`\w+`:", line):
            lines.append(f"  - {line.strip()}")
        else:
            listed = listed and line.startswith(" ")
            lines.append(f"  {line.strip()}" if listed else line)
    return "\n".join(lines)


def reference():
    parts, seen, last = ["# API reference", "Made from the docstrings by `make docs`."], set(), None
    for module, name, shown, thing in entries():
        if module is not last:
            parts += [f"## {module.__name__}", markdown(module.__doc__).split("\n\n")[0]]
            last = module
        doc = thing.__doc__ if thing else "A type alias."
        if "." not in name:
            parts += [f"### {name}", *[f"`{name}{shown}`"] * bool(shown), markdown(doc or "")]
        elif doc and (name.split(".")[1], doc) not in seen and "strategies" not in module.__name__:
            seen.add((name.split(".")[1], doc))  # An inherited member is described once.
            parts.append(f"**`{name}{shown}`**: {markdown(doc)}")
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    (ROOT / "docs/api.md").write_text(reference(), encoding="utf-8")
    (ROOT / "tests/data/public-api.txt").write_text(listing(), encoding="utf-8")
