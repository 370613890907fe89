import os
import signal

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

_SETTINGS = ("OPENAI_", "ANTHROPIC_", "AZURE_OPENAI_", "OLLAMA_", "GROUPCHAT_MODEL")


@pytest.fixture(autouse=True)
def no_keys(request, monkeypatch):
    """No test may reach a paid service by way of the developer's own environment."""
    if request.node.get_closest_marker("live") is None:
        for name in [name for name in os.environ if name.startswith(_SETTINGS)]:
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True, scope="session")
def ctrl_c_works():
    """A shell's background job ignores SIGINT, and so would every process that a test starts."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
