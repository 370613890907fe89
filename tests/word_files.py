"""Word files that the tests build, and pandoc's reading of them."""

import io
import re
import subprocess
import zipfile
from functools import cache

import pytest

docx = pytest.importorskip("docx")

from docx.oxml import parse_xml  # noqa: E402

OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
NAMES = (
    f'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:r="{OFFICE}" '
    'xmlns:v="urn:schemas-microsoft-com:vml"'
)
EARLIER = 'w:author="Legal" w:date="2026-01-05T09:00:00Z"'
PICTURE = bytes.fromhex(
    "89504e470d0a1a0a0000000d4948445200000001000000010802000000907753de"
    "0000000c49444154789c63f8cfc0000003010100c9fe92ef0000000049454e44ae426082"
)


def run(text, look=""):
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def field(code, text):
    step = '<w:r><w:fldChar w:fldCharType="{}"/></w:r>'.format
    code = f'<w:r><w:instrText xml:space="preserve">{code}</w:instrText></w:r>'
    return step("begin") + code + step("separate") + run(text) + step("end")


def add(document, inner, settings=""):
    paragraph = parse_xml(f"<w:p {NAMES}><w:pPr>{settings}</w:pPr>{inner}</w:p>")
    document.element.body[-1].addprevious(paragraph)


def item(document, text, level=0, list_id=90):
    settings = f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{list_id}"/></w:numPr>'
    add(document, run(text), settings)


def define_list(document, list_id, *levels):
    definitions = "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="1"/><w:numFmt w:val="{form}"/>'
        f'<w:lvlText w:val="{text}"/>'
        f'<w:pPr><w:ind w:left="{400 * (at + 1)}" w:hanging="400"/></w:pPr></w:lvl>'
        for at, (form, text) in enumerate(levels)
    )
    part = document.part.numbering_part.element
    abstract = f'<w:abstractNum {NAMES} w:abstractNumId="{list_id}">{definitions}</w:abstractNum>'
    part.insert(0, parse_xml(abstract))
    used = f'<w:num {NAMES} w:numId="{list_id}"><w:abstractNumId w:val="{list_id}"/></w:num>'
    part.append(parse_xml(used))


def table(document, *rows):
    made = document.add_table(len(rows), len(rows[0]), "Table Grid")
    for row, texts in zip(made.rows, rows, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    return made


def footnote(document, text):
    from docx.opc.packuri import PackURI
    from docx.opc.part import Part

    note = f'<w:footnote w:id="1"><w:p><w:r><w:footnoteRef/></w:r>{run(text)}</w:p></w:footnote>'
    kind = "application/vnd.openxmlformats-officedocument.wordprocessingml.footnotes+xml"
    rules = "".join(
        f'<w:footnote w:type="{rule}" w:id="{at}"><w:p><w:r><w:{rule}/></w:r></w:p></w:footnote>'
        for at, rule in ((-1, "separator"), (0, "continuationSeparator"))
    )
    data = f"<w:footnotes {NAMES}>{rules}{note}</w:footnotes>".encode()
    part = Part(PackURI("/word/footnotes.xml"), kind, data, document.part.package)
    document.part.relate_to(part, f"{OFFICE}/footnotes")
    return '<w:r><w:footnoteReference w:id="1"/></w:r>'


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


@cache
def policy():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Internal"
    document.add_heading("Travel policy", 1)
    split = run("Staff bo") + run("ok trips ") + run("14 days", "<w:b/>") + run(" ahead.")
    add(document, split + footnote(document, " Working days."))
    address = document.part.relate_to("https://example.com/a_b", f"{OFFICE}/hyperlink", True)
    link = f'<w:hyperlink r:id="{address}">{run("the booking site")}</w:hyperlink>'
    add(document, run("Use ") + link + run(" for all flights."))
    document.add_heading("Costs", 2)
    define_list(document, 90, ("decimal", "%1."), ("lowerLetter", "(%2)"), ("bullet", "•"))
    item(document, "Keep every receipt.")
    item(document, "Paper is fine.", 1)
    item(document, "Even when faded.", 2)
    item(document, "Photos are fine too.", 1)
    item(document, "Claim within a month.")
    table(document, ["Item", "Limit"], ["Hotel", "120 a night"], ["Meals", "40 a day"])
    document.add_paragraph("Signed by the board.").add_run().add_picture(io.BytesIO(PICTURE))
    return saved(document)


@cache
def chinese():
    document = docx.Document()
    document.add_heading("差旅制度", 1)
    define_list(document, 90, ("chineseCounting", "第%1条"))
    item(document, "员工应提前十四天预订。")
    item(document, "报销须在一个月内完成。")
    return saved(document)


@cache
def reviewed():
    document = docx.Document()
    gone = "<w:r><w:delText>sixty </w:delText></w:r>".replace(
        "Text>s", 'Text xml:space="preserve">s'
    )
    changes = f'<w:del w:id="1" {EARLIER}>{gone}</w:del>'
    changes += f'<w:ins w:id="2" {EARLIER}>{run("thirty full calendar ")}</w:ins>'
    add(document, run("Pay within ") + changes + run("days."))
    paragraph = document.add_paragraph("Interest is due on late payment.")
    document.add_comment(paragraph.runs, "At what rate?", "Legal")
    return saved(document)


@cache
def awkward():
    document = docx.Document()
    for text in ("1. Typed number", "# not a heading", "a*b*c <br> &amp; [x](y)", "Sign: ______"):
        document.add_paragraph(text)
    document.add_paragraph("Name:\tValue\nSecond line")
    add(document, run("See clause ") + field(" REF _Ref1 ", "4.2"))
    add(document, field(' HYPERLINK "https://example.com/x" ', "Our terms") + run(" apply."))
    box = f"<w:txbxContent><w:p>{run('Boxed')}</w:p></w:txbxContent>"
    shape = f"<w:r><w:pict><v:shape><v:textbox>{box}</v:textbox></v:shape></w:pict></w:r>"
    add(document, run("Shown") + run(" secret", "<w:vanish/>") + shape)
    made = table(document, ["Wide", "", "x | y"], ["One", "Two", "Three"])
    made.cell(0, 0).merge(made.cell(0, 1))
    made.cell(1, 2).add_paragraph("Four")
    document.add_paragraph("The end")
    return saved(document)


def parts(data):
    with zipfile.ZipFile(io.BytesIO(data)) as file:
        return {name: file.read(name) for name in file.namelist()}


def zipped(members):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        for name, data in members.items():
            file.writestr(name, data)
    return out.getvalue()


@cache
def pandoc(data, *options):
    program = pytest.importorskip("pypandoc").get_pandoc_path()
    command = [program, "--wrap=none", *options]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout.decode()


def as_read(data, changes="accept", form="docx"):
    """The words that pandoc finds, without the rules, bullets and numbers that it adds.

    It leaves an empty item or row where a tracked one was, which shifts the numbers.
    """
    text = pandoc(data, "-f", form, "-t", "plain", f"--track-changes={changes}")
    text = re.sub(r"(?m)^[\s|-]*(?:(?:\(?[a-z]\)|\d+\.|第.条)(?:\s+|$))*", "", text)
    return re.findall(r"[^\s|+=-]+", re.sub(r"\[\d+\]|\[\]", " ", text))
