"""The code in the README, the docs and the examples runs."""

import ast
import asyncio
import doctest
import re
import runpy
import sys
from pathlib import Path

import public_api
import pytest
from wire.server import KEY, FakeServer

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.M | re.S)


@pytest.fixture
def server(monkeypatch, tmp_path):
    """An empty folder, and a server that answers for every `openai:` model."""

    def script(request):
        return "A short notice." if "You are Writer" in str(request.body) else "APPROVED"

    with FakeServer(script) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.chdir(tmp_path)
        yield server


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if "```python" in page.read_text()],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_the_python_on_a_page_runs(page, server, monkeypatch, tmp_path):
    module = type(sys)("page")
    monkeypatch.setitem(sys.modules, "page", module)
    monkeypatch.syspath_prepend(tmp_path)
    for language, title, source in BLOCK.findall(page.read_text()):
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(source)
        elif language == "python":
            code = compile(
                source, page.name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True
            )
            try:
                if work := eval(code, vars(module)):
                    asyncio.run(work)
            except Exception as error:
                of_an_extra = isinstance(error, ImportError) and "opentelemetry" in str(error)
                if of_an_extra or "pip install" in str(error):
                    pytest.skip(str(error))
                raise


def test_every_link_between_pages_leads_somewhere():
    for page in {*PAGES, *ROOT.glob("*.md")}:
        for path, anchor in re.findall(
            r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", BLOCK.sub("", page.read_text())
        ):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                slugs = [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
                assert anchor in slugs, f"{page.name}: {path}#{anchor}"


def test_every_page_and_public_module_is_in_the_sites_menu():
    menu = (ROOT / "mkdocs.yml").read_text()
    pages = [page.relative_to(ROOT / "docs").as_posix() for page in (ROOT / "docs").rglob("*.md")]
    pages += [f"reference/api/{name.split('.')[-1]}.md" for name in public_api.MODULES]

    assert [page for page in pages if f" {page}\n" not in menu] == []


def test_the_examples_in_docstrings_give_what_they_show(server):
    pytest.importorskip("temporalio")
    pytest.importorskip("opentelemetry")
    public = {name: thing for _, name, _, thing in public_api.entries() if thing}
    runner = doctest.DocTestRunner(verbose=False)

    for name, thing in public.items():
        runner.run(doctest.DocTestParser().get_doctest(thing.__doc__ or "", public, name, name, 0))

    assert runner.tries and not runner.failures


@pytest.fixture
def example(server, monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "examples")

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("custom_termination.py", "short_enough"),
        ("selection.py", "Rules: approved after 5 turns"),
        ("phases.py", "audit_passed"),
        ("debate.py", "Keep one repository"),
        ("research_team.py", "cost.md"),
        ("code_review.py", "AssertionError: hello,-world!"),
    ],
)
def test_an_example_runs_on_its_script_and_says_so_and_runs_on_a_provider(
    example, server, name, words
):
    printed = example(name)
    assert "scripted" in printed and words in printed and not server.requests

    if name == "research_team.py":
        server.script = lambda request: '{"verdict": "approved"}'
    assert "scripted" not in example(name, "--model", "openai:gpt-6-luna") and server.requests


def test_the_examples_own_test_passes():
    runpy.run_path(str(ROOT / "examples/custom_termination.py"))[
        "test_stuck_counts_only_objections_in_a_row"
    ]()


def test_the_demo_gives_each_hosted_agent_its_own_sampling(example, server, monkeypatch):
    monkeypatch.setenv("GROUPCHAT_MODEL", "openai:some-model")

    assert "approved" in example("launch_notice.py", "Announce it.")
    assert [(r.body["temperature"], r.body["top_p"]) for r in server.requests] == [
        (0.7, 0.9),
        (0.2, 0.5),
        (0.1, 0.3),
    ]


def test_nothing_is_published_until_the_editor_approves(example):
    example("publish.py")
    example("publish.py", "--change", "Mention the free trial.")
    assert not Path("published.md").exists()

    example("publish.py", "--approve")

    assert Path("published.md").read_text().endswith("Try it free.")
