"""A drafter revises by edits, which change what they name and nothing else."""

import json
import random
import re

import pytest
from documents import FUNCTION, POLICY, REVISED, ZH_POLICY, ZH_REVISED, policy, tagged
from teams import NAMES, Streaming, of, team, text_of, who

from groupchat import Agent, Block, Delta, Edit, Human, Notice, Redact, Transcript
from groupchat import strategies as s

PAIR = NAMES[:2]


def edit(old, new):
    return f"<edit><old>{old}</old><new>{new}</new></edit>"


FIX = edit("| 90 days", "| 30 days")
MISSING = edit("kept for ever", "kept a while")


def revise(draft, *replies, turns=1, **options):
    chat = team(replies, PAIR, termination=s.MaxTurns(turns), **options)
    result = chat.run("Fix it.", draft=draft)
    assert len(chat.model.requests) == len(replies)
    return result, chat.model.requests


def kinds(result):
    return [notice.kind for notice in of(result, Notice)]


@pytest.mark.parametrize(
    "reply",
    [
        f"{FIX}\nIt is fixed.",
        f"It is fixed.\n```xml\n{FIX}\n```",
        "<EDIT>\n  <old>| 90 days</old>\n  <new>| 30 days</new>\n</EDIT>\nIt is fixed.",
        "<edit><old>\n| 90 days |\n</old><new>\n| 30 days |\n</new></edit>It is fixed.",
        "<old>| 90 days</old><new>| 30 days</new> It is fixed.",
        f"{FIX}{FIX}It is fixed.",
    ],
)
def test_edits_make_the_next_version_and_the_rest_is_a_note(reply):
    (turn,) = revise(POLICY, reply)[0].turns

    assert (turn.text, turn.note, turn.is_draft, len(turn.edits)) == (
        REVISED,
        "It is fixed.",
        True,
        1,
    )


@pytest.mark.parametrize(
    ("draft", "old", "new", "output"),
    [
        ("It’s “safe” — mostly.", 'It\'s "safe" - mostly', "It is", "It is."),
        (
            "Kept for\n  90\u00a0days. Then gone.",
            "for 90 days",
            "a month",
            "Kept a month. Then gone.",
        ),
        ("One.\r\n\r\nTwo.\r\n", "One.\n\nTwo.", "1.\n\n2.", "1.\r\n\r\n2.\r\n"),
        (ZH_POLICY, "日志保留 90 天", "日志保留30天", ZH_REVISED),
        ("Safe. Backups are 100% safe.", " Backups are 100% safe.", "", "Safe."),
        ("Use <turn> tags.", "&lt;turn> tags", "&lt;turn> marks", "Use <turn> marks."),
        (
            "Use <draft> tags here.",
            "<draft> tags",
            "<draft> and </draft>",
            "Use <draft> and </draft> here.",
        ),
    ],
    ids=["marks", "spaces", "line ends", "chinese", "deletion", "turn tag", "draft tag"],
)
def test_white_space_and_the_style_of_marks_are_forgiven(draft, old, new, output):
    assert revise(draft, edit(old, new))[0].output == output


@pytest.mark.parametrize(
    ("draft", "bad", "why"),
    [
        (POLICY, MISSING, "is not in the draft"),
        (POLICY, edit("Acces logs | 90 days", "x"), "is not in the draft"),
        (POLICY, edit("The vendor", "A vendor"), "more than once"),
        (POLICY, edit("", "New."), "is not in the draft"),
        (POLICY, edit("logs | 90", "x") + edit("90 days |", "y"), "overlap"),
        (POLICY, "<edit><old>7 years</old>6 years</edit>", "not of the form"),
        (POLICY, edit(POLICY.split("\n\n")[2], "[Unchanged]"), "placeholder"),
        (FUNCTION, edit("total = sum(values)\n  return total", "x = 1\n  return x"), "indented"),
    ],
    ids=lambda text: text[:16],
)
def test_a_reply_with_a_bad_edit_changes_nothing_and_the_drafter_is_told_why(draft, bad, why):
    good = FIX if draft == POLICY else edit("mean", "average")
    first = edit("# Data retention policy", "# Policy") if draft == POLICY else good

    result, requests = revise(draft, first + bad, good)

    assert result.drafts[1:] == (
        REVISED if draft == POLICY else FUNCTION.replace("mean", "average"),
    )
    assert why in requests[1].messages[-1].text and kinds(result) == ["edit_failed"]


def test_edit_tags_with_no_old_and_new_are_a_failed_edit():
    result, _ = revise(POLICY, '<edit>\n"90 days" should be "30 days"\n</edit>', FIX)

    assert (result.output, kinds(result)) == (REVISED, ["edit_failed"])


def test_after_two_failures_the_whole_draft_is_asked_for():
    mended, requests = revise(POLICY, "Fixed.\n" + MISSING, MISSING, tagged(REVISED))
    hopeless, _ = revise(POLICY, MISSING, MISSING, MISSING)
    gave_up, _ = revise(POLICY, MISSING, "Sorry.")

    assert (mended.output, mended.turns[0].note) == (REVISED, "Fixed.")
    assert ["whole document" in r.messages[-1].text for r in requests[1:]] == [False, True]
    assert hopeless.drafts == gave_up.drafts == (POLICY,)
    assert kinds(hopeless)[-1] == kinds(gave_up)[-1] == "kept_draft"


def test_an_edit_to_an_earlier_version_is_named_as_that():
    _, requests = revise(POLICY, FIX, "REVISE", edit("| 90 days", "| 9 days"), "UNCHANGED", turns=3)

    assert "since been replaced" in requests[3].messages[-1].text


def test_a_drafter_whose_parallel_edits_come_second_answers_again_on_the_new_version():
    years = edit("7 years", "6 years")
    chat = team(
        [FIX, years, years],
        ["A", "B"],
        drafter=["A", "B"],
        selection=lambda state: ["A", "B"],
        termination=s.MaxTurns(2),
    )

    result = chat.run("Fix it.", draft=POLICY)

    assert result.output == REVISED.replace("7 years", "6 years")
    assert REVISED in chat.model.requests[2].messages[-1].text


def invited(request):
    return "<edit>" in request.messages[-1].text


def test_edits_are_invited_for_a_long_draft_and_not_from_a_drafter_who_never_manages_one():
    _, short = revise(policy(200), "UNCHANGED")
    _, hopeless = revise(POLICY, MISSING, MISSING, tagged(REVISED), "REVISE", "UNCHANGED", turns=3)
    _, able = revise(
        POLICY, FIX, "REVISE", MISSING, MISSING, "UNCHANGED", "REVISE", "UNCHANGED", turns=5
    )

    assert [invited(r) for r in (short[0], hopeless[0], hopeless[3], hopeless[4], able[-1])] == [
        False,
        True,
        False,
        False,
        True,
    ]


def test_on_a_long_document_each_request_has_the_current_version_once_and_no_other():
    def play(request):
        days = int(re.search(r"\| (\d+) days", text_of(request))[1])
        if who(request) != "Writer":
            return "MUST: Too long a period.\nREVISE"
        whole = tagged(POLICY.replace("| 90 days", f"| {days - 1} days"), "Shorter now.")
        return whole if days % 2 else edit(f"| {days} days", f"| {days - 1} days")

    chat = team(play, termination=s.MaxTurns(12))
    chat.run("Fix it.", draft=POLICY)

    requests = chat.model.requests
    assert [re.findall(r"\| (\d+) days", text_of(r)) for r in requests] == [
        [str(90 - (turn + 2) // 3)] for turn in range(12)
    ]
    for before, after in zip(requests, requests[3:], strict=False):
        assert text_of(after).startswith(text_of(before).partition("\n\nThe current draft:")[0])
    last = requests[-1].messages
    assert [m.text[: m.cache_at] for m in last if m.cache_at] == ["Fix it.", last[-2].text]


def test_a_view_may_ask_for_every_version():
    everything = Agent("Reviewer", view=lambda messages, agent: messages)
    chat = team([FIX, "APPROVED"], ["Writer", everything], termination=s.Approved(1))

    chat.run("Fix it.", draft=POLICY)

    assert POLICY in text_of(chat.model.requests[1]) and REVISED in text_of(chat.model.requests[1])


def test_guards_see_the_document_that_the_edits_make():
    def no_promise(text, source, state):
        return Block("a promise") if "logs | forever" in text else None

    redacted, _ = revise(POLICY, edit("90 days |", "sk-123 |"), guards=[Redact(r"sk-\d+")])
    blocked, _ = revise(POLICY, edit("90 days |", "forever |"), FIX, guards=[no_promise])

    assert redacted.output == POLICY.replace("90 days |", "[redacted] |")
    assert "sk-123" not in json.dumps(redacted.to_dict())
    assert (blocked.output, kinds(blocked)) == (REVISED, ["blocked"])


def test_a_person_may_send_edits_too():
    def outcome(reply):
        chat = team([], [Human("Writer", lambda state: reply)], termination=s.MaxTurns(1))
        result = chat.run("Fix it.", draft=POLICY)
        return result.output, kinds(result)

    assert (outcome(FIX), outcome(MISSING)) == ((REVISED, []), (POLICY, ["kept_draft"]))


@pytest.mark.parametrize("size", [1, 4, 1000])
def test_deltas_carry_the_note_and_no_edits(size):
    reply = f"Use `<old>`. {FIX}{edit('7 years', '')}Both are <1 fix."
    pieces = [reply[at : at + size] for at in range(0, len(reply), size)]

    stream = team(Streaming(pieces), termination=s.MaxTurns(1)).stream("Fix it.", draft=POLICY)

    assert (
        "".join(item.text for item in stream if isinstance(item, Delta))
        == "Use `<old>`. Both are <1 fix."
    )
    assert stream.transcript.turns[0].edits[0] == Edit("| 90 days", "| 30 days")


def test_a_chat_with_failed_edits_resumes_at_every_event():
    def play(request):
        if who(request) != "Writer":
            return "APPROVED" if "| 30 days" in text_of(request) else 'MUST: "| 90 days" is long.'
        return FIX if request.messages[-1].text.startswith("No edit") else MISSING

    chat = team(play, termination=s.Approved())
    whole = chat.run("Fix it.", draft=POLICY, review_first=True)

    for length in range(3, len(whole.events)):
        saved = Transcript.from_dict(Transcript(whole.events[:length]).to_dict())
        resumed = chat.run(resume=saved)

        assert (resumed.messages, resumed.points) == (whole.messages, whole.points)
        assert (kinds(resumed), resumed.usage) == (["edit_failed"], whole.usage)


@pytest.mark.parametrize("seed", range(60))
def test_text_that_no_edit_names_is_unchanged_to_the_byte_and_a_failed_edit_changes_nothing(seed):
    rng = random.Random(seed)
    gaps = [" ", "  ", "\n", "\r\n", "\n\n", "\t", "\u00a0", " — ", "’", "。"]
    words = [f"{rng.choice(['w', 'é', '字', '🙂'])}{number}x" for number in range(1000, 1400)]
    pieces = [piece for word in words for piece in (word, rng.choice(gaps))] + ["end"]
    expected, edits = list(pieces), []
    for at in rng.sample(range(0, len(pieces) - 8, 8), rng.randint(1, 10)):
        old = "".join(pieces[at : at + 3])
        typed = " ".join(old.replace("—", "-").replace("’", "'").split())
        expected[at : at + 3] = [rng.choice(["", "new", "a < b", "$1 \\1"]), "", ""]
        edits.append(edit(rng.choice([old, typed]), expected[at]))
    draft, bad = "".join(pieces), rng.choice([MISSING, edit("x", "y")])
    failing = "".join(rng.sample([*edits, bad], len(edits) + 1))

    assert revise(draft, "".join(edits))[0].output == "".join(expected)
    assert revise(draft, failing, "UNCHANGED")[0].drafts == (draft,)
