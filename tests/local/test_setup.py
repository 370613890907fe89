"""What `Local` decides before it loads anything. These need no extra."""

import os
import subprocess
import sys

import pytest

from groupchat import ConfigError, Usage
from groupchat.models import Local
from groupchat.models._local._cores import usable_cores
from groupchat.models._local._source import Source, choose_gguf


def test_constructing_imports_nothing_heavy():
    code = "import sys; from groupchat.models import Local; Local(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert not {"xllamacpp", "numpy", "gguf", "huggingface_hub", "openai"} & set(loaded)


def test_the_default_is_smollm2_and_free():
    model = Local()

    assert model.name == "HuggingFaceTB/SmolLM2-1.7B-Instruct"
    assert model.price(Usage(1000, 1000)) == 0


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)

    with pytest.raises(ConfigError, match=r'pip install "\.\[local\]"'):
        Local().check()


@pytest.mark.parametrize("source", ["missing.gguf", "models/missing.gguf", "smollm"])
async def test_a_missing_file_is_named(source):
    with pytest.raises(ConfigError, match=f"cannot read .*{os.path.basename(source)}"):
        await Local(source).prepare()


def test_a_file_of_another_format_is_refused(tmp_path):
    (tmp_path / "page.gguf").write_text("<html>")

    with pytest.raises(ConfigError, match="not a GGUF file"):
        Local(tmp_path / "page.gguf").check()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("source", " "),
        ("source", None),
        ("context_size", 0),
        ("max_output_tokens", "9"),
        ("threads", 0),
        ("timeout", -1),
        ("max_retries", True),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(ConfigError, match=f"{name} is {value!r}"):
        Local(**{name: value})


def test_a_folder_wins_over_a_repository_of_the_same_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Source.parse("acme/tiny:Q8_0") == Source("acme/tiny", "Q8_0")
    assert Source.parse("acme/tiny:sub/a.gguf") == Source("acme/tiny", "sub/a.gguf")

    (tmp_path / "acme/tiny").mkdir(parents=True)

    assert Source.parse("acme/tiny:Q8_0") == Source(str(tmp_path / "acme/tiny"), "Q8_0")
    assert Local("acme/tiny").name == "tiny"


FILES = [
    "README.md",
    "m-BF16.gguf",
    "m-F16.gguf",
    "m-Q4_0.gguf",
    "m-Q4_0_4_8.gguf",
    "m.q4_k_m.gguf",
    "mmproj-m-F16.gguf",
    "Q8_0/m-Q8_0-00002-of-00002.gguf",
    "Q8_0/m-Q8_0-00001-of-00002.gguf",
]


@pytest.mark.parametrize(
    ("variant", "chosen"),
    [
        ("", ["m.q4_k_m.gguf"]),
        ("f16", ["m-F16.gguf"]),
        ("Q4_0", ["m-Q4_0.gguf"]),
        ("m-BF16.gguf", ["m-BF16.gguf"]),
        ("Q8_0", [FILES[-1], FILES[-2]]),
        ("m-Q8_0-00001-of-00002.gguf", [FILES[-1], FILES[-2]]),
    ],
)
def test_the_variant_chooses_the_files(variant, chosen):
    assert choose_gguf(FILES, Source("acme/m", variant)) == chosen


def test_an_only_file_needs_no_known_quantization():
    assert choose_gguf(["weights.gguf"], Source("acme/m")) == ["weights.gguf"]


@pytest.mark.parametrize(
    ("files", "variant", "message"),
    [
        (FILES, "Q3_K", "no 'Q3_K'.*m-Q4_0.gguf"),
        (["1b-Q4_0.gguf", "7b-Q4_0.gguf"], "", "Name one, as in 'acme/m:1b-Q4_0.gguf'"),
        (["m-00001-of-00003.gguf"], "", "1 of the 3 parts"),
    ],
)
def test_an_unclear_choice_is_refused(files, variant, message):
    with pytest.raises(ConfigError, match=message):
        choose_gguf(files, Source("acme/m", variant))


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 4),
        ({"fs/cgroup/cpu.max": "max 100000"}, 4),
        ({"fs/cgroup/cpu.max": "250000 100000"}, 2),
        ({"fs/cgroup/cpu.max": "50000 100000"}, 1),
        ({"fs/cgroup/cpu/cpu.cfs_quota_us": "300", "fs/cgroup/cpu/cpu.cfs_period_us": "100"}, 3),
        ({f"devices/system/cpu/cpu{n}/topology/thread_siblings_list": "0,1" for n in (0, 1)}, 3),
    ],
)
def test_cores_respect_quotas_and_hyperthreads(files, cores, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {0, 1, 2, 3}, raising=False)
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    assert usable_cores(tmp_path) == cores
