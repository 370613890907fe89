from teams import calling, of, team

from groupchat import Agent, ToolResult
from groupchat.models import Anthropic
from groupchat.strategies import MaxTurns


def test_a_key_that_is_given_in_code_is_hidden_in_a_tools_exception():
    Anthropic("claude-haiku-4-5", api_key="sk-ant-given-in-code")

    def fetch():
        raise RuntimeError("401 for sk-ant-given-in-code")

    agent = Agent("Writer", tools=[fetch])
    result = team([calling("fetch"), "Done."], [agent], termination=MaxTurns(1)).run("Go.")

    assert of(result, ToolResult)[0].text.endswith("401 for [hidden]")
