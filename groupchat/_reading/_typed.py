"""Typed replies: their schema, tolerant parsing, and the ready-made `Review`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, Field, RootModel, ValidationError, field_validator, model_validator

from .._core._errors import ConfigError, ModelFailure
from .._core._events import Event, Message, PhaseStart, Verdict
from .._core._model import RequestMessage
from .._core._secrets import hide

if TYPE_CHECKING:
    from ._verdicts import Verdicts

_HEDGE = re.compile(r"(?i)n['’]t\b|\b(?:not|cannot|never|if|once|when|unless|until|would|will)\b")
_OPENING = re.compile(r'\{\s*"')
_EMPTY = re.compile(r"\{\s*\}")
_BRACKET = re.compile(r"[\[{]")
_JSON = (dict, list, str, int, float)
_MAX_TRIES = 50  # Each try may read the whole reply, so their number must not grow with it.


class ReviewItem(BaseModel):
    """One point of a review."""

    position: str = Field("", description="Where in the draft: a heading, a line or a short quote.")
    text: str = Field(description="What is wrong, and how to fix it.")

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return {"text": value} if isinstance(value, str) else value

    @field_validator("position", mode="before")
    @classmethod
    def _any_position(cls, value: Any) -> Any:
        return "" if value is None else str(value) if isinstance(value, int) else value


class Review(BaseModel):
    """A review of the current draft. Approve only if nothing must be fixed."""

    must_fix: list[ReviewItem] = Field(default_factory=list)
    suggestions: list[ReviewItem] = Field(default_factory=list)
    verdict: Literal["approved", "revise"]

    @field_validator("verdict", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        word = value.strip().lower() if isinstance(value, str) else value
        return "approved" if word == "approve" else word

    @classmethod
    def restore(cls, data: dict[str, Any]) -> Any:
        """The `Review` that was saved as exactly `data`, or else `data`."""
        with suppress(ValidationError):
            if (review := cls.model_validate(data)).model_dump() == data:
                return review
        return data


@lru_cache(256)
def _schema(kind: type[BaseModel]) -> dict[str, Any]:
    return kind.model_json_schema()


def schema_of(kind: object) -> dict[str, Any]:
    """The JSON Schema of an `output_type`."""
    if not (isinstance(kind, type) and issubclass(kind, BaseModel)):
        raise ConfigError(f"output_type is {kind!r:.80}. Give a subclass of pydantic.BaseModel.")
    try:
        return _schema(kind)
    except Exception as error:
        raise ConfigError(f"output_type {kind.__name__} has no JSON Schema: {error}") from error


def describe_schema(schema: dict[str, Any]) -> str:
    """The schema as an instruction. Some servers enforce one without showing it to the model."""
    shown = json.dumps(schema, ensure_ascii=False, separators=(",", ":"))
    what = "object" if schema.get("type") == "object" or "$ref" in schema else "value"
    return f"Reply with one JSON {what}, and nothing else, that follows this JSON Schema:\n{shown}"


def parse(kind: type[BaseModel], text: str) -> BaseModel:
    """The valid object in `text`, be it bare, fenced or inside prose.

    Raises:
        ValueError: There is none, or it is unclear which is meant. The message is for the model.
    """
    any_value = issubclass(kind, RootModel)  # It may be an array, a string or a number.
    why, found = f"it holds no complete JSON {'value' if any_value else 'object'}", []
    for start, end in _values(text) if any_value else _objects(text):
        try:
            data = kind.model_validate_json(text[start:end])
        except ValidationError as error:
            why = problems(error)
            continue
        sentence = re.split(r"[.!?]\s", text[max(0, start - 200) : start].rstrip())[-1]
        if isinstance(data, Review) and data.verdict == "approved" and _HEDGE.search(sentence):
            raise ValueError("it only mentions an approval")
        found.append(data)
    if any(data != found[0] for data in found):
        raise ValueError("it holds several objects that differ")
    if not found:
        raise ValueError(why)
    return found[0]


def _values(text: str) -> Iterable[tuple[int, int]]:
    """The whole of `text` if it is JSON, bare or fenced, or else the arrays and objects in it."""
    fenced = re.fullmatch(r"\s*```\w*\n(.*)```\s*", text, re.S)
    start, end = fenced.span(1) if fenced else (0, len(text))
    try:
        json.loads(text[start:end])
    except (RecursionError, ValueError):
        return _pieces(text, _BRACKET)
    return [(start, end)]


def _objects(text: str) -> Iterator[tuple[int, int]]:
    return _pieces(text, _OPENING if _OPENING.search(text) else _EMPTY)  # A type may need no field.


def _pieces(text: str, opening: re.Pattern[str]) -> Iterator[tuple[int, int]]:
    decoder, at = json.JSONDecoder(), 0
    for _ in range(_MAX_TRIES):
        if not (found := opening.search(text, at)):
            return
        at = found.start()
        try:
            end = decoder.raw_decode(text, at)[1]
        except json.JSONDecodeError as error:
            at = max(at + 1, error.pos)  # A piece of a broken object is not the answer.
        except (RecursionError, ValueError):
            return
        else:
            yield at, end
            at = end
    if opening.search(text, at):  # What is left unread may contradict what was found.
        raise ValueError(f"it holds more than {_MAX_TRIES} objects")


def problems(error: ValidationError, skip: int = 0) -> str:
    """A validation error on one line, without the values, which may be long or private."""
    found = error.errors(include_url=False, include_input=False)[:10]
    return "; ".join(
        f"{'.'.join(map(str, one['loc'][skip:])) or 'value'}: {hide(one['msg'])}" for one in found
    )


def repair(reply: str, error: ValueError) -> list[RequestMessage]:
    """The messages that ask a model to try again."""
    return [
        RequestMessage("assistant", reply or "[No reply.]"),
        RequestMessage("user", repair_request(error)),
    ]


def repair_request(error: ValueError) -> str:
    """What a model is told about a reply that does not parse."""
    return f"That is not valid: {error}. Reply with the corrected JSON alone."


def gave_up(who: str, kind: type[BaseModel], error: ValueError) -> ModelFailure:
    """The failure after a repair that did not help."""
    return ModelFailure(
        f"{who} gave no valid {kind.__name__}, even when asked again: {error}. "
        "Simplify the type, or use a stronger model."
    )


def spoken(data: BaseModel, verdicts: Verdicts) -> tuple[str, Verdict | None]:
    """A typed reply as the text that others read and, for a `Review`, its verdict."""
    if not isinstance(data, Review):
        return data.model_dump_json(), None
    # An approval beside must-fix items conflicts with itself, and so asks for a revision.
    approved = data.verdict == "approved" and not data.must_fix
    parts = []
    for heading, items in (("Must fix", data.must_fix), ("Suggestions", data.suggestions)):
        lines = [
            f"- {item.position}: {item.text}" if item.position else f"- {item.text}"
            for item in items
        ]
        parts += ["\n".join([f"{heading}:", *lines])] if lines else []
    extra = data.model_dump(mode="json", exclude=set(Review.model_fields))
    parts += [f"{name}: {value}" for name, value in extra.items()]
    word = verdicts.approved if approved else verdicts.revise or f"NOT {verdicts.approved}"
    return "\n\n".join([*parts, f"Verdict: {word}"]), "approved" if approved else "revise"


def with_typed_data(
    events: Iterable[Event], kinds: Mapping[tuple[str | None, str], Any]
) -> Iterator[Event]:
    """`events`, with data that was loaded as plain JSON in its type, by phase and agent, again."""
    phase = None
    for event in events:
        if isinstance(event, PhaseStart):
            phase = event.name
        elif isinstance(event, Message) and isinstance(event.data, _JSON):
            kind = kinds.get((phase, event.speaker)) or kinds.get((None, event.speaker))
            with suppress(ValidationError):
                data = kind and kind.model_validate_json(json.dumps(event.data), by_name=True)
                event = replace(event, data=data) if kind else event
        yield event
