"""A model's text as HTML: rendered as Markdown, or compared with an earlier version."""

from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from .._changes import Comparison
from .._escape import escape_controls
from .._wording import DEEPEST_MARKDOWN, verbatim
from ._parts import escape

_MARKS = {"same": "{}", "old": "<del>{}</del>", "new": "<ins>{}</ins>"}


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://", "mailto:"))


def _link(_: Any, tokens: Sequence[Token], at: int, *__: Any) -> str:
    url = escape(tokens[at].attrs["href"])
    return f'<a href="{url}" title="{url}" target="_blank" rel="noopener noreferrer">'


def _image(_: Any, tokens: Sequence[Token], at: int, *__: Any) -> str:
    """Fetching it would tell its address's owner whatever the model put into the address."""
    return escape(f"![{tokens[at].content}]({tokens[at].attrs['src']})")


# HTML is off in this preset. A reference is off because its line would vanish.
_PARSER = _Parser("js-default", {"breaks": True, "maxNesting": DEEPEST_MARKDOWN + 4}).disable(
    "reference"
)
_PARSER.add_render_rule("link_open", _link)
_PARSER.add_render_rule("image", _image)


def raw(text: str) -> str:
    """`text` as it is, with its line breaks."""
    return f'<div class="gc-text gc-raw" dir="auto">{escape(text)}</div>'


def markdown(text: str) -> str:
    """`text` rendered, with no script, no image and no link other than to the web or to mail."""
    if verbatim(text):
        return raw(text)
    tokens = _PARSER.parse(escape_controls(text))
    if any(token.level > DEEPEST_MARKDOWN for token in tokens):
        return raw(text)
    rendered = escape_controls(_PARSER.renderer.render(tokens, _PARSER.options, {}))
    return f'<div class="gc-text" dir="auto">{rendered}</div>'


def changes(title: str, change: Comparison, opened: bool) -> str:
    """The changed passages, under `title`."""
    if not change.passages:
        return f'<div class="gc-dim">{escape(title)}</div>'
    passages = (
        "".join(_MARKS[kind].format(escape(text)) for kind, text in passage).rstrip()
        for passage in change.passages
    )
    body = "".join(f'<div class="gc-raw gc-diff" dir="auto">{one}</div>' for one in passages)
    return folded(title, body, opened or len(body) < 600)


def folded(title: str, body: str, opened: bool = False) -> str:
    """`body`, one click away."""
    summary = f'<summary class="gc-dim">{escape(title)}</summary>'
    return f"<details{' open' * opened}>{summary}{body}</details>"
