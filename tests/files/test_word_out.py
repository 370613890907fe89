"""A revision comes back in the user's own Word file. pandoc accepts and rejects the changes."""

import io
import os
import random
import re
import shutil
import subprocess

import pytest
import word_files as word
from teams import team

from groupchat import ConfigError
from groupchat.strategies import MaxTurns

from .helpers import reviewed, revised, shown, swap

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
EDITS = {
    "a word split across runs": (word.policy, swap("book trips", "reserve trips")),
    "the first word": (word.policy, swap("Staff book", "All staff book")),
    "words before the first": (word.policy, swap("Signed by", "Agreed. Signed by")),
    "within a link": (word.policy, swap("the booking site", "the travel site")),
    "after a link": (word.policy, swap("a_b) for", "a_b), always, for")),
    "an address": (word.policy, swap("example.com/a_b", "example.com/new")),
    "a new link": (word.policy, swap("the board", "[the board](https://example.com/b)")),
    "a new item": (word.policy, swap("2. Claim", "2. Number them.\n3. Claim")),
    "a new lettered item": (word.policy, swap("too.", "too.\n   - (c) Scans as well.")),
    "an item removed": (word.policy, swap("\n2. Claim within a month.", "")),
    "a cell": (word.policy, swap("120 a night", "150 a night")),
    "a new row": (word.policy, swap("| Meals", "| Taxi | 30 a ride |\n| Meals")),
    "a row removed": (word.policy, swap("| Hotel | 120 a night |\n", "")),
    "a new section": (word.policy, swap("## Costs", "## Scope\n\nAll staff.\n\n## Costs")),
    "a new table": (word.policy, swap("## Costs", "| A | B |\n|---|---|\n| x | y |\n\n## Costs")),
    "a new list": (word.policy, swap("## Costs", "- Rail first\n- Then air\n\n## Costs")),
    "a heading's level": (word.policy, swap("## Costs", "### Costs")),
    "a paragraph removed": (word.policy, lambda text: re.sub(r"Use .*\n\n", "", text)),
    "a footnote": (word.policy, swap("Working days", "Calendar days")),
    "chinese": (word.chinese, swap("十四天", "二十天")),
    "within an earlier insertion": (word.reviewed, swap("full calendar", "whole calendar")),
    "added to an earlier insertion": (word.reviewed, swap("thirty full", "thirty long full")),
    "under an earlier comment": (word.reviewed, swap("late payment", "overdue sums")),
    "a field": (word.awkward, swap("clause 4.2", "the annex")),
    "after a linked field": (word.awkward, swap("x) apply", "x) always apply")),
    "a typed number": (word.awkward, swap("Typed number", "Typed figure")),
    "a cell's second paragraph": (word.awkward, swap("<br>Four", "<br>Five")),
    "a row like a merged one": (word.awkward, swap("Four |", "Four |\n| a | b | c |")),
}


def tree(data, part="word/document.xml"):
    return pytest.importorskip("lxml.etree").fromstring(word.parts(data)[part])


def marked(data, tag):
    """The author and text of each insertion or deletion."""
    texts = [
        (one.get(f"{W}author"), "".join(t.text for t in one.iter(f"{W}t", f"{W}delText")))
        for one in tree(data).iter(f"{W}{tag}")
    ]
    return [one for one in texts if one[1]]


def comments(data):
    """The author, text and passage of each comment, as pandoc reads them."""
    page = word.pandoc(data, "-f", "docx", "-t", "html", "--track-changes=all")
    found = re.findall(
        r'(?s)(?=class="comment-start" id="(\d+)" data-author="(.*?)".*?>(.*?)</span>'
        r'(.*?)<span class="comment-end" id="\1")',
        re.sub(r'<span id="(\d+)" class="([\w-]+)"', r'<span class="\2" id="\1"', page),
    )
    return [(author, text, re.sub("<.*?>", "", passage)) for _, author, text, passage in found]


@pytest.mark.parametrize("case", EDITS)
def test_accepting_gives_the_output_and_rejecting_the_original(tmp_path, case):
    build, edit = EDITS[case]
    original = build()
    wanted = edit(shown(tmp_path, original))

    data, unplaced = revised(tmp_path, original, edit)

    assert unplaced == ()
    assert shown(tmp_path, data) == wanted
    assert word.as_read(data, "reject") == word.as_read(original, "reject")
    # pandoc also shows the hidden text and the text box of one document.
    accepted = "".join(word.as_read(data)).replace("secret", "").replace("Boxed", "")
    markdown = re.sub(r"(?<!\\)<br>", " ", re.sub(r"- (\(.\)|第.条)", "-", wanted))
    assert accepted == "".join(word.as_read(markdown.encode(), form="gfm"))


def test_only_the_changed_words_are_marked_and_they_keep_their_formatting(tmp_path):
    original = word.policy()

    data, _ = revised(tmp_path, original, swap("14 days", "21 days"))

    assert (marked(data, "del"), marked(data, "ins")) == ([("Writer", "14")], [("Writer", "21")])
    assert "trips **21 days** ahead" in word.pandoc(data, "-f", "docx", "-t", "gfm")
    before, after = word.parts(original), word.parts(data)
    assert [name for name in after if before.get(name) != after[name]] == ["word/document.xml"]


def test_a_word_that_stays_is_not_struck_with_its_neighbours(tmp_path):
    data, _ = revised(tmp_path, word.policy(), swap("all flights", "flights of any length"))

    assert (marked(data, "del"), marked(data, "ins")) == (
        [("Writer", "all ")],
        [("Writer", " of any length")],
    )


def test_an_earlier_authors_changes_and_comments_stay_theirs(tmp_path):
    review = '- MUST: "thirty full calendar days" is wordy.\nREVISE'

    data, _ = revised(tmp_path, word.reviewed(), swap("full", "whole"), review=review)

    assert marked(data, "ins") == [
        ("Legal", "thirty full"),
        ("Writer", "whole"),
        ("Legal", " calendar "),
    ]
    assert marked(data, "del") == [("Legal", "sixty "), ("Writer", "full")]
    assert [author for author, *_ in comments(data)] == ["Reviewer", "Legal"]


def test_points_are_comments_at_their_quotes_or_else_at_the_title(tmp_path):
    review = '- MUST: "book trips 14 days ahead" is too short.\n- MUST: Name an owner.\nREVISE'

    data, _ = revised(tmp_path, word.policy(), swap("14 days", "21 days"), review=review)

    title, quoted = comments(data)
    assert title == ("Reviewer", "Must fix (fixed): Name an owner.", "Travel policy")
    assert (quoted[0], quoted[2]) == ("Reviewer", "book trips 1421 days ahead")


@pytest.mark.parametrize("build", [word.policy, word.chinese, word.reviewed, word.awkward])
def test_with_no_edits_the_file_is_as_it_was(tmp_path, build):
    original = build()

    def respaced(text):
        return text.replace("\n\n", "\n\n\n").replace("|---", "| :-- ").replace("\t", " ")

    assert revised(tmp_path, original, lambda text: text) == (original, ())
    assert revised(tmp_path, original, respaced) == (original, ())


def test_the_empty_rows_of_a_form_are_left_alone(tmp_path):
    document = word.docx.Document()
    for columns in (2, 3):
        word.table(document, *[[""] * columns] * 2)
        document.add_paragraph()

    data, unplaced = revised(tmp_path, word.saved(document), lambda text: f"Fill in.\n\n{text}")

    assert unplaced == () and not list(tree(data).iter(f"{W}del"))


def test_a_typed_number_stays_text_when_a_model_drops_its_backslash(tmp_path):
    data, _ = revised(tmp_path, word.awkward(), swap(r"1\. Typed number", "1. Typed figure"))

    assert (marked(data, "del"), marked(data, "ins")) == (
        [("Writer", "number")],
        [("Writer", "figure")],
    )


def test_a_footnote_can_be_added_moved_and_removed(tmp_path):
    def edit(text):
        text = text.replace("ahead.[^1]", "ahead.").replace("flights.", "flights.[^1]")
        return text.replace("board.", "board.[^new]") + "\n[^new]: In May."

    data, unplaced = revised(tmp_path, original := word.policy(), edit)

    accepted = word.pandoc(data, "-f", "docx", "-t", "plain")
    assert "ahead.\n" in accepted and "flights.[1]" in accepted and unplaced == ()
    assert accepted.endswith("[1] Working days.\n\n[2] In May.\n")
    assert word.as_read(data, "reject") == word.as_read(original)


def test_emphasis_on_old_words_is_a_tracked_format(tmp_path):
    data, _ = revised(tmp_path, word.policy(), swap("every receipt", "**every** receipt"))

    assert "Keep **every** receipt" in word.pandoc(data, "-f", "docx", "-t", "gfm")
    assert len(list(tree(data).iter(f"{W}rPrChange"))) == 1 and not marked(data, "ins")


def test_a_models_link_to_a_file_stays_text_and_is_reported(tmp_path):
    data, unplaced = revised(tmp_path, word.policy(), swap("the board", "[us](file://host/a)"))

    assert marked(data, "ins") == [("Writer", "us (file://host/a)")] and len(unplaced) == 1
    assert b"HYPERLINK" not in word.parts(data)["word/document.xml"]


def test_a_picture_outlives_the_text_beside_it(tmp_path):
    data, _ = revised(tmp_path, word.policy(), swap("Signed by the board.\n\n", ""))

    assert marked(data, "del") == [("Writer", "Signed by the board.")]
    assert "<img" in word.pandoc(data, "-f", "docx", "-t", "html")


def test_a_change_that_cannot_be_placed_is_reported_and_left_as_a_comment(tmp_path):
    def add_column(text):
        text = text.replace("Limit |\n|---|", "Limit | Owner |\n|---|---|")
        return text.replace("night |", "night | Finance |")

    data, unplaced = revised(tmp_path, word.policy(), add_column)

    assert 'should read "Hotel | 120 a night | Finance"' in unplaced[1]
    assert [author for author, *_ in comments(data)] == ["Writer"] * len(unplaced)


@pytest.mark.parametrize("seed", range(5))
def test_any_mix_of_edits_is_placed_and_can_be_rejected(tmp_path, seed):
    chance = random.Random(seed)

    def edit(text):
        *blocks, note = text.split("\n\n")
        blocks.insert(chance.randrange(len(blocks)), "A new paragraph, with <tags> & more.")
        blocks.append(blocks.pop(chance.randrange(len(blocks))))
        del blocks[chance.randrange(len(blocks))]
        text = "\n\n".join(blocks)
        text += f"\n\n{note}" * ("[^1]" in text)
        choices = ["", " other", " two more"]
        return re.sub(r" [a-z]{3,}", lambda m: chance.choice([m[0]] * 6 + choices), text)

    data, unplaced = revised(tmp_path, original := word.policy(), edit)

    assert unplaced == ()
    assert word.as_read(data, "reject") == word.as_read(original)


NEW = """\
# Launch plan

Ship in **May**, see [the brief](https://example.com/brief).[^1]

1. Build
   - Test it
2. Ship

| Who | When |
|---|---|
| Sales | June |

[^1]: If approved."""


def test_a_chat_that_began_with_no_file_is_saved_as_a_clean_word_file(tmp_path):
    result = team([f"<draft>{NEW}</draft>"], ["Writer"], termination=MaxTurns(1)).run("Plan.")

    assert result.save_document(tmp_path / "plan.docx") == ()

    data = (tmp_path / "plan.docx").read_bytes()
    assert shown(tmp_path, data) == NEW.replace("**", "")
    assert word.as_read(data, "reject") == word.as_read(NEW.encode(), form="gfm")
    assert word.docx.Document(io.BytesIO(data)).paragraphs[0].style.name == "Heading 1"


def test_the_original_is_replaced_only_when_asked(tmp_path):
    (path := tmp_path / "a.docx").write_bytes(original := word.chinese())
    text = shown(tmp_path, original).replace("十四", "三十")
    result = reviewed(path, ["REVISE", f"<draft>{text}</draft>", "APPROVED"])

    with pytest.raises(ConfigError, match=r"exists already.*overwrite=True"):
        result.save_document(path, path)
    assert path.read_bytes() == original

    result.save_document(path, path, overwrite=True)
    assert shown(tmp_path, path.read_bytes()) == text
    assert (
        "is not the text that this chat was given"
        in result.save_document(tmp_path / "b.docx", path)[0]
    )


@pytest.mark.slow
def test_libreoffice_opens_the_file_with_its_changes_and_comments(tmp_path):
    if not (program := shutil.which("soffice")):
        assert not os.environ.get("GROUPCHAT_REQUIRE_LIBREOFFICE"), "soffice is missing"
        pytest.skip("needs LibreOffice")

    def edit(text):
        for case in ("a cell", "a new row", "a new table", "a new item", "a new link"):
            text = EDITS[case][1](text)
        return text.replace("Staff", "Staff[^2]") + "\n[^2]: Interns too."

    review = '- MUST: Name an owner.\n- MUST: "Keep every receipt" for how long?\nREVISE'
    revised(tmp_path, word.policy(), edit, review=review)
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [program, profile, "--headless", "--convert-to", "fodt", "out-in.docx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=180)

    opened = (tmp_path / "out-in.fodt").read_text()
    for wanted in (
        "<text:insertion>",
        "<text:deletion>",
        ">Writer<",
        ">Reviewer<",
        "Taxi",
        "Name an owner.",
    ):
        assert wanted in opened
    assert opened.index("Interns too.") < opened.index("Working days.")
