"""Time `Verdicts.read` on ordinary replies, and show that it is linear on hostile ones.

Run: python benchmarks/verdicts.py
"""

import time
import timeit
from functools import partial

from groupchat import Verdicts

REVIEW = (
    "Must-fix: none.\n\nSuggestions:\n" + "- The second line could say which plan it means.\n" * 11
)
PROSE = "The figures match the brief and the tone suits the audience. " * 10
ORDINARY = {
    "neither word": REVIEW,
    "the word alone": "APPROVED",
    "prose, then APPROVED": PROSE + "\n\nAPPROVED",
    "list, then APPROVED": REVIEW + "\nAPPROVED",
    "list, then a label": REVIEW + "\n**Verdict:** APPROVED",
    "list, then REVISE": REVIEW + "\nREVISE",
    "one paragraph": PROSE + "APPROVED",
    "JSON": f'{{"verdict": "APPROVED", "notes": "{PROSE}"}}',
}
RUNS = [
    *" \n\t*#-_=`~\"'“«<>[({|:,.?!a1不\\",
    *["APPROVED", "APPROVED ", "APPROVED\n", "APPROVED. ", "- APPROVED\n", "not ", "REVISE, "],
    *["Verdict: APPROVED, fine\n", "my ", "so ", "if ", "<think>", "</think>", "<b ", "<!--"],
    *['{"a":', '{"', '{"verdict":"APPROVED"}\n', "```\n", "``` ", "Writer: ", "review ", "审核"],
    *[
        "> # a\nb\n",
        "> ",
        "- ",
        "- a\n",
        "a|b\n-|-\n",
        "a\n",
        "MUST: none\n",
        "must ",
        "通过，",
        "`a` ",
    ],
    *["the </think> ", "<draft>", "fixed, ", "建议", "- a\n  - b\n", "must be done "],
]
FRAMES = [
    "{}\nAPPROVED",
    "{} APPROVED",
    "APPROVED, {}",
    "APPROVED. {}",
    "{}. APPROVED",
    "{} REVISE",
]


def seconds(text: str) -> float:
    start = time.process_time()
    Verdicts().read(text)
    return time.process_time() - start


def main() -> None:
    read = Verdicts().read
    for name, text in ORDINARY.items():
        once = partial(read, text, speaker="Reviewer", others=("Writer", "Legal"))
        timer = timeit.Timer(once, timer=time.process_time)
        print(f"{name:22} {min(timer.repeat(15, 50)) / 50 * 1e6:6.1f} µs")

    rows = []
    for run in RUNS:
        for frame in FRAMES:
            small, large = (seconds(frame.format(run * (n // len(run)))) for n in (5_000, 50_000))
            rows.append((large, small, frame.format(f"<{run}...>")))
    print(f"\nThe slowest of {len(rows)} hostile replies, at 50 kB and 5 kB:")
    for large, small, name in sorted(rows, reverse=True)[:5]:
        print(f"{large:6.2f} s {small:6.3f} s  {name!r}")


if __name__ == "__main__":
    main()
