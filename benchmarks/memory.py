"""Time `Memory` at 10,000 and 100,000 entries in one namespace.

Run: python benchmarks/memory.py

Entries have 20 words each, drawn from 20,000 made-up ones by Zipf's law. Vectors are random, with
MiniLM's 384 dimensions, so the times by meaning leave out the embedder's own.
"""

import itertools
import random
import statistics
import tempfile
import time
import zlib
from pathlib import Path

import numpy as np

from groupchat import Memory

RANDOM = random.Random(0)
WORDS = ["".join(RANDOM.choices("abcdefghiklmnoprstuvw", k=7)) for _ in range(20_000)]
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def text(words):
    return " ".join(RANDOM.choices(WORDS, cum_weights=WEIGHTS, k=words))


def embed(texts):
    return [np.random.default_rng(zlib.crc32(t.encode())).normal(size=384).tolist() for t in texts]


def report(name, call, arguments):
    times = []
    for argument in arguments:
        start = time.perf_counter()
        call(argument)
        times.append((time.perf_counter() - start) * 1000)
    print(f"  {name:38} median {statistics.median(times):7.1f} ms, slowest {max(times):7.1f} ms")


def measure(path, size):
    memory, small = Memory(path), Memory(path, namespace="small")
    memory.add_many(text(20) for _ in range(size))
    small.add_many(text(20) for _ in range(100))
    print(f"{size:,} entries, {path.stat().st_size / 1e6:.0f} MB")
    questions = [text(8) for _ in range(30)]
    report("by words, 8-word query", memory.search, questions)
    report("by words, 1,000-word query", memory.search, [text(1000) for _ in range(30)])
    report("by words, another namespace of 100", small.search, questions)
    report("add", memory.add, [text(20) for _ in range(30)])
    by_meaning = Memory(path, embedder=embed)
    by_meaning.reembed()
    report("by words and meaning, 8-word query", by_meaning.search, questions)
    print(f"  with vectors: {path.stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    for size in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder, "memory.db"), size)
