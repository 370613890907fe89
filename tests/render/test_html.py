"""The HTML view of a transcript."""

import re
from html import unescape
from html.parser import HTMLParser

import pytest
from chromium import browser_page
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from groupchat import (
    Agent,
    File,
    GroupChat,
    Message,
    Nested,
    Notice,
    Pending,
    Phase,
    PhaseStart,
    Pick,
    Reply,
    Start,
    Stop,
    Summary,
    ToolCall,
    ToolResult,
    ToolStart,
    Transcript,
    Usage,
)
from groupchat.strategies import Approved, MaxTurns, Rule, Rules
from groupchat.testing import ScriptedModel

HOSTILE = [
    "<script>window.ran = 1</script>",
    '"><img src=x onerror="window.ran = 1">',
    "</title></style></svg></details><iframe src=x>",
    "[a](javascript:window.ran=1) [b](JaVa&#83;cript:x) <javascript:x> [c](data:text/html,x)",
    '![d](http://127.0.0.1:9/d.png) [e](//127.0.0.1:9) [f](http://127.0.0.1:9/"onclick="x)',
    '```"><script>\nx\n```',
    "\ud800 \x00",
]
TAGS = (
    "div style b small span p br details summary ins del table thead tbody tr th td "
    "a code pre em strong s ul ol li blockquote hr h1 h2 h3 h4 h5 h6"
)


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(re.sub("<style>.*?</style>", "", html, count=1, flags=re.S))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data


def assert_inactive(html):
    page = Parsed(html)
    assert page.tags <= set(TAGS.split())
    for name, value in page.attributes:
        assert not name.startswith(("on", "src"))
        assert name != "href" or value.lower().startswith(("http://", "https://", "mailto:"))


def everywhere(text):
    """A transcript with `text` in every place where a user or a model can put it."""
    return Transcript(
        [
            Start("id", (text,), (text,), opens=1),
            Message("user", text, files=(File(text, "text/plain", b""),)),
            PhaseStart(text, (text,), text, text),
            Pick(text, text),
            ToolStart("1", text, text, {text: text}),
            Nested("1", Message(text, text)),
            ToolResult("1", text, text, text),
            Notice(text, text, text),
            Message(text, text, is_draft=True, data={text: text}),
            Summary(text),
            Message(text, f"new {text}", is_draft=True),
            Stop(text, text, "waiting", pending=Pending("1", text, text, {text: text})),
        ]
    )


def drafts(*texts):
    messages = (Message("Writer", text, is_draft=True) for text in texts)
    return Transcript([Start("id", ("Writer",), ("Writer",)), *messages])


def marked(tag, html):
    return [unescape(text).strip() for text in re.findall(f"<{tag}>(.*?)</{tag}>", html, re.S)]


def charted(html):
    return re.findall(r'class="gc-bar".*?>([\d,]+)</td>', html)


@pytest.fixture(scope="module")
def revised():
    texts = ["It is **very** safe.", "Drop that.\nREVISE", "It is encrypted.", "APPROVED"]
    return GroupChat(
        [Agent("Writer"), Agent("Reviewer")],
        model=ScriptedModel([Reply(text, Usage(100 * n, 10)) for n, text in enumerate(texts, 1)]),
        selection=Rules(Rule(then="Writer", verdict="revise")),
        termination=Approved(times=1),
    ).run("Announce it.")


@pytest.fixture(scope="module")
def long():
    return Transcript(Message("AB"[n % 2], f"Reply {n}.") for n in range(1, 1021))


def test_the_view_shows_verdicts_changes_picks_tokens_and_the_stop(revised):
    html = revised._repr_html_()

    assert "<strong>very</strong>" in html
    assert re.findall(r'gc-badge [\w-]+">(\w+)', html) == [
        *("draft", "revise", "draft", "approved"),
        *("output", "fixed"),
    ]
    assert (marked("del", html), marked("ins", html)) == (["**very** safe."], ["encrypted."])
    assert charted(html) == ["110", "210", "310", "410"]
    for said in ("picked: rule 1: verdict revise", "approved by Reviewer", "unknown"):
        assert said in Parsed(html).text


def test_phases_summaries_and_typed_replies_are_shown():
    class Review(BaseModel):
        verdict: str
        score: int

    result = GroupChat(
        [
            Agent("Writer", model=ScriptedModel(["Draft."])),
            Agent("Critic", model=ScriptedModel(["Too long. " * 50])),
            Agent(
                "Judge",
                model=ScriptedModel(['{"verdict": "approved", "score": 7}']),
                output_type=Review,
            ),
        ],
        phases=[Phase("draft", ["Writer", "Critic"]), Phase("audit", ["Judge"])],
        summarizer=lambda state: "All fine.",
    ).run("Write.")

    text = Parsed(result._repr_html_()).text
    saved = f"saves about {result.summaries[0].tokens_saved} tokens"
    for said in ("Phase: audit", saved, "All fine.", "score7"):
        assert said in text


def test_a_subagent_is_shown_and_its_tokens_count_for_the_turn_that_called_it():
    finder = Agent("Finder", "Find facts.", model=ScriptedModel([Reply("It is $4.", Usage(5, 2))]))
    asks = Reply("", Usage(100, 0), tool_calls=(ToolCall("1", "find", {"task": "Price?"}),))
    model = ScriptedModel([asks, Reply("Four dollars.", Usage(200, 0))])
    writer = Agent("Writer", model=model, tools=[finder.as_tool("find")])

    html = GroupChat([writer], termination=MaxTurns(1)).run("Write.")._repr_html_()

    assert 'find(task="Price?")' in Parsed(html).text and "Finder It is $4." in Parsed(html).text
    assert charted(html) == ["307"]


def test_each_run_of_a_resumed_chat_says_why_it_stopped():
    chat = GroupChat([Agent("A")], model=ScriptedModel(["1", "2"]), termination=MaxTurns(1))
    result = chat.run("Again.", resume=chat.run("Go."))
    assert result._repr_html_().count("Stopped at a limit (max_turns)") == 2


def test_the_page_is_the_same_view_in_one_file(revised, tmp_path):
    page = revised.to_html(tmp_path / "chat.html")
    assert (tmp_path / "chat.html").read_text(encoding="utf-8") == page
    assert page.startswith("<!doctype html>") and revised._repr_html_() in page


def test_an_empty_transcript_has_a_view():
    assert "Not stopped" in Transcript().to_html()


@pytest.mark.parametrize("text", HOSTILE)
def test_model_text_stays_text(text, tmp_path):
    assert_inactive(everywhere(text)._repr_html_())
    assert everywhere(text).to_html(tmp_path / "chat.html").count("</title>") == 1


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*HOSTILE, *"[]()<>!`\"'\n|-*&\\"]), min_size=1, max_size=12))
def test_no_mixture_of_markup_becomes_active(pieces):
    assert_inactive(everywhere("".join(pieces))._repr_html_())


@pytest.mark.parametrize(
    "text",
    ["<b>x</b>", "<!-- x -->", "[x]: https://example.com", ">" * 150 + " x", r'{"a": "\"*b*"}'],
)
def test_no_text_vanishes(text):
    assert text in Parsed(drafts(text)._repr_html_()).text


def test_text_without_spaces_is_compared_by_character():
    html = drafts("每月四元。随时取消。", "每月五元。随时取消。")._repr_html_()
    assert (marked("del", html), marked("ins", html)) == (["四"], ["五"])


def test_one_changed_word_is_found_in_a_long_draft():
    text = " ".join(f"This is sentence {n} of the draft." for n in range(3000))
    html = drafts(text, text.replace("sentence 1500 ", "phrase 1500 "))._repr_html_()
    assert (marked("del", html), marked("ins", html)) == (["sentence"], ["phrase"])


def test_a_long_chat_is_folded_and_only_a_cell_leaves_out_its_middle(long):
    page, cell = long.to_html(), long._repr_html_()

    assert re.findall(r"Reply (\d+)\.", page) == [str(n) for n in range(1, 1021)]
    assert page.count('"gc-fold" open') == 2
    assert "Turns 251 to 800 are left out" in cell
    assert "Reply 1020." in cell and "Reply 500." not in cell


def test_the_chart_of_a_long_chat_has_few_bars():
    model = ScriptedModel(lambda request: "Yes.")
    result = GroupChat([Agent("A")], model=model, termination=MaxTurns(300)).run("Go.")
    assert result.to_html().count('class="gc-bar"') == 30 and "the mean of 10" in result.to_html()


@pytest.mark.slow
def test_a_browser_runs_and_fetches_nothing():
    with browser_page() as page:
        fetched = []
        page.on("request", lambda request: fetched.append(request.url))
        for text in HOSTILE:  # The fragment, which has no content security policy to lean on.
            page.set_content(everywhere(text)._repr_html_())
            assert page.evaluate("window.ran") is None
            assert page.locator("script, img, iframe").count() == 0
        assert fetched == []


CONTRAST = """() => {
  const pen = document.createElement("canvas").getContext("2d");
  const light = (colour) => {
    pen.fillStyle = colour;
    pen.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((v) => (v / 255) ** 2.2);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const back = light(getComputedStyle(document.body).backgroundColor);
  return Math.min(...[...document.querySelectorAll("p, td, .gc-name, .gc-badge")].map((one) => {
    const front = light(getComputedStyle(one).color);
    return Math.max(front / back, back / front);
  }));
}"""


@pytest.mark.slow
def test_the_view_is_legible_in_light_and_dark_themes_and_on_a_phone(revised):
    with browser_page(viewport={"width": 360, "height": 700}) as page:
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            page.set_content(revised.to_html())
            assert page.evaluate(CONTRAST) >= 4.5
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
            # A notebook's theme need not be the browser's.
            for theme in ("color:#212121;background:#fff", "color:#ccc;background:#1e1e1e"):
                page.set_content(f'<body style="{theme}">{revised._repr_html_()}</body>')
                assert page.evaluate(CONTRAST) >= 4.5


@pytest.mark.slow
def test_any_turn_of_ten_thousand_is_one_click_away():
    transcript = Transcript(Message("AB"[n % 2], f"Reply {n}.") for n in range(1, 10_001))
    with browser_page() as page:
        page.set_content(transcript.to_html())
        middle = page.locator(".gc-turn").nth(5000)
        assert page.locator(".gc-turn").last.is_visible() and not middle.is_visible()
        page.locator(".gc-fold > summary").nth(100).click()
        assert middle.is_visible() and "Reply 5001." in middle.inner_text()
