"""Which strategy a name means, when a built-in and plug-ins offer it."""

import pytest

from groupchat import ConfigError, GroupChat
from groupchat.testing import ScriptedModel

TEAM = "model: openai:fake\nagents: [{name: Writer}, {name: Reviewer}]\ntermination: [%s]\n"


def stop_under(rule, folder):
    (folder / "team.yaml").write_text(TEAM % rule)
    model = ScriptedModel(["Draft.", "MUST: Add the price.\nREVISE"] * 5)
    return GroupChat.from_file(folder / "team.yaml").replace(model=model).run("Write.").stop


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(package):
        (tmp_path / f"{package}.py").write_text(f"def rule(state):\n    return {package!r}\n")
        (info := tmp_path / f"{package}-1.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {package}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[groupchat.strategies]\nstalled = {package}:rule")
        monkeypatch.syspath_prepend(tmp_path)

    return install


def test_stalled_is_a_built_in(tmp_path):
    assert stop_under("stalled: 1", tmp_path).detail.startswith("a round closed no must-fix point")


def test_a_plug_in_wins_over_a_built_in_which_its_path_still_names(install, tmp_path):
    install("my_rules")
    assert stop_under("stalled", tmp_path).reason == "my_rules"
    assert stop_under('"groupchat.strategies:Stalled"', tmp_path).reason == "stalled"


def test_two_plug_ins_of_one_name_are_refused(install, tmp_path):
    install("some_rules")
    install("other_rules")
    with pytest.raises(ConfigError, match=r"Write \w+_rules:rule or \w+_rules:rule\."):
        stop_under("stalled", tmp_path)
