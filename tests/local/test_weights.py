"""Downloading, converting and caching, against a fake hub."""

import json
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from groupchat import ConfigError, ModelError
from groupchat.models._local._source import Source

gguf = pytest.importorskip("gguf")
resolve = pytest.importorskip("groupchat.models._local._weights").resolve

REPOSITORY = Source("acme/tiny")


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def kept(cache):
    return [file for file in cache.rglob("*") if file.is_file() and file.suffix != ".lock"]


def test_conversion_keeps_the_values_and_interleaves_rotated_rows(cache, folder):
    model = gguf.GGUFReader(resolve(Source(str(folder), "f16")))

    tensors = {tensor.name: tensor.data for tensor in model.tensors}
    assert tensors["blk.0.attn_v.weight"][:, 0].tolist() == [0, 1, 2, 3, 4, 5, 6, 7]
    assert tensors["blk.0.attn_k.weight"][:, 0].tolist() == [0, 2, 1, 3, 4, 6, 5, 7]
    assert model.fields["tokenizer.ggml.tokens"].contents() == ["<end>", "a", "b", "ab", "[PAD4]"]
    assert model.fields["tokenizer.ggml.merges"].contents() == ["a b"]


def test_four_bits_spare_the_embedding_and_the_norms(cache, folder):
    model = gguf.GGUFReader(resolve(Source(str(folder), "Q4_0")))

    assert [tensor.tensor_type.name for tensor in model.tensors] == ["Q8_0", "F32", "Q4_0", "Q4_0"]


def test_a_changed_folder_is_converted_again(cache, folder):
    first = resolve(Source(str(folder)))
    assert resolve(Source(str(folder))) == first

    edit(folder / "config.json", rope_theta=5)

    assert resolve(Source(str(folder))) != first
    assert (folder / "model.safetensors").exists()


def test_only_the_converted_file_is_kept_and_it_needs_no_network(hub, cache, capsys):
    weights = resolve(REPOSITORY)
    assert kept(cache) == [weights]
    assert capsys.readouterr().err.startswith("Downloading acme/tiny (0 MB)")

    hub.error = ConnectionError()

    assert resolve(REPOSITORY) == weights
    assert capsys.readouterr().err == ""


def test_every_part_of_the_chosen_gguf_is_fetched_and_nothing_else(hub, folder):
    parts = [f"Q4_0/m-Q4_0-0000{n}-of-00002.gguf" for n in (1, 2)]
    (folder / "Q4_0").mkdir()
    for name in [*parts, "m-F16.gguf"]:
        (folder / name).write_bytes(b"GGUF")

    first = resolve(REPOSITORY)

    assert hub.downloads == parts
    assert first.name == "m-Q4_0-00001-of-00002.gguf"
    assert first.with_name("m-Q4_0-00002-of-00002.gguf").exists()


@pytest.mark.parametrize(
    ("file", "changes", "reason"),
    [
        ("config.json", {"model_type": "gpt2"}, "architecture is 'gpt2'"),
        ("config.json", {"rope_scaling": {"factor": 8}}, "rope_scaling"),
        ("tokenizer.json", {"pre_tokenizer": None}, "another tokenizer"),
        ("tokenizer_config.json", {"chat_template": None}, "no chat template"),
    ],
)
def test_other_models_are_refused_before_the_big_download(hub, folder, file, changes, reason):
    edit(folder / file, **changes)

    with pytest.raises(ConfigError, match=f"{reason}.*GGUF"):
        resolve(REPOSITORY)
    assert "model.safetensors" not in hub.downloads


def test_an_unknown_quantization_is_refused_before_any_download(hub):
    with pytest.raises(ConfigError, match="Did you mean 'Q8_0'"):
        resolve(Source("acme/tiny", "Q8"))
    assert hub.downloads == []


def test_a_full_disk_is_reported_before_the_big_download(hub, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=1))

    with pytest.raises(ConfigError, match="GROUPCHAT_CACHE"):
        resolve(REPOSITORY)
    assert "model.safetensors" not in hub.downloads


def test_a_failed_conversion_leaves_nothing(hub, cache, folder):
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])

    with pytest.raises(ConfigError, match="damaged"):
        resolve(REPOSITORY)
    assert kept(cache) == []


def test_what_a_killed_process_left_is_cleared(hub, cache):
    weights = resolve(REPOSITORY)
    weights.parent.rename(f"{weights.parent}.partial-1")

    assert resolve(REPOSITORY) == weights
    assert kept(cache) == [weights]


def test_callers_at_the_same_time_download_once(hub):
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(resolve, [REPOSITORY] * 2)

    assert first == second
    assert hub.downloads.count("model.safetensors") == 1


def test_a_lost_connection_names_the_model_and_a_remedy(hub):
    hub.error = ConnectionError("no route")

    with pytest.raises(ModelError, match=r"acme/tiny: no route\. Check the name"):
        resolve(REPOSITORY)
