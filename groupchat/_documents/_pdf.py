"""A PDF's text, page by page. It is reviewed, and never revised."""

from __future__ import annotations

import io
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

from pypdf import PageObject, PdfReader
from pypdf.errors import DependencyError, FileNotDecryptedError

from .._core._errors import ConfigError, counted, describe
from ._source import Place, SourceDocument

MOST_PAGES = 2_000


@dataclass(frozen=True, repr=False)
class PdfDocument(SourceDocument):
    """In `text` each page opens with a line such as `[Page 3]`, at its offset in `starts`."""

    kind = "pdf"
    can_revise = False

    starts: tuple[int, ...] = ()

    def _place_at(self, offset: int) -> Place:
        return Place(page=bisect_right(self.starts, offset))


def read_pdf(data: bytes, name: str) -> PdfDocument:
    """The PDF in `data`."""
    try:
        pages = PdfReader(io.BytesIO(data)).pages
        if len(pages) > MOST_PAGES:
            raise ConfigError(
                f"{name} has {len(pages):,} pages; {MOST_PAGES:,} is the most. Split it."
            )
        texts = [page.extract_text().strip() for page in pages]
        drawn = sum(map(_has_pictures, pages))
    except ConfigError:
        raise
    except (FileNotDecryptedError, DependencyError):
        raise ConfigError(f"{name} is encrypted. Save a copy without its protection.") from None
    except Exception as error:  # A damaged file makes pypdf raise errors of any type.
        raise ConfigError(f"{name} is damaged ({describe(error):.200}). Export it again.") from None
    if not any(texts):
        raise ConfigError(
            f"{name} has no text, and may be a scan. Run text recognition (OCR) on it first."
        )
    omitted = [f"the images on {counted(drawn, 'page')}"] if drawn else []
    if blank := [str(number) for number, text in enumerate(texts, 1) if not text]:
        which = " ".join(blank[:20]) + " …" * (len(blank) > 20)
        omitted.append(f"{counted(len(blank), 'page')} without text ({which})")
    parts = [f"[Page {number}]\n\n{text}\n\n" for number, text in enumerate(texts, 1)]
    starts = tuple(accumulate(map(len, parts[:-1]), initial=0))
    return PdfDocument(name, data, "".join(parts).strip(), tuple(omitted), starts=starts)


def _has_pictures(page: PageObject) -> bool:
    resources = page.get("/Resources")
    objects = resources and resources.get_object().get("/XObject")
    found = objects.get_object().values() if objects else ()
    return any(one.get_object().get("/Subtype") == "/Image" for one in found)
