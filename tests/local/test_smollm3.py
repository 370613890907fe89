"""Converting SmolLM3, on tiny made-up weights."""

import json

import pytest

from groupchat import ConfigError
from groupchat.models._local._source import Source

from .test_weights import edit, gguf, resolve

WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def splitting(pattern):
    steps = [{"type": "Split", "pattern": {"Regex": pattern}}, {"type": "ByteLevel"}]
    return {"pre_tokenizer": {"pretokenizers": steps}}


@pytest.fixture
def smollm3(folder):
    edit(folder / "config.json", model_type="smollm3", no_rope_layers=[1, 1, 1, 0, 1])
    edit(folder / "tokenizer.json", **splitting(WORDS))
    (folder / "tokenizer_config.json").write_text(json.dumps({}))
    (folder / "chat_template.jinja").write_text("{{ enable_thinking }}")
    return folder


def test_smollm3_keeps_its_architecture_and_tokenizer_and_does_not_think(cache, smollm3):
    model = gguf.GGUFReader(resolve(Source(str(smollm3), "f16")))

    fields = {name: field.contents() for name, field in model.fields.items()}
    assert fields["general.architecture"] == "smollm3"
    assert fields["smollm3.attention.head_count_kv"] == 2
    assert fields["tokenizer.ggml.pre"] == "llama-bpe"
    assert fields["tokenizer.ggml.add_bos_token"] is False
    assert fields["tokenizer.chat_template"] == (
        "{%- set enable_thinking = false -%}{{ enable_thinking }}"
    )
    tensors = {tensor.name: tensor.data for tensor in model.tensors}
    assert tensors["blk.0.attn_k.weight"][:, 0].tolist() == [0, 2, 1, 3, 4, 6, 5, 7]


@pytest.mark.parametrize(
    ("file", "changes", "reason"),
    [
        ("config.json", {"no_rope_layers": [1, 0, 1, 0]}, "no_rope_layers"),
        ("config.json", {"use_sliding_window": True}, "use_sliding_window"),
        ("config.json", {"model_type": "llama"}, "another tokenizer"),
        ("tokenizer.json", splitting(r"\w+"), "another tokenizer"),
    ],
)
def test_a_variant_that_would_run_wrongly_is_refused(hub, smollm3, file, changes, reason):
    edit(smollm3 / file, **changes)

    with pytest.raises(ConfigError, match=f"{reason}.*GGUF"):
        resolve(Source("acme/tiny"))
    assert "model.safetensors" not in hub.downloads
