"""What needs neither the extra nor a server."""

import sys

import pytest
from click.testing import CliRunner

from groupchat._cli import main


@pytest.fixture
def run(tmp_path):
    team = tmp_path / "team.yaml"
    team.write_text("schema_version: 1\nmodel: openai:any\nagents: [{name: Writer}]\n")
    return lambda *options: CliRunner().invoke(main, ["run", str(team), "Write.", *options])


def test_without_the_extra_the_command_says_how_to_install_it(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "temporalio", None)
    monkeypatch.delitem(sys.modules, "groupchat.temporal", raising=False)

    ran = run("--temporal", "not an address")

    assert (ran.exit_code, 'pip install ".[temporal]"' in ran.stderr) == (2, True)


@pytest.mark.parametrize("options", [["--detach"], ["--id", "a"], ["--namespace", "a"], ["--tls"]])
def test_an_option_for_temporal_is_not_ignored_without_it(run, options):
    ran = run(*options)

    assert (ran.exit_code, f"{options[0]} needs --temporal" in ran.stderr) == (2, True)
