"""`groupchat init`."""

from __future__ import annotations

import json
import os
import re
import shlex
from pathlib import Path

import click

from .._agent import check_model
from .._errors import ConfigError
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
  - max_turns: 9
  - token_budget: {budget}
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
_SMALL_AGENTS = """\
  - name: Writer # The first agent writes the document.
    instructions: Use only the given facts, in plain words. Reply with the announcement only.
    cue: Write the whole announcement. Add any sentence that the Reviewer asked for.
    temperature: 0.3
    max_tokens: 200

  # The small local model can answer only a narrow question, and needs examples of the answer.
  # `groupchat init other.yaml --model openai:NAME` writes a team for a capable model.
  - name: Reviewer
    instructions: An announcement must thank the reader.
    cue: Does the word "thank" appear in this draft?
    view: {window: 1}
    temperature: 0
    max_tokens: 60
    examples:
"""
_EXAMPLE = """\
      - prompt: |-
          Announce {0}.

          <turn from="Writer">
          {0} {1}
          </turn>

          Does the word "thank" appear in this draft?
        reply: |-
          {2}
          {3}
"""
_EXAMPLES = (
    ("Snapo", "edits photos. Thank you.", 'Yes, "Thank you."', "APPROVED"),
    ("Fitly", "is a running app. It launches on 5 May.", 'No. Add "Thank you."', "REVISE"),
    ("Mailo", "sorts email. We thank our testers.", 'Yes, "We thank our testers."', "APPROVED"),
    ("Tunely", "plays music offline. It starts on 9 June.", 'No. Add "Thank you."', "REVISE"),
)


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
    examples = "".join(_EXAMPLE.format(*example) for example in _EXAMPLES)
    text = _TEAM.format(
        model=model if re.fullmatch(r"[\w./:-]*\w", model) else json.dumps(model),
        agents=_SMALL_AGENTS + examples if small else _AGENTS,
        approved="{times: 1, instruct: false}" if small else "{times: 2}",
        budget=8_000 if small else 30_000,
    )
    if path.suffix.lower() == ".json":
        import yaml

        text = json.dumps(yaml.safe_load(text), indent=2) + "\n"
    if os.path.lexists(path):
        raise ConfigError(f"{path} exists already. Give another path: groupchat init PATH")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise ConfigError(f"{path} cannot be written: {error.strerror}.") from None
    say(f'Wrote {path}. Try it:\n  groupchat run {shlex.quote(str(path))} "{_TASK}"')
    if small:
        say("The local model needs no key. Its first run downloads 3.4 GB.")
