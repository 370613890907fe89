"""Reading the points of a review."""

import pytest

from groupchat._reading._objections import is_objection_list, read_points


def points(text):
    return [("MUST " if point.must_fix else "NICE ") + point.text for point in read_points(text)]


@pytest.mark.parametrize(
    "text",
    [
        "MUST: The date is wrong.\nNICE: Cut the title.\nREVISE",
        "- **MUST:** The date is wrong.\n- **NICE**: Cut the title.\n\n**REVISE**",
        "1. MUST： The date is wrong.\r\n2. nice: Cut the title.",
        "• [MUST] The date is wrong.\n• [NICE] Cut the title.",
        "**MUST: The date is wrong.**\n**NICE** Cut the title.",
        "Close. MUST: The date is wrong. NICE: Cut the title. REVISE",
        "## Must-fix\n- The date is wrong.\n## Suggestions\n- Cut the title.\n## Good\n- Tone.",
        "**Required changes**\n1. The date is wrong.\n\n**Optional:**\n1. Cut the title.\nREVISE",
        "Blocking issues (1):\n- The date\n  is wrong.\nNon-blocking:\n- Cut the title.",
        "### 🔴 Critical\nThe date is wrong.\n### Nits\nCut the title.\n\nThanks for the draft.",
        "- Must fix:\n  - The date is wrong.\n- Suggestions:\n  - Cut the title.\n- Tone: good",
        "Good start. Two things must change:\n- The date is wrong.\n\nMinor: Cut the title.",
        "一、必须修改\n1、The date is wrong.\n二、建议\n1、Cut the title.\n结论：不通过",
        "【必須修改】The date is wrong.\n【建議】Cut the title.",
        "| Weight | Point |\n|-|-|\n| Blocking | The date is wrong. |\n| Nit | Cut the title. |",
    ],
)
def test_points_are_read_in_any_layout(text):
    assert points(text) == ["MUST The date is wrong.", "NICE Cut the title."]


@pytest.mark.parametrize("tag", ["MUST P2:", "MUST (P2):", "**MUST [p2]:**", "P2 MUST:"])
def test_an_id_stays_at_the_start(tag):
    assert points(f"{tag} Still no source.") == ["MUST P2: Still no source."]


@pytest.mark.parametrize(
    "text",
    [
        "MUST: none\nNICE: n/a\nAPPROVED",
        "Must-fix: None. The figures match.",
        "## Must fix\n- Nothing.\n\nThe draft reads well.",
        "## Blocking issues\nI found no blocking issues in this version.",
        "Must fix:\n\nAPPROVED",
        "必须修改：无\n建议：暂无。",
        "Previous must-fix items:\n- The date is now right.\n- The price: resolved",
        "Previous must-fix items: all resolved.",
        "MUST P1: fixed.\nMUST: The price has been corrected.",
        "Must fix:\n- ~~The date is wrong.~~\n- [x] The price",
        "上轮必须修改项：\n1. 日期已更正",
        "> MUST: The date is wrong.",
        "```\nMUST: The date is wrong.\n```",
        '"MUST: The date is wrong" was my note.',
        "Users MUST reset their password.",
        "No blocking issues:\n- The date is right.",
        "Nice work - the date is right.",
    ],
)
def test_what_is_absent_settled_or_quoted_is_no_point(text):
    assert points(text) == []


@pytest.mark.parametrize(
    "point",
    [
        "None of the figures has a source.",
        "Nothing says when it starts.",
        "No source for the price.",
        "None, except the date.",
        "The date is fixed, but the price is not.",
        "The draft claims the outage has been resolved.",
        '"100% safe"',
        "无法核实该数据。",
    ],
)
def test_a_point_may_sound_like_none_or_like_a_fix(point):
    assert points(f"MUST: {point}") == [f"MUST {point}"]


def test_an_earlier_point_that_still_stands_is_a_point():
    text = "Previous must-fix items:\n- Date: fixed\n- Price: still wrong"

    assert points(text) == ["MUST Price: still wrong"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("MUST: The date is wrong.", True),
        ("1. The date is wrong.\n2. Add a source.", True),
        ("Problems:\n- The date.\n- The price.", True),
        ("- The date is right.\n- The tone is good.", False),
        ("Suggestions:\n- Add a link.\n- Cut the title.", False),
        ("Reads well to me.", False),
    ],
)
def test_a_list_of_objections_is_told_from_other_lists(text, expected):
    assert is_objection_list(text) == expected
