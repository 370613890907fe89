"""Fixtures for `Local`: a real server on the smallest model, and a tiny fake repository."""

import asyncio
import json
import shutil
from pathlib import Path

import pytest

from groupchat.models import Local
from groupchat.models._local import _server

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="session")
def smallest():
    """The smallest real model, loaded. Only for tests marked `local`."""
    model = Local(SMALLEST, max_output_tokens=48)
    asyncio.run(model.prepare())
    yield model
    model.close()


@pytest.fixture
async def server(smallest):
    """The llama.cpp server behind `smallest`, for other clients to call."""
    return await _server.connect(smallest._settings)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache. The test is skipped without the `local` extra."""
    for module in ("gguf", "huggingface_hub", "filelock", "platformdirs"):
        pytest.importorskip(module)
    monkeypatch.setenv("GROUPCHAT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "models"


def write_safetensors(path, tensors):
    """Store float32 arrays as bfloat16."""
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, values in tensors.items():
        raw = (values.astype("<f4").view("<u4") >> 16).astype("<u2").tobytes()
        offsets = [len(data), len(data) + len(raw)]
        header[name] = {"dtype": "BF16", "shape": values.shape, "data_offsets": offsets}
        data += raw
    encoded = json.dumps(header).encode()
    path.write_bytes(len(encoded).to_bytes(8, "little") + encoded + data)


@pytest.fixture
def folder(tmp_path):
    """A few tensors in the layout of SmolLM2. Row `n` of each matrix is filled with `n`."""
    np = pytest.importorskip("numpy")
    path = tmp_path / "tiny"
    path.mkdir()
    files = {
        "config.json": {
            "model_type": "llama",
            "hidden_size": 32,
            "intermediate_size": 32,
            "num_hidden_layers": 1,
            "num_attention_heads": 8,
            "num_key_value_heads": 2,
            "max_position_embeddings": 256,
            "rms_norm_eps": 1e-5,
            "vocab_size": 5,
            "bos_token_id": 0,
            "eos_token_id": 0,
        },
        "tokenizer.json": {
            "pre_tokenizer": {"pretokenizers": [{"type": "Digits"}, {"type": "ByteLevel"}]},
            "added_tokens": [{"id": 0, "content": "<end>", "special": True}],
            "model": {"vocab": {"a": 1, "b": 2, "ab": 3}, "merges": [["a", "b"]]},
        },
        "tokenizer_config.json": {"chat_template": "{{ messages }}"},
    }
    for name, content in files.items():
        (path / name).write_text(json.dumps(content))

    def rows(count):
        return np.arange(count).repeat(32).reshape(count, 32)

    tensors = {
        "model.embed_tokens.weight": rows(5),
        "model.norm.weight": np.ones(32),
        "model.layers.0.self_attn.k_proj.weight": rows(8),
        "model.layers.0.self_attn.v_proj.weight": rows(8),
    }
    write_safetensors(path / "model.safetensors", tensors)
    return path


class FakeHub:
    """Serves one folder as every repository, and records what was asked for."""

    def __init__(self, folder):
        self.folder = folder
        self.downloads = []
        self.error = None

    def list_repo_tree(self, repo_id, *, recursive):
        from huggingface_hub import RepoFile

        if self.error:
            raise self.error
        for file in self.folder.rglob("*.*"):
            path = file.relative_to(self.folder).as_posix()
            yield RepoFile(path=path, size=file.stat().st_size, oid="0")

    def hf_hub_download(self, repo_id, filename, *, local_dir):
        self.downloads.append(filename)
        target = Path(local_dir, filename)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(self.folder / filename, target)


@pytest.fixture
def hub(cache, folder, monkeypatch):
    """Hugging Face, replaced by the contents of `folder`."""
    fake = FakeHub(folder)
    monkeypatch.setattr("huggingface_hub.list_repo_tree", fake.list_repo_tree)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", fake.hf_hub_download)
    return fake
