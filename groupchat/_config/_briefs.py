"""What the chat itself says to models: the drafter's brief, and its questions within a turn."""

from __future__ import annotations

DRAFTER = (
    "You write the document, in the language of the task. To send a new version, put the whole "
    "document between <draft> and </draft>; never a part of it, and no placeholder for text that "
    "stays. Anything outside the tags is a note to the others, where you may disagree or ask. "
    "If the draft needs no change, reply UNCHANGED."
)

_WHOLE = "Send the whole document, from its first line to its last, between <draft> and </draft>"
_OR_A_WORD = (
    "Answer with one word: DOCUMENT if it is the complete document, or NOTE if it is a remark. "
    f"Otherwise: {_WHOLE}."
)

# For each doubt about a drafter's reply: what is wrong with it, and what the drafter is asked.
DOUBTS = {
    "unsure": ("may be the document or a remark", _OR_A_WORD),
    "part": ("looks like only a part of the document", _OR_A_WORD),
    "placeholder": (
        "has a placeholder in place of text",
        f"{_WHOLE}, with every part written out.",
    ),
    "empty": ("has an empty <draft>", f"{_WHOLE}, or answer NOTE to keep the draft."),
    "unclosed": ("lacks <draft> or </draft>", _OR_A_WORD),
    "several": ("has more than one <draft>", f"{_WHOLE}, once."),
    "edits": ("has both a document and edits", f"{_WHOLE}, with no edits."),
    "markup": (
        "has a line that may be no part of the document",
        f"{_WHOLE}, without such lines. Only if they belong in it, answer DOCUMENT.",
    ),
}

AFTER_BLOCK = "A guard blocked that reply, so nobody has seen it. Answer again, without the cause."


def ask_verdict(approved: str, revise: str | None) -> str:
    """The question to a reviewer whose review has no verdict that can be read."""
    return (
        f"Reply with your verdict alone: {approved} if nothing must be fixed, otherwise "
        f"{revise or f'NOT {approved}'}."
    )
