"""Convert the safetensors of a SmolLM-family model to GGUF, with numpy alone."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from numpy.typing import NDArray
from tqdm import tqdm  # type: ignore[import-untyped]

from ..._core._errors import ConfigError

QUANTIZATIONS = ("Q4_0", "Q8_0", "F16")
DESCRIPTION_FILES = (
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "chat_template.jinja",
)

# Numpy has no bfloat16, so those are read as bits.
_DTYPES = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}

# The architectures of SmolLM2 and SmolLM3, each with llama.cpp's name for its pre-tokenizer.
_PRE_TOKENIZERS = {"llama": "smollm", "smollm3": "llama-bpe"}
_UNSUPPORTED = (
    "rope_scaling",
    "attention_bias",
    "mlp_bias",
    "quantization_config",
    "use_sliding_window",
)

# How the tokenizer of Llama 3, which SmolLM3 shares, splits text into words.
_LLAMA_3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)

# Thinking takes minutes a turn on a CPU. "/think" in an agent's instructions still turns it on.
_NO_THINKING = "{%- set enable_thinking = false -%}"


@dataclass(frozen=True)
class Description:
    """All of a model but its weights."""

    config: dict[str, Any]
    tokenizer: dict[str, Any]
    chat_template: str


def describe(folder: Path, name: str) -> Description:
    """Read the `DESCRIPTION_FILES` in `folder`, which needs no weights yet.

    Raises:
        ConfigError: The model called `name` is not of the kind that `convert` gets right.
    """

    def refuse(reason: str) -> ConfigError:
        return ConfigError(
            f"Local cannot convert {name}: {reason}. It converts only chat models of the SmolLM2 "
            "and SmolLM3 families. Name a GGUF build instead; those repositories usually end in "
            "'-GGUF'."
        )

    def read(file: str) -> dict[str, Any]:
        try:
            return dict(json.loads((folder / file).read_bytes()))
        except (OSError, TypeError, ValueError) as error:
            raise refuse(f"it has no readable {file}") from error

    config = read("config.json")
    if reason := _unsupported(config):
        raise refuse(reason)
    tokenizer = read("tokenizer.json")
    if _pre_tokenizer(tokenizer) != _PRE_TOKENIZERS[config["model_type"]]:
        raise refuse("it has another tokenizer")

    jinja = folder / "chat_template.jinja"
    template = (
        jinja.read_text("utf-8")
        if jinja.exists()
        else read("tokenizer_config.json").get("chat_template")
    )
    if not isinstance(template, str):
        raise refuse("it has no chat template")
    if config["model_type"] == "smollm3":
        template = _NO_THINKING + template
    return Description(config, tokenizer, template)


def _unsupported(config: dict[str, Any]) -> str:
    """Why llama.cpp would run the converted model wrongly; empty if it would not."""
    if config.get("model_type") not in _PRE_TOKENIZERS:
        return f"its architecture is {config.get('model_type')!r}"
    for feature in _UNSUPPORTED:
        if config.get(feature):
            return f"it uses {feature}"
    if (config.get("rope_parameters") or {}).get("rope_type", "default") != "default":
        return "it uses rope_scaling"
    # GGUF has no field for this: llama.cpp leaves every fourth layer of SmolLM3 unrotated.
    rotated = config.get("no_rope_layers") or ()
    if any(bool(flag) != bool(layer % 4) for layer, flag in enumerate(rotated, 1)):
        return "it has other no_rope_layers"
    return ""


def _pre_tokenizer(tokenizer: dict[str, Any]) -> str | None:
    """llama.cpp knows pre-tokenizers by name only, and the wrong one garbles text silently."""
    match (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers"):
        case [{"type": "Digits"}, {"type": "ByteLevel"}]:
            return "smollm"
        case [{"pattern": {"Regex": words}}, {"type": "ByteLevel"}] if words == _LLAMA_3_WORDS:
            return "llama-bpe"
    return None


def convert(model: Description, shards: list[Path], target: Path, quantization: str) -> None:
    """Write `model` with the weights in `shards` to `target`, showing progress on stderr."""
    config = model.config
    heads = config["num_attention_heads"]
    rotated = {"attn_q": heads, "attn_k": config.get("num_key_value_heads", heads)}
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])

    writer = gguf.GGUFWriter(target, config["model_type"])
    _add_shape(writer, config)
    _add_tokenizer(writer, model)
    tensors = [tensor for shard in shards for tensor in _tensors(shard)]
    for source_name, stored in tqdm(tensors, unit=" tensors"):
        name = names.get_name(source_name, try_suffixes=(".weight",))
        if name is None:
            raise ValueError(f"unknown tensor {source_name!r}")
        values = _as_float32(stored)
        if count := rotated.get(name.split(".")[-2]):
            # Transformers rotates the two halves of a head; llama.cpp rotates neighbours.
            halves = values.reshape(count, 2, -1, values.shape[1])
            values = halves.swapaxes(1, 2).reshape(values.shape)
        kind = _storage(name, values, Type[quantization])
        writer.add_tensor(name, gguf.quantize(values, kind), raw_dtype=kind)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def _tensors(shard: Path) -> Iterator[tuple[str, NDArray[Any]]]:
    with shard.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        if not 0 < length < shard.stat().st_size:
            raise ValueError(f"{shard.name} is not a safetensors file")
        header = json.loads(file.read(length))
    header.pop("__metadata__", None)
    for name, entry in header.items():
        offset = 8 + length + entry["data_offsets"][0]
        yield name, np.memmap(shard, _DTYPES[entry["dtype"]], "r", offset, tuple(entry["shape"]))


def _as_float32(stored: NDArray[Any]) -> NDArray[np.float32]:
    if stored.dtype == np.uint16:
        return (np.asarray(stored, np.uint32) << 16).view(np.float32)
    return np.asarray(stored, np.float32)


def _storage(name: str, values: NDArray[np.float32], wanted: Type) -> Type:
    if values.ndim == 1:
        return Type.F32
    if values.shape[1] % gguf.GGML_QUANT_SIZES[wanted][0]:
        return Type.F16
    # These two choose the next token, which four bits would blur.
    if wanted == Type.Q4_0 and name in ("token_embd.weight", "output.weight"):
        return Type.Q8_0
    return wanted


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    heads = config["num_attention_heads"]
    head_size = config.get("head_dim") or config["hidden_size"] // heads
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config.get("num_key_value_heads", heads))
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_rope_freq_base((config.get("rope_parameters") or config).get("rope_theta", 10_000))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _add_tokenizer(writer: gguf.GGUFWriter, model: Description) -> None:
    bpe = model.tokenizer["model"]
    # The embedding may have more rows than there are tokens.
    tokens = [f"[PAD{index}]" for index in range(model.config["vocab_size"])]
    kinds = [gguf.TokenType.UNUSED] * len(tokens)
    for text, index in bpe["vocab"].items():
        tokens[index], kinds[index] = text, gguf.TokenType.NORMAL
    for added in model.tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]], kinds[added["id"]] = added["content"], kind

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_PRE_TOKENIZERS[model.config["model_type"]])
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in bpe["merges"]])
    end = model.config["eos_token_id"]
    writer.add_bos_token_id(model.config["bos_token_id"])
    writer.add_eos_token_id(end[0] if isinstance(end, list) else end)
    writer.add_add_bos_token(False)
    writer.add_chat_template(model.chat_template)
