"""The output is the document, whatever a drafter writes around it or in its place."""

import json
from pathlib import Path

import pytest
from documents import (
    FIXED_FUNCTION,
    FUNCTION,
    POLICY,
    REVISED,
    ZH_POLICY,
    ZH_REVISED,
    section,
    tagged,
)
from pydantic import BaseModel
from teams import Streaming, calling, of, speakers, team, text_of

from groupchat import (
    Agent,
    Block,
    Call,
    ConfigError,
    Delta,
    GroupChat,
    Human,
    Message,
    Notice,
    Phase,
    Redact,
    Reply,
    Transcript,
)
from groupchat import strategies as s
from groupchat.testing import ScriptedModel

PAIR = ["Writer", "Reviewer"]
ARGUMENT = (
    "The ninety days come straight from our contract with the hosting vendor, and shortening them "
    "would put us in breach. Legal confirmed this last quarter. The audit schedule also depends on "
    "that period, so a change here would ripple through three other sections. On balance it is "
    "safer to leave the wording exactly as it stands today."
)
ZH_ARGUMENT = "九十天的期限来自我们与托管商签订的合同，缩短会构成违约，因此建议维持现有表述。"
SIX = "## 7. Training\n\nNew staff complete the retention course in their first month."


def revise(first, *replies, names=PAIR, **options):
    """The Writer sends `first`, is told to revise it, says `replies`, and is approved."""
    script = [first, "MUST: Check the period.\nREVISE", *replies, "APPROVED"]
    chat = team(script, names, termination=s.Approved(times=1) | s.MaxTurns(4), **options)
    result = chat.run("Write the policy.")
    assert len(chat.model.requests) == len(script)
    return result, chat.model.requests


def kinds(result):
    return [notice.kind for notice in of(result, Notice)]


@pytest.mark.parametrize(
    ("document", "reply"),
    [
        (POLICY, ARGUMENT),
        (POLICY, "Which period do you mean, the 90 days or the 6 months?"),
        (POLICY, "I have one doubt. Does the contract allow that?"),
        (POLICY, "## Response to the review\n\n" + ARGUMENT),
        (POLICY, tagged("I disagree with the reviewers, and kept the period.")),
        (ZH_POLICY, ZH_ARGUMENT),
        (ZH_POLICY, "您指的是哪一个期限？"),
        ("Backups run nightly.", "Should I mention the price?"),
        ("Backups run nightly.", "I disagree: the draft is accurate."),
        ("Backups run nightly.", "It stays UNCHANGED for now, sorry."),
    ],
    ids=lambda text: text[:20],
)
@pytest.mark.parametrize("answer", ["NOTE", "**Note.**", "UNCHANGED", "Well, as I was saying..."])
def test_an_argument_or_a_question_is_asked_about_and_never_the_output(document, reply, answer):
    result, requests = revise(document, reply, answer)

    assert (result.output, result.stop.reason) == (document, "approved")
    assert "DOCUMENT" in requests[3].messages[-1].text
    assert reply.replace("<draft>", "").split("\n</")[0].strip() in text_of(requests[4])
    assert "The draft did not change." in requests[4].messages[-1].text
    assert kinds(result) == ["unclear"] + ["kept_draft"] * answer.startswith("Well")


@pytest.mark.parametrize("document", [POLICY, "Backups run nightly."], ids=["long", "short"])
@pytest.mark.parametrize(
    "reply",
    [
        f"UNCHANGED\n\n{ARGUMENT}",
        f"{ARGUMENT}\n\nUNCHANGED",
        f"{ARGUMENT} UNCHANGED.",
        f"**Unchanged.** {ARGUMENT}",
        'UNCHANGED: "Backups run nightly." is accurate, but thank you for checking it so closely.',
        "<draft>UNCHANGED</draft>",
        f"{ARGUMENT}\n<draft>\nUNCHANGED\n</draft>",
        f"保持不变。\n{ZH_ARGUMENT}",
        f"{ZH_ARGUMENT}\nUNCHANGED",
        "APPROVED",
    ],
    ids=lambda text: text[:12] + text[-12:],
)
def test_unchanged_with_reasons_is_a_note_that_needs_no_question(document, reply):
    result, _ = revise(document, reply)

    assert (result.drafts, kinds(result)) == ((document,), [])
    assert "<draft>" not in result.turns[2].text


def test_once_a_drafter_has_used_tags_a_remark_needs_no_question_and_a_document_does():
    remark, _ = revise(tagged(POLICY), ARGUMENT)
    forgot, _ = revise(tagged(POLICY), REVISED, "DOCUMENT")

    assert (remark.output, remark.turns[2].text) == (POLICY, ARGUMENT)
    assert forgot.output == REVISED


FRAGMENTS = [
    (POLICY, f"[Sections 1-5 unchanged]\n\n{SIX}"),
    (POLICY, tagged(f"[Sections 1-5 unchanged]\n\n{SIX}")),
    (POLICY, f"Sections 1 to 5 remain the same.\n\n{SIX}"),
    (POLICY, tagged(REVISED.replace(section(POLICY, 5), "## 5. Deletion\n\n*(as before)*"))),
    (POLICY, REVISED.replace(section(POLICY, 1), "## 1. Scope (no changes)")),
    (POLICY, REVISED.split("## 5")[0] + "<!-- rest of the document -->"),
    (POLICY, tagged(REVISED.split("## 5")[0] + "...")),
    (ZH_POLICY, "# 数据保留政策\n\n（第一至四节保持不变）\n\n" + section(ZH_REVISED, 5)),
    (ZH_POLICY, tagged(ZH_REVISED.replace(section(ZH_POLICY, 3), "## 三、备份\n\n（略）"))),
    (FUNCTION, tagged("def mean(values):\n    assert values\n    # rest as before")),
    (FUNCTION, "def mean(values):\n    assert values\n    # ... existing code ..."),
]


@pytest.mark.parametrize(("document", "reply"), FRAGMENTS, ids=range(len(FRAGMENTS)))
def test_a_placeholder_is_never_accepted_and_the_whole_is_asked_for(document, reply):
    whole = document + "\n# The end"

    mended, requests = revise(document, reply, tagged(whole))
    plain, _ = revise(document, reply, whole)
    stubborn, _ = revise(document, reply, reply)
    insistent, _ = revise(document, reply, "DOCUMENT")

    assert mended.output == plain.output == whole
    assert "whole document" in requests[3].messages[-1].text
    for result in (stubborn, insistent):
        assert (result.drafts, kinds(result)) == ((document,), ["unclear", "kept_draft"])


def test_an_amendment_or_a_template_may_say_that_sections_are_unchanged():
    amendment = "# Amendment 1\n\n[Sections 1-5 unchanged]\n\nSection 6 is repealed."
    added = POLICY + "\n\nAll other terms remain unchanged."

    assert revise(amendment, tagged(amendment + " In full."))[0].output.endswith("In full.")
    assert revise(POLICY, added)[0].output == added


@pytest.mark.parametrize(
    "reply",
    [
        tagged(section(REVISED, 3)),
        tagged(SIX),
        section(REVISED, 3),
        "<draft>\n</draft>",
        f"<draft>\n{REVISED[:3000]}",
        tagged(REVISED) + "\nOr, shorter:\n" + tagged(REVISED[:5000]),
        tagged(REVISED) + "\n<edit><old>7 years</old><new>6 years</new></edit>",
    ],
    ids=["section", "new section", "bare section", "empty", "unclosed", "two", "edits"],
)
def test_a_part_or_faulty_tags_keep_the_draft_unless_the_drafter_mends_them(reply):
    assert revise(POLICY, reply, tagged(REVISED))[0].output == REVISED

    stubborn, _ = revise(POLICY, reply, reply)
    assert (stubborn.drafts, kinds(stubborn)) == ((POLICY,), ["unclear", "kept_draft"])


SHORT = "# Data retention policy\n\n" + POLICY.split("\n\n")[2]


@pytest.mark.parametrize(
    "replies",
    [
        [tagged("We keep records only as long as the law demands, and then purge them.")],
        [tagged(SHORT), "DOCUMENT"],
        [tagged(SHORT), tagged(SHORT)],
        [SHORT, "It is the DOCUMENT."],
    ],
)
def test_a_drafter_who_was_asked_to_cut_can(replies):
    assert len(revise(POLICY, *replies)[0].output.split()) < 100


CODE_INSIDE = REVISED + "\n\n```sh\npurge --days 30\n```\n\nRun it nightly."


@pytest.mark.parametrize(
    ("first", "reply", "output"),
    [
        (POLICY, "Here is the revised policy:\n\n```\n{}\n```\n\nChanges made: 30 days.", REVISED),
        (POLICY, "Changes made: 30 days.\n```markdown\n{}\n```", CODE_INSIDE),
        (POLICY, "~~~md\n{}\n~~~\nChanges made: 30 days.", REVISED),
        (POLICY, "Good point. Changes made: 30 days.\n\n---\n\n{}", REVISED),
        (POLICY, "Sure! Here's the new one:\n\n{}\n\n---\n\n**Changes made:**\n- 30 days", REVISED),
        (POLICY, "Changes made: 30 days. <draft>{}</draft> Is that all?", REVISED),
        (POLICY, "Changes made, in <draft> tags:\n<DRAFT>\n{}\n</DRAFT>", REVISED),
        (POLICY, "```xml\n<draft>\n{}\n</draft>\n```\nChanges made: 30 days.", REVISED),
        (POLICY, "<draft>\n```markdown\n{}\n```\n</draft>\nChanges made: 30 days.", REVISED),
        (POLICY, "<draft>\r\n{}\r\n</draft>\r\nChanges made: 30 days.", REVISED),
        (ZH_POLICY, "以下是修改后的政策：\n\n{}\n\n修改说明：Changes made", ZH_REVISED),
        (
            FUNCTION,
            "Changes made:\n```python\n{}\n```\nIt now refuses an empty list.",
            FIXED_FUNCTION,
        ),
    ],
    ids=lambda text: text[:14],
)
def test_a_wrapper_becomes_the_note_and_the_document_stands_alone(first, reply, output):
    result, requests = revise(first, reply.replace("{}", output))

    assert result.output == result.turns[2].text == output
    assert "Changes made" in result.turns[2].note and "Changes made" in text_of(requests[3])


@pytest.mark.parametrize(
    "reply",
    [
        "Here is the policy:\n\n{}\n\nLet me know if you would like any changes.",
        "Here is the policy:\n```\n{}\n```",
        "Certainly! Here is a first draft:\n{}",
    ],
)
def test_a_first_draft_is_unwrapped_too(reply):
    assert team([reply.format(POLICY)], termination=s.MaxTurns(1)).run("Write.").output == POLICY


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (
            "# Setup\n\n```sh\n" + "make step\n" * 40 + "```",
            "# Setup\n\n```sh\n" + "make all\n" * 40 + "```",
        ),
        ("# Averages\n" + FUNCTION, "import math\n\n# Averages\n" + FUNCTION),
        (POLICY, "---\ntitle: Policy\n---\n\n" + REVISED),
        ("Here is what to bring:\n\n- a pen", "Here is what to bring:\n\n- a pen\n- paper"),
    ],
    ids=["one big block", "an import", "front matter", "a list"],
)
def test_what_only_looks_like_a_wrapper_stays_in_the_document(first, second):
    assert revise(first, second)[0].drafts == (first, second)


MENTIONS = [
    "Put the text between <draft> and </draft>, and nothing else.",
    "Write `<draft>` first and `</draft>` last.",
    "```text\nA note.\n<draft>\nThe whole document.\n</draft>\n```",
    "<draft> opens it, and it ends with </draft>",
    "Write <draft>your text</draft> to mark it.",
    "    <draft>\n    Indented.\n    </draft>",
    "Use <edit><old>a</old><new>b</new></edit> for a small change.",
    "Text goes between <draft> and </draft>. Turns are in <turn> tags.",
]


@pytest.mark.parametrize("mention", MENTIONS)
@pytest.mark.parametrize("wrap", [tagged, str])
def test_a_document_that_mentions_the_tags_survives_whole(mention, wrap):
    first, second = (text.replace("## 2.", f"{mention}\n\n## 2.") for text in (POLICY, REVISED))

    assert revise(wrap(first), wrap(second))[0].drafts == (first, second)


def test_a_reviewers_tags_change_nothing():
    chat = team([POLICY, tagged("Mine.") + "\nREVISE", "APPROVED"], termination=s.MaxTurns(3))

    assert chat.run("Write.").drafts == (POLICY,)
    assert chat.model.requests[2].messages[-1].text.count("<draft>") == 1


@pytest.mark.parametrize("wrap", [tagged, str])
def test_reviewers_and_the_user_are_told_of_a_section_and_a_row_that_are_gone(wrap):
    cut = REVISED.replace(section(POLICY, 4) + "\n\n", "").replace("| Invoices | 7 years |\n", "")
    cut = cut.replace("## 5.", "## 4.").replace("## 6.", "## 5.")

    result, requests = revise(POLICY, wrap(cut))

    (notice,) = of(result, Notice)
    for told in (
        notice.detail,
        requests[3].messages[-1].text.partition("The current draft")[0].rpartition("<turn")[2],
    ):
        assert '"4. Backups"' in told and '"Invoices | 7 years"' in told
        assert "Deletion" not in told and "Access logs" not in told
    assert (result.output, notice.kind) == (cut, "removed")


def test_a_chinese_heading_that_is_gone_is_noticed_and_a_comment_in_code_is_not():
    cut = ZH_POLICY.replace(section(ZH_POLICY, 3) + "\n\n", "").replace("四、", "三、")

    assert of(revise(ZH_POLICY, cut)[0], Notice)[0].detail.endswith('the heading "三、备份".')
    assert kinds(revise(FUNCTION, FIXED_FUNCTION)[0]) == []


@pytest.mark.parametrize("reply", [FIXED_FUNCTION, f"Thanks!\n```python\n{FIXED_FUNCTION}\n```"])
def test_a_correction_after_one_approval_is_the_draft_and_needs_approving_afresh(reply):
    script = [FUNCTION, "APPROVED", reply, "APPROVED"]

    result = team(script, PAIR, termination=s.Approved() | s.MaxTurns(6)).run("Write.")

    assert (result.output, result.stop.reason) == (FIXED_FUNCTION, "approved")


def own_rule(state):
    return len(state.turns) > 2


@pytest.mark.parametrize("termination", [s.Rounds(3), own_rule, s.Approved(), None])
def test_every_chat_with_a_drafter_briefs_it_and_nobody_else(termination):
    requests = team([], termination=termination).preview("Write.")

    assert ["<draft>" in request.system for request in requests.values()] == [True, False, False]


def test_without_briefs_the_forms_are_read_all_the_same():
    chat = team(
        [tagged("Text.", "Hello."), "APPROVED"], PAIR, termination=s.Approved(1, instruct=False)
    )

    assert chat.run("Write.").output == "Text."
    assert "<draft>" not in chat.model.requests[0].system
    assert "<draft>" not in team([], drafter=()).preview("Talk.")["Writer"].system


def test_a_subagent_of_one_agent_gets_no_brief_and_no_question():
    inner = team(["Which region?"], ["Helper"], termination=s.Rounds(1))
    writer = Agent("Writer", tools=[inner.as_tool("help")])
    chat = team([calling("help", task="Ask."), "Done."], [writer], termination=s.Rounds(1))

    chat.run("Write.")

    assert "<draft>" not in inner.model.requests[0].system
    assert json.loads(chat.model.requests[1].messages[-1].text)["summary"] == "Which region?"


@pytest.mark.parametrize(
    ("reply", "output"),
    [
        ("Wholly new words?", "Wholly new words?"),
        ("UNCHANGED, the contract sets it.", POLICY),
        ("Thanks!", POLICY),
        (tagged(REVISED, "Fixed."), REVISED),
        (f"[Sections 1-5 unchanged]\n\n{SIX}", POLICY),
    ],
    ids=lambda text: text[:12],
)
def test_a_person_who_drafts_is_asked_no_questions(reply, output):
    says = iter([POLICY, reply])
    agents = [Human("Writer", lambda state: next(says)), "Reviewer"]

    result = team(["APPROVED"], agents, termination=s.MaxTurns(3)).run("Write.")

    assert result.output == output
    assert ("kept_draft" in kinds(result)) == reply.startswith("[")


def test_a_new_phase_or_a_follow_up_may_bring_another_document_but_not_an_argument():
    phases = [Phase("write", PAIR), Phase("sum up", "Writer")]
    summed = team([POLICY, "APPROVED", "Records are purged."], PAIR, phases=phases).run("Write.")
    argued = team([POLICY, "REVISE", ARGUMENT, "NOTE"], PAIR, phases=phases).run("Write.")
    followed = team([ZH_POLICY], termination=s.MaxTurns(1)).run("In Chinese.", resume=argued)

    assert (summed.output, argued.output) == ("Records are purged.", POLICY)
    assert followed.output == ZH_POLICY


def test_parallel_reviewers_all_see_the_note_and_approve_the_document():
    script = [POLICY, "REVISE", "REVISE", ARGUMENT, "NOTE", "APPROVED", "APPROVED"]
    chat = team(script, selection=s.ParallelReview(), termination=s.Approved())

    assert chat.run("Write.").output == POLICY
    assert all(ARGUMENT in text_of(request) for request in chat.model.requests[-2:])


@pytest.mark.parametrize("size", [1, 3, 7, 1000])
def test_deltas_carry_no_tags(size):
    reply = "I kept it.\n<draft>\nWrite `<draft>` if 1 <2.\n</draft>\nDone <dr"
    pieces = [reply[at : at + size] for at in range(0, len(reply), size)]

    stream = team(Streaming(pieces), termination=s.MaxTurns(1)).stream("Write.")
    shown = "".join(item.text for item in stream if isinstance(item, Delta))

    assert shown == "I kept it.\n\nWrite `<draft>` if 1 <2.\n\nDone <dr"
    assert stream.transcript.output == "Write `<draft>` if 1 <2."


def test_the_live_display_shows_the_note_and_no_tags(capsys):
    script = [tagged("Backups run.", "A first try."), "REVISE", "Why?", "NOTE"]

    team(script, PAIR, termination=s.MaxTurns(3)).run("Write.", show=True)

    shown = capsys.readouterr().out
    assert "A first try." in shown and "draft>" not in shown


class Letter(BaseModel):
    subject: str
    body: str


def test_a_typed_draft_is_shown_readably_and_stays_json_in_the_output():
    letter = Letter(subject="Größe", body='Dear all,\n\nWe say "hello".')
    chat = team(
        [letter.model_dump_json(), "APPROVED"],
        [Agent("Writer", output_type=Letter), "Reviewer"],
        termination=s.Approved(times=1),
    )

    assert Letter.model_validate_json(chat.run("Write.").output) == letter
    assert 'subject: Größe\nbody:\nDear all,\n\nWe say "hello".' in text_of(chat.model.requests[1])
    assert "<draft>" not in chat.model.requests[0].system


def no_promises(text, source, state):
    return Block("it promises too much") if "100%" in text else None


def test_a_drafter_whose_draft_is_blocked_is_told_why_and_answers_again_in_the_same_turn():
    script = [tagged("100% safe."), tagged("Encrypted."), "APPROVED"]
    chat = team(script, PAIR, guards=[no_promises], termination=s.Approved(times=1))

    result = chat.run("Write.")

    assert (result.output, speakers(result)) == ("Encrypted.", PAIR)
    assert "it promises too much" in text_of(chat.model.requests[1])
    assert "100%" not in json.dumps(result.to_dict())


@pytest.mark.parametrize("second", ["Still 100% safe.", OSError("down"), ""])
def test_a_blocked_turn_stands_if_the_second_try_is_no_better(second):
    chat = team(["100% safe.", second], PAIR, guards=[no_promises], termination=s.MaxTurns(1))

    (turn,) = chat.run("Write.").turns

    assert turn.text == "[Blocked by a guard: it promises too much]" and not turn.is_draft


def test_guards_see_the_document_alone_and_the_note_apart():
    seen = []
    guards = [lambda text, source, state: seen.append(text), Redact("90"), no_promises]
    reply = tagged("Kept 90 days.", "I left the 90.") + "\nIt is 100% done."

    (turn,) = team([reply], guards=guards, termination=s.MaxTurns(1)).run("Write.").turns

    assert seen == ["Write.", "Kept 90 days.", "I left the 90.", "It is 100% done."]
    assert (turn.text, turn.note) == ("Kept [redacted] days.", "I left the [redacted].")


@pytest.mark.parametrize("failure", [OSError("down"), Reply("DOCU", truncated=True)])
def test_a_question_that_fails_keeps_the_draft_and_says_so(failure):
    result, _ = revise(POLICY, ARGUMENT, failure)

    assert (result.output, kinds(result)) == (POLICY, ["unclear", "kept_draft"])


def test_a_question_is_logged_and_budgeted_like_any_call():
    whole, _ = revise(POLICY, ARGUMENT, "NOTE")
    budget = sum(call.usage.total_tokens for call in of(whole, Call)[:3]) + 2500
    chat = team([POLICY, "REVISE", ARGUMENT], PAIR, termination=s.TokenBudget(budget))

    result = chat.run("Write the policy.")

    assert [call.agent for call in of(whole, Call)][2:4] == ["Writer", "Writer"]
    assert (result.stop.reason, result.output) == ("token_budget", POLICY)
    assert result.turns[-1].text == ARGUMENT and result.usage.total_tokens <= budget


def test_a_cut_off_draft_stops_the_chat_with_the_cause_and_resuming_writes_it_again():
    chat = team([POLICY], [Agent("Writer", max_tokens=300), "Reviewer"], termination=s.Approved(1))

    stopped = chat.run("Write.")
    roomy = team([POLICY, "APPROVED"], PAIR, termination=s.Approved(1))

    assert (stopped.stop.reason, stopped.stop.status, stopped.output) == ("cut_off", "limit", None)
    assert "max_tokens" in stopped.stop.detail and len(chat.model.requests) == 1
    assert roomy.run(resume=stopped).output == POLICY
    assert text_of(roomy.model.requests[1]).count("Data retention policy") == 1


def test_a_draft_that_a_budget_or_a_server_cuts_off_names_that_cause():
    budget = team([POLICY], termination=s.Approved() | s.TokenBudget(1000)).run("Write.")
    rule = s.Approved() | s.TokenBudget(1_000_000)
    server = team([Reply("Half a dra", truncated=True)], termination=rule).run("Write.")

    assert budget.stop.reason == "token_budget" and "cut off" in budget.stop.detail
    assert server.stop.reason == "cut_off" and "model or server" in server.stop.detail


def test_a_reply_that_is_cut_off_after_its_document_is_a_draft():
    reply = Reply(tagged(POLICY) + "\nI also chan", truncated=True)

    assert team([reply], termination=s.MaxTurns(1)).run("Write.").output == POLICY


@pytest.mark.parametrize(
    ("selection", "order"),
    [
        (None, ["Reviewer", "RiskAuditor"]),
        (s.ParallelReview(), ["Reviewer", "RiskAuditor"]),
        (s.RoundRobin(["Reviewer", "Writer", "RiskAuditor"]), ["RiskAuditor", "Reviewer"]),
        (s.Rules(s.Rule("Writer", after="user")), ["Reviewer", "RiskAuditor"]),
    ],
)
def test_a_document_can_be_reviewed_first_and_then_the_drafter_is_not_paid(selection, order):
    chat = team(["APPROVED"] * 2, selection=selection, termination=s.Approved())

    result = chat.run("Check this.", draft=POLICY, review_first=True)

    assert (speakers(result), result.output) == (order, POLICY)
    assert (
        speakers(chat.replace(model=ScriptedModel(["APPROVED"] * 2)).run(resume=result.fork(0)))
        == order
    )


def test_reviewing_first_needs_a_document():
    with pytest.raises(ConfigError, match="Give a draft"):
        team([]).run("Check this.", review_first=True)


def test_a_draft_may_be_a_path_and_a_files_name_as_text_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("our policy").write_bytes("\ufeff# Café\r\n\r\nOpen daily.\r\n".encode())
    chat = team(["UNCHANGED"], termination=s.MaxTurns(1))

    for name in ("our policy", "docs/polcy.md"):
        with pytest.raises(ConfigError, match=rf"draft=Path\('{name}'\)"):
            chat.run("Check this.", draft=name)
    with pytest.raises(ConfigError, match="no file"):
        chat.run("Check this.", draft=Path("missing.md"))
    assert not chat.model.requests
    assert chat.run("Check this.", draft=Path("our policy")).output == "# Café\n\nOpen daily.\n"


@pytest.mark.parametrize(
    "verdict", ["APPROVED", "Looks good to me. **APPROVED**", "结论：通过", "TERMINATE"]
)
def test_a_discussion_never_outputs_a_bare_verdict(verdict):
    rule = s.Keyword("TERMINATE") | s.Rounds(1)

    assert (
        team(["Use a queue.", verdict], PAIR, drafter=(), termination=rule).run("Talk.").output
        == "Use a queue."
    )
    assert team([verdict] * 2, PAIR, drafter=(), termination=rule).run("Talk.").output is None


def test_an_approval_from_a_reviewer_whose_view_hides_the_draft_does_not_count():
    def first_lines(messages, agent):
        return [Message(message.speaker, message.text[:200]) for message in messages]

    agents = [Agent("Writer"), Agent("Reviewer", view=first_lines)]
    model = ScriptedModel([POLICY, "APPROVED"])

    result = GroupChat(agents, model=model, termination=s.Approved(1) | s.MaxTurns(2)).run("Write.")

    assert (result.stop.reason, kinds(result)) == ("max_turns", ["unseen"])


def test_transcripts_of_the_first_release_keep_their_drafts_verdicts_and_output():
    for sample in json.loads(
        (Path(__file__).parents[1] / "data/drafts-v1.json").read_text("utf-8")
    ):
        old = Transcript.from_dict(sample["transcript"])

        assert [list(old.drafts), old.output] == [sample["drafts"], sample["output"]]
        assert [turn.verdict for turn in old.turns] == sample["verdicts"]
