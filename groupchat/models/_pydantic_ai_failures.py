"""What an error from pydantic-ai, or from a client beneath it, means."""

from __future__ import annotations

import re

from pydantic_ai import exceptions as errors

from .._core._errors import describe
from .._core._model import ModelError, Request
from .._core._secrets import hide
from ._failures import Complaint, said_in

# pydantic-ai knows what each provider means, whatever status it sends.
_STATUS = {
    errors.ModelAuthenticationError: 401,
    errors.ModelQuotaExceededError: 402,
    errors.ModelNotFoundError: 404,
    errors.ModelRateLimitError: 429,
    errors.ModelServerError: 500,
    errors.ModelUnavailableError: 503,
}
_UNSUPPORTED = 415
_NEVER_SENT = {"ConnectError", "ConnectTimeout", "ConnectTimeoutError", "EndpointConnectionError"}
_MISUSE = {"ParamValidationError", "InvalidEndpointConfigurationError"}
_NO_CREDENTIALS = {"NoCredentialsError", "DefaultCredentialsError", "RefreshError"}


def refusal_in(error: Exception) -> Complaint | None:
    """Why the request was refused: by the server, or by pydantic-ai before it was sent."""
    if isinstance(error, errors.ModelFeatureUnsupportedError):
        return _complaint_in(error) or Complaint(_UNSUPPORTED, str(error), {})
    return _complaint_in(error)


def _complaint_in(error: Exception) -> Complaint | None:
    """What the server said, if `error` is its answer, in words that `Complaint` knows."""
    if isinstance(error, errors.ModelHTTPError):
        status, headers = error.status_code, error.headers or {}
    elif isinstance(error, tuple(_STATUS)):
        status, headers = 200, {}
    else:
        return None
    if not 400 <= status < 500 or status in (400, 403, 424, 429):
        status = next((code for kind, code in _STATUS.items() if isinstance(error, kind)), status)
    body = getattr(error, "body", None) or str(error)
    if isinstance(body, dict) and isinstance(aws := body.get("Error"), dict):
        body = {"message": aws.get("Message"), "code": aws.get("Code")}
    text = re.sub(r"(?i)\bmax(imum)? ?tokens\b", "max_tokens", hide(said_in(body)))
    text = re.sub(r"(\d{1,9}) \(exclusive\)", lambda found: str(int(found[1]) - 1), text)
    return Complaint(401 if "API key not valid" in text else status, text, headers)


def refused_features(complaint: Complaint) -> list[str]:
    """The features that `complaint` may be refusing. The first that a request uses is dropped."""
    features = complaint.features()
    if complaint.status in (400, 422, _UNSUPPORTED):
        if complaint.says(r"thinking|reasoning"):
            features.append("effort")
        if complaint.says(r"image|multi-?modal|\bfiles\b"):
            features.append("tool_files")
    return features


def failure_of(error: Exception, who: str, request: Request, key_hint: str) -> ModelError:
    """The error to raise, with what to do about it."""
    said = hide(describe(error))[:500].rstrip(".")
    causes = _names_of_causes(error)
    if causes & _NO_CREDENTIALS:
        return ModelError(f"{who} has no valid credentials. {key_hint}")
    if complaint := _complaint_in(error):
        failure = complaint.error(who, request, key_hint)
        if failure.kind == "fatal" and isinstance(error, errors.ModelContextWindowExceededError):
            remedy = "Shorten the prompt, or use a model with a larger context."
            return ModelError(f"{who} said: {complaint.text[:500]} {remedy}", "context")
        status = getattr(error, "status_code", complaint.status)  # As it was sent.
        failure.args = (
            str(failure).replace(f"answered {complaint.status}", f"answered {status}", 1),
        )
        failure.retry_after = failure.retry_after or getattr(error, "retry_after", None)
        return failure
    if causes & _NEVER_SENT:
        message = f"Could not reach {who}: {said}. Check the address and that the server is up."
        return ModelError(message, "fatal" if "CERTIFICATE" in said else "transient")
    if isinstance(error, errors.ContentFilterError):
        return ModelError(f"{who} declined: {said}. Reword the task.", "refused", billed=True)
    if isinstance(error, errors.UserError | NotImplementedError) or causes & _MISUSE:
        why = hide(str(error))[:500].rstrip(".")
        return ModelError(f"{who} cannot take this request: {why}. Change it or the model.")
    if isinstance(error, errors.ModelTimeoutError):
        message = f"{who} timed out. Try again, or raise its timeout."
    else:  # The clients raise anything at all for a reply that is broken off or malformed.
        message = f"{who} sent no complete reply: {said}. Try again."
    return ModelError(message, "transient", billed=True)


def _names_of_causes(error: BaseException) -> set[str]:
    """By name, since each of the libraries that define them may be absent."""
    chain = [error]
    for link in chain:
        chain += [e for e in (link.__cause__, link.__context__) if e and e not in chain]
    return {type(link).__name__ for link in chain}
