"""A function's parameters: their schema for a model, and a call made from a model's arguments."""

import inspect
import json
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from inspect import Parameter
from types import SimpleNamespace, UnionType
from typing import Annotated, Any, Union, Unpack, get_args, get_origin, get_type_hints

import docstring_parser
from pydantic import BaseModel, Field, ValidationError, create_model
from pydantic.fields import FieldInfo

from .._core._events import plain
from .._reading._typed import problems
from ._tool_context import ToolContext

_Supplier = Callable[[ToolContext], Any]
_LEFT_OUT: Any = object()


class Parameters:
    """Read from a function's types, defaults and docstring.

    Attributes:
        about: What the docstring says of the function itself.
        sees_draft: One of them is a `ToolContext`.
    """

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        inner: Any = function.func if isinstance(function, partial) else function
        inner = inner if inspect.isroutine(inspect.unwrap(inner)) else inner.__call__
        doc = docstring_parser.parse(inspect.getdoc(inner) or "")
        notes = {param.arg_name.lstrip("*"): param.description for param in doc.params}
        self.about = (doc.description or "").strip()
        self._fixed = function.keywords if isinstance(function, partial) else {}
        self._all = [*_typed(inspect.signature(function), inspect.unwrap(inner), self._fixed)]
        self._supplied = {p.name: s for p in self._all if (s := _supplier(p.annotation))}
        self.sees_draft = _own_context in self._supplied.values()
        asked = [one for one in self._all if one.name not in self._supplied]
        # Under other names, as `json` or `_id` would be no name for a pydantic field.
        fields: dict[str, Any] = {
            f"p_{one.name}": _field(one, notes.get(one.name))
            for one in asked
            if one.kind is not one.VAR_KEYWORD
        }
        self._model = create_model(name, __base__=_base(asked), **fields)
        self.schema: dict[str, Any] = self._model.model_json_schema()
        for part in (self.schema, *self.schema["properties"].values()):
            part.pop("title", None)

    def fill(
        self, arguments: Mapping[str, Any], context: ToolContext
    ) -> tuple[list[Any], dict[str, Any]]:
        """The positional and the named arguments of the call. Raises `ValueError`."""
        try:  # As JSON, in which even a strict type takes a date or an enum as text.
            valid = self._model.model_validate_json(json.dumps(plain(arguments)))
        except ValidationError as error:
            raise ValueError(problems(error)) from None
        named = dict(valid.model_extra or {})
        own = {one.name for one in self._all if one.kind is not one.VAR_KEYWORD}
        for name in named.keys() & {*own, *self._fixed}:
            raise ValueError(f"{name}: this cannot be set")
        spreads = any(one.kind is one.VAR_POSITIONAL for one in self._all)
        positional: list[Any] = []
        for one in (one for one in self._all if one.kind is not one.VAR_KEYWORD):
            value = self._value(one, valid, context)
            if one.kind is one.VAR_POSITIONAL:
                positional += value
            elif one.kind is one.POSITIONAL_ONLY or (spreads and one.kind is not one.KEYWORD_ONLY):
                positional.append(value)
            elif value is not _LEFT_OUT:
                named[one.name] = value
        return positional, named

    def _value(self, one: Parameter, valid: BaseModel, context: ToolContext) -> Any:
        if supply := self._supplied.get(one.name):
            return supply(context)
        field = f"p_{one.name}"
        has_default = one.default is not one.empty and not isinstance(one.default, FieldInfo)
        if has_default and field not in valid.model_fields_set:
            return one.default  # Itself, where pydantic would give a copy.
        return getattr(valid, field)


def _typed(signature: inspect.Signature, function: Any, fixed: Mapping[str, Any]) -> Iterator[Any]:
    """The open parameters, with their types. The return type is not read: it may not import."""
    every = signature.parameters.values()
    if [(p.kind, p.annotation) for p in every] == [
        (Parameter.VAR_POSITIONAL, Parameter.empty),
        (Parameter.VAR_KEYWORD, Parameter.empty),
    ]:
        raise TypeError("it shows only *args and **kwargs, as if a decorator lacks functools.wraps")
    generics = {one.__name__: one for one in getattr(function, "__type_params__", ())}
    for one in (one for one in every if one.name not in fixed):
        written = Any if one.annotation is one.empty else one.annotation
        holder = SimpleNamespace(__annotations__={"it": written})
        names = getattr(function, "__globals__", {})
        kind = get_type_hints(holder, names, generics, include_extras=True)["it"]
        if one.kind is one.VAR_KEYWORD and get_origin(kind) is Unpack:
            yield from _unpacked(get_args(kind)[0])
        else:
            yield one.replace(annotation=kind)


def _unpacked(keys: Any) -> Iterator[Parameter]:
    """`**options: Unpack[Keys]` as the parameters that it stands for."""
    for name, kind in get_type_hints(keys, include_extras=True).items():
        required = name in keys.__required_keys__
        if (mark := getattr(get_origin(kind), "_name", "")) in ("Required", "NotRequired"):
            required, kind = mark == "Required", get_args(kind)[0]
        default = Parameter.empty if required else Field(default_factory=lambda: _LEFT_OUT)
        yield Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=kind)


def _field(one: Parameter, note: str | None) -> tuple[Any, Any]:
    """A type and a default for pydantic. What a `Field` of the user's says comes last, and wins."""
    kind, default, marks = one.annotation, one.default, []
    if one.kind is one.VAR_POSITIONAL:
        whole = get_origin(kind) is tuple and get_args(kind)[1:] == (...,)
        kind = list[get_args(kind)[0] if whole else kind]  # type: ignore[misc]
        default = Field(default_factory=list)
    if get_origin(kind) is Annotated:
        kind, *marks = get_args(kind)
    note = note or next((mark for mark in marks if isinstance(mark, str)), None)
    ours = Field(alias=one.name, description=note) if note else Field(alias=one.name)
    return Annotated[kind, ours, *marks], Field() if default is one.empty else default


def _base(parameters: list[Parameter]) -> type[BaseModel]:
    """A model that takes further arguments only if the function has `**kwargs`."""
    body: dict[str, Any] = {"model_config": {"extra": "forbid"}}
    for kind in (one.annotation for one in parameters if one.kind is one.VAR_KEYWORD):
        extra = kind if get_origin(kind) is dict else dict[str, kind]  # type: ignore[valid-type]
        body = {
            "model_config": {"extra": "allow"},
            "__annotations__": {"__pydantic_extra__": extra},
        }
    return type("Arguments", (BaseModel,), {"__module__": __name__, **body})


def _supplier(kind: Any) -> _Supplier | None:
    """What fills a parameter that is not the model's: our context, or another framework's."""
    origin = get_origin(kind) or kind
    if origin in (Union, UnionType, Annotated):
        return next(filter(None, map(_supplier, get_args(kind))), None)
    if origin is ToolContext:
        return _own_context
    library = str(getattr(origin, "__module__", "")).partition(".")[0]
    match library, getattr(origin, "__name__", ""):
        case ("pydantic_ai", "RunContext") | ("agents", "RunContextWrapper" | "ToolContext"):
            return lambda context: SimpleNamespace(
                deps=context.deps, context=context.deps, tool_call_id=context.call_id
            )
        case "autogen_core", "CancellationToken":
            return lambda _: origin()
    return None


def _own_context(context: ToolContext) -> ToolContext:
    return context
