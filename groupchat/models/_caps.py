"""The output cap that a server takes. No table knows it, so it is learnt from refusals."""

from __future__ import annotations

from .._core._model import CutTooSoon, Reply, Request
from .._core._tokens import LONGEST_OUTPUT, estimate_tokens, measure, smaller_cap
from ._failures import Complaint

_SAFE = 4096  # A refusal in unknown words is not blamed on a cap as low as this.
_LOW_DEFAULTS = range(256, 8193)
_MODEST = 8000  # A rate limit does not lower the cap below this.


class Caps:
    """What one server has shown of its limits.

    Attributes:
        needed: A request must name a cap, or the server refuses it or applies a low one.
    """

    def __init__(self, needed: bool) -> None:
        self.needed = needed
        self._most: int | None = None
        self._window: int | None = None
        self._rationed: int | None = None
        self._taken = _SAFE

    def fit(self, request: Request) -> int | None:
        """The cap to send: the request's own, unless the server is known to refuse it."""
        cap = request.max_tokens
        if cap is None and not self.needed:
            return None
        cap = LONGEST_OUTPUT if cap is None else cap
        room = None
        if self._window:
            prompt = estimate_tokens(
                measure(request.system + "".join(m.text for m in request.messages))
            )
            room = max(self._window - prompt, min(self._window // 4, _SAFE))
        return min(cap, self._most or cap, self._rationed or cap, room or cap)

    def lower(self, complaint: Complaint, sent: int | None, chosen: bool) -> int | None:
        """The cap to try at once after `complaint`; `None` if a lower one cannot help.

        Args:
            chosen: The caller set the cap, so it may be the cause of a refusal in unknown words.
        """
        if sent is None:
            return None
        if overflow := complaint.overflow():
            self._window, prompt = overflow
            room = self._window - prompt
            return room if min(self._window // 4, _SAFE) <= room < sent else None
        if over := complaint.over_rate_limit():
            return sent - over if sent - over >= 256 else None
        if complaint.status == 429 and complaint.says(r"token") and sent > _MODEST:
            # Rate limits count the cap as if it were used.
            self._rationed = max(sent // 4, _MODEST)
        elif complaint.cap_is_too_high() and sent > 256:
            return smaller_cap(complaint.text, sent)
        elif chosen and sent > _SAFE and complaint.may_be_about_the_cap(sent > self._taken):
            return sent // 2
        return None

    def learn(self, sent: int | None, refusal: Complaint | None, reply: Reply) -> Reply:
        """The server took `sent`, after it had answered a higher cap with `refusal`."""
        self._taken = max(self._taken, sent or 0)
        if refusal and not refusal.depends_on_the_prompt():
            self._most = sent
        if not reply.truncated:
            return reply
        low = sent is None and reply.usage and reply.usage.output_tokens in _LOW_DEFAULTS
        rationed = sent is not None and sent == self._rationed
        self.needed, self._rationed = self.needed or sent is None, None
        return CutTooSoon(**vars(reply)) if low or rationed else reply
