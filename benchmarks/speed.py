"""CPU time and memory of groupchat beside AutoGen, Semantic Kernel and a bare `openai` loop.

    python benchmarks/speed.py
    python benchmarks/speed.py --quick --rows process wire-12

docs/concepts/performance.md gives the method. A full run rewrites that page's figures, its chart
and benchmarks/speed.json; a partial or quick one only prints. Linux and macOS.
"""

import argparse
import json
import os
import platform
import re
import resource
import sys
import tempfile
import textwrap
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from peers.processes import ROOT, Child, python_for
from peers.report import NAMES, PEERS, chart, headline, table

# The targets, as ratios.
IN_PROCESS = 1  # To the better peer's CPU.
ON_THE_WIRE = 0.6  # Likewise.
IMPORT = 0.33  # To AutoGen's import.
LEVEL = 1.25  # A turn among 1,000 to one among 100.

ROUNDS = 3  # Each has new workers and takes a share of every row's samples.


@dataclass(frozen=True)
class Row:
    """One sample is `chats` chats of `turns` turns. A figure is the best of `samples`.

    With `beside`, each sample is taken amid as many chats of that smaller row, and the two sizes
    are compared by their means.
    """

    label: str
    turns: int
    chats: int = 1
    target: float | None = None
    wire: bool = True
    mode: str = "plain"
    samples: int = 15
    at_once: bool = False
    cold: bool = False
    only: tuple[str, ...] = tuple(NAMES)
    beside: str = ""


ROWS = {
    "process-12": Row("In process, 12 turns", 12, 50, IN_PROCESS, wire=False),
    "process-100": Row("In process, 100 turns", 100, 6, IN_PROCESS, wire=False),
    "process-1000": Row("In process, 1,000 turns", 1000, 1, IN_PROCESS, wire=False),
    "wire-12": Row("Wire, 12 turns", 12, 10, ON_THE_WIRE, samples=30),
    "wire-100": Row("Wire, 100 turns", 100, 1, ON_THE_WIRE),
    "wire-300": Row("Wire, 300 turns", 300, 1, ON_THE_WIRE, samples=6),
    "many-200": Row("200 chats at once", 12, 200, ON_THE_WIRE, samples=3, at_once=True),
    "many-2000": Row(
        "2,000 chats at once",
        12,
        2000,
        samples=3,
        at_once=True,
        only=("groupchat",),
        beside="many-200",
    ),
    "import": Row("Import", 1, target=IMPORT, samples=3, cold=True),
    "stream": Row("Streaming, wire, 12 turns", 12, 2, mode="stream", samples=3),
    "full-process": Row("Rules and journal, in process", 12, 50, wire=False, mode="full"),
    "full-wire": Row("Rules and journal, wire", 12, 10, mode="full"),
}


class Bench:
    """The server, and a worker for each contender."""

    def __init__(self, stack, contenders, environments):
        self.pythons = {name: python_for(name, environments) for name in contenders}
        self.folder = stack.enter_context(tempfile.TemporaryDirectory())
        self.server = stack.enter_context(Child(sys.executable, "server.py", folder=self.folder))
        self.port = self.server.read()
        self.workers = {name: stack.enter_context(self.worker(name)) for name in contenders}
        for worker in self.workers.values():  # So that nothing is still starting during a sample.
            self.run(worker, ROWS["wire-12"], turns=3, chats=1)

    def worker(self, name):
        return Child(self.pythons[name], "worker.py", name, folder=self.folder)

    def run(self, worker, row, turns, chats):
        delay = 50 if row.at_once else 0  # Milliseconds, so that the chats do wait together.
        url = f"http://127.0.0.1:{self.port}/{row.mode}/{delay}/v1" if row.wire else None
        job = {"url": url, "turns": turns, "chats": chats, "mode": row.mode, "at_once": row.at_once}
        result = worker.ask(job)
        assert self.server.ask() == turns * chats * row.wire, "not one request for each turn"
        return result

    def sample(self, name, row):
        with ExitStack() as stack:
            fresh = row.at_once or row.cold  # Peak memory and imports need a new process.
            worker = stack.enter_context(self.worker(name)) if fresh else self.workers[name]
            if not row.cold:
                self.run(worker, row, turns=3, chats=1)
            return self.run(worker, row, row.turns, row.chats)

    def sample_beside(self, name, row, small):
        """One sample of `row`, with those of `small` just before and after: both meet one noise."""
        half = range(row.chats // small.chats // 2)
        before = [self.sample(name, small) for _ in half]
        large = self.sample(name, row)
        return large | {"beside": before + [self.sample(name, small) for _ in half]}

    def measure(self, row, number):
        """One round's samples, by contender. They take turns, so that noise hits all alike."""
        samples = {name: [] for name in self.workers if name in row.only}
        names, share = list(samples), row.samples // ROUNDS
        for first in range(number * share, (number + 1) * share):
            for at in range(first, first + len(names)):
                name = names[at % len(names)]
                if row.beside:
                    samples[name].append(self.sample_beside(name, row, ROWS[row.beside]))
                else:
                    samples[name].append(self.sample(name, row))
        return samples


def figure(label, unit, values, target=None, against=PEERS):
    """A line of the table. `against` is the peers to compare with, or a figure of our own."""
    if isinstance(against, tuple):
        against = min((values[name] for name in against if name in values), default=None)
    ratio = values["groupchat"] / against if against and "groupchat" in values else None
    met = ratio <= target if target and ratio is not None else None
    line = {"label": label, "unit": unit, "values": values}
    return line | {"ratio": ratio, "target": target, "met": met}


def figures(samples):
    """The lines of the table, for the rows that were run."""

    def best(key, read):
        return {name: min(map(read, taken)) for name, taken in samples[key].items()}

    lines = {}
    for key, row in ((key, ROWS[key]) for key in samples):
        seconds = best(key, lambda sample: sample["seconds"])
        if row.cold:
            alone = best(key, lambda sample: sample["import"] * 1e3)
            used = best(key, lambda sample: (sample["import"] + sample["seconds"]) * 1e3)
            lines[key] = figure(row.label, "ms", alone, row.target, ("autogen",))
            lines["first"] = figure("Import and first reply", "ms", used)
        elif row.at_once:
            peaks = best(key, lambda sample: sample["peak"])
            lines[key] = figure(row.label, "s", seconds, row.target)
            lines[f"{key}-peak"] = figure(row.label, "MB", peaks)
        else:
            unit, scale = ("ms a turn", 1e3) if row.wire else ("µs a turn", 1e6)
            each = {name: s * scale / row.turns / row.chats for name, s in seconds.items()}
            lines[key] = figure(row.label, unit, each, row.target)

    short, long = (lines.get(key, {}).get("values", {}).get("groupchat") for key in FLAT)
    if short and long:
        label = "Flat: 1,000 turns against 100"
        lines["flat"] = figure(label, "µs a turn", {"groupchat": long}, LEVEL, short)
    if large := samples.get("many-2000", {}).get("groupchat"):
        lines |= linear(large, [small for sample in large for small in sample["beside"]])
    return lines


def linear(large, small):
    """What a chat costs among 2,000 and among 200, over all samples: as many chats of each."""
    chats, lines = len(large) * ROWS["many-2000"].chats, {}
    for field, unit in (
        ("seconds", "ms a chat"),
        ("without_gc", "ms a chat without GC"),
        ("growth", "kB added a chat"),
    ):
        after, before = (sum(one[field] for one in size) * 1e3 / chats for size in (large, small))
        label = "Linear: 2,000 chats against 200"
        lines[f"linear-{field}"] = figure(label, unit, {"groupchat": after}, against=before)
    return lines


PAGE = ROOT / "docs/concepts/performance.md"
FLAT = ("process-100", "process-1000")
CHARTED = [*list(ROWS)[:6], "many-200", "many-200-peak", "import"]


def publish(lines):
    machine = (
        f"Python {platform.python_version()} and openai {version('openai')} on "
        f"{platform.system()}, with {os.cpu_count()} {platform.machine()} cores at a load of "
        f"{os.getloadavg()[1]:.1f}"
    )
    rows = [
        f" {json.dumps(key)}: {json.dumps(rounded(line), ensure_ascii=False)}"
        for key, line in lines.items()
    ]
    saved = "{\n" + ",\n".join([f' "machine": {json.dumps(machine)}', *rows]) + "\n}\n"
    (ROOT / "benchmarks/speed.json").write_text(saved, "utf-8")
    PAGE.with_name("speed.svg").write_text(chart([lines[key] for key in CHARTED]), "utf-8")
    section = [
        textwrap.fill(headline(lines), 100),
        "![Bar charts of the CPU time and memory in the table below](speed.svg)",
        table(lines.values()),
        f"Measured with {machine}.",
    ]
    written = re.compile(r"(?<=<!-- speed.py -->\n).*(?=\n<!-- /speed.py -->)", re.S)
    text, found = written.subn("\n{}\n".format("\n\n".join(section)), PAGE.read_text("utf-8"))
    if not found:
        raise SystemExit(f"{PAGE} has lost its <!-- speed.py --> and <!-- /speed.py --> lines.")
    PAGE.write_text(text, "utf-8")
    print(f"\nWrote benchmarks/speed.json, {PAGE.relative_to(ROOT)} and its chart.")
    print(f"For the README: {headline(lines)}")


def rounded(value):
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    return float(f"{value:.4g}") if isinstance(value, float) else value


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    groups = dict.fromkeys([*(key.partition("-")[0] for key in ROWS), *ROWS])
    parser.add_argument("--rows", nargs="+", choices=groups, help="only these rows")
    parser.add_argument("--only", nargs="+", choices=NAMES, help="only these contenders")
    parser.add_argument("--quick", action="store_true", help="one round in place of three")
    parser.add_argument(
        "--environments", type=Path, default=ROOT, help="the folder for the peers' environments"
    )
    options = parser.parse_args()
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 1024), hard))  # macOS starts at 256.

    wanted = {*(options.rows or ROWS)}
    samples = {key: {} for key in ROWS if {key, key.partition("-")[0]} & wanted}
    rounds = 1 if options.quick else ROUNDS
    for number in range(rounds):
        with ExitStack() as stack:
            bench = Bench(stack, options.only or NAMES, options.environments)
            for key, taken in samples.items():
                print(f"Round {number + 1} of {rounds}: {ROWS[key].label} ...", file=sys.stderr)
                for name, more in bench.measure(ROWS[key], number).items():
                    taken.setdefault(name, []).extend(more)
    lines = figures(samples)
    print(table(lines.values()))
    if not (options.rows or options.only or options.quick):
        publish(lines)


if __name__ == "__main__":
    main()
