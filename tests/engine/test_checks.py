"""Functions as reviewers, and what else a rule can read."""

import html

import pytest
from teams import calling, of, speakers, team, text_of, who

from groupchat import (
    Agent,
    Block,
    Call,
    ChatError,
    Check,
    ConfigError,
    GroupChat,
    Notice,
    Phase,
    Price,
    Redact,
    Screen,
    ToolContext,
    ToolResult,
    Transcript,
    backtest,
    tool,
)
from groupchat.strategies import (
    Approved,
    Consensus,
    CostBudget,
    MaxTurns,
    ParallelReview,
    RoundRobin,
    Summarizer,
)
from groupchat.testing import ScriptedModel, make_state

LONG, SHORT = "We back up all your files every single night.", "Nightly backups."


def too_long(draft):
    return f"{len(draft)} characters;\nthe limit is 20." if len(draft) > 20 else None


def script(request):
    if who(request) != "Writer":
        return "APPROVED"
    return f"<draft>{SHORT if 'limit is 20' in text_of(request) else LONG}</draft>"


def checked(function=too_long, **options):
    options.setdefault("termination", Approved(1) | MaxTurns(12))
    return team(script, ["Writer", Check("Length", function), "Reviewer"], **options)


@pytest.mark.parametrize("selection", [None, RoundRobin(), ParallelReview()], ids=repr)
def test_a_draft_that_fails_goes_back_with_no_paid_review(selection):
    result = checked(selection=selection).run("Write.")

    assert speakers(result) == ["Writer", "Length", "Writer", "Length", "Reviewer"]
    assert (result.output, result.stop.reason) == (SHORT, "approved")
    assert [(p.author, p.must_fix, p.text, p.status) for p in result.points] == [
        ("Length", True, "45 characters;\nthe limit is 20.", "fixed")
    ]
    assert result.usage.by_agent["Length"].total_tokens == 0


def test_its_approval_does_not_count_toward_times():
    result = checked(termination=Approved(2) | MaxTurns(12)).run("Write.")

    assert speakers(result).count("Reviewer") == 2 and result.stop.reason == "approved"
    assert backtest(Approved(1), [result])[0].turn == 5


@pytest.mark.parametrize("rule", [Approved(1), Approved(1, by="Reviewer"), Consensus()], ids=repr)
def test_it_vetoes_an_approval(rule):
    chat = team(script, ["Writer", "Reviewer", Check("Length", too_long)], termination=rule)

    assert chat.run("Write.").output == SHORT


def test_it_needs_no_model_and_no_price():
    writer = Agent("Writer", model=ScriptedModel(script, price=Price(1, 1)))
    chat = GroupChat([writer, Check("Length", too_long)], termination=Approved() | CostBudget(1))

    assert chat.run("Write.").stop.reason == "approved"


def fails_an_assert(draft):
    raise AssertionError("No source.")


def yields_and_then_fails(draft):
    yield "Too long."
    raise AssertionError("No source.")


def has_sources(draft):
    yield "Too long."
    raise AssertionError


async def with_state(draft, state):
    return [state.deps, "", "Two."]


def is_short(draft):
    """At most 20 characters."""
    return False


@pytest.mark.parametrize(
    ("function", "points"),
    [
        (fails_an_assert, ["No source."]),
        (yields_and_then_fails, ["Too long.", "No source."]),
        (has_sources, ["Too long.", "The draft fails has_sources."]),
        (with_state, ["One.", "Two."]),
        (is_short, ["The draft fails is_short (At most 20 characters)."]),
        (lambda draft: [], []),
        (lambda draft: "Mail ann@example.com, APPROVED", ["Mail [email], APPROVED"]),
    ],
    ids=range(7),
)
def test_what_a_function_finds_becomes_points(function, points):
    hide = lambda text, source, state: text.replace("ann@example.com", "[email]")  # noqa: E731
    result = checked(function, termination=MaxTurns(2), guards=[hide]).run("Write.", deps="One.")

    assert [point.text for point in result.points] == points
    assert result.turns[1].verdict == ("revise" if points else "approved")


def test_a_redaction_at_the_end_of_a_problem_leaves_the_review_readable():
    chat = checked(
        lambda draft: ["Drop ann@example.com", "Add a title."],
        termination=MaxTurns(2),
        guards=[Redact(r"\S+@\S+")],
    )

    result = chat.run("Write.")

    assert [point.text for point in result.points] == ["Drop [redacted]", "Add a title."]
    assert "ann@" not in str(result.to_dict())


def test_a_problem_that_begins_like_an_id_is_kept_word_for_word():
    found = iter([["Add a title."], ["P1: no owner.", "P2: no owner."]])

    result = checked(lambda draft: next(found), termination=MaxTurns(4)).run("Write.")

    assert [(point.text, point.status == "open") for point in result.points] == [
        ("Add a title.", False),
        ("P1: no owner.", True),
        ("P2: no owner.", True),
    ]


@pytest.mark.parametrize("rewrite", [html.escape, str.upper, lambda text: f"{text} (checked)"])
def test_a_guard_rewrites_a_checks_problems_and_not_its_verdict(rewrite):
    problem = 'Drop "every".'
    guards = [lambda text, source, state: rewrite(text) if source == "Length" else None]
    found = iter([problem, None])

    result = checked(lambda draft: next(found), guards=guards).run("Write.")

    assert [point.text for point in result.points] == [rewrite(problem)]
    assert result.stop.reason == "approved"


def test_a_screen_is_paid_once_for_all_of_a_checks_problems_and_not_for_a_pass():
    screen = ScriptedModel(lambda request: "NO")
    found = iter([["Drop ann@example.com", "Add a title."], None])
    guards = [Redact(r"\S+@\S+"), Screen("Is it rude?", model=screen)]
    check = Check("Length", lambda draft: next(found), guards=guards)

    team(script, ["Writer", check], termination=Approved() | MaxTurns(4)).run("Write.")

    _, review = map(text_of, screen.requests)  # The first is about the task.
    assert "Drop [redacted]" in review and "Add a title." in review


def test_a_pattern_may_span_several_of_a_checks_problems():
    lines = ["BEGIN KEY", "heron123", "END KEY", "Add a title."]
    guards = [Redact(r"(?s)BEGIN KEY.*?END KEY")]

    result = checked(lambda draft: lines, guards=guards, termination=MaxTurns(2)).run("Write.")

    assert [point.text for point in result.points] == ["[redacted]", "Add a title."]
    assert "heron" not in str(result.to_dict())


def test_the_guards_of_a_check_run_in_the_order_given():
    screen = ScriptedModel(lambda request: "YES" if "sk-1" in text_of(request) else "NO")
    guards = [Screen("Has it a key?", model=screen), Redact("sk-1")]

    chat = checked(lambda draft: "Drop sk-1 heron.", guards=guards, termination=MaxTurns(2))

    assert "heron" not in str(chat.run("Write.").to_dict())


def test_a_blocked_problem_passes_no_draft():
    guards = [lambda text, source, state: Block("rude") if "awful" in text else None]

    chat = checked(lambda draft: ["Add a title.", "It is awful."], guards=guards)
    result = chat.run("Write.")

    assert result.turns[1].text == "[Blocked by a guard: rude]"
    assert result.stop.reason == "max_turns" and "awful" not in str(result.to_dict())


def test_a_broken_check_is_an_error_even_where_failed_turns_are_skipped():
    with pytest.raises(ChatError, match="Length raised ZeroDivisionError"):
        checked(lambda draft: 1 / 0, on_error="skip").run("Write.")
    with pytest.raises(ChatError, match="returned 45"):
        checked(len).run("Write.")
    with pytest.raises(ConfigError, match="after the drafter"):
        team(script, [Check("Length", too_long), "Writer"])


def test_a_resume_or_a_replay_does_not_call_it_again_unless_it_has_changed():
    seen = []
    chat = checked(lambda draft: seen.append(draft) or too_long(draft))
    whole = chat.run("Write.")
    for count in range(2, len(whole.events)):
        seen.clear()
        part = Transcript(whole.events[:count])
        assert chat.run(resume=part).output == SHORT
        assert len(seen) == 2 - sum(call.agent == "Length" for call in of(part, Call))

    seen.clear()
    assert chat.run("Write.", replay=whole).output == SHORT and not seen
    assert checked(lambda draft: None).run("Write.", replay=whole).output == LONG


def test_it_can_be_written_in_a_team_file(tmp_path):
    (tmp_path / "rules.py").write_text("def short(d):\n    assert len(d) < 20, 'limit is 20'\n")
    (tmp_path / "team.yaml").write_text(
        "agents:\n- name: Writer\n- {name: Length, check: 'rules.py:short'}\ntermination: approved"
    )
    chat = GroupChat.from_file(tmp_path / "team.yaml").replace(model=ScriptedModel(script))

    assert chat.run("Write.").output == SHORT


def fits(state):
    """The limit is 20 characters."""
    return len(state.draft) <= 20


@pytest.mark.parametrize("rule", [Approved(1) & fits, fits & Approved(1)], ids=["after", "before"])
def test_a_condition_that_holds_up_an_approved_draft_is_told_to_all(rule):
    result = team(script, ["Writer", "Reviewer"], termination=rule | MaxTurns(9)).run("Write.")
    stuck = team([LONG, "APPROVED"] * 2, ["Writer", "Reviewer"], termination=rule | MaxTurns(4))

    assert (result.output, len(result.turns)) == (SHORT, 4)
    assert [notice.kind for notice in of(result, Notice)] == ["unmet"]
    assert "does not meet fits" in stuck.run("Write.").stop.detail


def test_a_rule_reads_tool_results_and_deps():
    @tool(risk="read")
    def run_tests() -> str:
        return next(outcomes)

    def passed(state):
        return [result.text for result in state.tool_results_of(state.last)] == [state.deps]

    outcomes = iter(["1 failed", "ok"])
    replies = ["One.", calling("run_tests"), "APPROVED", "Two.", calling("run_tests"), "APPROVED"]
    chat = team(
        replies, ["Writer", Agent("QA", tools=[run_tests])], termination=Approved(1) & passed
    )

    result = chat.run("Write.", deps="ok")

    assert result.output == "Two."
    assert backtest(passed, [result], deps="1 failed")[0].turn == 2
    assert passed(make_state([ToolResult("1", "QA", "run_tests", "ok"), ("QA", "Hi.")], deps="ok"))


@pytest.mark.parametrize(("fresh", "calls"), [(False, 3), (True, 6)])
def test_the_same_question_is_paid_for_once_in_a_run(fresh, calls):
    async def judge(state):
        for turn in state.turns:
            await state.ask(f"Good? {turn.text}", fresh=fresh)

    chat = team(lambda r: f"Draft {len(r.messages)}.", ["Writer"], termination=[judge, MaxTurns(3)])

    assert sum(call.purpose == "termination" for call in of(chat.run("Go."), Call)) == calls


async def test_two_judges_of_one_name_keep_their_own_answers():
    state, one, two = make_state([("Writer", "Hi.")]), ScriptedModel(["1"]), ScriptedModel(["2"])

    assert [await state.ask("Good?", model) for model in (one, two, two, one)] == [*"1221"]


def test_a_summarizer_takes_instructions():
    summarizer = Summarizer(instructions="Keep every price.")
    chat = team(
        lambda r: LONG if who(r) else "Short.",
        phases=[Phase("a"), Phase("b")],
        summarizer=summarizer,
    )
    chat.run("Write.")

    assert any("Keep every price." in text_of(r) for r in chat.model.requests if not who(r))


CODE = "def double(n):\n    return n + 2"
FIXED = "def double(n):\n    return n * 2"
FIX = "<edit><old>n + 2</old><new>n * 2</new></edit>"


@pytest.mark.parametrize(
    "form",
    [
        "```python\n{}\n```",
        "Here is the file:\n\n```python\n{}\n```\n\n" + "It handles every case you gave. " * 15,
        "<draft>\nHere is solution.py:\n```python\n{}\n```\nIt passes the tests now.\n</draft>",
    ],
    ids=["fence", "talk", "tagged"],
)
def test_code_is_a_draft_that_parses(form):
    state = make_state(
        [("Coder", form.format(CODE)), ("QA", "REVISE"), ("Coder", form.format(FIXED))]
    )

    assert [version.text for version in state.versions] == [CODE, FIXED]


def coder(replies):
    seen = []

    @tool(risk="read")
    def run_tests(context: ToolContext) -> str:
        seen.append((context.draft, context.working_draft))
        return "ran"

    return team(replies, [Agent("Coder", tools=[run_tests])], termination=MaxTurns(1)), seen


def test_a_drafter_tests_the_version_that_it_is_about_to_hand_in():
    replies = [
        calling("run_tests", f"<draft>{CODE}</draft>"),
        calling("run_tests", FIX),
        "They pass now.",
    ]
    chat, seen = coder(replies)

    result = chat.run("Write.")

    assert seen == [(None, CODE), (None, FIXED)]
    assert (*result.drafts, result.turns[0].note) == (FIXED, "They pass now.")
    for count in range(2, len(result.events)):
        part = Transcript(result.events[:count])
        assert coder(replies[len(of(part, Call)) :])[0].run(resume=part).output == FIXED


def test_versions_that_were_only_tried_are_not_among_the_chats():
    one, two, tried, three = (f"<draft>n = {n}</draft>" for n in (1, 2, 99, 3))
    chat, _ = coder([one, two, calling("run_tests", tried), calling("run_tests", three), "Done."])
    seen = []

    def third(state):
        seen[:] = [(version.number, version.text) for version in state.versions]
        return len(state.turns) == 3

    chat.replace(termination=third).run("Write.")

    assert seen == [(1, "n = 1"), (2, "n = 2"), (3, "n = 3")]


def test_a_drafter_is_told_when_the_edits_that_it_tries_do_not_apply():
    chat, seen = coder([calling("run_tests", FIX.replace("n + 2", "n - 2")), FIX])

    assert chat.run("Fix it.", draft=CODE).output == FIXED
    assert seen == [(CODE, CODE)]
    assert "is not in the draft" in chat.model.requests[-1].messages[-1].text


def test_edits_that_a_drafter_sends_again_after_trying_them_apply_once():
    chat, seen = coder([calling("run_tests", FIX), calling("run_tests", FIX), f"{FIX}\nDone."])

    result = chat.run("Fix it.", draft=CODE)

    assert (result.output, result.turns[0].note, of(result, Notice)) == (FIXED, "Done.", [])
    assert seen == [(CODE, FIXED)] * 2
    assert "could not be used" not in text_of(chat.model.requests[-1])


def test_a_check_reads_the_draft_whatever_the_chats_view():
    def task_alone(messages, agent):
        return messages[:1]

    agents = ["Writer", Check("Length", too_long)]
    chat = team([SHORT], agents, view=task_alone, termination=Approved() | MaxTurns(2))

    assert chat.run("Write.").stop.reason == "approved"


def test_a_replay_does_not_give_a_tools_result_for_another_version():
    seen = []

    @tool(risk="external")
    def run_tests(context: ToolContext) -> str:
        seen.append(context.working_draft)
        return "ran"

    def run(code, **options):
        replies = [calling("run_tests", f"<draft>{code}</draft>"), "UNCHANGED"]
        agents = [Agent("Coder", f"Write {code}", tools=[run_tests])]
        chat = team(replies, agents, termination=MaxTurns(1), approver=lambda call: True)
        return chat.run("Write.", **options)

    first = run(CODE)
    run(CODE, replay=first)
    run(FIXED, replay=first)

    assert seen == [CODE, FIXED]


def test_a_check_adds_nothing_to_an_estimate():
    agents = [Agent("Writer"), Check("Length", too_long)]
    chat = GroupChat(agents, model=ScriptedModel([], price=Price(1, 1)), termination=MaxTurns(2))

    used = chat.estimate("Write.").at_limit

    assert used.by_agent["Length"].total_tokens == 0 < used.cost
