"""The change between two versions of a document."""

from dataclasses import dataclass
from functools import cached_property

from .._core._errors import ConfigError
from .._core._record import Record
from .._core._versions import Version
from .._render._changes import Comparison, compare, marked
from .._render._escape import escape_controls
from .._render._standing import output_version


@dataclass(frozen=True, repr=False)
class Diff:
    """What changed between two versions, word by word. Print it, or show it in a notebook.

    Examples:
        >>> print(Diff(Version(1, "Kept for 90 days.", "A"), Version(2, "Kept for 30 days.", "A")))
        Version 1 to version 2: 1 word added, 1 removed
        <BLANKLINE>
        Kept for [-90-]{+30+} days.
    """

    before: Version
    after: Version

    @property
    def added(self) -> int:
        """How many words were added. A word that moved is both added and removed."""
        return self._change.added

    @property
    def removed(self) -> int:
        """How many words were removed."""
        return self._change.removed

    @cached_property
    def _change(self) -> Comparison:
        return compare(self.before.text, self.after.text)

    @property
    def _title(self) -> str:
        after = f"version {self.after.number}" if self.after.number else "the output"
        return f"Version {self.before.number} to {after}: {self._change.counts}"

    def __str__(self) -> str:
        return escape_controls("\n\n".join([self._title, *map(marked, self._change.passages)]))

    def __repr__(self) -> str:
        return f"<Diff: {self._title}>"

    def _repr_html_(self) -> str:
        from .._render._html._parts import styled
        from .._render._html._text import changes

        return styled(changes(self._title, self._change, opened=True))


def diff_of(record: Record, a: int | Version | None, b: int | Version | None) -> Diff:
    """From `a`, or else the first version, to `b`, or else the output."""
    versions = tuple(record.document.versions)
    if not versions:
        raise ConfigError("This chat has no draft, so there are no versions to compare.")
    if b is None:  # A termination may give an output that is none of the versions.
        b = output_version(record) or Version(0, record.output or "", "")
    return Diff(_version(1 if a is None else a, versions), _version(b, versions))


def _version(given: object, versions: tuple[Version, ...]) -> Version:
    if isinstance(given, Version):
        return given
    if isinstance(given, bool) or not isinstance(given, int) or not 1 <= given <= len(versions):
        raise ConfigError(
            f"There is no version {given!r:.40}. Give a number from 1 to {len(versions)}, "
            "or one of the transcript's versions."
        )
    return versions[given - 1]
