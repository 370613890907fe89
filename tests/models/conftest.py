import os

import pytest
from wire.server import WIRES, FakeServer


@pytest.fixture(autouse=True)
def no_provider_variables(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "AZURE_OPENAI_", "OLLAMA_")):
            monkeypatch.delenv(name)


@pytest.fixture
def server():
    with FakeServer(lambda request: "Hello.") as running:
        yield running


@pytest.fixture(params=WIRES)
def wire(request):
    return request.param


@pytest.fixture(params=[None, lambda piece: None], ids=["whole", "streamed"])
def on_text(request):
    return request.param
