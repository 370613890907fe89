"""What a failed call means: whether to try again, and what to tell the user.

Servers agree on few status codes and fewer error codes, so their words are read too.
"""

from __future__ import annotations

import errno
import math
import re
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from .._core._model import ModelError, Request

_CAP = r"max_(completion_|output_|new_)?tokens|maxoutputtokens"
_UNKNOWN = (
    r"unsupported|not supported|not support|unknown|unrecogni[sz]ed|unexpected|extra.(input|forb)"
    r"|not permitted|not allowed|deprecated|use .?max_"
)

# What a request can do without, or say in another way, and the words that ask for that.
FEATURES = {
    "top_p": r"\btop_?p\b",  # First: where only one of the two is taken, temperature stays.
    "temperature": r"\btemperature\b",
    "stream_options": r"stream_options|include_usage",
    "stream": r"\bstream(ing)?\b",
    "cap_field": rf"\A(?=.*({_CAP}))(?=.*({_UNKNOWN}))",
    "breakpoints": r"prompt_cache_(breakpoint|options)",
    "cache": r"prompt_cache_key|cache_control",
    "reasoning_with_tools": r"\A(?=.*reasoning_effort)(?=.*tools)",
    "absent_reasoning": r"\A(?=.*reasoning_content)(?=.*(must|missing|required))",
    "effort": (
        r"\A(?!.*(reasoning_content|signature|encrypted|conversation|messages\.\d|\bitem\b))"
        r".*(effort|\bthink|\breasoning\b|\Aoutput_config: extra)"
    ),
    "schema": r"response_format|json_schema|text\.format|output_config|schema|grammar",
    "include": r"\binclude\b",
    "phase": r"\bphase\b",
    "long_ids": r"tool.call.id.{0,200}length of 9",
    "carry": r"different conversation|invalid.{0,20}signature|encrypted.content|reasoning",
}

_NO_MONEY = (
    r"insufficient.(quota|balance|credits|funds)|credit.balance|spend.limit|billing.(error|hard)"
    r"|specified (workspace )?api usage limits|usage_limit_exceeded"
)
_FILTERED = r"content.(filter|policy|management)|bio_policy|policy_violation|usage policy"
_CONTEXT = (
    r"context.(length|size|window|limit)|(prompt|input) is too long|maximum model length"
    r"|input token count.{0,40}exceeds|maximum prompt length|\b3051\)"
)
_PROMPT_ALONE = r"(prompt|input) is too long|input token count|maximum prompt length"
_WINDOW = r"(?:context (?:length|limit)(?: is| of|: \d+ \+ \d+ >)|tokens` must be <=) (\d{1,9})"
_PROMPT = (
    r"\b(\d{1,9}) (?:in the messages|of text input|`?inputs?`? tokens|tokens from the input|\+ \d)"
)
# Not the bare word: a true overflow may go on to explain how images are counted.
_BAD_IMAGE = (
    r"\bimage_(too|parse|file)|(invalid|base64|unsupported|empty|download)_image|image\.source"
    r"|\bimage (exceeds|dimensions|is too)|(process|decode|load) (the )?image"
)
_NO_IMAGES = (
    r"image input|multimodal|mmproj|image_url|input_image|\bvision\b"
    r"|support.{0,20}\bimages?\b|\bimages?\b.{0,30}not supported"
)
# The server has read what the model wrote, and could make nothing of it.
_MODELS_MISTAKE = (
    r"tool_use_failed|output_parse_failed|json_validate_failed|(pars\w+|invalid) tool call"
    r"(?=: raw| arguments as json)"
)
_TOO_HIGH = (
    r"too (large|high|big)|at most|less than|valid range|above.max|exceed|maximum|<=|\d > \d"
    r"|between \d|range (is|of|should)|(greater|larger|more) than|fewer"
)
_BUSY = r"overloaded|rate.limit|server.error|api_error|timeout|unavailable|try again"
_NEVER = r"invalid|authentication|permission|not.found|mismatch|\b40[0134]\b"
_TELLING = ("error", "message", "msg", "detail", "details", "metadata", "raw", "loc")
_NAMING = ("param", "type", "code", "error_code")


class Complaint(NamedTuple):
    """An error that a server sent. Its status is 200 if it came inside a reply."""

    status: int
    text: str
    headers: Mapping[str, str]
    generation: str = ""  # What the model wrote, where that is the fault. It is never logged.

    @classmethod
    def of(cls, error: Exception) -> Complaint:
        """Read an SDK's `APIError`, or an `ErrorInReply`."""
        headers = getattr(getattr(error, "response", None), "headers", {})
        body = getattr(error, "body", None)
        wrote = str(body.get("failed_generation") or "") if isinstance(body, dict) else ""
        return cls(getattr(error, "status_code", 200), said_in(body), headers, wrote[:1000])

    def says(self, pattern: str) -> bool:
        """Whether `pattern` occurs in the server's words, in any case."""
        return re.search(pattern, self.text, re.IGNORECASE) is not None

    def features(self) -> list[str]:
        """The features that it may be refusing, if it is a refusal of the request's form."""
        if self._is_about_bytes() or self.says(f"{_NO_IMAGES}|{_BAD_IMAGE}"):
            return ["tool_files"]
        other_causes = f"{_NO_MONEY}|{_FILTERED}|{_CONTEXT}"
        if self.status not in (400, 422) or self.says(other_causes):
            return []
        named = [feature for feature, words in FEATURES.items() if self.says(words)]
        return [name for name in named if name != "cap_field" or not self.cap_is_too_high()]

    def error(self, who: str, request: Request, key_hint: str) -> ModelError:
        """The error to raise, with what to do about it."""
        status = self.status
        what = "reported an error" if status == 200 else f"answered {status}"
        said = f"{who} {what}: {self.text[:500].rstrip('.') or 'no reason given'}."

        def fatal(remedy: str) -> ModelError:
            return ModelError(f"{said} {remedy}", "fatal")

        if status == 402 or self.says(_NO_MONEY):
            return fatal("The account has no credit left. Add some, or raise its spending limit.")
        if status in (401, 403):
            return fatal(key_hint)
        if status == 429 and self.says("request too large for"):  # No wait is long enough.
            return fatal("Lower max_tokens, shorten the prompt, or raise the account's rate limit.")
        if status != 429 and (error := self._about_the_request(said, request)):
            return error  # Rate limits speak of tokens and maximums too.
        files = ", ".join(repr(f.name) for message in request.messages for f in message.files)
        no_files = f"If this model cannot take {files}, use one that can, or pass the text instead."
        if files and self.says(r"image input|multimodal|mmproj"):  # llama.cpp says so with a 500.
            return fatal(no_files)
        if self._is_passing():
            message = f"{said} Try again later, or raise max_retries."
            return ModelError(message, "transient", retry_after=self._wait())
        if 300 <= status < 400:
            return fatal("Redirects are not followed. Give the final address as base_url.")
        if status in (404, 405):
            return fatal("Check the model's name and the server's address.")
        if request.tools and self.says("reasoning_effort"):
            return fatal("Its tools need OpenAIResponses, or Azure(..., api='responses').")
        return fatal(no_files if files else "Check the model's settings.")

    def _about_the_request(self, said: str, request: Request) -> ModelError | None:
        if self.says(_MODELS_MISTAKE):
            wrote = f" You wrote: {self.generation}" if self.generation else ""
            feedback = f"Your last reply was rejected: {self.text[:500]}{wrote}\nCorrect it."
            remedy = "That is the model's mistake. If it goes on, use a stronger model."
            return ModelError(f"{said} {remedy}", "transient", billed=True, feedback=feedback)
        if self.says(_FILTERED):
            return ModelError(f"{said} Reword the task.", "refused")
        if self.says(_BAD_IMAGE):
            return ModelError(f"{said} Send a smaller or another image, or leave it out.")
        if self.cap_is_too_high():
            return ModelError(f"{said} Lower max_tokens.", "output_cap")
        if self._is_about_bytes():
            size = sum(len(file.data) for message in request.messages for file in message.files)
            said += " The request has more bytes than the server takes."
            if size * 4 // 3 > sum(len(message.text) for message in request.messages):
                sent = f"Its files take {size * 4 / 3e6:.1f} MB as they are sent."
                return ModelError(f"{said} {sent} Send fewer or smaller files.")
            return ModelError(f"{said} Shorten the prompt.", "context")
        if self.status == 413 or self.says(_CONTEXT):
            remedy = "Shorten the prompt, or use a model with a larger context."
            return ModelError(f"{said} {remedy}", "context")
        return None

    def _is_about_bytes(self) -> bool:
        return self.status == 413 and not self.says(f"token|{_CONTEXT}")

    def cap_is_too_high(self) -> bool:
        """Whether it says that a lower output cap is the cure."""
        if overflow := self.overflow():
            return overflow[1] <= overflow[0] * 0.75
        if self.status == 429 or self.says(_PROMPT_ALONE) or self.says("minimum|at least"):
            return False
        return self.says(_CAP) and self.says(_TOO_HIGH) and not self.says(_CONTEXT)

    def may_be_about_the_cap(self, untried: bool) -> bool:
        """Whether a high cap may be the cause, although the words do not say so."""
        if self.status not in (400, 413, 422) or self._is_about_bytes():
            return False
        if self.says(f"{_NO_MONEY}|{_FILTERED}|{_BAD_IMAGE}|{_PROMPT_ALONE}"):
            return False
        return untried or self.says(f"{_CAP}|completion")

    def depends_on_the_prompt(self) -> bool:
        """Whether the cap that it refuses might be taken with another prompt, or on another day."""
        return self.status in (402, 413, 429) or self.says(_CONTEXT) or bool(self.overflow())

    def overflow(self) -> tuple[int, int] | None:
        """The context window and the prompt's tokens, if it gives both."""
        window, prompt = re.search(_WINDOW, self.text), re.search(_PROMPT, self.text)
        return (int(window[1]), int(prompt[1])) if window and prompt else None

    def over_rate_limit(self) -> int:
        """By how many tokens this one request is more than a whole minute's allowance."""
        found = re.search(r"too large.*Limit:? (\d{1,9}), Requested:? (\d{1,9})", self.text)
        return max(0, int(found[2]) - int(found[1])) if found else 0

    def _is_passing(self) -> bool:
        told = self.headers.get("x-should-retry")
        if told in ("true", "false"):
            return told == "true"
        if self.status == 200:
            return self.says(_BUSY) or not self.says(_NEVER)
        return self.status in (408, 409, 429) or self.status >= 500

    def _wait(self) -> float | None:
        from email.utils import mktime_tz, parsedate_tz

        for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
            value = self.headers.get(header, "")
            try:
                seconds = float(value) * unit
            except ValueError:
                date = parsedate_tz(value)
                if date is None or date[0] > 9999:
                    continue
                seconds = mktime_tz(date) - time.time()
            if not math.isnan(seconds):
                return max(seconds, 0)
        return None


def said_in(body: object) -> str:
    """The server's words in the body of an error, on one line."""
    return " ".join(" ".join(_words(body)).split())[:2000]


def _words(body: object, depth: int = 0) -> list[str]:
    # Only these keys: validation errors also quote the request, whose words mean nothing here.
    if body is None or depth > 8:
        return []
    if isinstance(body, list):
        return [word for item in body for word in _words(item, depth + 1)]
    if isinstance(body, dict):
        words = _words([body.get(key) for key in _TELLING], depth + 1)
        names = [str(body[key]) for key in _NAMING if body.get(key) not in (None, "", "error")]
        return [*words, f"({', '.join(dict.fromkeys(names))})"] if names else words
    return [str(body)]


def connection_error(who: str, error: BaseException, timeout: float | None) -> ModelError:
    """The error for a call that got no complete answer. It may be billed once it was sent."""
    import httpx2

    cause = error if isinstance(error, httpx2.HTTPError) else error.__cause__ or error
    reason = str(cause).rstrip(".") or type(cause).__name__
    if _out_of_handles(cause):
        return ModelError(
            f"This computer has too many open files to connect to {who}. Run fewer chats at "
            "once, lower max_concurrency, or raise the limit with `ulimit -n`.",
            "transient",
        )
    if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        message = f"Could not reach {who}: {reason}. Check the address and that the server is up."
        return ModelError(message, "fatal" if "CERTIFICATE" in reason else "transient")
    sent = not isinstance(cause, httpx2.WriteError | httpx2.WriteTimeout)
    if isinstance(cause, httpx2.TimeoutException):
        message = f"{who} timed out after {timeout} seconds. Try again, or raise its timeout."
    else:
        message = f"The connection to {who} broke: {reason}. Try again."
    return ModelError(message, "transient", billed=sent)


def _out_of_handles(error: BaseException) -> bool:
    """The cause lies deep: each layer wraps it, and attempts at several addresses are grouped."""
    chain = [error]
    for link in chain:
        causes = (link.__cause__, link.__context__, *getattr(link, "exceptions", ()))
        chain += [cause for cause in causes if cause and cause not in chain]
    return any(getattr(link, "errno", None) in (errno.EMFILE, errno.ENFILE) for link in chain)


def hide_key(error: BaseException, key: str) -> None:
    """Take `key` out of `error` and all that led to it, since servers echo keys."""
    if not key:
        return
    # A placeholder such as "x" must not eat the letters of other words.
    pattern = re.compile(re.escape(key) if len(key) >= 8 else rf"\b{re.escape(key)}\b")

    def clean(value: Any, depth: int = 0) -> Any:
        if isinstance(value, str):
            return pattern.sub("[key]", value)
        if isinstance(value, list | dict) and depth > 20:
            return "..."
        if isinstance(value, list):
            return [clean(item, depth + 1) for item in value]
        if isinstance(value, dict):
            return {clean(name): clean(item, depth + 1) for name, item in value.items()}
        if hasattr(value, "model_fields_set"):  # Anthropic's SDK parses the error's details.
            vars(value).update(clean(vars(value), depth + 1))
        return value

    chain = [error]
    for link in chain:
        link.args = tuple(map(clean, link.args))
        vars(link).update(clean(vars(link)))
        chain += [e for e in (link.__cause__, link.__context__) if e and e not in chain]
