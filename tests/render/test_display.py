"""`show=True` in a pipe and in a terminal."""

import asyncio
import io
import re

import pytest

from groupchat import (
    Agent,
    ChatError,
    GroupChat,
    Human,
    ModelError,
    Phase,
    Price,
    Reply,
    ToolCall,
    Transcript,
    Usage,
    tool,
)
from groupchat._core._record import Record
from groupchat._render._live import Display, replay_to
from groupchat.strategies import Approved, MaxTurns, ParallelReview, TokenBudget
from groupchat.testing import ScriptedModel

# What rich itself writes: colours, hiding the cursor, moving up and erasing a line.
OWN_CODES = re.compile(r"\x1b\[(?:[\d;]*m|\?25[lh]|1A|2K)|\r")
HOSTILE = (
    "\x1b]0;title\x07 \x1b[2J \x9b2J \x08 a\rb \u202e \ud800 [red]red[/red] [/oops] &#13; "
    "[link](https://example.com) <https://example.com/%1b%5b2J> <div>kept</div> é"
)


class Screen(io.TextIOWrapper):
    def __init__(self, tty, encoding="utf-8"):
        super().__init__(io.BytesIO(), encoding=encoding, newline="", write_through=True)
        self.tty = tty

    def isatty(self):
        return self.tty

    @property
    def written(self):
        return self.buffer.getvalue().decode(self.encoding)

    @property
    def text(self):
        return OWN_CODES.sub("", self.written)

    @property
    def redrawing(self):
        return self.written.rfind("\x1b[?25l") > self.written.rfind("\x1b[?25h")

    async def shows(self, text):
        async with asyncio.timeout(20):
            while text not in self.text:
                await asyncio.sleep(0.01)


@pytest.fixture
def screen(monkeypatch):
    def attach(tty=True, encoding="utf-8"):
        for name, value in {"TERM": "xterm-256color", "COLUMNS": "200", "LINES": "30"}.items():
            monkeypatch.setenv(name, value)
        for name in ("NO_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE", "FORCE_COLOR"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setattr("sys.stdout", stream := Screen(tty, encoding))
        return stream

    return attach


def pair(replies, price=None, **options):
    options.setdefault("termination", MaxTurns(len(replies)))
    model = ScriptedModel(replies, price=price)
    return GroupChat([Agent("Writer"), Agent("Reviewer")], model=model, **options)


def test_piped_output_is_plain_text_turn_by_turn(capsys):
    replies = [Reply("# Hi\n\n*there*", Usage(100, 20)), Reply("APPROVED", Usage(200, 5))]
    termination = Approved(times=1) | TokenBudget(8000)

    pair(replies, Price(10, 20), termination=termination).run("Greet.", show=True)

    assert capsys.readouterr().out == (
        "== Task\nGreet.\n\n"
        "== 1. Writer [draft] (120 of 8,000 tokens, $0.0014)\n# Hi\n\n*there*\n\n"
        "== 2. Reviewer [approved] (325 of 8,000 tokens, $0.0035)\nAPPROVED\n\n"
        "== Document\n# Hi\n\n*there*\n\n"
        "== Result [Approved]\napproved by Reviewer\n\n"
        "Usage     Input  Cached  Output  Total     Cost\n"
        "Writer      100       0      20    120  $0.0014\n"
        "Reviewer    200       0       5    205  $0.0021\n"
        "Total       300       0      25    325  $0.0035\n"
    )


def test_a_piped_document_is_not_wrapped(capsys):
    document = "word " * 200 + "\n\tindented  twice"
    pair([document]).run("Write.", show=True)
    assert f"== Document\n{document}\n" in capsys.readouterr().out


@pytest.mark.parametrize("tty", [False, True])
def test_limits_cut_off_turns_estimates_and_unknown_prices_are_marked(screen, tty):
    out = screen(tty)
    pair(["Draft.", Reply("APPROVED but", truncated=True), ""]).run("Write.", show=True)

    for said in ("cut off", "blank", "Stopped at a limit (max_turns)", "unknown", "~ marks"):
        assert said in out.text
    assert "Approved" not in out.text and "$0" not in out.text


@pytest.mark.parametrize("encoding", ["utf-8", "ascii"])
@pytest.mark.parametrize("tty", [False, True])
def test_no_text_can_command_the_terminal_or_vanish(screen, tty, encoding):
    out = screen(tty, encoding)
    agent = Agent("[bold]\x1b[2J", model=ScriptedModel([f"- {HOSTILE}\n\n<!-- note -->"]))
    phases = [Phase("\x1b]0;phase\x07")]

    GroupChat([agent], phases=phases).run(HOSTILE, show=True)

    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]", out.text if tty else out.written)
    for kept in ("[red]red[/red]", "<div>kept</div>", "<!-- note -->", r"[bold]\x1b[2J", r"\ud800"):
        assert kept in out.text


def test_deeply_nested_and_very_long_replies_are_shown_whole(screen):
    out = screen()
    pair([">" * 150 + " bottom", Reply("x" * 60_000 + " end")]).run("Write.", show=True)
    assert "bottom" in out.text and " end" in out.text


async def test_parallel_speakers_stream_at_once_each_in_a_colour(screen):
    out = screen()

    def reviewer(name):
        async def reply(request):
            request.on_text(f"From **{name} so far**")
            await out.shows("Ann so far")
            await out.shows("Bob so far")
            return Reply("APPROVED")

        return Agent(name, model=ScriptedModel(reply))

    team = [Agent("Writer", model=ScriptedModel(["Draft."])), reviewer("Ann"), reviewer("Bob")]
    chat = GroupChat(team, selection=ParallelReview(), termination=Approved())

    assert (await chat.arun("Write.", show=True)).stop.reason == "approved"
    assert "**" not in out.text and not out.redrawing
    assert len(set(re.findall(r"\x1b\[([\d;]+)m▌ \d\. ", out.written))) == 3


async def test_a_retry_restarts_the_streamed_text(screen):
    out = screen()

    async def reply(request):
        if len(model.requests) == 1:
            request.on_text("A first attempt at it. ")
            raise ModelError("Overloaded.", kind="transient", retry_after=0)
        request.on_text("The second attempt at it.")
        await out.shows("The second attempt")
        return Reply("Done.")

    model = ScriptedModel(reply)
    await GroupChat([Agent("Writer", model=model)], termination=MaxTurns(1)).arun("Go.", show=True)

    assert "retry (Writer)" in out.text
    assert "at it. The second" not in out.text


def test_phases_summaries_tools_and_subagents_are_shown(capsys):
    helper = Agent("Finder", "Find facts.", model=ScriptedModel(["It is $4."]))
    call = ToolCall("1", "find", {"task": "Price?"})
    writer = ScriptedModel([Reply("", tool_calls=(call,)), "It costs $4."])
    chat = GroupChat(
        [
            Agent("Writer", model=writer, tools=[helper.as_tool("find")]),
            Agent("Reviewer", model=ScriptedModel(["Too long. " * 50, "APPROVED"])),
        ],
        phases=[Phase("draft"), Phase("audit", ["Reviewer"])],
        summarizer=lambda state: "All fine.",
    )

    saved = chat.run("Write.", show=True).summaries[0].tokens_saved

    out = capsys.readouterr().out
    assert 'Writer calls: find(task="Price?")' in out and "subagent Finder: It is $4." in out
    assert f"saves about {saved} tokens of history\nAll fine.\n\n== Phase: audit" in out


def test_nothing_is_redrawn_while_a_person_types(screen, monkeypatch):
    out, typed, seen = screen(), iter(["  ", "APPROVED"]), []

    def keyboard(prompt):
        seen.append((prompt, out.redrawing, "Current draft" in out.text))
        return next(typed)

    monkeypatch.setattr("builtins.input", keyboard)
    monkeypatch.setattr("sys.stderr", io.StringIO())
    team = [Agent("Writer", model=ScriptedModel(["Draft."])), Human("Editor", Human.console)]

    assert GroupChat(team, termination=Approved()).run("Go.", show=True).stop.reason == "approved"
    assert seen == [("Editor> ", False, True)] * 2


def test_nothing_is_redrawn_while_an_approver_is_asked(screen):
    out, seen = screen(), []

    @tool(risk="external")
    def publish() -> str:
        """Publish the draft."""
        return "Published."

    model = ScriptedModel([Reply("", tool_calls=(ToolCall("1", "publish", {}),)), "Done."])
    GroupChat(
        [Agent("Writer", model=model, tools=[publish])],
        approver=lambda call: seen.append(out.redrawing) or True,
        termination=MaxTurns(1),
    ).run("Go.", show=True)

    assert seen == [False] and "publish returns: Published." in out.text


def test_a_console_with_no_input_says_what_to_do(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO())
    with pytest.raises(ChatError, match="input closed"):
        GroupChat([Human("Editor", Human.console)]).run("Go.")


def test_a_wait_and_its_resumption_are_shown(capsys):
    team = [Agent("Writer", model=ScriptedModel(["Draft."])), Human("Editor")]
    chat = GroupChat(team, termination=Approved())

    chat.run(resume=chat.run("Go.", show=True), answer="APPROVED", show=True)

    out = capsys.readouterr().out
    assert "[Waiting (human)]\nwaiting for Editor" in out
    assert "== Resumed after 1 turn\n\n== 2. Editor [approved]" in out


def test_a_failure_is_shown_and_the_terminal_restored(screen):
    out = screen()
    with pytest.raises(ChatError):
        pair(["Draft.", RuntimeError("Broken.")]).run("Go.", show=True)
    assert "Failed" in out.text and "Broken." in out.text and not out.redrawing


def test_a_record_prints_as_it_was_shown_live(capsys):
    result = pair(["Draft.", "REVISE", "Better."]).run("Go.", show=True)
    replayed, fed, record = io.StringIO(), io.StringIO(), Record()

    replay_to(result.events, replayed)
    with Display(record, fed, document=False) as display:
        for event in result.events:
            record.append(event)
            display(event)

    assert replayed.getvalue() == capsys.readouterr().out
    assert fed.getvalue() == replayed.getvalue().replace("== Document\nBetter.\n\n", "")


def test_a_record_with_no_stop_says_so(capsys):
    replay_to(Transcript().events)
    assert "Not stopped" in capsys.readouterr().out
