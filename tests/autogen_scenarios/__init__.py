"""The scenarios that AutoGen AgentChat 0.7.5 tests for its teams, told in groupchat's terms.

A `Same:` comment names their tests, without `test_` and the team's name, whose scenario ends
here as it does there. `Differs:` names those where docs/how-to/migrating.md says why it does not.
"""
