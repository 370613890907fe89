import pytest
from wire.server import WIRES, FakeServer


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
