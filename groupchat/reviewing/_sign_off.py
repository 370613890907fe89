"""The sign-off report: what was reviewed, what changed, and who approved it."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from datetime import UTC, datetime

from .._core._errors import counted
from .._core._totals import Meter
from .._core._usage import why_no_price
from .._render._changes import compare
from .._render._html._parts import badge, dim, document, escape, styled, table
from .._render._html._text import changes, markdown
from .._render._standing import point_words, version_words
from .._render._wording import Tone, dollars, tokens
from ._results import FileReview, Status
from ._reviews import Reviews
from ._text import HEADERS, row

_TONES: dict[Status, Tone] = {
    "approved": "good",
    "not approved": "warn",
    "unfinished": "warn",
    "failed": "bad",
}
_CSS = """<style>
.gc-report>h1{font-size:1.7em;margin:0}
.gc-report section>h2{font-size:1.3em;margin:1.4em 0 .2em}
.gc-report section>h3{border-bottom:1px solid var(--line);font-size:1.05em;margin:1.3em 0 .4em}
.gc-report .gc-scroll>table{width:100%}
.gc-report .gc-point{margin:8px 0}
.gc-report .gc-sign{display:flex;gap:2em;margin-top:3.5em}
.gc-report .gc-sign>*{border-top:1px solid;flex:1}
@page{margin:18mm}
@media print{
body{margin:0;padding:0;max-width:none;background:#fff;color:#000}
.gc-report{font-size:10pt;print-color-adjust:exact}
.gc-report .gc-page{break-before:page}
.gc-report :is(h1,h2,h3,h4,summary){break-after:avoid}
.gc-report :is(tr,.gc-point,.gc-diff,.gc-sign){break-inside:avoid}
.gc .gc-report :is(pre,.gc-text,.gc-scroll){overflow:visible}
.gc .gc-report pre{white-space:pre-wrap}
.gc .gc-report summary{display:block}
}</style>"""


def page(reviews: Reviews) -> str:
    """The report as a page of its own."""
    files = reviews.files
    what = files[0].path.name if len(files) == 1 else counted(len(files), "file")
    return document(f"Review of {what}", _body(reviews, to_sign=True))


def fragment(reviews: Reviews) -> str:
    """The report for a notebook's cell, without the documents."""
    return styled(_body(reviews, to_sign=False))


def _body(reviews: Reviews, to_sign: bool) -> str:
    many = len(reviews.files) > 1
    parts = ["<h1>Review report</h1>"]
    facts = [("Asked to look for", reviews.ask), ("Checked against", ", ".join(reviews.sources))]
    parts += [f"<div>{dim(f'{name}:')} {escape(text)}</div>" for name, text in facts if text]
    parts += map(_warning, reviews.warnings)
    if many:
        usage = reviews.usage
        total = ("Total", "", "", "", "", tokens(usage), dollars(usage.cost))
        parts.append(table(HEADERS, [*map(row, reviews.files), total]))
    for file in sorted(reviews.files, key=lambda file: bool(file.sections)):
        own_page = ' class="gc-page"' * (many and bool(file.sections))
        parts.append(f"<section{own_page}>{''.join(_file(file, to_sign))}</section>")
    return f'{_CSS * to_sign}<div class="gc-report">{"".join(parts)}</div>'


def _file(file: FileReview, to_sign: bool) -> Iterator[str]:
    status = file.status + " as revised" * (file.changed and file.status == "approved")
    yield f"<h2>{escape(file.path)} {badge(status, _TONES[file.status])}</h2>"
    if file.sections:
        ended = max(section.transcript.events[-1].time for section in file.sections)
        when = datetime.fromtimestamp(ended, UTC).strftime("%Y-%m-%d %H:%M UTC")
        digest = hashlib.sha256(file._source.data).hexdigest()
        yield f"<div>{dim(f'Reviewed by language models, {when}.')}</div>"
        yield f"<div>{dim(f'SHA-256 of the file as given: {digest}')}</div>"
    yield from map(_warning, filter(None, (file.problem, *file.warnings)))
    if not file.sections:
        return
    yield f"<h3>Who approved which version</h3>{_versions(file)}"
    yield f"<h3>Points</h3>{''.join(_points(file)) or 'None was raised.'}"
    change = compare(file._source.text, file.text)
    yield "<h3>Changes</h3>" + (changes(change.counts, change, True) if file.changed else "None.")
    yield f"<h3>Models and cost</h3>{_costs(file)}"
    if to_sign and file.finished:
        lines = "".join(map(dim, ("Signed off by", "Date", "Signature")))
        yield f'<div class="gc-sign">{lines}</div>'
        yield f"<h3>The document{', as revised' * file.changed}</h3>"
        yield "".join(markdown(section.text) for section in file.sections)


def _versions(file: FileReview) -> str:
    rows = []
    for number, section in enumerate(file.sections, 1):
        place = f"{number}, {file._source._place_at(section.start)}"
        for version in section.transcript.versions:
            stands = file.finished and version is section.version
            name = f"Version {version.number}" + " (final)" * stands
            rows.append((place, name, *version_words(version)))
    skip = len(file.sections) == 1
    headers = ("Section", "Version", "Author and length", "Verdicts")
    return table(headers[skip:], [one[skip:] for one in rows])


def _points(file: FileReview) -> Iterator[str]:
    for point in file.points:
        origin, tone = point_words(point)
        about = dim(" · ".join(filter(None, (point.place, origin))))
        yield (
            f'<div class="gc-point"><b>{escape(point.id)}</b> {badge(point.status, tone)} {about}'
            f'<div class="gc-raw" dir="auto">{escape(point.text)}</div></div>'
        )


def _costs(file: FileReview) -> str:
    calls = list(file._calls())
    rows = []
    for who in dict.fromkeys((call.agent or call.purpose, call.model) for call in calls):
        own = [call for call in calls if (call.agent or call.purpose, call.model) == who]
        usage = Meter(own).total()
        rows.append((*who, len(own), tokens(usage), dollars(usage.cost)))
    rows.append(("Total", "", len(calls), tokens(file.usage), dollars(file.usage.cost)))
    unpriced = why_no_price(call.model for call in calls if call.usage.cost is None)
    return table(("Agent", "Model", "Calls", "Tokens", "Cost"), rows) + dim(unpriced)


def _warning(text: str) -> str:
    return f'<div class="gc-warning" dir="auto">{escape(text)}</div>'
