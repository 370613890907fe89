"""Edits and reviews as models really word them."""

import itertools

import pytest

from groupchat import Agent, GroupChat, Phase, Reply
from groupchat.strategies import Approved, MaxTurns, Stalled
from groupchat.testing import ScriptedModel

DOC = (
    "# Policy\n\nData is kept for 90 days. Backups are 100% safe.\n\n"
    "## Scope\n\nThe fee is $5 a month.\n\n- a one\n- b two\n- c three\n"
)
RULES = " ".join(
    f"Rule number {i} says that backups of kind {i} stay for a month." for i in range(40)
)
LONG = f"{DOC}\n{RULES}\n"
TOPICS = [
    "The owner is missing.",
    "Encryption is never described.",
    "Audit cadence absent.",
    "Vendors are unlisted.",
    "Deletion procedure unclear.",
]


def agent(name, replies):
    return Agent(name, "Do your job.", model=ScriptedModel(replies))


def reviewer(name, replies):
    script = iter(replies)
    return agent(name, lambda _: next(script, "APPROVED"))


def writer():
    count = itertools.count(1)
    return agent("W", lambda _: f"<draft>\n{DOC}\nRevision {next(count)}.\n</draft>")


def edit(old, new):
    return f"<edit><old>{old}</old><new>{new}</new></edit>"


def must(topics):
    return "".join(f"MUST: {topic}\n" for topic in topics) + "REVISE"


def reviewed(reviews, turns=30):
    rule = Approved(times=1) | Stalled() | MaxTurns(turns)
    return GroupChat([writer(), reviewer("R", reviews)], termination=rule).run("Write.")


def edited(reply, draft=LONG):
    team = [agent("W", [reply, "UNCHANGED", "UNCHANGED"]), reviewer("R", [])]
    return GroupChat(team, termination=Approved(times=1)).run("Fix.", draft=draft).output


@pytest.mark.parametrize(
    "point",
    [
        "MUST: The price has been removed, restore it.",
        "MUST: The section on audits has been removed.",
        "MUST: A false claim has been added.",
        "必须修改：退款条款已删除，应恢复。",
        "MUST: Nothing, anywhere in the text, names an owner.",
    ],
)
def test_a_must_point_blocks_approval(point):
    assert reviewed([f"{point}\nAPPROVED"], 2).stop.reason != "approved"


@pytest.mark.parametrize(
    "point", ["The section on audits has been removed.", "第二条已改为30天，与合同冲突。"]
)
def test_a_must_point_is_recorded(point):
    assert len(reviewed([must([point, TOPICS[0]])], 2).points) == 2


@pytest.mark.parametrize("end", ["</edit>", "\n</edit>", "</edit>\nAnd the fee:"])
@pytest.mark.parametrize("last", [edit("$5", "$6"), "<edit><old>$5</old><new>$6</edit> Done."])
def test_the_end_of_an_edit_also_ends_its_new_text(end, last):
    output = edited(f"<edit><old>90 days</old><new>30 days{end}\n{last}")

    assert output == LONG.replace("90 days", "30 days").replace("$5", "$6")


@pytest.mark.parametrize("end", ["<new></edit>", "</old></edit>", ""])
def test_a_new_text_that_is_closed_with_the_wrong_tag_or_none_changes_nothing(end):
    assert edited(f"<edit><old>90 days</old><new>30 days{end}\n" + edit("$5", "$6")) == LONG


def test_a_new_text_may_mention_the_end_of_an_edit():
    assert "as long as </edit> says." in edited(edit("90 days", "as long as </edit> says"))


def test_padded_old_keeps_line_ends():
    assert "- a one\n- b deux\n- c three" in edited(edit("\n- b two\n", "- b deux"))


def test_padded_deletion_keeps_line_ends():
    assert "- a one- c three" not in edited(
        "<edit>\n<old>\n- b two\n</old>\n<new>\n</new>\n</edit>".replace("<new>\n", "<new>")
    )


def test_padded_new_does_not_break_the_sentence():
    assert "is kept for 30 days." in edited(edit("kept for 90 days", "\nkept for 30 days\n"))


def test_yaml_indentation_is_not_forgiven():
    assert "\nc: 5" not in edited(
        edit("b: 1\nc: 2", "b: 1\nc: 5"), "a:\n  b: 1\n  c: 2\nd:\n  e: 3\n"
    )


def test_an_edit_in_backticks_is_not_the_document():
    assert "# Policy" in edited(
        f"`{edit('90 days', '30 days')}`", "# Policy\n\nData is kept for 90 days.\n"
    )


def test_edits_apply_together():
    output = edited(edit("90 days", "30 days") + f"\n`{edit('$5', '$6')}`")
    assert ("30 days" in output) == ("$6" in output)


def test_an_ellipsis_is_a_placeholder():
    old = " ".join(
        f"Rule number {i} says that backups of kind {i} stay for a month." for i in range(5)
    )
    new = "Rule 0 says nothing. ... Rule number 4 says that backups of kind 4 stay for a month."
    assert " ... " not in edited(edit(old, new))


def test_a_new_objection_on_the_same_quote_is_recorded():
    result = reviewed(
        [
            must(['"$5 a month" lacks a currency.']),
            "The currency is there now.\n" + must(['"$5 a month" contradicts the contract.']),
        ],
        4,
    )
    assert any("contract" in point.text for point in result.points)


def test_new_objections_on_the_same_quote_do_not_stall():
    assert reviewed([must([f'In "Scope": {t}']) for t in TOPICS[:3]]).stop.reason == "approved"


@pytest.mark.parametrize("joiner", ["paragraph", "list"])
def test_prose_reviews_that_shrink_do_not_stall(joiner):
    def review(left):
        if joiner == "paragraph":
            return " ".join(left) + "\nREVISE"
        return (
            "Some problems here.\n"
            + "".join(f"{n}. {t}\n" for n, t in enumerate(left, 1))
            + "REVISE"
        )

    assert reviewed([review(TOPICS[i:]) for i in range(5)]).stop.reason == "approved"


@pytest.mark.parametrize(
    "praise", ["Thanks for fixing {}.", "{} looks good now.", "{} ✅", "{}: OK", "{} 没问题了。"]
)
def test_a_point_that_is_let_go_closes(praise):
    result = reviewed([must(TOPICS[:2]), praise.format("P1") + "\nMUST: P2\nREVISE"], 4)
    assert [point.status for point in result.points] == ["fixed", "open"]


@pytest.mark.parametrize("praise", ["{} ✅", "{} look good now."])
def test_a_running_checklist_does_not_stall(praise):
    ids = [f"P{n}" for n in range(1, 6)]
    later = [praise.format(", ".join(ids[:k])) + "\n" + must(ids[k:]) for k in range(1, 5)]
    assert reviewed([must(TOPICS), *later]).stop.reason == "approved"


@pytest.mark.parametrize(
    "words", ["Neither P1 nor P2 still stands.", "No points remain open (P1, P2)."]
)
def test_a_negated_stands_is_an_approval(words):
    assert reviewed([must(TOPICS[:2]), f"{words}\nAPPROVED"], 4).stop.reason == "approved"


@pytest.mark.parametrize(
    "words",
    [
        "P1: nothing has changed.",
        "P1 has not yet been properly fixed.",
        "P1 still needs to be fixed.",
        "P1 must be fixed before I approve.",
        "MUST P1: nothing has been done about this.",
    ],
)
def test_a_repeated_point_stays_open(words):
    result = reviewed([must(TOPICS[:1]), f"{words}\nREVISE"], 4)
    assert [(point.id, point.status) for point in result.points] == [("P1", "open")]


@pytest.mark.parametrize(
    "words", ["P1 已解决，P2 仍未解决。\n不通过", "P1 fixed and P2 still stands.\nREVISE"]
)
def test_one_sentence_for_two_fates(words):
    result = reviewed([must(TOPICS[:2]), words], 4)
    assert [(point.id, point.status) for point in result.points] == [
        ("P1", "fixed"),
        ("P2", "open"),
    ]


@pytest.mark.parametrize(
    ("task", "draft", "words"),
    [
        ("Summarise the 20,000-word report in 200 words.", None, "200"),
        ("Expand this outline to 3,000 words.", "# Plan\n\n- one\n- two", "3,000"),
        ("写一份1万字的报告", None, "10,000"),
    ],
)
def test_an_estimate_takes_the_length_that_the_task_asks_for(task, draft, words):
    chat = GroupChat([Agent("W"), Agent("R")], model="openai:gpt-6-luna", termination=MaxTurns(4))
    assert f"has {words} words" in chat.estimate(task, draft=draft).assumptions[0]


def test_points_of_an_earlier_phase_do_not_stall_the_next():
    phases = [
        Phase("one", ["W", "A"], termination=Approved(times=1) | MaxTurns(4), on_limit="continue"),
        Phase("two", ["W", "B"], termination=Approved(times=1)),
    ]
    team = [
        writer(),
        reviewer("A", [must(TOPICS[:1])] * 2),
        reviewer("B", [must(TOPICS[i:4]) for i in (1, 2, 3)]),
    ]
    result = GroupChat(team, phases=phases, termination=Stalled() | MaxTurns(30)).run("Write.")
    assert result.stop.reason == "approved", (
        result.stop.detail,
        [m.speaker for m in result.messages],
    )


@pytest.mark.parametrize(
    ("line", "times_shown"), [('MUST: "100% safe" should be "safe" to be correct.', 1), ("}", 40)]
)
def test_a_line_that_a_model_repeated_up_to_its_cap_is_passed_on_once(line, times_shown):
    looping = "MUST: The fee has no source.\n\n" + f"{line}\n\n" * 40 + "MUST: And"
    listener = ScriptedModel(["APPROVED"])
    team = [writer(), agent("R", [Reply(looping, truncated=True)]), Agent("A", model=listener)]

    result = GroupChat(team, termination=MaxTurns(3)).run("Write.")

    heard = listener.requests[0].messages[-1].text
    assert heard.count(line) == times_shown
    assert "The fee has no source." in heard and "Cut off before its end" in heard
    assert result.turns[1].text == looping


@pytest.mark.parametrize(
    ("job", "repeated"), [("Find overclaims.", True), ("Be kind. " * 30, False)]
)
def test_after_a_long_draft_a_reviewer_is_told_who_it_is_and_a_short_job(job, repeated):
    auditor = Agent("Auditor", job, model=ScriptedModel(["APPROVED"]))

    GroupChat([writer(), auditor], termination=Approved(times=1)).run(
        "Check.", draft=LONG, review_first=True
    )

    ending = auditor.model.requests[0].messages[-1].text.rpartition("</draft>")[2]
    assert "as Auditor" in ending
    assert (job.strip() in ending) == repeated
