"""A model's text as HTML: rendered as Markdown, or compared with an earlier version."""

from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ..._reading._diff import count_changed, word_diff
from .._escape import escape_controls
from .._wording import DEEPEST_MARKDOWN, verbatim
from ._parts import escape

_CONTEXT = 80  # The characters shown on each side of a change.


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


def changes(before: str, after: str) -> str:
    """What changed from one draft to the next, word by word."""
    diff = word_diff(before, after)
    added, removed = count_changed(diff)
    parts: list[str] = []
    same: list[str] = []
    for change in diff:
        old, new = change.old, change.new
        if change.same:
            same.append(new)
            continue
        parts.append(escape(_around("".join(same), after_change=bool(parts), before_change=True)))
        # Where the new draft ends and the old went on, no space stands before the deletion.
        if same and not new and not same[-1][-1].isspace():
            parts.append(" ")
        same = []
        parts += [f"<{tag}>{escape(t)}</{tag}>" for tag, t in (("del", old), ("ins", new)) if t]
    if not parts:
        return '<div class="gc-dim">The same words as the draft before.</div>'
    parts.append(escape(_around("".join(same), after_change=True, before_change=False)))
    body = "".join(parts)
    return (
        f"<details{' open' * (len(body) < 600)}>"
        f'<summary class="gc-dim">What changed (words: +{added:,} −{removed:,})</summary>'
        f'<div class="gc-text gc-raw gc-diff" dir="auto">{body}</div></details>'
    )


def _around(text: str, after_change: bool, before_change: bool) -> str:
    if len(text) <= 3 * _CONTEXT:
        return text
    return f"{text[:_CONTEXT] * after_change} […] {text[-_CONTEXT:] * before_change}"
