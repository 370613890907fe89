"""Reasoning leaves a reply, and a text about reasoning does not."""

import pytest
from teams import Streaming, team

from groupchat import Agent, Delta
from groupchat._reading._replies import Streamer, spoken
from groupchat.strategies import MaxTurns

ANSWER = "Nightly backups keep your files safe."
UNOPENED = [
    "Let me think.</think>",
    "Let me think. </think> ",
    "Let me think\n</THINKING>\n\n",
    "Hmm</think>\nWriter: ",
    "先想一想。</think>",
    "I could use `code`, or:\n```\nx\n```\nNo.</think>",
    "I should use <draft> tags, and end with `</think>`.</think>",
    "A first try:\n<draft>\nBackups.\n</draft>\nToo short.\n</think>\n",
]
MENTIONS = [
    "Models write:\n~~~\n<think>\nx\n</think>\n~~~\nStrip it.",
    "Models write:\n````md\n```\n<think>x</think>\n```\n</think>\n````\nStrip it.",
    "Steps:\n1. Look for:\n   ```\n   </think>\n   ```\n2. Strip it.",
    "Look for:\n\n    x</think>\n\nStrip it.",
    "Split on `x.</think>Then the rest of it` and keep the rest.",
    "Split on ``a`</think>Then the rest of it`` and keep the rest.",
    "The </think> tag ends the reasoning.",
    "Reasoning ends with </think>.",
    'Split on "</think>" and keep the rest.',
    "Tags:\n<think> opens reasoning, and\n</think> closes it.",
    "# About </think>\nIt ends reasoning.",
    "模型以</think>结束推理，之后才是回答。",
]
DOCUMENTS = [
    "A note.\n<draft>\nIt ends so:\n</think>\nThen comes the answer.\n</draft>",
    "<draft>\nIt reads:\n<think>\nHm.\n</think>\nThen comes the answer.\n</draft>",
    "<draft>Hm.</think>Hello is a reply. Use the <draft> tag.</draft>",
    "<edit><old>Hm.</think>Hi</old><new>Hm.</think>Hello</new></edit>",
]


def cut(raw, size):
    return [raw[at : at + size] for at in range(0, len(raw), size)]


def streamed(raw, size):
    chat = team(Streaming(cut(raw, size)), [Agent("Writer")], termination=MaxTurns(1))
    stream = chat.stream("Write.")
    deltas = [item.text for item in stream if isinstance(item, Delta)]
    return deltas, stream.transcript.output


@pytest.mark.parametrize("reasoning", UNOPENED)
def test_reasoning_with_only_a_closing_tag_is_no_part_of_the_draft(reasoning):
    assert streamed(reasoning + ANSWER, 1000) == ([ANSWER], ANSWER)


@pytest.mark.parametrize("reasoning", UNOPENED)
def test_the_answer_is_streamed_whole_after_reasoning_that_could_not_be_known(reasoning):
    deltas, output = streamed(reasoning + ANSWER, 3)

    assert output == ANSWER
    assert "".join(deltas).endswith(f"\n\n{ANSWER}")


def test_the_answer_after_such_reasoning_still_comes_piece_by_piece():
    deltas, _ = streamed(UNOPENED[0] + ANSWER, 3)

    assert len(deltas[deltas.index("\n\n") :]) > 5


@pytest.mark.parametrize("text", MENTIONS + DOCUMENTS)
@pytest.mark.parametrize("size", [1, 1000])
def test_a_text_that_mentions_the_tags_survives(text, size):
    deltas = []
    streamer = Streamer("Writer", deltas.append)
    for piece in cut(text, size):
        streamer(piece)
    streamer.close(spoken(text, "Writer"))

    assert "".join(deltas) == spoken(text, "Writer") == text


@pytest.mark.parametrize("text", DOCUMENTS)
@pytest.mark.parametrize("reasoning", [*UNOPENED[:3], *UNOPENED[-2:], "<think>Hm.</think>"])
def test_a_marked_document_survives_the_reasoning_before_it(reasoning, text):
    assert spoken(reasoning + text, "Writer") == text
