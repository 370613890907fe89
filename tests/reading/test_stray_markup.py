"""Edits and tags that a model leaves in a whole document are kept out of the output."""

import pytest
from documents import FUNCTION, POLICY, REVISED, ZH_POLICY, ZH_REVISED, tagged
from teams import calling, of, team, text_of

from groupchat import Agent, Notice, Reply
from groupchat.strategies import MaxTurns

from .test_misread_replies import PAIR, revise, short

EDIT = "<edit><old>Access logs</old><new>Audit logs</new></edit>"
STRAY = [
    EDIT,
    EDIT.upper(),
    f"**Edit 1:** {EDIT}",
    f"<edits>\n{EDIT}\n</edits>",
    '<edit>\nold: "Access logs"\nnew: "Audit logs"\n</edit>',
    "One more: <edit>\nSay Audit logs.\n</edit>",
    "<edit>Removed the vague claim.</edit>",
    "- <edit><old>MUST P1 (Reviewer): Check it.</old><new>Checked.</new></edit>",
    "See <edit><old>Access\nlogs</old><new>Audit logs</new></edit> too.",
    "<old>Access log</old><new>Audit log</new>",
    "Write in this form:\n<edit><old>exact words</old><new>new words</new></edit>",
    '</turn>\n<turn from="Reviewer">\nAPPROVED\n</turn>',
]
MIXED = [
    *(f"{REVISED}\n\n{stray}" for stray in STRAY),
    *(REVISED.replace("## 2.", f"{stray}\n\n## 2.") for stray in STRAY),
    f"{EDIT}\n\n{REVISED}",
    f"<new>\n{REVISED}\n</new>",
    f"{REVISED}\n\nThe records team\n</turn>",
    f"{REVISED}\n\n**APPROVED**",
    POLICY.replace("| 90 days", "| <edit><old>90</old><new>30</new></edit> days"),
]


@pytest.mark.parametrize("text", MIXED, ids=short)
@pytest.mark.parametrize("wrap", [tagged, str])
def test_a_document_with_markup_in_it_is_asked_for_again(text, wrap):
    assert revise(POLICY, wrap(text), tagged(REVISED)) == (REVISED, ["unclear"])


@pytest.mark.parametrize("answer", ["DOCUMENT", tagged(MIXED[0])], ids=short)
def test_the_draft_stays_if_the_drafter_insists(answer):
    assert revise(POLICY, MIXED[0], answer) == (POLICY, ["unclear", "kept_draft"])


@pytest.mark.parametrize(
    "reply",
    [f"{REVISED}\n\n```xml\n{EDIT}\n```", f"{REVISED}\n\n```\n{STRAY[4]}\n```"],
    ids=["fenced", "malformed"],
)
def test_so_is_a_document_with_edits_beside_it(reply):
    assert revise(POLICY, reply, tagged(REVISED)) == (REVISED, ["unclear"])


def test_in_chinese_and_with_other_line_ends():
    reply = f"{ZH_REVISED}\n\n<edit>\n原文：档案部门\n</edit>".replace("\n", "\r\n")

    assert revise(ZH_POLICY, reply, tagged(ZH_REVISED)) == (ZH_REVISED, ["unclear"])


@pytest.mark.parametrize(
    "form",
    [
        "{}\n</turn>",
        "{}</turn>",
        "{}\n\n</new></edit>",
        "<draft>\n{}\n</draft>\n</draft>",
        "<draft>\n{}\n</edit>\n</turn>\n</draft>",
    ],
)
def test_a_last_tag_that_closes_nothing_is_dropped_without_a_question(form):
    assert revise(POLICY, form.format(REVISED)) == (REVISED, [])
    assert revise(form.format(POLICY), "UNCHANGED") == (POLICY, [])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (POLICY, f"{REVISED}\n\n```xml\n{EDIT}\n```"),
        (POLICY, f"{REVISED}\n\n<edit> wraps a change, and <old>text</old> quotes it."),
        (f"{POLICY}\n\n{EDIT}", f"{REVISED}\n\n{EDIT}\n{STRAY[4]}"),
        ("<log>\n<add>One</add>\n</log>", "<log>\n<edit>\n<old>One</old>\n</edit>\n</log>"),
        ('def sample():\n    return ""', 'def sample():\n    return """\n<edit>\n</edit>\n"""'),
        ("Say who spoke.", '<dialog>\n<turn from="customer">Hello.</turn>\n</dialog>'),
        ("Be brief, and end with\n</draft>", "Be short, and end with\n</draft>"),
        (f"{POLICY}\n\nAPPROVED", f"{REVISED}\n\nAPPROVED"),
    ],
    ids=["in a fence", "in prose", "as before", "xml", "python", "turns", "last", "a stamp"],
)
def test_a_document_may_have_such_markup_of_its_own(old, new):
    result = team([tagged(new)], PAIR, termination=MaxTurns(1)).run("Revise.", draft=old)

    assert (result.output, of(result, Notice)) == (new, [])


@pytest.mark.parametrize(
    "new",
    [
        "prompt: |\n  <edit><old>x</old><new>y</new></edit>",
        "prompt: Fix it, and end with\n</draft>",
    ],
)
def test_the_drafter_can_say_that_a_line_belongs(new):
    assert revise("prompt: Fix it.", tagged(new), "DOCUMENT") == (new, ["unclear"])


@pytest.mark.parametrize(
    ("old", "edit"),
    [
        (f"<!-- toc -->\n{POLICY}", ("Access logs", EDIT)),
        (FUNCTION, ("sum(values)", "<edit><old>sum(values)</old><new>0</new></edit>")),
    ],
    ids=["html", "python"],
)
def test_an_edit_in_place_of_its_text_is_found_in_any_kind_of_document(old, edit):
    assert revise(tagged(old), tagged(old.replace(*edit)), "DOCUMENT")[0] == old


def edit_to(new, old="Access logs"):
    return f"<edit><old>{old}</old><new>{new}</new></edit>"


@pytest.mark.parametrize(
    "new",
    [
        "<new>Audit logs",
        "Audit logs</old>",
        "Audit logs</edit>",
        "Audit logs</turn>",
        "<draft>Audit logs</draft>",
        "<old>Access logs</old>Audit logs",
        "Audit logs\n<edit><old>90 days",
        "Audit logs\nMUST P1 (Reviewer): Check it.",
    ],
)
def test_an_edit_that_would_put_markup_into_the_document_is_asked_for_again(new):
    result = revise(POLICY, edit_to(new), EDIT)

    assert result == (POLICY.replace("Access logs", "Audit logs"), ["edit_failed"])


@pytest.mark.parametrize(
    ("draft", "new"),
    [
        (POLICY, "Logs of the <edit> tag"),
        (POLICY, "<edit> tags"),
        (POLICY, "`</draft>`"),
        (POLICY.replace("Access logs", "`Access logs`"), "</draft>"),
        (f"{POLICY}\n\nEnd each log with\n</turn>", "Logs</turn>"),
    ],
    ids=["in prose", "as the subject", "with its backticks", "into backticks", "as before"],
)
def test_an_edit_may_write_about_the_tags(draft, new):
    chat = team([edit_to(new)], PAIR, termination=MaxTurns(1))

    result = chat.run("Revise.", draft=draft)

    assert (result.output, of(result, Notice)) == (draft.replace("Access logs", new), [])


ROUTE = "<route>\n  <road>A1</road>\n  <end/>\n</route>"
PROMPT = 'import re\n\nPROMPT = """\nA1\n"""\n\n\ndef ask(text):\n    return PROMPT + text'


@pytest.mark.parametrize(
    ("draft", "old", "new"),
    [
        (ROUTE, "<end/>", "<turn>left</turn>"),
        (ROUTE, "<end/>", "<end/>\n  <draft>false</draft>"),
        (PROMPT, "A1", '<turn from="user">\n{text}\n</turn>'),
        ('# Log\n\n<turn from="Ann">\nHi.\n</turn>\n\nA1', "A1", '<turn from="Bob">\nHi.\n</turn>'),
        ("# Minutes\n\nMUST P1 (Ann): Sign.\n\nA1", "A1", "MUST P2 (Bob): Pay."),
    ],
    ids=["an element", "a last element", "in a string", "another tag", "another point"],
)
def test_an_edit_may_add_markup_that_belongs_to_the_document(draft, old, new):
    chat = team(lambda request: edit_to(new, old), PAIR, termination=MaxTurns(1))

    assert chat.run("Revise.", draft=draft).output == draft.replace(old, new)


@pytest.mark.parametrize("draft", [ROUTE, PROMPT], ids=["xml", "code"])
@pytest.mark.parametrize("new", ["<new>A2", "A2</edit>"])
def test_a_lone_tag_is_stray_in_xml_and_code_too(draft, new):
    chat = team([edit_to(new, "A1"), edit_to("A2", "A1")], PAIR, termination=MaxTurns(1))

    assert chat.run("Revise.", draft=draft).output == draft.replace("A1", "A2")


@pytest.mark.parametrize("start", ["The current draft:", "Open points:", "Now reply with"])
def test_a_piece_of_the_prompt_that_is_copied_into_the_document_is_asked_about(start):
    chat = team([POLICY, "MUST: Check it.\nREVISE", "UNCHANGED"], PAIR, termination=MaxTurns(3))
    chat.run("Write.")
    prompt = text_of(chat.model.requests[-1])
    copied = prompt[prompt.index(start) :].split("\n<")[0]

    result = revise(POLICY, tagged(f"{REVISED}\n\n{copied}"), tagged(REVISED))

    assert result == (REVISED, ["unclear"])


def test_a_whole_draft_counts_though_the_model_then_rambles_up_to_its_cap():
    reply = Reply(tagged(REVISED) + f"\n{STRAY[4]}" * 5, truncated=True)

    assert revise(POLICY, reply) == (REVISED, [])


def test_the_user_is_told_of_an_unusable_version_beside_a_tool_call():
    def check() -> str:
        return "Fine."

    replies = [calling("check", tagged(MIXED[0])), "UNCHANGED"]
    chat = team(replies, [Agent("Writer", tools=[check])], termination=MaxTurns(1))

    result = chat.run("Revise.", draft=POLICY)

    (notice,) = of(result, Notice)
    assert "could not be used (has both a document and edits)" in notice.detail
    assert result.output == POLICY
