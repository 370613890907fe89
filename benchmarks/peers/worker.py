"""One contender, in its own interpreter: reads a job a line, and answers with what it cost."""

import sys
import time

# Before anything else, so that the import pays for all that it needs of the standard library.
began = time.process_time()
contender = __import__(f"on_{sys.argv[1]}")
import_seconds = time.process_time() - began

import asyncio  # noqa: E402
import gc  # noqa: E402
import json  # noqa: E402
import resource  # noqa: E402
from functools import cache  # noqa: E402
from itertools import cycle, islice  # noqa: E402

from scenario import AGENTS, reply  # noqa: E402

wire = cache(contender.wire)  # A program makes its client once.


def peak_megabytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


async def measure(url, turns, chats, mode, at_once):
    text, pieces = reply(mode), []
    ready = None if url else contender.instant(text, turns * chats)
    gc.collect()
    before, began, edges = peak_megabytes(), time.process_time(), []
    if at_once:
        gc.callbacks[:] = [lambda *_: edges.append(time.process_time())]
    model = wire(url) if url else ready
    runs = (contender.chat(model, turns, mode, pieces.append) for _ in range(chats))
    results = await asyncio.gather(*runs) if at_once else [await run for run in runs]
    seconds = time.process_time() - began
    collecting = sum(edges[1::2]) - sum(edges[::2])

    expected = [(name, text) for name in islice(cycle(AGENTS), turns)]
    assert results == [expected] * chats, "a chat did not take its turns"
    if mode == "stream":
        assert "".join(pieces) == text * turns * chats, "the pieces do not add up to the replies"
        assert len(pieces) > 100 * turns * chats, "the replies did not come piece by piece"
    peak = peak_megabytes()
    times = {"seconds": seconds, "without_gc": seconds - collecting, "import": import_seconds}
    return times | {"peak": peak, "growth": peak - before}


with asyncio.Runner() as runner:
    for line in sys.stdin:
        print(json.dumps(runner.run(measure(**json.loads(line)))), flush=True)
