"""The keys of a team, of its agents and of its phases."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

from .._config._agent import Agent, Human
from .._config._chat_config import ChatConfig, Escalate
from .._config._external import Check, External
from .._config._phase import Goto, Phase
from .._core._checks import did_you_mean, name_key
from .._core._errors import ConfigError
from .._core._events import USER
from .._core._model import Effort
from .._reading._verdicts import Verdicts
from . import _kinds as kinds
from . import _strategies as strategies
from ._code import imported
from ._kinds import BOOLEAN, NAME, NUMBER, TEXT, WHOLE, Json, Kind, either, fields, list_of, several
from ._models import MODEL
from ._nodes import Context, Node, fold
from ._parse import parse, text_of
from ._signatures import instance
from ._tools import MEMORY, tools_kind

VERSION = 1
MAX_NESTED = 8  # Files that use one another as tools.
_SUFFIXES = (".yaml", ".yml", ".json")


def _inline(node: Node) -> str:
    if re.fullmatch(r"\S{1,200}\.(md|txt)", node.value) and node.path().is_file():
        raise node.mistake(f"This is the name of a file. Write instructions_file: {node.value}")
    return TEXT(node)  # type: ignore[no-any-return]


def _prompt_file(node: Node) -> str:
    if not (text := text_of(node.path(), node.context)).strip():
        raise node.mistake(f"{node.path()} is empty. Write the instructions in it.")
    return text


def _instructions(description: str) -> dict[str, Kind]:
    return {
        "instructions": replace(TEXT, read=_inline).about(description),
        "instructions_file": replace(kinds.PATH, read=_prompt_file).about(
            "A UTF-8 file that holds the instructions, relative to this file."
        ),
    }


def _merged(found: Json) -> Json:
    if "instructions_file" in found:
        if "instructions" in found:
            raise ConfigError("There are both instructions and instructions_file. Keep one.")
        found["instructions"] = found.pop("instructions_file")
    return found


def _output_type(node: Node) -> Any:
    from .._reading._typed import Review

    if ":" in node.value:
        return imported(node)
    if fold(node.value) != "review":
        raise node.mistake(
            f"There is no output type {node.value!r:.80}. "
            f"{did_you_mean(node.value, ['review'])} For a "
            "pydantic model of your own, write module:name or file.py:name."
        )
    return Review


_TYPE = Kind("review or module:name", {"type": "string"}, _output_type)
AGENT = kinds.defined(
    "agent", lambda: _any_agent(), "an agent, as a mapping with a name", "mapping", "scalar"
)
_ASK = strategies.function("way to ask a person", "state")
_PAIR = fields("an example", {"prompt": TEXT, "reply": TEXT}, ["prompt", "reply"])
_COMMON = {
    "name": TEXT.about("Unique in the team, ignoring case."),
    "description": TEXT.about("What it is good for, for a selection that reads that."),
    "human": BOOLEAN.about("A person, not a model."),
}
_HUMAN_KEYS = _COMMON | {
    "ask": replace(
        _ASK, read=lambda node: Human.console if _is(node, "console") else _ASK(node)
    ).about("console, or a function of the state. Without it, the person's turn makes a run wait.")
}
_AGENT_KEYS = _COMMON | {
    **_instructions("The agent's part of its system prompt."),
    "model": MODEL,
    "examples": list_of(
        either(_PAIR.then(lambda pair: (pair["prompt"], pair["reply"])), list_of(TEXT).then(tuple))
    ).about("Prompts and replies, shown before the history."),
    "cue": either(TEXT, kinds.PYTHON).about("A line that prompts each of its turns."),
    "temperature": NUMBER,
    "top_p": NUMBER,
    "effort": kinds.choice("effort", *get_args(Effort)).about("How hard its model reasons."),
    "max_tokens": WHOLE.about("The output cap of each reply."),
    "tools": tools_kind(AGENT, lambda path, context: read_team(path, context)),
    "max_tool_rounds": WHOLE.about("How often it may call tools within one turn."),
    "output_type": _TYPE.about("review, or a pydantic model as module:name."),
    "view": strategies.VIEW,
    "guards": strategies.GUARDS,
    "memory": MEMORY,
}


def _is(node: Node, word: str) -> bool:
    return node.shape == "scalar" and fold(node.value) == word


def _participant(cls: type[Agent], found: Json) -> Agent:
    found.pop("human", None)
    return cls(**_merged(found))


_HUMAN: Kind = fields("a human", _HUMAN_KEYS, ["name", "human"]).then(partial(_participant, Human))
_MODEL_AGENT: Kind = fields("an agent", _AGENT_KEYS, ["name"]).then(partial(_participant, Agent))


def _external(found: Json) -> Agent:
    given = found.pop("external")
    if isinstance(given, External):
        return given.replace(**_merged(found))
    return External(respond=given, **_merged(found))


_NAMED = {key: _COMMON[key] for key in ("name", "description")}
_FUNCTION = Kind("module:name", {"type": "string"}, imported)
_CHECK: Kind = fields(
    "a check", _NAMED | {"check": _FUNCTION.about("A function of the draft.")}, ["name", "check"]
).then(lambda found: Check(function=found.pop("check"), **found))
_EXTERNAL: Kind = fields(
    "an external agent",
    {
        **_NAMED,
        "external": _FUNCTION.about("A function of the turn, or an External."),
        **_instructions("Added to its prompt."),
        **{key: _AGENT_KEYS[key] for key in ("output_type", "view", "guards")},
    },
    ["name", "external"],
).then(_external)


def _any_agent() -> Kind:
    forms = [kind.schema for kind in (_MODEL_AGENT, _HUMAN, _CHECK, _EXTERNAL, TEXT)]
    return Kind("a mapping with a name", {"anyOf": forms}, _agent, ("mapping", "scalar"))


def _agent(node: Node) -> Agent:
    if node.shape == "scalar":
        if not node.value.lower().endswith(_SUFFIXES):
            raise node.mistake(
                f"{node.value!r:.80} is no agent. Write `- name: ...`, or name a YAML or JSON file."
            )
        return _agent_file(node.path(), node.context)
    for key, kind in (("check", _CHECK), ("external", _EXTERNAL)):
        if node.get(key):
            return kind(node)  # type: ignore[no-any-return]
    is_human = (flag := node.get("human")) and not flag.null and BOOLEAN(flag)
    return (_HUMAN if is_human else _MODEL_AGENT)(node)  # type: ignore[no-any-return]


def _agent_file(path: Path, context: Context) -> Agent:
    inner = _entered(path, context)
    return replace(AGENT, shapes=("mapping",))(_document(path, inner))  # type: ignore[no-any-return]


def _folder(node: Node) -> list[Agent]:
    folder = node.path()
    if not folder.is_dir():
        raise node.mistake(f"There is no folder {folder}. Give one, or a list of agents.")
    files = [folder / name for name in node.context.text(folder, _listing).splitlines()]
    files = [file for file in files if file.resolve() not in node.context.outer]
    if not files:
        raise node.mistake(f"{folder} holds no YAML or JSON file. Put one in for each agent.")
    return [_agent_file(file, node.context) for file in files]


def _listing(folder: Path) -> str:
    return "\n".join(
        file.name
        for file in sorted(folder.iterdir(), key=_natural)
        if file.suffix.lower() in _SUFFIXES and not file.name.startswith(".")
    )


def _natural(file: Path) -> list[Any]:
    parts = re.split("([0-9]+)", file.name.casefold())
    return [int(part) if at % 2 else part for at, part in enumerate(parts)]


def _agents(node: Node) -> list[Agent]:
    agents: dict[str, Agent] = {}
    for item in (item for item in node.value if not item.null):
        agent = AGENT(item)
        if agents.setdefault(name_key(agent.name), agent) is not agent:
            raise item.mistake(f"Two agents are named {agent.name!r}, ignoring case. Rename one.")
    if not agents:
        raise node.mistake("A team needs agents. Write `- name: ...` for each.")
    return list(agents.values())


_PHASE = fields(
    "a phase",
    {
        "name": TEXT,
        "agents": several(NAME).about("Who takes part, in order; by default everyone."),
        **_instructions("Added to the system prompts during the phase."),
        "selection": strategies.SELECTION,
        "termination": strategies.TERMINATION,
        "on_limit": either(
            kinds.choice("on_limit", "stop", "continue"),
            fields("on_limit", {"goto": TEXT, "times": kinds.WHOLE}, ["goto"]).then(
                lambda found: Goto(found["goto"], found.get("times"))
            ),
        ),
        "output_type": either(_TYPE, kinds.mapping_of(_TYPE)).about(
            "The type of its agents' replies during the phase: one for all, or by name."
        ),
    },
    ["name"],
).then(lambda found: Phase(**_merged(found)))

_ESCALATE = instance(Escalate, {"to": NAME})
_KEYS = {
    "schema_version": replace(WHOLE, schema={"const": VERSION}),
    "model": MODEL.about("For agents and strategies that have none; by default GROUPCHAT_MODEL."),
    "agents": either(
        replace(list_of(AGENT, "a list with `- name: ...` for each agent"), read=_agents),
        Kind("a folder with a file for each", {"type": "string"}, _folder),
    ),
    "drafter": several(NAME).about("Who writes; by default the first agent. [] is a discussion."),
    **_instructions("For every agent: a glossary, a house style, fixed facts."),
    "verdicts": instance(Verdicts).about("The words with which reviewers approve and object."),
    "selection": strategies.SELECTION.about("Who speaks next. In a list, the first opinion wins."),
    "termination": strategies.TERMINATION.about("When to stop. A list stops on any of its items."),
    "view": strategies.VIEW.about("What agents see of the history."),
    "phases": list_of(_PHASE),
    "summarizer": strategies.SUMMARIZER,
    "guards": strategies.GUARDS,
    "on_error": either(
        kinds.choice("on_error", "raise", "skip"),
        fields("on_error", {"escalate": either(NAME.then(Escalate), _ESCALATE)}, ["escalate"]).then(
            lambda found: found["escalate"]
        ),
    ).about("What a turn does whose model fails."),
    "tool_policy": strategies.function("tool policy", "call", "state"),
    "approver": strategies.function("tool approver", "call"),
}
TEAM = fields("a team", _KEYS, ["agents"])


def read_team(path: Path, context: Context) -> ChatConfig:
    """The chat that a file describes."""
    context = _entered(path, replace(context, mentions=[]))
    root = _document(path, context)
    version = root.get("schema_version")
    if version and not version.null and WHOLE(version) != VERSION:
        raise version.mistake(
            f"This groupchat reads version {VERSION}, not {version.value}. Upgrade it, or correct "
            "the number."
        )
    found = TEAM.then(_merged)(root)
    found.pop("schema_version", None)
    if context.model:
        found["model"] = context.model
    _check_mentions(context, found["agents"])
    if (folder := root.get("agents")) and folder.shape == "scalar":
        found["agents"] = _drafters_first(folder, found)
    try:
        return context.chat_class(**found)
    except Exception as error:
        with _key_at_fault(root, found, error).blamed():
            raise


def _entered(path: Path, context: Context) -> Context:
    if path.resolve() in context.outer:
        raise ConfigError(f"{path} uses itself. Break the circle.")
    if len(context.outer) >= MAX_NESTED:
        raise ConfigError(f"Files use one another more than {MAX_NESTED} deep. Flatten the team.")
    return replace(context, outer=(*context.outer, path.resolve()))


def _document(path: Path, context: Context) -> Node:
    """A file's root, less the keys that are for editors and for anchors."""
    root = parse(path, context)
    if root.shape != "mapping":
        return root
    own = [key for key in root.value if fold(key) != "$schema" and not key.lower().startswith("x-")]
    return replace(root, value={key: root.value[key] for key in own})


def _check_mentions(context: Context, agents: list[Agent]) -> None:
    """Refuse the name of an agent who is not there, at the line where it stands."""
    names = {name_key(agent.name): agent.name for agent in agents}
    for node in context.mentions:
        if (name := name_key(node.value)) not in names and name != USER:
            hint = " Several names go in a list: [A, B]." if "," in name else ""
            raise node.mistake(
                f"There is no agent {node.value!r:.80}. "
                f"{did_you_mean(fold(name), names.values())}{hint}"
            )


def _drafters_first(folder: Node, found: Json) -> list[Agent]:
    # Left to the alphabet, the Auditor would write and the Writer review.
    if "drafter" not in found and len(found["agents"]) > 1:
        raise folder.mistake(
            "A folder does not say who writes. Add `drafter: NAME`, or list the files in order."
        )
    drafters = {name_key(name) for name in found.get("drafter", ())}
    return sorted(found["agents"], key=lambda agent: name_key(agent.name) not in drafters)


def _key_at_fault(root: Node, found: Json, error: Exception) -> Node:
    """The key that brings about `error`, found by adding the keys one at a time."""
    keys = ["agents", *(key for key in _KEYS if key in found and key != "agents")]
    for count, key in enumerate(keys, 1):
        try:
            root.context.chat_class(**{name: found[name] for name in keys[:count]})
        except Exception as again:
            if str(again) == str(error):
                return root.get(key) or root
    return root
