"""Frozen dataclasses with slots, and quick constructors for the few that every turn makes."""

from collections.abc import Callable
from dataclasses import FrozenInstanceError, dataclass, field, fields
from typing import Any, NoReturn, ParamSpec, TypeVar, dataclass_transform

P = ParamSpec("P")
T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(kind: type[T]) -> type[T]:
    """`dataclass(frozen=True, slots=True)`, without its baffling error for a misspelt field."""
    made: Any = dataclass(frozen=True, slots=True, weakref_slot=True)(kind)
    made.__setattr__ = made.__delattr__ = _refuse
    return made  # type: ignore[no-any-return]


def _refuse(self: object, name: str, *_: object) -> NoReturn:
    raise FrozenInstanceError(
        f"This {type(self).__name__} is frozen, so {name!r} cannot change. "
        "Make a changed copy with dataclasses.replace."
    )


def maker(kind: Callable[P, T]) -> Callable[P, T]:
    """The constructor of a `frozen` class with no `__post_init__`, several times quicker.

    The class's own sets each field through a slow call. This fills a subclass that is not frozen,
    and then gives the object its real class. Like that one, it is compiled from the fields' names.
    """
    real: Any = kind
    plain = {name: getattr(object, name) for name in ("__init__", "__setattr__", "__delattr__")}
    scope = {"real": real, "Thawed": type(real.__name__, (real,), {"__slots__": (), **plain})}
    ordered = [one.name for one in fields(real) if not one.kw_only]
    named = [one.name for one in fields(real) if one.kw_only]
    lines = [
        f"def make({', '.join(ordered)}, *, {', '.join(named)}):",
        "made = Thawed()",
        *(f"made.{name} = {name}" for name in (*ordered, *named)),
        "made.__class__ = real",
        "return made",
    ]
    exec("\n ".join(lines), scope)
    make, init = scope["make"], real.__init__
    make.__defaults__, make.__kwdefaults__ = init.__defaults__, init.__kwdefaults__
    return make  # type: ignore[no-any-return]
