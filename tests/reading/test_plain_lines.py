"""The short cut for plain reviews reads them as the Markdown parser does."""

import random

from groupchat._reading._markdown import _parsed_lines, _plain_lines

MARKS = ["", "", "", "- ", "* ", "1. ", "2. ", "01. ", "## ", "  ", "> "]
WORDS = ["Fix it. ", "**Must** fix", '"Safe"', "通过", "a | b", "C #", "---", "1. a", "a\\", ""]


def test_the_short_cut_agrees_with_the_parser():
    rng, taken = random.Random(0), 0
    for _ in range(5000):
        lines = (rng.choice(MARKS) + rng.choice(WORDS) for _ in range(rng.randint(1, 4)))
        text = "".join(line + rng.choice(["\n", "\n\n"]) for line in lines)
        if plain := _plain_lines(text):
            taken += 1
            assert plain == list(_parsed_lines(text)), text
    assert taken > 500
