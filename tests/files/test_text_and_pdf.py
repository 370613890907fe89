"""Text files come back with only their edits changed, and a PDF is read by page."""

import codecs
import io
import shutil
import subprocess

import pytest
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from groupchat import ConfigError, File
from groupchat._documents._open import read_document
from groupchat._documents._quotes import find_quote
from groupchat._documents._text import patch

from .helpers import reviewed, revised, swap

TEXT = "# Café rules\n\nWe open at nine.  \nWe close at five.\n\nDon’t smoke.\n"
FRONT = "---\ntitle: Rules\ntags: [a, b]\n---\n\n"
FILES = {
    "plain": TEXT.encode(),
    "windows": TEXT.replace("\n", "\r\n").encode(),
    "old mac": TEXT.replace("\n", "\r").encode(),
    "mixed line ends": TEXT.replace("\n", "\r\n", 3).encode(),
    "no final newline": TEXT.rstrip().encode(),
    "blank margins": f"\n\n{TEXT}\n \n".encode(),
    "indented start": f"    {TEXT[2:]}".encode(),
    "bom": TEXT.encode("utf-8-sig"),
    "cp1252": TEXT.encode("cp1252"),
    "front matter": (FRONT + TEXT).encode(),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_rewrite_of_the_whole_changes_only_the_edited_line(tmp_path, kind):
    def rewrite(text):
        return text.removeprefix(FRONT).replace("  \n", "\n").replace("five", "six").strip()

    assert revised(tmp_path, FILES[kind], rewrite, "a.md") == (
        FILES[kind].replace(b"five", b"six"),
        (),
    )


@pytest.mark.parametrize(
    ("bom", "encoding"), [(codecs.BOM_UTF16_BE, "utf-16-be"), (codecs.BOM_UTF16_LE, "utf-16-le")]
)
def test_utf16_keeps_its_byte_order(tmp_path, bom, encoding):
    data, _ = revised(tmp_path, bom + TEXT.encode(encoding), swap("five", "six"), "a.txt")

    assert data == bom + TEXT.replace("five", "six").encode(encoding)


def test_new_lines_end_as_the_others_do(tmp_path):
    data, _ = revised(tmp_path, b"One thing.\r\nTwo things.", lambda t: f"{t}\nThree.", "a.txt")

    assert data == b"One thing.\r\nTwo things.\r\nThree."


def test_an_edit_of_the_front_matter_is_kept(tmp_path):
    data, _ = revised(tmp_path, FILES["front matter"], swap("title: Rules", "title: Law"), "a.md")

    assert data == FILES["front matter"].replace(b"title: Rules", b"title: Law")


def test_a_letter_that_the_encoding_lacks_is_not_lost(tmp_path):
    data, (note,) = revised(tmp_path, FILES["cp1252"], swap("five", "五"), "a.md")

    assert data.decode() == TEXT.replace("five", "五") and "UTF-8" in note


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize("name", ["a.md", "my café.md"])
@pytest.mark.parametrize("kind", FILES)
def test_git_applies_the_patch(tmp_path, kind, name):
    (tmp_path / name).write_bytes(before := FILES[kind])
    after = before.replace(b"smoke", b"shout")

    subprocess.run(["git", "apply"], input=patch(before, after, name), cwd=tmp_path, check=True)

    assert (tmp_path / name).read_bytes() == after


def place_of(document, quote):
    return document._place_at(find_quote(document.text, quote)[0])


def test_a_loose_quote_is_placed_by_line_and_heading():
    document = read_document((FRONT + TEXT).encode(), "a.md")

    place = place_of(document, "we CLOSE at five ... sharp")

    assert (place.line, place.heading) == (9, "Café rules")
    assert find_quote(document.text, "Nothing like it") is None


def pdf(*pages, password=None):
    def entry(**given):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in given.items()})

    writer = PdfWriter()
    font = entry(
        Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica")
    )
    for text in pages:
        page, stream = writer.add_blank_page(300, 300), DecodedStreamObject()
        stream.set_data(f"BT /F1 12 Tf 20 200 Td ({text}) Tj ET".encode())
        page[NameObject("/Resources")] = entry(Font=entry(F1=font))
        page.replace_contents(stream)
    if password:
        writer.encrypt(password, algorithm="RC4-128")
    writer.write(file := io.BytesIO())
    return file.getvalue()


def test_a_pdf_is_reviewed_by_page_and_never_written(tmp_path):
    data = pdf("We open at nine.", "", "We close at five.")

    result = reviewed(File("hours.pdf", "application/pdf", data))

    assert result.output.startswith("[Page 1]\n\nWe open at nine.")
    assert "1 page without text (2)" in result.warnings[0].detail
    assert str(place_of(read_document(data, "hours.pdf"), "close at five")) == "page 3"
    with pytest.raises(ConfigError, match=r"cannot be written as \.pdf"):
        result.save_document(tmp_path / "hours.pdf")


@pytest.mark.parametrize(
    ("cause", "build"),
    [
        ("encrypted", lambda: pdf("Secret.", password="key")),
        ("may be a scan", lambda: pdf("")),
        ("damaged", lambda: pdf("Text.")[:200]),
        ("2,000 is the most", lambda: pdf(*[""] * 2001)),
    ],
)
def test_a_pdf_that_cannot_be_read_is_refused(cause, build):
    with pytest.raises(ConfigError, match=cause):
        reviewed(File("a.pdf", "application/pdf", build()))
