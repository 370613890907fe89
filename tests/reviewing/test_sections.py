"""A document that does not fit the model's window."""

from pathlib import Path

import pytest
from documents import chinese_policy, policy
from teams import text_of, who

from groupchat import ModelError
from groupchat.reviewing import review
from groupchat.testing import ScriptedModel

from .reviewers import careful, draft_in

LONG = policy(3000).replace("\n\n## 5", "\n\nIt is 100% safe.\n\n## 5") + "\n"


def refusing(most, script=careful):
    """A model whose window only its refusals tell."""
    too_long = ModelError("The prompt is too long.", "context")
    return ScriptedModel(lambda r: too_long if len(text_of(r)) > most else script(r))


def known(script=careful):
    return ScriptedModel(script, context_size=4000)


def reviewed(text, model, **settings):
    Path("long.md").write_bytes(text.encode())
    return review("long.md", model=model, **settings).files[0]


@pytest.mark.parametrize("make", [known, lambda: refusing(9000)], ids=["known", "refused"])
def test_it_is_fixed_in_sections_with_its_outline_and_says_so(model, make):
    file = reviewed(LONG, small := make(), fix=True)

    (point,) = file.points
    assert (file.status, file.text) == ("approved", LONG.replace("100% safe", "well protected"))
    assert LONG.split("\n")[point.line - 1] == "It is 100% safe."
    assert f"in {len(file.sections)} sections" in file.warnings[0] and len(file.sections) > 2
    assert "outline of the whole document:\n# Data retention" in text_of(small.requests[-1])
    assert (
        f"in {len(file.sections)} sections" in review("long.md", model=make(), fix=True).to_html()
    )


@pytest.mark.parametrize(
    "text",
    [
        chinese_policy() * 3,
        "word " * 6000,
        "x" * 30_000,
        "# Code\n\n```\n" + "    # a comment\n\n" * 2000 + "```\n",
        "One.\n" + "\n" * 20_000 + "Two words. " * 2000 + " \n" * 9000,
    ],
    ids=["chinese", "one line", "one word", "code", "blank lines"],
)
def test_every_character_is_read_by_every_reviewer(model, text):
    file = reviewed(text, small := known(lambda request: "APPROVED"))

    assert (file.status, file.text) == ("approved", text)
    for name in ("Reviewer", "RiskAuditor"):
        read = "".join(draft_in(request) for request in small.requests if who(request) == name)
        assert "".join(read.split()) == "".join(text.split())


def test_one_section_that_is_not_approved_keeps_the_whole_from_approval(model):
    stubborn = known(lambda r: "UNCHANGED" if who(r) == "Writer" else careful(r))

    file = reviewed(LONG, stubborn, fix=True)

    assert file.status == "not approved"
    assert [section.approved for section in file.sections].count(False) == 1


def test_a_section_that_fails_leaves_no_half_revised_document(model):
    file = reviewed(LONG + "\nBREAK\n", known(), fix=True)

    assert (file.status, file.changed, file.points[0].status) == ("failed", False, "open")


def test_a_second_review_is_refused_nothing_and_an_edit_pays_for_one_section(model):
    small = refusing(9000)
    reviewed(LONG, small, save="kept")
    small.requests.clear()
    assert reviewed(LONG, small, save="kept").reused and not small.requests

    reviewed(LONG, small := known(), save="kept")
    small.requests.clear()
    assert reviewed(LONG.replace("100% safe", "safe"), small, save="kept").status == "approved"
    assert len(small.requests) == 2


@pytest.mark.parametrize("make", [known, lambda: refusing(9000)], ids=["known", "refused"])
def test_sources_that_leave_no_room_fail_the_file_quickly(model, make):
    Path("source.md").write_text(LONG)

    file = reviewed(LONG, small := make(), sources=["source.md"])

    assert file.status == "failed" and "fewer sources" in file.problem
    assert len(small.requests) < 30


def test_sources_are_not_paid_for_again_with_every_few_sentences(model):
    Path("source.md").write_text(policy(9000, seed=1))
    small = refusing(len(Path("source.md").read_text()) + 2500)

    assert reviewed(LONG, small, sources=["source.md"]).status == "failed"


def test_a_word_comment_stands_in_the_section_that_it_is_about(model):
    import word_files as word

    def script(request):
        about = who(request) == "Reviewer" and "Tapes are" in draft_in(request)
        return 'MUST: "kept for a while" is vague.\nREVISE' if about else "APPROVED"

    text = f"Logs are kept for a while.\n\n{LONG}\nTapes are kept for a while.\n"
    reviewed(text, known(script)).save("out.docx")

    body = word.parts(Path("out.docx").read_bytes())["word/document.xml"]
    assert body.index(b"commentRangeStart") > body.index(b"Audits")
