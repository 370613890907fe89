"""Tools and memory in a team file."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from .._config._agent import Agent
from .._config._mcp import MCPServer
from .._config._tool import Tool, tool
from .._core._checks import did_you_mean
from .._core._errors import ConfigError
from .._core._secrets import keep_secret
from . import _kinds as kinds
from ._code import imported
from ._kinds import TEXT, Json, Kind, either, fields, list_of, mapping_of
from ._models import VARIABLE, secret, shared
from ._nodes import Context, Node, fold
from ._signatures import settings, shorthand

TeamReader = Callable[[Path, Context], Any]

_RISK = kinds.choice("risk", "read", "write", "external")
_SECRET_HEADERS = ("authorization", "key", "token", "secret", "password", "cookie")


@cache
def _memory() -> Kind:
    from .._memory._store import Memory

    return shorthand(settings("a memory", Memory)).then(lambda found: Memory(**found))


MEMORY = replace(
    kinds.defined("memory", _memory, "a path, or a mapping with one", "scalar", "mapping"),
    read=lambda node: shared(node, _memory()),
)


def _function(node: Node) -> Any:
    for name, found in node.context.tools.items():
        if fold(name) == fold(node.value):
            return found
    if ":" not in node.value:
        known = f" {did_you_mean(node.value, node.context.tools)}" if node.context.tools else ""
        raise node.mistake(
            f"There is no tool {node.value!r:.80}.{known} To import one, write module:name or "
            "file.py:name."
        )
    return imported(node)


def _adjusted(found: Json) -> Any:
    given = found.pop("python")
    if not isinstance(given, Tool):
        return tool(given, **found) if found else given
    # What the file leaves out stays as the decorator set it, the risk above all.
    wording = {key: text for key in ("name", "description") if (text := found.pop(key, None))}
    if "name" in wording:
        wording["name"] = tool(lambda: None, name=wording["name"]).name
    return replace(given, spec=replace(given.spec, **wording), **found)


def _public(node: Node) -> Json:
    for name, value in node.value.items():
        if fold(name).endswith(_SECRET_HEADERS):
            raise value.mistake(
                "A secret does not belong in a file. Put it in an environment variable, and name "
                "that under pass_env, api_key_env or headers_env."
            )
    return mapping_of(TEXT)(node)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class _KeylessServer(MCPServer):
    """As with a model, a missing key stops a run and not the reading of the file."""

    problem: str = field(kw_only=True)

    async def _connect(self, stack: object) -> Any:
        raise ConfigError(self.problem)


def _server(node: Node) -> Any:
    found = _mcp()(node)
    target = found.pop("mcp")
    if not isinstance(target, str):
        found.setdefault("cwd", node.file.parent.absolute())
    elif not target.startswith(("http://", "https://")):
        raise node.mistake("Give mcp a URL, or a command as a list: [python, server.py].")
    env, headers, bearer = (
        found.pop(key, None) for key in ("pass_env", "headers_env", "api_key_env")
    )
    server = MCPServer(target, **found)
    try:
        env = {variable.value: secret(variable) for variable in env or ()}
        headers = {name: secret(variable) for name, variable in (headers or {}).items()}
        headers |= {"Authorization": f"Bearer {secret(bearer)}"} if bearer else {}
    except ConfigError as error:
        return _KeylessServer(**vars(server), problem=str(error))
    for value in headers.values():
        keep_secret(value)
    return replace(
        server,
        env={**(server.env or {}), **env} or None,
        headers={**(server.headers or {}), **headers} or None,
    )


@cache
def _mcp() -> Kind:
    public = replace(mapping_of(TEXT), read=_public)
    more = {
        "mcp": either(TEXT, list_of(TEXT)).about("A URL, or a command as a list."),
        "allow": kinds.several(TEXT).about('The tools to offer; "*" for all.'),
        "risk": either(_RISK, mapping_of(_RISK)),
        "env": public,
        "headers": public,
        "pass_env": kinds.several(VARIABLE).about("Environment variables that a command gets."),
        "api_key_env": VARIABLE.about("The variable that holds a URL's bearer token."),
        "headers_env": mapping_of(VARIABLE).about("Headers, and the variables that hold them."),
    }
    return settings("an MCP server", MCPServer, more, omit=["target"], needs=["mcp"])


def _subagent(kind: Kind, node: Node) -> Agent:
    mentions = node.context.mentions
    count = len(mentions)
    agent: Agent = shared(node, kind)
    del mentions[count:]  # It is in a chat of its own.
    return agent


def _team(read_team: TeamReader, node: Node) -> Any:
    key = f"team {node.path().resolve()}"  # Read once, however many agents use it.
    if key not in node.context.built:
        node.context.built[key] = read_team(node.path(), node.context)
    return node.context.built[key]


def _delegate(key: str, kind: Kind) -> Kind:
    options = settings(f"a tool with {key}", Agent.as_tool, {key: kind}, omit=["self"], needs=[key])
    return options.then(lambda found: found.pop(key).as_tool(**found))


def _tool(agent: Kind, read_team: TeamReader) -> Kind:
    from .._memory._store import Memory

    function = Kind("a tool's name, or module:name", {"type": "string"}, _function)
    forms = {
        "python": settings(
            "a tool", tool, {"python": function}, omit=["function"], needs=["python"]
        ).then(_adjusted),
        "mcp": replace(_mcp(), read=_server),
        "agent": _delegate("agent", replace(agent, read=partial(_subagent, agent))),
        "team": _delegate("team", replace(kinds.PATH, read=partial(_team, read_team))),
        "memory": settings(
            "a memory's tools", Memory.tools, {"memory": MEMORY}, omit=["self"], needs=["memory"]
        ).then(lambda found: found.pop("memory").tools(**found)),
    }
    unknown = fields("a tool", dict.fromkeys(forms, kinds.DATA), ["python"])
    keyed = kinds.keyed(forms, unknown)
    return either(function, replace(keyed, schema={"anyOf": [f.schema for f in forms.values()]}))


def tools_kind(agent: Kind, read_team: TeamReader) -> Kind:
    """An agent's tools. One may be an agent or a team, so it is told how those are read."""
    tool = cache(partial(_tool, agent, read_team))
    return kinds.several(kinds.defined("tool", tool, "a tool", "scalar", "mapping"))
