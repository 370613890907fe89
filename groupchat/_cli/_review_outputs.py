"""The files and the patch that `groupchat review` writes."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from .._core._errors import ConfigError, describe
from .._core._output_files import PAGE, check_replaceable
from .._documents._saving import check_target
from ..reviewing import FileReview, Reviews
from ..reviewing._paths import common_folder
from ..reviewing._text import inert
from ._shared import emit, say


@dataclass
class Outputs:
    """Where the results go."""

    out: str | None
    overwrite: bool
    in_place: bool
    report: Path | None
    fix: bool
    targets: dict[Path, Path] = field(default_factory=dict)

    def plan(self, given: Sequence[Path], files: Sequence[Path], others: Sequence[Path]) -> None:
        """Find every mistake that it can before a model is paid. `others` are inputs too."""
        if self.out is not None and self.in_place:
            raise ConfigError("Give only one of --out and --in-place.")
        if self.overwrite and self.out is None:
            raise ConfigError("--overwrite goes with --out. To replace the inputs, use --in-place.")
        if self.out is not None or self.in_place:
            self._choose_targets(given, files)
        inputs = {os.path.realpath(path) for path in (*files, *others)}
        for target in () if self.in_place else self.targets.values():
            if os.path.realpath(target) in inputs:
                raise ConfigError(f"{target} is an input. Give another --out, or use --in-place.")
            check_target(target, self.overwrite, "--overwrite")
        if report := self.report:
            if report.suffix.lower() not in (".html", ".htm") or os.path.realpath(report) in inputs:
                raise ConfigError(f"--report is {report}. Give a new file that ends in .html.")
            check_replaceable(report, PAGE)
            check_target(report, True, "")

    def _choose_targets(self, given: Sequence[Path], files: Sequence[Path]) -> None:
        if self.out in ("", "-"):
            raise ConfigError("--out needs a path. To print the changes, use --diff.")
        out, base = Path(self.out or "").expanduser(), common_folder(given)
        names_folder = str(self.out).endswith(("/", os.sep)) or out.is_dir()
        several = len(given) > 1 or os.path.isdir(given[0])
        if several and not names_folder and out.suffix.lower() in (".docx", ".md", ".txt"):
            raise ConfigError(f"--out is {out}, but several files need a folder. Give one.")
        for file in files:
            inside = out / os.path.relpath(file, base) if several or names_folder else out
            target = file if self.in_place else inside
            holds_news = self.fix or target.suffix.lower() == ".docx"
            if holds_news and file.suffix.lower() not in (".pdf", ".doc"):
                self.targets[file] = target
        if not self.targets:
            raise ConfigError(
                "There would be nothing to write: a PDF is never revised, and without --fix only "
                "a .docx can hold the points. Add --fix, or use --report FILE.html."
            )

    def write(self, reviews: Reviews) -> bool:
        """Write what can be written, and say what could not. Returns whether all was."""
        complete = True
        for file in reviews.files:
            if not file.finished or (target := self.targets.get(file.path)) is None:
                continue
            if self.in_place and not (file.changed or (file.points and _is_word(file))):
                continue
            try:
                unplaced = file.save(target, overwrite=self.overwrite or self.in_place)
            except Exception as error:  # The others are still written, and the chat is kept.
                say(inert(f"Error: {describe(error)}"))
                complete = False
                continue
            for problem in unplaced:
                say(inert(f"Warning: {target}: {problem}"))
            say(inert(f"Wrote {target}."))
            reviews = _with_warnings(reviews, file, unplaced)
        if self.report:
            reviews.to_html(self.report)
            say(f"Wrote {self.report}.")
        return complete


def print_patch(files: Sequence[FileReview]) -> None:
    """Print the changes to the text files, byte for byte unless that is to a terminal."""
    changed = [file for file in files if file.changed]
    for file in filter(_is_word, changed):
        say(inert(f"Warning: a patch cannot hold the changes to {file.path}. Use --out."))
    texts = [file for file in changed if not _is_word(file)]
    if (folder := common_folder([Path(), *(file.path for file in texts)])) != Path.cwd():
        folder = common_folder(file.path for file in texts)
        say(inert(f"Apply the patch in {folder}."))
    if not (patch := b"".join(file.patch(folder) for file in texts)):
        return
    if sys.stdout.isatty():
        emit(patch.decode(errors="replace"))
    else:
        sys.stdout.buffer.write(patch)
        sys.stdout.flush()


def _is_word(file: FileReview) -> bool:
    return file._source.kind == "word"


def _with_warnings(reviews: Reviews, file: FileReview, more: Sequence[str]) -> Reviews:
    """So that the report tells of a change that the written file lacks."""
    if not more:
        return reviews
    told = replace(file, warnings=(*file.warnings, *more))
    return replace(reviews, files=tuple(told if one is file else one for one in reviews.files))
