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

    class _Open:
        """An object that takes its fields all at once, and is then given the frozen class."""

    def changed(frozen, /, **changes):
        """A copy of `frozen`, which is of one of our own classes, with these fields changed."""
        copy = _Open()
        copy.__dict__ = {**frozen.__dict__, **changes}
        copy.__class__ = type(frozen)
        return copy
