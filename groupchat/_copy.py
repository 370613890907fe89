"""A quick `dataclasses.replace`, for the few frozen objects that every turn makes.

A frozen dataclass sets each field through a slow call, so changing a blank one is several times
quicker than its constructor. A blank is itself passed through `changed`, because a copy is the
quickest to copy again. `__post_init__` is not run: change only what needs no check.
"""

from typing import TYPE_CHECKING

__all__ = ["changed"]

if TYPE_CHECKING:
    from dataclasses import replace as changed  # So that mypy checks the fields.
else:
    _new, _set = object.__new__, object.__setattr__

    def changed(frozen, /, **changes):
        """A copy of `frozen` with these fields changed."""
        copy = _new(type(frozen))
        _set(copy, "__dict__", {**frozen.__dict__, **changes})
        return copy
