"""One message of the chat, as it is written into a prompt."""

from __future__ import annotations

import re

from .._core._events import USER, Message
from .._reading._readable import readable

_TURN_TAG = re.compile(r"<(?=\s{0,8}/?\s{0,8}turn\b)", re.I)
_DRAFT_TAG = re.compile(r"<(?=/?draft\b)", re.I)
_LONG_LINE, _REPEATS = 30, 3  # Code and tables repeat shorter lines for good reason.


def own_turn(message: Message, briefed: bool) -> str:
    """An agent's own turn, in the form in which it is to write the next."""
    if message.is_draft and (briefed or message.tagged):
        return _marked(message.note, message.text)
    return _body(message)


def heard_turn(message: Message, with_draft: bool = True) -> str:
    """What the user or another agent said. Without `with_draft`, a version is only announced."""
    if message.speaker != USER:
        text = escape_turn_tags(_agents_words(message, with_draft))
        return f'<turn from="{message.speaker}">\n{text}\n</turn>'
    if message.is_draft:
        return _marked("", escape_turn_tags(message.text)) if with_draft else "[I gave a draft.]"
    text = message.text
    for file in message.files:
        if file.media_type == "text/plain":
            content = escape_turn_tags(file.data.decode())
            text += f'\n\n<file name="{file.name}">\n{content}\n</file>'
    return text


def current_draft(draft: Message, reader: str) -> str:
    """The draft, whole and marked, for the end of a prompt."""
    text = draft.text if draft.speaker == reader else _readable(draft)
    return _marked("The current draft:", escape_turn_tags(text))


def escape_turn_tags(text: str) -> str:
    """`text`, unable to close its own turn or to open somebody else's."""
    return _TURN_TAG.sub("&lt;", text)


def escape_draft_tags(text: str) -> str:
    """`text`, unable to pass for the draft."""
    return _DRAFT_TAG.sub("&lt;", text)


def _agents_words(message: Message, with_draft: bool) -> str:
    facts, note = message.changes, escape_draft_tags(message.note)
    if message.truncated and facts:
        text = "[Cut off before its end, and left out.]"  # Nobody is paid to read half a draft.
    elif not message.is_draft:
        text = escape_draft_tags(_readable(message))
    elif with_draft:
        text = _marked(note, _readable(message))
    else:
        text, facts = note, f"Sent the draft. {facts}".strip()
    return f"{text}\n[{facts}]".removeprefix("\n") if facts else text


def _readable(message: Message) -> str:
    return _body(message) if message.data is None else readable(message.text)


def _body(message: Message) -> str:
    text = message.text if message.text.strip() else "[No reply.]"
    return f"{_without_repeats(text)}\n[Cut off before its end.]" if message.truncated else text


def _without_repeats(text: str) -> str:
    """`text` without the lines that a model has repeated up to its cap. Others would copy them."""
    lines = [line for line in text.split("\n")[:-1] if line.strip()]
    loops = lines and len(lines[-1]) >= _LONG_LINE and lines.count(lines[-1]) >= _REPEATS
    return "\n".join(dict.fromkeys(lines)) if loops else text


def _marked(note: str, draft: str) -> str:
    return f"{note}\n<draft>\n{draft}\n</draft>".removeprefix("\n")
