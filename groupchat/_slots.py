"""Frozen dataclasses with slots, and quick constructors for the few that every turn makes."""

from collections.abc import Callable
from dataclasses import FrozenInstanceError, dataclass, field, fields
from functools import lru_cache
from typing import Any, NoReturn, ParamSpec, TypeVar, dataclass_transform

P = ParamSpec("P")
T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(kind: type[T]) -> type[T]:
    """`dataclass(frozen=True, slots=True)`, without two of its faults.

    That one gives a baffling error for a misspelt field, and its copies lose what a subclass adds.
    """
    made: Any = dataclass(frozen=True, slots=True, weakref_slot=True)(kind)
    made.__setattr__, made.__delattr__ = _set, _refuse
    made.__getstate__, made.__setstate__, made.__copy__ = _state, _restore, _copy
    return made  # type: ignore[no-any-return]


@lru_cache(256)
def field_names(kind: Any) -> tuple[str, ...]:
    """The names of a dataclass's fields."""
    return tuple(one.name for one in fields(kind))


def _set(self: Any, name: str, value: object) -> None:
    if name in self.__dataclass_fields__ or not hasattr(self, "__dict__"):
        _refuse(self, name)
    object.__setattr__(self, name, value)


def _state(self: Any) -> dict[str, object]:
    own: dict[str, object] = getattr(self, "__dict__", {})
    return own | {name: getattr(self, name) for name in field_names(self.__class__)}


def _restore(self: object, state: dict[str, object]) -> None:
    for name, value in state.items():
        object.__setattr__(self, name, value)


def _copy(self: Any) -> Any:
    made = object.__new__(type(self))
    made.__setstate__(self.__getstate__())
    return made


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
    scope = {"real": real, "Thawed": type("_Thawed", (real,), {"__slots__": (), **plain})}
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
