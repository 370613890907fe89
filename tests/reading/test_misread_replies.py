"""Nothing is cut from a document, and nothing left in it, on a guess."""

import random

import pytest
from documents import FUNCTION, POLICY, REVISED, ZH_POLICY, ZH_REVISED, section, tagged
from teams import of, team

from groupchat import Notice, Verdicts
from groupchat import strategies as s
from groupchat._reading._diff import word_diff, words_changed

PAIR = ["Writer", "Reviewer"]
PROSE = "\n\n".join(part for part in POLICY.split("\n\n")[:12] if part[0] not in "#|")
NEW_PROSE = PROSE.replace("101", "999")
LETTER = f"Dear customer,\n\n{PROSE}\n\nYours sincerely,\nThe records team"
NEW_LETTER = f"Dear customer,\n\n{NEW_PROSE}\n\nPlease let me know by Friday if you agree."
SLOGAN = "Fresh bread, baked before you wake."
NEW_FUNCTION = FUNCTION.replace("len(values)", "max(1, len(values))")
START = REVISED.split("## 5")[0]
PROTOCOL = "class Store(Protocol):\n    def save(self):\n        raise NotImplementedError"


def short(value):
    return ascii(value[:12] + value[-24:])


def revise(first, *replies):
    """The output and the notices' kinds. The Writer must be called for just these replies."""
    script = [first, "MUST: Check it.\nREVISE", *replies, "APPROVED"]
    chat = team(script, PAIR, termination=s.Approved(times=1) | s.MaxTurns(4))
    result = chat.run("Write.")
    assert len(chat.model.requests) == len(script) and result.stop.reason == "approved"
    return result.output, [notice.kind for notice in of(result, Notice)]


def backups(text):
    return POLICY.replace(section(POLICY, 4), f"## 4. Backups\n\n{text}")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (POLICY, REVISED + "\n\n## Summary of changes\n\nv2: 30 days.\n\n## Approval\n\nSigned."),
        (POLICY, "![Logo](logo.png)\n\n" + REVISED),
        (LETTER, "Acme Ltd.\n12 High St.\n\n" + NEW_LETTER),
        (PROSE, NEW_PROSE + "\n\nAll other terms:\nUnchanged"),
        (POLICY + "\n\nUnchanged", REVISED + "\n\nUnchanged"),
        (PROTOCOL, PROTOCOL.replace("raise NotImplementedError", "...")),
        (FUNCTION, FUNCTION.replace("Add them up.", "Long lists are truncated by the caller.")),
        (SLOGAN, "I love warm bread."),
        ("Draft one.", "Draft two."),
        ("A first try.", "Revised draft."),
    ],
    ids=short,
)
def test_a_revision_that_only_resembles_chatter_is_kept_whole_with_no_question(old, new):
    assert revise(old, new) == (new, [])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (POLICY, "CONFIDENTIAL: for internal use only.\n\n" + REVISED),
        (POLICY, "Acme Ltd.\n12 High St.\n\n" + REVISED),
        (POLICY, "Owner: Legal\n\n" + REVISED),
        (POLICY, REVISED + "\n\n## Summary of changes\n\nv2: 30 days."),
        (PROSE, NEW_PROSE + "\n\nUnchanged"),
        (ZH_POLICY, "内部资料，请勿外传。\n\n" + ZH_REVISED),
        (POLICY, backups("**Backups** are unchanged by account closure.")),
        (POLICY, backups("Data is provided as is.")),
        (POLICY, backups("[Snapshots](snapshots.md) are identical in each region.")),
        (POLICY, backups("[Name of the vendor]")),
    ],
    ids=short,
)
def test_text_that_may_belong_to_the_document_is_kept_once_the_drafter_says_so(old, new):
    assert revise(old, new, "DOCUMENT") == (new, ["unclear"])


@pytest.mark.parametrize(
    "rest",
    [
        "## 5. Deletion\n\n(same)\n\n## 6. Audits\n\n(same)",
        "[... rest ...]",
        "(Sections 5 and 6 stay as they were.)",
        "[Insert sections 5-6 here]",
        "[No edits to sections 5–6]",
        "*[Continue with sections 5 and 6 from the earlier draft]*",
        "（以下内容与原文相同）",
        "Deletion and Audits unchanged.",
    ],
    ids=short,
)
def test_a_line_that_points_at_text_that_is_gone_is_never_accepted(rest):
    assert revise(POLICY, tagged(START + rest), "DOCUMENT") == (POLICY, ["unclear", "kept_draft"])


@pytest.mark.parametrize(
    ("old", "reply", "new"),
    [
        (POLICY, "Here it is:\n\n```markdown\n{}\n```\n\nThe change:\n\n```diff\n-9\n```", REVISED),
        (POLICY, "**Revised version**\n\n{}", REVISED),
        (POLICY, "How about this?\n\n{}", REVISED),
        (POLICY, "Good catch, fixed 👍\n\n{}", REVISED),
        (POLICY, tagged("Here is the revised policy:\n\n{}"), REVISED),
        (POLICY, tagged("{}") + "\nThe text above ends at </draft>", REVISED),
        (POLICY, "```xml\n" + tagged("{}"), REVISED),
        (POLICY, "```markdown\n{}\r```", REVISED),
        (PROSE, "Sure! Here's the updated version.\n\n{}", NEW_PROSE),
        (PROSE, "Revised draft:\n\n{}", NEW_PROSE),
        (LETTER, "Here is the revised letter:\n\n{}", NEW_LETTER),
        (SLOGAN, "New one: <draft> {} </draft>", "warm bread at dawn"),
    ],
    ids=short,
)
def test_a_plain_wrapper_is_taken_off_with_no_question(old, reply, new):
    assert revise(old, reply.replace("{}", new)) == (new, [])


@pytest.mark.parametrize(
    ("old", "reply", "new"),
    [
        (POLICY, "{}\n\nLet me know if you'd like any other changes.", REVISED),
        (POLICY, "{}\n\n---\n\n**Changes:**\n- Now 30 days.", REVISED),
        (POLICY, "{}\n\nI changed 90 days to 30 days.", REVISED),
        (POLICY, "{}\n\n### What changed\n- 30 days", REVISED),
        (POLICY, "{}\n</draft>", REVISED),
        (POLICY, "Here it is: <draft>\n{}", REVISED),
        (POLICY, "```markdown\rx\r```", REVISED),
        (POLICY, "Here are the revised sections:\n\n## 2" + START.split("## 2")[1], REVISED),
        (POLICY, tagged("## 2" + REVISED.split("## 2")[1]), REVISED),
        (ZH_POLICY, "以下是修改后的版本：\n\n{}\n\n主要修改：\n1. 改为30天", ZH_REVISED),
        (PROSE, "The rest is UNCHANGED.\n\n{}", NEW_PROSE),
        (FUNCTION, "Fixed:\n```python\n{}\n```\nUse:\n```python\nmean([1])\n```", NEW_FUNCTION),
    ],
    ids=short,
)
def test_a_doubtful_wrapper_or_a_part_is_asked_about(old, reply, new):
    assert revise(old, reply.replace("{}", new), tagged(new)) == (new, ["unclear"])


@pytest.mark.parametrize(
    ("old", "reply"),
    [
        (FUNCTION, "The offset is intentional."),
        (SLOGAN, "No changes are necessary."),
        (SLOGAN, "Could you say which word is wrong? I am happy to change it."),
        (SLOGAN, "Sorry, I can't help with that."),
        (SLOGAN, "Thank you for the approval. It is ready to use, and I am glad that it works."),
        (SLOGAN, "我认为不需要改，这句已经很好了。"),
    ],
    ids=short,
)
def test_a_remark_does_not_replace_a_short_draft(old, reply):
    assert revise(old, reply, "NOTE") == (old, ["unclear"])


def test_unchanged_with_a_reason_inside_the_tags_is_a_note():
    assert revise(SLOGAN, tagged("UNCHANGED - it is fine as it is.")) == (SLOGAN, [])


@pytest.mark.parametrize("reply", ["Sorry, I can't help with that.", "I will get to it shortly."])
def test_a_remark_after_a_follow_up_does_not_replace_a_long_draft(reply):
    first = team([POLICY], termination=s.MaxTurns(1)).run("Write.")
    chat = team([reply, "NOTE"], termination=s.MaxTurns(1))

    assert chat.run("Now in French.", resume=first).output == POLICY


def test_a_short_revision_is_asked_about_when_its_drafter_forgets_the_tags():
    assert revise(tagged(SLOGAN), "Warm loaves.", "DOCUMENT") == ("Warm loaves.", ["unclear"])


@pytest.mark.parametrize(
    "points",
    ["1. You must fix the date.", "The source must be added.", "- The date is wrong (must fix)"],
)
def test_a_demand_in_plain_words_undoes_an_approval(points):
    assert Verdicts().read(f"{points}\n\nAPPROVED") == "revise"


@pytest.mark.parametrize("last", ["**APPROVED** - nice work", "I have nothing to add. APPROVED"])
def test_a_discussion_does_not_output_a_verdict_with_a_word_of_praise(last):
    chat = team(["Use Postgres.", last], PAIR, drafter=(), termination=s.MaxTurns(2))

    assert chat.run("Talk.").output == "Use Postgres."


def test_long_texts_that_differ_in_most_words_still_get_a_true_diff():
    rng = random.Random(1)
    same, old, new = (
        "".join(f"{letter}{rng.randrange(5000)} " for _ in range(size))
        for letter, size in (("s", 1000), ("a", 26_000), ("b", 27_000))
    )

    changes = word_diff(same + old + same, same + new + same)

    assert [change.new for change in changes] == [same, new, same]
    assert words_changed(old, new) == (27_000, 26_000)
