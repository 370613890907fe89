import json
import re
import shutil
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner
from wire.server import FakeServer

import groupchat.strategies as built_ins
from groupchat import ConfigError, Escalate, GroupChat, Human, Price, Review, Termination, tool
from groupchat._cli import main
from groupchat.strategies import Approved, MaxTurns, RoundRobin, Summarizer, TokenBudget, Window
from groupchat.testing import ScriptedModel

ROOT = Path(__file__).parents[2]
SAMPLE = ROOT / "tests/data/team_v1"
AGENTS = "agents:\n  - name: Writer\n  - name: Reviewer\n"


@pytest.fixture
def load(tmp_path):
    def load(text, name="team.yaml", **given):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return GroupChat.from_file(path, **given)

    return load


def test_the_sample_of_version_1_loads_with_everything_in_it(tmp_path, monkeypatch):
    pytest.importorskip("mcp")
    monkeypatch.setenv("HOUSE_KEY", "sk-house")
    folder = shutil.copytree(SAMPLE, tmp_path / "team")

    chat = GroupChat.from_file(folder / "team.yaml")

    writer, reviewer, publisher, editor = chat.agents
    house = writer.model
    assert (house.name, house.context_size, house.timeout) == ("house-model", 32000, 30)
    assert house.price == Price(0.5, 1.5, 0.05, 0.6)
    assert house.extra_body == {"reasoning_effort": "low", "seed": 7, "stop": ["END"]}
    assert chat.model.models[0] is publisher.model.models[0] is house
    assert chat.model.cooldown == 30
    assert (
        writer.instructions
        == "Draft the notice.\n  Keep {braces}, $HOME and # signs as they are.\n"
    )
    assert writer.examples == (
        ("Announce tea.", "There is tea."),
        ("Announce cake.", "There is cake."),
    )
    assert (writer.memory.path, writer.memory.namespace) == (folder / "notes.db", "notices")
    assert [(one.name, one.risk) for one in writer.tools] == [
        ("count_words", None),
        ("remember", "write"),
        ("search_memory", "read"),
        ("Researcher", "read"),
        ("fact_check", "read"),
    ]
    assert reviewer.instructions == (SAMPLE / "prompts/reviewer.md").read_text("utf-8")
    assert (reviewer.output_type, reviewer.view) == (Review, Window(4))
    send, command, remote = publisher.tools
    assert (send.name, send.risk, send.timeout, send.max_chars) == ("send", "external", 5, 50)
    assert (command.cwd, command.env) == (folder, {"LOG_LEVEL": "debug", "HOUSE_KEY": "sk-house"})
    assert remote.headers == {
        "X-Team": "notices",
        "X-Tenant": "sk-house",
        "Authorization": "Bearer sk-house",
    }
    assert editor == Human("Editor", Human.console, description="Signs off.")
    assert [type(one).__name__ for one in (*chat.selection, *chat.termination)] == [
        *("Rules", "Handoff", "SemanticSelector", "LLMSelector", "RoundRobin"),
        *("MaxTurns", "TokenBudget", "CostBudget", "Timeout", "Keyword", "StopIf"),
    ]
    assert chat.summarizer == Summarizer("ollama:small", 400, 3000)
    assert chat.guards[0]("key sk-abc", "user", None) == "key [redacted]"
    assert [(p.name, p.on_limit) for p in chat.phases] == [
        ("draft", "continue"),
        ("publish", "stop"),
    ]
    assert (chat.verdicts.approved, chat.on_error) == ("SHIP", Escalate("Editor", 2))
    assert (chat.tool_policy.__name__, chat.approver.__name__) == ("allow", "approve")


def test_the_published_schema_is_current():
    printed = CliRunner().invoke(main, ["schema"]).stdout
    published = (ROOT / "docs/team.schema.json").read_text()
    assert json.loads(printed) == json.loads(published), "groupchat schema > docs/team.schema.json"


def test_the_schema_passes_the_samples_and_catches_mistakes():
    jsonschema = pytest.importorskip("jsonschema")
    schema = json.loads((ROOT / "docs/team.schema.json").read_text())
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    for path in (SAMPLE / "team.yaml", SAMPLE / "checkers.json", ROOT / "examples/team.yaml"):
        validator.validate(yaml.safe_load(path.read_text("utf-8")))
    for wrong in (
        "modle: local",
        "termination: {approved: {time: 2}}",
        "model: {provider: local, x: 1}",
    ):
        assert not validator.is_valid(yaml.safe_load(AGENTS + wrong))


def test_every_built_in_has_an_entry_point():
    registered = {point.load() for point in entry_points(group="groupchat.strategies")}
    assert {getattr(built_ins, name) for name in built_ins.__all__} - registered == {built_ins.Rule}


@pytest.mark.parametrize(
    "text",
    [
        "selection: round_robin\ntermination:\n- approved: {times: 2}\n"
        "- max_turns: 9\n- token_budget: 8000",
        "Selection: RoundRobin\nTERMINATION:\n- Approved: {Times: 2}\n"
        "- MaxTurns: 9\n- Token-Budget: 8_000",
        "selection: [round robin]\ntermination:\n  approved:\n"
        "  max_turns: {n: '9'}\n  token_budget: 8e3",
        "selection:\n  round_robin:\n"
        "termination: [approved, max_turns: 9.0, token_budget: 8000]\n---\n",
    ],
)
def test_strategies_may_be_written_in_any_case_and_form(load, text):
    chat = load(AGENTS + text)
    assert chat.selection == RoundRobin()
    assert chat.termination == (Approved(), MaxTurns(9), TokenBudget(8000))


@pytest.mark.parametrize("name", ["No", "on", "007", "1.10", "12:30", "2024-01-02", "Null", "真"])
def test_a_name_stays_the_text_that_was_typed(load, name):
    chat = load(
        f"agents:\n- name: A\n- name: {name}\ntermination:\n  keyword: {{word: yes, by: [{name}]}}"
    )
    assert (chat.agents[1].name, chat.termination.word, chat.termination.by) == (
        name,
        "yes",
        [name],
    )


def test_windows_files_give_the_same_team(load, tmp_path):
    (tmp_path / "prompts").mkdir()
    (tmp_path / "prompts/a.md").write_bytes("\ufeffCafé\r\n  two\r\n".encode())
    text = (
        "\ufeffagents:\n- name:\tA\n  instructions_file: prompts\\a.md\n"
        "- name: B\n  instructions: |\n    Café\n      two\n"
    )
    chat = load(text.replace("\n", "\r\n"), "TEAM.YML")
    assert [agent.instructions for agent in chat.agents] == ["Café\n  two\n"] * 2


def test_json_keeps_every_character_of_a_prompt(load):
    prompt = '😀 \u2028 \x85 \x7f\t"${HOME}" {x} #1 \\n '
    text = json.dumps({"agents": [{"name": "A", "instructions": prompt, "cue": None}]}, indent="\t")
    assert prompt in load(text, "team.json").preview("Go.")["A"].system


def test_a_folder_of_agents_starts_with_the_drafter_and_goes_by_file_name(load, tmp_path):
    (tmp_path / "team").mkdir()
    for file, name in [
        ("10.yml", "Ten"),
        ("2.json", "Two"),
        ("w.yaml", "Writer"),
        ("._w.yaml", "X"),
    ]:
        (tmp_path / "team" / file).write_text(json.dumps({"name": name}))
    (tmp_path / "team/notes.md").write_text("Not an agent.")

    chat = load("agents: team/\ndrafter: writer")

    assert [agent.name for agent in chat.agents] == ["Writer", "Two", "Ten"]
    with pytest.raises(ConfigError, match="does not say who writes"):
        load("agents: team/")


def test_all_needs_both_at_once(load):
    chat = load(
        AGENTS + "termination:\n- all: [approved: 1, short: {most: 2}]\n- max_turns: 8",
        strategies={"Short": lambda state, most: len(state.draft.split()) <= most},
    )
    model = ScriptedModel(["Far too long.", "APPROVED", "Far too.", "REVISE", "Fine.", "APPROVED"])
    result = chat.replace(model=model).run("Go.")
    assert (len(result.turns), result.stop.reason) == (6, "approved")


def test_given_strategies_may_be_classes_factories_functions_or_objects(load):
    @dataclass
    class After(Termination):
        word: str
        turns: int = 1

        def __call__(self, state):
            return len(state.turns) >= self.turns and self.word

    def factory(turns):
        return lambda state: len(state.turns) >= turns and "made"

    given = {"after": After, "factory": factory, "plain": lambda s: "plain", "ready": MaxTurns(3)}

    def ending(rule):
        chat = load(f"{AGENTS}termination: {rule}", strategies=given)
        result = chat.replace(model=ScriptedModel(lambda _: "Text.")).run("Go.")
        return len(result.turns), result.stop.reason

    assert ending("{after: {word: 007, turns: '2'}}") == (2, "007")
    assert ending("{factory: 4}") == (4, "made")
    assert ending("plain") == (1, "plain")
    assert ending("ready") == (3, "max_turns")


def test_renaming_a_tool_keeps_its_risk(load):
    @tool(risk="external")
    def publish() -> str:
        return "Done."

    chat = load(
        "agents: [{name: A, tools: [{python: publish, name: send it}]}]", tools={"publish": publish}
    )
    assert [(one.name, one.risk) for one in chat.agents[0].tools] == [("send_it", "external")]


def test_two_teams_each_get_the_code_beside_them(load, tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "tools.py").write_text(f"def which() -> str:\n    return '{name}'")
    teams = [load("agents: [{name: A, tools: tools:which}]", f"{name}/team.yaml") for name in "ab"]
    assert [team.agents[0].tools[0]() for team in teams] == ["a", "b"]


def test_weights_on_disk_are_found_from_the_team_file(load, tmp_path):
    chat = load(AGENTS + "model: local:weights/tiny.gguf")
    assert chat.model == f"local:{tmp_path / 'weights/tiny.gguf'}"


def test_a_key_comes_from_the_named_variable_and_only_a_run_needs_it(load, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-this-server")
    with FakeServer(["Hello."]) as server:
        model = f"{{provider: openai, name: m, base_url: '{server.url}/v1', api_key_env: MY_KEY}}"
        text = f"{AGENTS}termination: {{max_turns: 1}}\nmodel: {model}"
        keyless = load(text)
        with pytest.raises(ConfigError, match=r"line 5.*MY_KEY is not set"):
            keyless.run("Go.")
        monkeypatch.setenv("MY_KEY", "sk-mine")
        assert load(text).run("Go.").output == "Hello."
    assert [request.headers["authorization"] for request in server.requests] == ["Bearer sk-mine"]


def test_an_mcp_server_whose_key_is_missing_stops_the_run_before_any_call(load):
    pytest.importorskip("mcp")
    chat = load(AGENTS + "    tools: {mcp: [python, server.py], allow: a, pass_env: UNSET_KEY}")
    with pytest.raises(ConfigError, match=r"line 4.*UNSET_KEY is not set"):
        chat.replace(model=ScriptedModel([])).run("Go.")


@pytest.mark.parametrize(
    "text",
    [
        "model: {provider: openai, name: m, api_key: sk-SECRET}",
        "model: {provider: openai, name: m, api_key_env: sk-SECRET}",
        "model: {provider: openai, name: m, api_key_env: gsk_SECRETa1b2c3d4e5f6g7h8i9j0k1l2}",
        "model: {provider: openai, api_key: sk-SECRET: oops}",
        "  - {name: C, tools: {mcp: 'http://127.0.0.1:9', "
        "allow: a, headers: {Authorization: SECRET}}}",
    ],
)
def test_a_key_in_the_file_is_refused_and_not_repeated(load, text):
    with pytest.raises(ConfigError, match="line 4") as caught:
        load(AGENTS + text)
    assert "SECRET" not in f"{caught.value} {caught.value.__cause__}"


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("terminaton: approved", 4, "Did you mean 'termination'?"),
        ("    temprature: 1", 4, "Did you mean 'temperature'?"),
        ("termination:\n  - max_turns: 3\n  - aproved", 6, "Did you mean 'approved'?"),
        ("termination:\n  approved:\n    time: 2", 6, "Did you mean 'times'?"),
        ("termination:\n  approved:\n    by: Reviwer", 6, "Did you mean 'Reviewer'?"),
        ("termination:\n  - approved:\n    times: 2", 5, "Indent a termination's settings"),
        ("termination:\n  - max_turns:9", 5, "needs a space after its colon"),
        ("termination:\n  - max_turns", 5, "needs 'n'"),
        ("termination:\n  - max_turns: 0", 5, "1 or more"),
        ("termination:\n  - token_budget: 8,000", 5, "no unit or comma"),
        ("termination:\n  - token_budget: 8.000", 5, "with no point"),
        ("termination:\n  - window: 3", 5, "window is no termination"),
        ("selection: approved", 4, "approved is no selection"),
        ("model: local\ntermination: {all: [approved, timeout: 5]}", 5, "could not be enforced"),
        ("model: opnai:x", 4, "Did you mean 'openai'?"),
        ("model: {openai: x}", 4, "Write openai:x"),
        ("model: {provider: antropic, name: x}", 4, "Did you mean 'anthropic'?"),
        ("phases:\n  - name: a\n    agents: Writer, Reviewer", 6, "go in a list"),
        ("    temperature: 0,7", 4, "no unit or comma"),
        ("    temperature: 7", 3, "from 0 to 2"),
        ("    name: Critic", 4, "given twice, first on line 3"),
        ("    Name: Critic", 4, "given twice, ignoring case"),
        ("  - name: writer", 4, "Two agents are named"),
        ("  - instructions: Hello.", 4, "An agent needs 'name'"),
        ("  - Critic", 4, "`- name: ...`"),
        ("    instructions: Answer: yes", 4, "in quotes"),
        ("    instructions: {topic}", 4, "put it in quotes"),
        ("    instructions: We are #1 in town", 4, "would drop the text from '#1'"),
        ('    instructions: "C:\\Users"', 4, "single quotes"),
        ("\tinstructions: Hello.", 4, "not tabs"),
        ("\xa0\xa0\xa0\xa0instructions: Hello.", 4, "no-break spaces"),
        ("    cue:\xa0Go.\n    top_p: 1", 5, "no-break spaces"),
        ("drafter: Ｗｒｉｔｅｒ", 4, "Did you mean 'Writer'?"),
        ("    instructions: é\x1bb", 4, "U+001B"),
        ("    instructions_file: taem.yaml", 4, "Did you mean"),
        ("    instructions: a\n    instructions_file: team.yaml", 3, "Keep one"),
        ("    human: true\n    temperature: 1", 5, "setting of a human"),
        ("    tools: [json:load_s]", 4, "Did you mean 'loads'?"),
        ("    tools: [{team: team.yaml}]", 4, "uses itself"),
        ("model: !!python/name:os.getcwd", 4, "has no tags"),
        ("x-a: &a [*a]", 4, "refers to no &a"),
        ("schema_version: 2\nnovelty: 1", 4, "reads version 1, not 2"),
        ("---\nmodel: local", 5, "second document"),
    ],
)
def test_a_mistake_gives_the_file_the_line_and_the_remedy(load, text, line, said):
    with pytest.raises(ConfigError, match=rf"team\.yaml, line {line}\b.*{re.escape(said)}"):
        load(AGENTS + text)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            '{"agents": [{"name": "A", "name": "B"}]}',
            "agents[0].name: The key 'name' is given twice",
        ),
        ('{"agents": [{"name": "A", "top": 1}]}', "agents[0].top: There is no setting"),
        ('{"agents": [\n{"name": "A"},\n]}', "no comma after a last item"),
        ("[" * 100_000, "nested more than 40 deep"),
        ("", "empty"),
        ("```json\n{}\n```", "Markdown fence"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_mistake_in_json_gives_the_key_or_the_cause(load, text, said):
    with pytest.raises(ConfigError, match=rf"team\.json.*{re.escape(said)}"):
        load(text, "team.json")


def aliases(width, levels):
    rows = (f"x-{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * width)}]" for n in range(levels))
    return "x-0: &a0 [x]\n" + "\n".join(rows)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (aliases(9, 12), "aliases written out"),
        (aliases(1, 2000), "nested more than 40 deep"),
        (f"x-0: &a {'x' * 100_000}\nx-1: [{'*a, ' * 1000}]", "aliases written out"),
        ("x-0: " + "[" * 100_000, "nested more than 40 deep"),
        ("#" * 2_000_001, "too large"),
    ],
    ids=["bomb", "chain", "long", "deep", "large"],
)
def test_a_file_past_the_limits_is_refused(load, text, said):
    with pytest.raises(ConfigError, match=said):
        load(AGENTS + text)
