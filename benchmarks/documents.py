"""CPU time to read a Word file, and to write it back with tracked changes and comments.

python benchmarks/documents.py [PAGES...]
"""

import random
import resource
import string
import sys
import time

from groupchat._documents._open import new_docx, read_document
from groupchat._documents._source import Comment

CHANCE = random.Random(0)
WORDS = ["".join(CHANCE.choices(string.ascii_lowercase, k=3 + n % 6)) for n in range(5000)]
WEIGHTS = [1 / rank for rank in range(1, 5001)]


def page(number):
    """A heading, six paragraphs, a list and a table: about 500 words."""
    words = iter(CHANCE.choices(WORDS, WEIGHTS, k=500))

    def text(count):
        return " ".join(next(words) for _ in range(count))

    paragraphs = [f"{text(30)} **{text(3)}** {text(37)}." for _ in range(6)]
    items = "\n".join(f"- {text(12)}." for _ in range(3))
    table = f"| {text(2)} | {text(2)} |\n|---|---|\n| {text(8)} | {text(8)} |"
    return "\n\n".join([f"## Section {number}", *paragraphs, items, table])


def edited(text, every):
    lines = text.split("\n")
    sentences = [at for at, line in enumerate(lines) if line.endswith(".")]
    for at in sentences[::every]:
        lines[at] = f"{lines[at].rsplit(' ', 1)[0]} as revised."
    return "\n".join(lines)


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def main(sizes):
    print("| Pages | Read | Write, one edit a page | Write, every paragraph edited |")
    print("|---|---|---|---|")
    for pages in sizes:
        data = new_docx("\n\n".join(map(page, range(pages))))
        document, read = timed(read_document, data, "benchmark.docx")
        quotes = [line[:60] for line in document.text.split("\n") if len(line) > 200]
        comments = [Comment("Reviewer", "Why?", quote) for quote in quotes[:: len(quotes) // 50]]
        seconds = [read]
        for every in (9, 1):
            revision, took = timed(document.revised, edited(document.text, every), "W", comments)
            assert not revision.unplaced
            seconds.append(took)
        print(f"| {pages:,} | " + " | ".join(f"{one:.2f} s" for one in seconds) + " |")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB")


if __name__ == "__main__":
    main([int(pages) for pages in sys.argv[1:]] or [100, 1000])
