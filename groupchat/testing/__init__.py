"""Stand-ins for testing chats and strategies, and a conformance suite for models."""

from ._conformance import Finding, ModelReport, check_model
from ._server_script import ServerAnswer, ServerScript
from ._stand_ins import ScriptedModel, make_state

__all__ = [
    "Finding",
    "ModelReport",
    "ScriptedModel",
    "ServerAnswer",
    "ServerScript",
    "check_model",
    "make_state",
]
