import asyncio
import threading
from pathlib import Path

import pytest
from chromium import browser_page

pytest.importorskip("starlette")
pytest.importorskip("uvicorn")
pytest.importorskip("playwright")

from playwright.sync_api import expect

from groupchat import Agent, Human, tool
from groupchat.serve import App, Service

from .served import TOKEN, listening, play, team

pytestmark = pytest.mark.slow
expect.set_options(timeout=20_000)
GO = threading.Event()
MARKUP = (
    '<img src="/seen" onerror="document.title=1"> ![x](/seen) <script>document.title=1</script>'
)


async def held(request):
    if "You are Reviewer" in request.system:
        request.on_text("Reading it now")
        while not GO.is_set():
            await asyncio.sleep(0.05)
    return play(request)


@tool(risk="external")
def publish(text: str) -> str:
    """Publish."""
    return "Published."


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    teams = {
        "held": team(held),
        "short": team(turns=2),
        "signed": team().replace(agents=[Agent("Writer", tools=[publish]), Human("Owner")]),
        "markup": team(lambda request: f"{MARKUP}\n\nAPPROVED", turns=2),
    }
    app = App(Service(teams, tmp_path_factory.mktemp("chats")), token=TOKEN)
    with listening(app) as address, browser_page() as page:
        yield page, address


@pytest.fixture
def page(site):
    page, address = site
    GO.clear()
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda said: "Content Security" in said.text and errors.append(said.text))
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(f"{address}/#token={TOKEN}")
    yield page
    GO.set()
    assert errors == []


def start(page, name, task):
    page.locator("select[name=team]").select_option(name)
    page.get_by_label("Task").fill(task)
    page.keyboard.press("Control+Enter")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_chat_is_watched_and_joined_and_neither_a_reload_nor_a_gap_loses_anything(page):
    page.locator("[name=upload]").set_input_files(
        {"name": "notice.md", "mimeType": "text/markdown", "buffer": b"We back up weekly.\n"}
    )
    start(page, "held", "Improve the notice.")
    expect(page.locator("#tail")).to_contain_text("Reading it now")
    assert TOKEN not in page.url
    message = page.get_by_label("Add a message")
    message.fill("Name the price.")
    page.reload()
    expect(message).to_have_value("Name the price.")
    expect(page.locator("#document strong")).to_have_text("every night")
    # The server gets the message, but its answer is lost, so the user sends it again.
    page.route("**/messages", lambda route: (route.fetch(), route.abort()), times=1)
    press(page, "Send")
    expect(page.locator("#say")).to_contain_text("cannot be reached")
    press(page, "Send")
    expect(message).to_have_value("")
    GO.set()
    expect(page.locator("#state")).to_have_text("Approved")
    expect(page.locator("#blocks").get_by_text("Name the price.")).to_have_count(1)
    expect(page.locator("#spent")).to_contain_text("of 20,000 tokens")
    page.locator("#since").select_option("1")
    expect(page.locator("#changes del")).to_contain_text(["weekly"])
    with page.expect_download() as download:
        press(page, "Download as text")
    assert download.value.suggested_filename == "notice-revised.md"
    assert "30 days" in Path(download.value.path()).read_text()


def test_on_a_phone_a_person_approves_a_tool_sends_back_a_draft_and_cancels(page):
    page.set_viewport_size({"width": 360, "height": 700})
    start(page, "signed", "Publish the notice.")
    expect(page.locator("#call")).to_have_text('publish(text="Hi.")')
    press(page, "Approve")
    expect(page.locator("#question")).to_contain_text("as Owner")
    page.get_by_label("Your comment").fill("Say how long files are kept.")
    press(page, "Send back")
    press(page, "Document")
    expect(page.locator("#document")).to_contain_text("30 days")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    press(page, "Cancel")
    expect(page.locator("#state")).to_have_text("Cancelled")


def test_a_chat_goes_on_after_a_limit_and_once_marked_bad_is_found_and_becomes_a_task(page):
    start(page, "short", "Announce the archive.")
    expect(page.locator("#points")).to_contain_text("how long")
    press(page, "Carry on")
    expect(page.locator("#state")).to_have_text("Approved")
    page.get_by_label("How was the result?").fill("Too dry.")
    press(page, "Bad")
    expect(page.locator("#bad")).to_have_attribute("aria-pressed", "true")
    page.get_by_role("link", name="Overview").click()
    with page.expect_download() as download:
        press(page, "Download as a task set")
    assert "Too dry." in Path(download.value.path()).read_text()
    page.locator("#by-day").get_by_role("link", name="1 bad").click()
    expect(page.locator("#list li")).to_contain_text(["Announce the archive."])
    page.get_by_label("Search").fill("unheard of")
    page.keyboard.press("Enter")
    expect(page.locator("#count")).to_have_text("No chats.")


def test_markup_from_a_model_or_a_user_stays_text(page):
    start(page, "markup", MARKUP)
    expect(page.locator("#document")).to_contain_text("<script>")
    expect(page.locator("main img, main script")).to_have_count(0)
    page.get_by_role("link", name="Chats").click()
    expect(page.locator("#list")).to_contain_text("<img")
    expect(page.locator("main img, main script")).to_have_count(0)
