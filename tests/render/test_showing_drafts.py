"""A drafter's note, the warnings about a result, and long documents, in every view."""

import io
import json
import re
from dataclasses import replace

import pytest
from cli.test_cli import groupchat

from groupchat import Agent, GroupChat, Message, Notice, Transcript
from groupchat._render._live import replay_to
from groupchat._render._streams import TAIL, _tail
from groupchat.strategies import MaxTurns
from groupchat.testing import ScriptedModel

LONG = "The Writer left out " + "a heading, " * 40 + "and Refunds."


class Screen(io.StringIO):
    def isatty(self):
        return True


def chat_of(*events):
    chat = GroupChat([Agent("Writer")], model=ScriptedModel(["-"]), termination=MaxTurns(1))
    start, task, *_, stop = chat.run("Go.").events
    return Transcript(replace(e, seq=at) for at, e in enumerate([start, task, *events, stop]))


@pytest.fixture
def saved(tmp_path):
    chat_of(
        Message("Writer", "The policy.", is_draft=True, note="I cut <b>it</b>."),
        Notice("removed", LONG, "Writer"),
        Notice("retry", "Busy.", "Writer"),
        Message("Writer", "It should stay."),
    ).save(tmp_path / "chat.jsonl")
    return str(tmp_path / "chat.jsonl")


def test_a_note_stands_apart_from_the_document(saved):
    shown, page = groupchat("show", saved).stdout, Transcript.load(saved).to_html()
    data = json.loads(groupchat("show", saved, "--json").stdout)

    assert "The policy.\n\n== Writer's note (not in the document)\nI cut <b>it</b>." in shown
    assert "== 2. Writer [no new draft]" in shown and "== Document\nThe policy.\n\n" in shown
    (note,) = re.findall(r"(?s)<aside.*?</aside>", page)
    assert "I cut &lt;b&gt;it" in note and "The policy." not in note
    assert (data["output"], data["note"]) == ("The policy.", "I cut <b>it</b>.")


def test_a_warning_is_repeated_whole_beside_the_result(saved):
    chat, line = Transcript.load(saved), f"Removed from the document (Writer): {LONG}"
    document = groupchat("show", saved, "--document")

    assert line in groupchat("show", saved).stdout.partition("== Result")[2]
    assert line in chat.to_html().partition('class="gc-turn"')[0]
    assert (document.stdout, document.stderr) == ("The policy.\n", f"Warning: {line}\n")
    (warning,) = json.loads(groupchat("show", saved, "--json").stdout)["warnings"]
    assert (warning["kind"], chat.warnings[0].detail) == ("removed", LONG)
    assert repr(chat).endswith(", 1 warning>")


def test_a_document_of_20000_words_is_laid_out_as_markdown():
    section = "## Section\n\n**Bold** " + "considerable " * 498 + "\n\n"
    chat, screen = chat_of(Message("Writer", section * 40, is_draft=True)), Screen()
    replay_to(chat.events, screen)
    for shown in (chat.to_html(), chat._repr_html_(), screen.getvalue()):
        assert "Bold" in shown and "**Bold**" not in shown


@pytest.mark.parametrize(
    "opening, fence", [("~~~\n", "~~~\n"), ("````\n```\n", "````\n"), ("Type ``` there.\n", "")]
)
def test_the_end_of_a_long_reply_stays_in_its_code_block(opening, fence):
    assert _tail(opening + "line\n" * TAIL).startswith(f"{fence}line\n")


def test_the_starter_team_has_room_for_four_rounds_on_3000_words(tmp_path):
    def script(request):
        if request.system.startswith("You are Writer"):
            return document.replace("any time", f"desk {next(versions)}")
        return "This paragraph is unclear. " * 75 + "\nREVISE"

    document = "Customers may request their records at any time, without charge. " * 300
    versions = iter(range(10))
    groupchat("init", str(tmp_path), "--model", "openai:fake")
    file = tmp_path / "team.yaml"
    file.write_text(file.read_text().replace("- stalled", ""))  # These reviews never change.
    model = ScriptedModel(script)
    model.max_output_tokens = 16_000
    chat = GroupChat.from_file(file).replace(model=model)
    result = chat.run("Revise it.", draft=document)
    assert (result.stop.reason, len(result.drafts)) == ("max_turns", 5)
