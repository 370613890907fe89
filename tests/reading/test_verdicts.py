"""The replies in data/verdicts*.jsonl are model-written and model-labelled."""

import dataclasses
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from teams import team

from groupchat import ConfigError, Verdicts
from groupchat.strategies import Keyword, MaxTurns, StopIf
from groupchat.testing import ScriptedModel

read = Verdicts().read


def labelled_replies():
    for path in sorted((Path(__file__).parents[1] / "data").glob("verdicts*.jsonl")):
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            case = json.loads(line)
            marks = [pytest.mark.xfail(strict=True)] if case.get("known_miss") else []
            yield pytest.param(case, id=f"{path.stem}:{number}:{case['kind']}", marks=marks)


@pytest.mark.parametrize("case", list(labelled_replies()))
def test_reply_reads_as_labelled(case):
    verdict = Verdicts(*case.get("words", ())).read(
        case["text"], speaker=case.get("speaker"), others=case.get("others", ())
    )

    assert (verdict == "approved") == case["approves"]
    assert verdict == case.get("verdict", verdict)


@pytest.mark.parametrize(
    "text", ["NOT APPROVED", "Not approved.", "UNAPPROVED", "This cannot be APPROVED yet"]
)
def test_a_negated_approval_reads_as_revise(text):
    assert read(text) == "revise"


def test_a_line_written_for_another_speaker_is_no_verdict():
    text = "Writer: Here is the draft.\nReviewer: APPROVED"

    assert read(text) is None
    assert read(text, speaker="Writer", others=["Reviewer"]) is None


def test_a_participant_called_decision_is_not_a_label():
    text = "Decision: APPROVED"

    assert read(text) == "approved"
    assert read(text, speaker="Decision", others=["Writer"]) == "approved"
    assert read(text, speaker="Decision", others=["Writer", "Decision"]) == "approved"
    assert read(text, speaker="Writer", others=["Decision"]) is None


@pytest.mark.parametrize(
    "word",
    ["LGTM", "SHIP IT", "通过", "<DONE>", "TASK_COMPLETE", "GENEHMIGT", "Одобрено", "+1", "✅"],
)
def test_a_custom_word_counts_when_given_and_not_when_mentioned(word):
    custom = Verdicts(word, None).read

    assert custom(f"The figures match. {word}") == "approved"
    assert custom(f"**Status:** {word.lower()}") == "approved"
    assert custom(f"I will say {word} later.") is None
    assert custom(f"Not {word}") == "revise"
    assert custom("APPROVED") is None


@pytest.mark.parametrize(
    "words", [("", "NO"), ("YES", " "), (None, "NO"), ("OK", "ok"), ("APPROVED", "approve")]
)
def test_blank_or_equal_words_are_refused(words):
    with pytest.raises(ConfigError):
        Verdicts(*words)


def test_verdicts_are_immutable():
    with pytest.raises(dataclasses.FrozenInstanceError):
        Verdicts().approved = "OK"


@pytest.mark.parametrize("run", [" ", "*", "`", "“", "<b ", "not ", "APPROVED ", '{"a":'])
def test_a_megabyte_of_noise_does_not_hide_a_verdict(run):
    assert read("REVISE\n\n" + run * (10**6 // len(run))) == "revise"


PIECES = [*"\n *#-:,.?!\"'`{}[]()<>|“”。", "APPROVED", "REVISE", "not ", "if ", "Verdict", "Writer"]
PIECES += ["<think>", "</think>", "```", '{"verdict": ', "~~", "    "]
replies = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


@seeded
@given(replies, st.text(min_size=1, max_size=6).filter(str.strip), st.text(max_size=6))
def test_any_reply_can_be_read_with_any_word_and_names(text, word, name):
    assert read(text, speaker=name) in ("approved", "revise", None)
    assert Verdicts(word, None).read(text + word, others=[name]) in ("approved", "revise", None)


@seeded
@given(replies.filter(lambda text: "</think>" not in text))
def test_nothing_in_a_reasoning_block_changes_the_verdict(thought):
    assert read(f"<think>{thought}") is None
    assert read(f"<think>{thought}</think>APPROVED") == "approved"


def test_a_verdict_that_is_promised_for_later_is_not_given():
    promise = "I will reply with the following when you fix it.\n\nAPPROVED"

    assert Verdicts().read(promise) is None


@pytest.mark.parametrize("words", [("NO", "YES"), ("YES", "NO"), ("TERMINATE", None)])
def test_chinese_verdicts_count_only_with_the_default_words(words):
    assert read("结论：通过") == "approved"
    assert Verdicts(*words).read("结论：通过") is None


def test_a_keyword_and_a_yes_stand_beside_a_must_fix_point():
    def reason(reply, rule):
        return team([reply], termination=rule | MaxTurns(1)).run("Audit it.").stop.reason

    found = "Critical: the disk is full.\n\n"

    assert reason(f"{found}DONE", Keyword("DONE")) == "keyword"
    assert reason("Hi.", StopIf("Stuck?", ScriptedModel([f"{found}YES"]))) == "judged"
    assert Verdicts("DONE", None).read(f"{found}DONE") == "revise"
