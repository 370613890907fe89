"""Counting with tiktoken. Its loader is replaced, so nothing is downloaded."""

import os
import subprocess
import sys

PROGRAM = """
import threading, tiktoken
from groupchat import Agent, GroupChat
from groupchat.strategies import MaxTurns, TokenBudget
from groupchat.testing import ScriptedModel

asked = []

def get_encoding(name):
    asked.append(name)
    if name == "cl100k_base":
        threading.Event().wait()  # A download on a network that drops every packet.
    ranks = {bytes([n]): n for n in range(256)} | {b"WORD ": 256}
    return tiktoken.Encoding(name, pat_str="(?s)WORD |.", mergeable_ranks=ranks, special_tokens={})

tiktoken.get_encoding = get_encoding

def cap(name, url="https://models.example"):
    model = ScriptedModel(["Text."], name=name)
    model.base_url = url
    chat = GroupChat([Agent("A")], model=model, termination=TokenBudget(10_000) | MaxTurns(1))
    assert chat.run("WORD " * 1000 + "<|endoftext|>").output == "Text."
    return model.requests[0].max_tokens

estimated = cap("unknown")
assert (cap("gpt-4o", "http://localhost:8000"), asked) == (estimated, [])
assert estimated < 6000 < 8000 < cap("gpt-4o") < 9000
assert cap("gpt-4") == cap("gpt-4") == estimated
assert asked == ["o200k_base", "cl100k_base"]
"""


def test_a_known_model_is_counted_by_tiktoken_and_a_stuck_download_holds_nothing_up(tmp_path):
    environment = os.environ | {"TIKTOKEN_CACHE_DIR": str(tmp_path)}

    subprocess.run([sys.executable, "-c", PROGRAM], env=environment, check=True, timeout=120)
