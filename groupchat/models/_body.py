"""A request's body: the wire's own part, the model's `extra_body`, and the settings it takes."""

from __future__ import annotations

from dataclasses import replace

from .._core._model import Request, RequestMessage
from ._effort import fit_thinking
from ._wire import Json, Target, Wire

SAMPLING = ("temperature", "top_p")


def write_body(
    wire: Wire, request: Request, target: Target, extra_body: Json
) -> tuple[Json, tuple[str, ...]]:
    """The body, and the names of what the request asked for and the body leaves out."""
    left_out = []
    if "tool_files" in target.refused:
        request = replace(request, messages=[*map(_without_tool_files, request.messages)])
        left_out.append("the files in tools' results")
    body = wire.write(request, target)
    for name in (name for name in SAMPLING if getattr(request, name) is not None):
        if target.refused & {name, refusal_name(name, wire, request, target)}:
            left_out.append(name)
        else:
            body[name] = getattr(request, name)
    if request.on_text:
        body["stream"] = True
    _merge(body, extra_body)
    effort = _effort(wire, request, target)
    if "thinking" in effort:  # Its fields depend on its type.
        body.pop("thinking", None)
    _merge(body, effort)  # Last, as an agent's setting is more specific than its model's.
    overruled = request.effort != "none" and is_reasoning_off(request, target)
    if not fit_thinking(body, request.max_tokens):
        left_out.append("effort" if effort else "a thinking budget")
    elif request.effort and (not effort or overruled):
        left_out.append("effort")
    return body, tuple(left_out)


def refusal_name(feature: str, wire: Wire, request: Request, target: Target) -> str:
    """What to remember when `feature` is refused, so that it is still sent where it is taken.

    A model may take one level of effort and not another; and a temperature only with reasoning
    off, within a range, or without `top_p`.
    """
    if feature == "effort":
        return str(_effort(wire, request, target))
    if feature in SAMPLING:
        return f"{feature} {request.temperature} {request.top_p} {_effort(wire, request, target)}"
    return feature


def is_reasoning_off(request: Request, target: Target) -> bool:
    """Whether the request has tools, and the model cannot both reason and use them."""
    return bool(request.tools) and "reasoning_with_tools" in target.refused


def _effort(wire: Wire, request: Request, target: Target) -> Json:
    if is_reasoning_off(request, target):
        return wire.efforts("none")[0]
    forms = wire.efforts(request.effort) if request.effort else []
    return next((form for form in forms if str(form) not in target.refused), {})


def _merge(body: Json, fields: Json) -> None:
    for name, extra in fields.items():
        own = body.get(name)
        if isinstance(own, dict) and isinstance(extra, dict):
            body[name] = {**own, **extra}
        elif name == "tools" and own:
            body[name] = [*own, *extra]
        else:
            body[name] = extra


def _without_tool_files(message: RequestMessage) -> RequestMessage:
    if message.role != "tool" or not message.files:
        return message
    note = f"[{len(message.files)} attached file(s) cannot be shown to you.]"
    return replace(message, text=f"{message.text}\n{note}".lstrip(), files=())
