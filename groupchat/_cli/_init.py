"""`groupchat init`."""

import json
import os
import re
import shlex
from pathlib import Path

import click

from .._config._agent import check_model
from .._core._errors import ConfigError
from .._core._output_files import write_file
from ._shared import PATH, say

_TASK = "Announce in two sentences that our library opens on Sundays from 3 March."
_TEAM = """\
# A groupchat team. `groupchat check` on this file prints the prompts that it makes.
schema_version: 1
model: {model}

agents:
{agents}
selection: round_robin

termination: # The first of these ends the chat.
  - approved: {approved}
  - stalled # More rounds no longer help.
  - max_turns: 12
  - token_budget: 300000 # Room for four rounds on a document of 3,000 words.
"""
_AGENTS = """\
  - name: Writer # The first agent writes the document.
    instructions: Draft the document and revise it.
    temperature: 0.7

  - name: Reviewer
    instructions: Check logic, facts and clarity.
    temperature: 0.2

  - name: RiskAuditor
    instructions: Find overclaims and unsourced figures.
    temperature: 0.1
"""
_SMALL_AGENTS = r"""
  - name: Writer # The first agent writes the document.
    instructions: Use only the given facts, in plain words. Reply with the announcement only.
    cue: {python: "small_model.py:revise"}
    temperature: 0.3

  # The small local model can answer only a narrow question, and needs examples of the answer.
  # `groupchat init other.yaml --model openai:NAME` writes a team for a capable model.
  - name: Reviewer
    instructions: An announcement must thank the reader.
    cue: Does this draft say thank you?
    view: small_model.py:only_the_draft
    temperature: 0
    max_tokens: 60
    examples:
      - prompt: "Draft: Snapo edits photos. Thank you.\n\nDoes this draft say thank you?"
        reply: "Yes, \"Thank you.\"\nAPPROVED"
      - prompt: "Draft: Fitly launches on 5 May.\n\nDoes this draft say thank you?"
        reply: "No. Add \"Thank you.\"\nREVISE"
      - prompt: "Draft: Tunely plays music. It starts on 9 June.\n\nDoes this draft say thank you?"
        reply: "No. Add \"Thank you.\"\nREVISE"
      - prompt: "Draft: Mailo sorts email. We thank our testers.\n\nDoes this draft say thank you?"
        reply: "Yes, \"We thank our testers.\"\nAPPROVED"
""".removeprefix("\n")
# Shown the task and the discussion as well, the small model approves whatever it is given.
_SMALL_CODE = '''\
"""What a team needs on the small local model. A capable model needs neither function."""

from groupchat import Message


def only_the_draft(messages, agent):
    drafts = [message.text for message in messages if message.is_draft]
    return [Message("user", f"Draft: {drafts[-1]}")] if drafts else messages


def revise(state):
    if state.last is None or state.last.verdict != "revise":
        return ""
    fix = state.last.text.removeprefix("No.").removesuffix("REVISE").strip()
    return f"Write the whole announcement again. {fix}"
'''


@click.command("init")
@click.argument("path", type=PATH, default="team.yaml")
@click.option(
    "--model", metavar="MODEL", help="The team's model.  [default: GROUPCHAT_MODEL, else local]"
)
def command(path: Path, model: str | None) -> None:
    """Write a starter team to PATH, by default team.yaml. No file is replaced."""
    model = (model or os.environ.get("GROUPCHAT_MODEL", "")).strip() or "local"
    check_model("The model", model)
    if path.is_dir() or not path.suffix:
        path /= "team.yaml"
    small = model.casefold() == "local"
    text = _TEAM.format(
        model=model if re.fullmatch(r"[\w./:-]*\w", model) else json.dumps(model),
        agents=_SMALL_AGENTS if small else _AGENTS,
        approved="{times: 1, instruct: false}" if small else "{times: 2}",
    )
    if path.suffix.lower() == ".json":
        import yaml

        text = json.dumps(yaml.safe_load(text), indent=2) + "\n"
    files, code = {path: text}, path.with_name("small_model.py")
    if small and not (code.is_file() and code.read_bytes() == _SMALL_CODE.encode()):
        files[code] = _SMALL_CODE
    for file in filter(os.path.lexists, files):
        raise ConfigError(f"{file} exists already. Give another path: groupchat init FOLDER")
    for file, content in reversed(files.items()):  # The team last: it needs the code.
        write_file(file, [content.encode()], None)
    say(f"Wrote {' and '.join(map(str, files))}. Try it:")
    say(f'  groupchat run {shlex.quote(str(path))} "{_TASK}"')
    if small:
        say("The local model needs no key. Its first run downloads 3.4 GB.")
        say("It is too small for a real review, and on other tasks it may approve wrongly.")
