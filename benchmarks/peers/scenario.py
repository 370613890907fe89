"""The chat that every contender plays. Each `on_*.py` module defines three things:

instant(text, count)   a model that has `count` replies of `text` ready, with usage
wire(url)              its client for a Chat Completions server
async chat(model, turns, mode, on_text)
    builds the team, runs it, and returns each turn's (speaker, text). `mode` is "plain",
    "stream" (pass each piece to `on_text`) or "full", which only groupchat treats specially.
"""

MODEL = "gpt-4.1-2025-04-14"  # A known name, so that whoever prices calls does so here.
TASK = "Announce our backup service in 100 words."
AGENTS = {
    "Writer": "Draft the document and revise it.",
    "Reviewer": "Check logic, facts and clarity.",
    "RiskAuditor": "Find overclaims and unsourced figures.",
}
_PROSE = "The backup keeps each file for thirty days, and restores it within minutes. " * 8


def reply(mode):
    """600 characters."""
    return _PROSE[:592] + ".\nREVISE" if mode == "full" else _PROSE[:599] + "."
