"""`groupchat check` and `groupchat schema`."""

from __future__ import annotations

import sys
from collections.abc import Collection
from pathlib import Path

import click

from .._chat import GroupChat
from .._config._agent import Agent, Human
from .._config._external import Check, External
from .._core._errors import ConfigError
from .._core._model import Request
from .._engine._models import check_models
from ._inputs import opening, task_options
from ._shared import PATH, emit, emit_json, load, model_option, say


@click.command("check")
@click.argument("team", type=PATH)
@click.argument("task", required=False)
@task_options
@model_option
@click.option("--quiet", "-q", is_flag=True, help="Validate, and print no prompts or costs.")
@click.option(
    "--live",
    is_flag=True,
    help="Make a few tiny, billed calls to each model, and report what works. Prints no prompts.",
)
@click.option("--diagram", is_flag=True, help="Print the team as a Mermaid flowchart, and no more.")
def command(
    team: Path,
    task: str | None,
    task_file: Path | None,
    draft: Path | None,
    files: tuple[Path, ...],
    model: str | None,
    quiet: bool,
    live: bool,
    diagram: bool,
) -> None:
    """Validate the file TEAM, and print each agent's first prompt for TASK and the likely cost.

    Without --live, no model is called and no key is needed. Python files that the team names are
    imported.
    """
    if live and diagram:
        raise click.UsageError("--live and --diagram are alternatives. Give one.")
    chat = load(team, model)
    if diagram:
        emit(chat.diagram())
        return
    task, options = opening(task, task_file, draft, files)
    task = "[The task]" if task is None else task
    requests = chat.preview(task, draft=options.get("draft"), files=files)
    lacking = _lacking(chat)
    if live:
        from ._check_live import check_live

        say(f"{team} is valid.")
        sys.exit(check_live(chat, _unused(chat, requests.values())))
    if not quiet:
        emit("\n\n".join(_section(chat, agent, requests.get(agent.name)) for agent in chat.agents))
        say("")
        try:
            say(str(chat.estimate(task, draft=options.get("draft"), files=files)))
        except ConfigError as error:  # A cue or a view may need real replies.
            say(f"There is no estimate of the cost: {error}")
        say("")
    say(f"{team} is valid.")
    if lacking:
        say(f"Before it can run: {lacking}")


def _unused(chat: GroupChat, requests: Collection[Request]) -> list[str]:
    """The live checks of features that the team does not use."""
    has_tools = any(agent.tools for agent in chat.agents) or any(one.tools for one in requests)
    is_typed = any(one.output_schema for one in requests)
    return ["tools"] * (not has_tools) + ["typed replies"] * (not is_typed)


def _lacking(chat: GroupChat) -> str:
    """What this computer lacks for a run, such as a key. That is no mistake in the file."""
    try:
        check_models(chat, keys=False)
    except ConfigError as error:
        if "has no model" not in str(error):
            raise
    try:
        check_models(chat)
    except ConfigError as error:
        return str(error)
    return ""


def _section(chat: GroupChat, agent: Agent, request: Request | None) -> str:
    facts = ["drafter"] * (agent.name in chat.drafters)
    if isinstance(agent, Human):
        return f"== {agent.name} ({', '.join([*facts, 'a person'])})"
    if isinstance(agent, Check):
        return f"== {agent.name} (a check)"
    if request is None:
        return f"== {agent.name} (in no phase)"
    if isinstance(agent, External):
        facts.append("external")
    elif model := agent.model or chat.model:
        facts.append(model if isinstance(model, str) else getattr(model, "name", repr(model)))
    for setting in ("temperature", "top_p", "effort", "max_tokens"):
        if (value := getattr(request, setting)) is not None:
            facts.append(f"{setting} {value}")
    lines = [f"== {agent.name}" + (f" ({', '.join(facts)})" if facts else "")]
    lines += ["-- system", request.system]
    for message in request.messages:
        attached = "".join(f" [{file.name}]" for file in message.files)
        lines += [f"-- {message.role}{attached}", message.text]
    tools = [f"{spec.name}: {spec.description}" for spec in request.tools]
    tools += [
        f"from an MCP server: {', '.join(t.allow)}" for t in agent.tools if hasattr(t, "allow")
    ]
    return "\n".join([*lines, *(["-- tools", *tools] if tools else [])])


@click.command("schema")
def schema() -> None:
    """Print the JSON Schema of team files, for editors."""
    from .._teamfile._schema import team_schema

    emit_json(team_schema())
