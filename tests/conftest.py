import os
import signal

import clock
import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# Hypothesis also draws on literals in the modules imported so far, which vary from run to run.
providers.is_local_module_file = lambda path: False

os.environ["TIKTOKEN_CACHE_DIR"] = ""  # Then no test, nor a process that it starts, downloads.

_SETTINGS = ("OPENAI_", "ANTHROPIC_", "AZURE_OPENAI_", "OLLAMA_", "GROUPCHAT_MODEL")
_SETTINGS += ("GOOGLE_", "GEMINI_", "AWS_", "MISTRAL_", "CO_", "GROQ_")


@pytest.fixture(autouse=True)
def no_keys(request, monkeypatch):
    """No test may reach a paid service by way of the developer's own environment."""
    if request.node.get_closest_marker("live") is None:
        for name in [name for name in os.environ if name.startswith(_SETTINGS)]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture(autouse=True)
def state_folder(tmp_path_factory, monkeypatch):
    """The command line keeps its chats here, and not among the developer's own."""
    folder = tmp_path_factory.getbasetemp() / f"state-{os.urandom(6).hex()}"
    monkeypatch.setenv("GROUPCHAT_STATE_DIR", str(folder))
    return folder


@pytest.fixture
def still_clock(monkeypatch):
    """Time passes only while a model or a server hangs."""
    clock.stop(monkeypatch)


@pytest.fixture(autouse=True, scope="session")
def signals_work():
    """A background job ignores SIGINT, and `nohup` SIGHUP. So would what a test starts."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
