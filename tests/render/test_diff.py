"""The word diff behind a revision's view."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from groupchat import Message, Start, Transcript
from groupchat._reading._diff import word_diff, words_changed

TEXTS = st.text(st.sampled_from("ab \n\r.。，四五"), max_size=30)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(TEXTS, TEXTS)
def test_the_changes_join_to_both_texts(before, after):
    changes = word_diff(before, after)
    assert "".join(change.old for change in changes) == before
    assert "".join(change.new for change in changes) == after
    for change in changes:
        assert change.same <= ("".join(change.old.split()) == "".join(change.new.split()))


@pytest.mark.parametrize("size, vocabulary", [(5_000, 3), (5_000, 2_000), (40_000, 50)])
def test_every_fifteenth_word_changed_is_counted_exactly(size, vocabulary):
    old = [f"w{n}" for n in random.Random(1).choices(range(vocabulary), k=size)]
    new = ["other" if at % 15 == 14 else word for at, word in enumerate(old)]
    assert words_changed(" ".join(old), " ".join(new)) == (size // 15, size // 15)


def test_chinese_is_counted_by_character_and_its_punctuation_is_no_word():
    assert words_changed("周四维护，请保存。" * 500, "周五维护。请保存。" * 500) == (500, 500)


def test_the_page_gives_the_true_count():
    old = [f"w{n % 40}" for n in range(5_000)]
    new = ["other" if at % 15 == 14 else word for at, word in enumerate(old)]
    drafts = (Message("Writer", " ".join(words), is_draft=True) for words in (old, new))
    chat = Transcript([Start("id", ("Writer",), ("Writer",)), *drafts])
    assert "333 words added, 333 removed" in chat.to_html()
