"""Where text is printed, and text from models and users made safe to print there."""

import re
import sys

# Controls other than tab and newline, overrides of text direction, and lone surrogates.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202d\u202e\ud800-\udfff]")


def in_notebook() -> bool:
    """Whether this is a notebook's kernel. IPython in a terminal is none."""
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")


def escape_controls(text: str, encoding: str | None = None) -> str:
    """`text` with whatever a terminal would act on spelt out, such as `\\x1b`.

    Args:
        encoding: The stream's. What it cannot encode is spelt out too.
    """
    text = _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))
    return text.encode(encoding, "backslashreplace").decode(encoding) if encoding else text
