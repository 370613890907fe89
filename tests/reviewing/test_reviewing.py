"""`review`: points, fixes, folders, and what is paid for."""

import asyncio
import signal
from pathlib import Path

import pytest
from files.test_text_and_pdf import pdf
from teams import Billing, hang, text_of, who

from groupchat import Agent, Check, ConfigError, GroupChat, Redact
from groupchat.reviewing import areview, review, review_team
from groupchat.strategies import Approved, MaxTurns, Rounds
from groupchat.testing import ScriptedModel

from .reviewers import CLEAN, FIXED, NOTICE, careful, draft_in


def one(path="docs/notice.md", **settings):
    (file,) = review(path, **settings).files
    return file


def statuses(reviews):
    return {file.path.name: file.status for file in reviews.files}


def test_each_reviewer_speaks_once_and_points_have_their_places(model):
    file = one()

    (point,) = file.points
    assert (point.author, point.line, point.heading) == ("RiskAuditor", 7, "Safety")
    assert (file.status, file.text, point.place) == ("not approved", NOTICE, "line 7")
    assert [who(request) for request in model.requests] == ["Reviewer", "RiskAuditor"]


def test_a_fix_is_approved_and_changes_no_file(model):
    file = one(fix=True)

    assert (file.status, file.text, file.points[0].status) == ("approved", FIXED, "fixed")
    assert Path("docs/notice.md").read_text() == NOTICE
    with pytest.raises(ConfigError, match="exists already"):
        file.save("docs/notice.md")


def test_a_sound_document_needs_no_writer(model):
    file = one("docs/more/hours.md", fix=True)

    assert (file.status, file.changed, len(model.requests)) == ("approved", False, 2)


def test_a_writer_who_fixes_nothing_is_stopped_and_the_point_stays_open(model):
    stubborn = ScriptedModel(lambda r: "UNCHANGED" if who(r) == "Writer" else careful(r))

    file = one(model=stubborn, fix=True)

    assert (file.status, file.changed, file.points[0].status) == ("not approved", False, "open")
    assert "Stopped (stalled)" in file.warnings[-1]


def test_what_only_a_discarded_version_fixed_is_still_open(model):
    def script(request):
        if who(request) == "Reviewer" and "well protected" in draft_in(request):
            return 'MUST: "well protected" is vague.\nVerdict: REVISE'
        if who(request) == "RiskAuditor" and "well protected" in draft_in(request):
            return 'MUST: "at night" has no hour.\nVerdict: REVISE'
        return careful(request)

    team = review_team(ScriptedModel(script)).replace(termination=Approved() | MaxTurns(5))
    file = one(team=team, fix=True)

    assert (file.status, file.text) == ("not approved", NOTICE)
    assert [(point.quote, point.status) for point in file.points] == [("100% safe", "open")]


def test_a_review_with_no_verdict_approves_nothing(model):
    file = one(model=ScriptedModel(lambda r: "" if who(r) == "Reviewer" else "APPROVED"))

    assert (file.status, file.warnings) == ("not approved", ("Reviewer's review was blank.",))


def test_the_question_and_the_sources_reach_the_reviewers(model):
    Path("docs/contract.txt").write_text("Files are kept for 30 days.")

    reviews = review("docs", ask="Promises", sources=["docs/contract.txt"])

    assert statuses(reviews).keys() == {"notice.md", "hours.md"}
    assert all("Promises" in text_of(r) and "for 30 days" in text_of(r) for r in model.requests)


def test_a_pdf_is_reviewed_by_page_and_never_revised(model):
    Path("a.pdf").write_bytes(pdf("We open at nine.", "It is 100% safe."))

    file = one("a.pdf", fix=True)

    assert (file.points[0].place, file.changed) == ("page 2", False)
    assert file.warnings == ("A PDF is reviewed, but not revised.",)
    with pytest.raises(ConfigError, match="PDF"):
        file.save("a.docx")


@pytest.mark.parametrize("drafter", ["Writer", ()])
def test_your_own_team_reviews_once_whatever_its_rule(model, drafter):
    agents = [Agent("Writer")] * bool(drafter) + [Agent("RiskAuditor")]

    file = one(team=GroupChat(agents, drafter=drafter, termination=Rounds(5)))

    assert (len(model.requests), file.points[0].line, file.text) == (1, 7, NOTICE)


@pytest.mark.parametrize(("fault", "status"), [(None, "approved"), ("Too short.", "not approved")])
def test_a_check_takes_part_and_the_other_reviewers_still_speak(model, monkeypatch, fault, status):
    monkeypatch.delenv("GROUPCHAT_MODEL")
    agents = [Check("Length", lambda draft: fault), Agent("Reviewer", model=model)]

    file = one(team=GroupChat(agents, drafter=()))

    assert (file.status, len(file.points), len(model.requests)) == (status, bool(fault), 1)


def test_a_guards_changes_are_no_revision(model):
    file = one(team=review_team().replace(guards=[Redact("night")]))

    assert file.text == NOTICE and "guard changed" in file.warnings[0]


def test_one_bad_file_does_not_stop_the_rest(model):
    Path("docs/old.doc").write_bytes(b"\xd0\xcf\x11\xe0")
    Path("docs/empty.md").write_text("\n")
    Path("docs/down.md").write_text("BREAK")
    for name in (".hidden.md", "~$lock.docx", "code.py"):
        Path("docs", name).write_text("Not a document.")

    reviews = review(["docs", "docs/notice.md", "gone.md"])

    failed = dict.fromkeys(["old.doc", "empty.md", "down.md", "gone.md"], "failed")
    assert statuses(reviews) == {"notice.md": "not approved", "hours.md": "approved", **failed}
    assert len(reviews.files) == 6
    assert "server is down" in str(reviews) and "Save it as .docx" in str(reviews)


def test_files_are_reviewed_at_once(model):
    waiting = asyncio.Barrier(4)  # Two reviewers for each of two files.

    async def script(request):
        await asyncio.wait_for(waiting.wait(), 60)
        return "APPROVED"

    assert asyncio.run(areview("docs", model=ScriptedModel(script))).approved


def test_a_second_review_pays_only_for_the_file_that_changed(model):
    first = review("docs", save="kept")
    Path("docs/more/hours.md").write_text(CLEAN + "\nAnd close at five.\n")
    model.requests.clear()

    second = review("docs", save="kept")

    assert [file.reused for file in second.files] == [False, True]
    assert second.files[1].points == first.files[1].points
    assert len(model.requests) == 2
    assert second.paid_tokens == second.files[0].usage.total_tokens


@pytest.mark.parametrize("change", ["ask", "source", "team", "model", "fresh", "damage"])
def test_whatever_could_change_a_review_has_it_made_again(model, change):
    Path("source.txt").write_text("One.")
    settings = {"save": "kept", "sources": ["source.txt"]}
    assert [one(**settings).reused for _ in range(2)] == [False, True]

    if change == "source":
        Path("source.txt").write_text("Two.")
    elif change == "damage":
        next(Path("kept").glob("*.jsonl")).write_text("{]\n")
    settings |= {
        "ask": {"ask": "Dates"},
        "team": {"team": review_team().replace(instructions="Be brief.")},
        "model": {"model": ScriptedModel(careful, name="other")},
        "fresh": {"fresh": True},
    }.get(change, {})

    assert (file := one(**settings)).points and not file.reused


def test_a_fix_begins_with_the_reviews_that_are_paid_for(model):
    one(save="kept")
    model.requests.clear()

    assert one(save="kept", fix=True).text == FIXED
    assert [who(request) for request in model.requests] == ["Writer", "Reviewer", "RiskAuditor"]


def test_two_files_with_one_text_are_paid_for_once(model):
    Path("copy.md").write_bytes(NOTICE.encode())

    reviews = review(["docs/notice.md", "copy.md"], save="kept")

    assert [len(file.points) for file in reviews.files] == [1, 1] and len(model.requests) == 2


def test_an_interrupted_review_goes_on_from_its_last_call(model, monkeypatch):
    def interrupted(request):
        if who(request) != "Writer":
            return careful(request)
        signal.raise_signal(signal.SIGINT)
        return hang(request)

    with monkeypatch.context() as patched:
        patched.setattr(model, "_script", interrupted)
        with pytest.raises(KeyboardInterrupt) as stopped:
            review("docs", save="kept", fix=True, concurrency=1)
    model.requests.clear()

    assert statuses(stopped.value.reviews) == {"hours.md": "approved", "notice.md": "unfinished"}
    assert review("docs", save="kept", fix=True).approved
    assert [who(request) for request in model.requests] == ["Writer", "Reviewer", "RiskAuditor"]


def test_one_budget_holds_for_all_files_and_the_next_review_goes_on(model):
    for number in range(8):
        Path(f"docs/{number}.md").write_text(f"{NOTICE}\nCopy {number}.\n")
    billing = Billing(script=careful)

    first = review("docs", model=billing, token_budget=4000, save="kept")

    assert first.paid_tokens == billing.billed <= 4000
    assert {"unfinished", "not approved"} <= {file.status for file in first.files}
    assert all(file.finished for file in review("docs", model=billing, save="kept").files)
    assert len(billing.requests) == 20


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"fixx": True}, "'fix'"),
        ({"sources": ["gone.txt"]}, "sources cannot read gone.txt"),
        ({"team": GroupChat([Agent("Alone")])}, "no reviewer"),
        ({"team": GroupChat([Agent("A")], drafter=()), "fix": True}, "no drafter"),
        ({"team": review_team(), "model": "local"}, "built-in team"),
        ({"model": ScriptedModel([]), "cost_budget": 1}, "needs a price"),
        ({"save": "docs/notice.md"}, "Cannot keep"),
    ],
)
def test_a_mistake_is_found_before_anything_is_paid(model, settings, words):
    with pytest.raises(ConfigError, match=words):
        review("docs", **settings)
    assert not model.requests
