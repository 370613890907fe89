"""`--out`: the document as a file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import click

from .._core._errors import ConfigError
from .._documents._open import Openable, open_document
from .._documents._saving import check_target
from .._documents._source import SourceDocument
from .._transcript._transcript import Transcript
from ._shared import PATH, options, say

out_options = options(
    click.option(
        "--out",
        type=PATH,
        help="Write the document to this file. A Word file comes back with tracked changes.",
    ),
    click.option("--overwrite", is_flag=True, help="Let --out replace a file, even the draft."),
)
original_option = click.option(
    "--original", type=PATH, help="For --out: the file that the chat was given as its draft."
)


@dataclass(frozen=True)
class Out:
    """Where the document goes."""

    path: Path
    original: SourceDocument | None
    overwrite: bool

    @classmethod
    def checked(
        cls, path: Path | None, overwrite: bool, original: Openable | None, *chats: Path | None
    ) -> Self | None:
        """Finds every mistake that it can before a model is paid. `chats` are the saved ones."""
        if path is None:
            if overwrite or isinstance(original, Path):
                raise ConfigError("--overwrite and --original go with --out. Add --out PATH.")
            return None
        if str(path) == "-":
            raise ConfigError("--out needs a file. Without it, the document is printed.")
        if any(chat and chat.resolve() == path.resolve() for chat in chats):
            raise ConfigError(f"{path} is the file of the chat itself. Give --out another.")
        check_target(path, overwrite, "--overwrite")
        return cls(path, None if original is None else open_document(original), overwrite)

    def write(self, transcript: Transcript, quiet: bool = False) -> None:
        """Write the file, and say what it could not take."""
        for problem in transcript.save_document(self.path, self.original, overwrite=self.overwrite):
            say(f"Warning: {problem}")
        if not quiet:
            say(f"Wrote {self.path}.")

    def arguments(self) -> list[str]:
        """The options with which a later command writes the same file."""
        original = self.original.name if self.original else ""
        words = ["--out", str(self.path), *["--overwrite"] * self.overwrite]
        return words + ["--original", original] * Path(original).is_file()
