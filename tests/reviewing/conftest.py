from pathlib import Path

import pytest

from groupchat import Price
from groupchat.testing import ScriptedModel

from .reviewers import CLEAN, NOTICE, careful


@pytest.fixture
def model(tmp_path, monkeypatch):
    """A folder with two documents, and the model that every model string stands for."""
    model = ScriptedModel(careful, price=Price(1, 4))
    monkeypatch.setattr("groupchat.models._resolve.resolve", lambda _: model)
    monkeypatch.setenv("GROUPCHAT_MODEL", "local")
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)
    monkeypatch.chdir(tmp_path)
    Path("docs/more").mkdir(parents=True)
    Path("docs/notice.md").write_bytes(NOTICE.encode())
    Path("docs/more/hours.md").write_bytes(CLEAN.encode())
    return model
