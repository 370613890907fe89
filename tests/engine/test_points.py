"""Who objected to what, what became of it, and which version is the result."""

import json

import pytest
from documents import POLICY
from teams import NAMES, team, text_of

from groupchat import Agent, Phase, Review, Transcript, backtest
from groupchat import strategies as s
from groupchat.testing import ScriptedModel, make_state

PAIR = NAMES[:2]
FIRST = "Backups are 100% safe. They run nightly."
SECOND = "Backups are encrypted. They run nightly."
REVIEW = (
    'MUST: “100% safe” has no source.\nMUST: The price is missing.\nNICE: "daily" is vague.\nREVISE'
)


def play(script, names=PAIR, **options):
    chat = team(script, names, **{"termination": s.Approved(1) | s.MaxTurns(len(script))} | options)
    return chat.run("Write."), chat.model.requests


def fates(result):
    return [(point.id, point.status) for point in result.points]


def test_a_point_has_its_author_weight_quotation_and_version():
    result, _ = play([FIRST, REVIEW])

    assert [(p.id, p.author, p.must_fix, p.quote, p.version, p.status) for p in result.points] == [
        ("P1", "Reviewer", True, "100% safe", 1, "open"),
        ("P2", "Reviewer", True, None, 1, "open"),
        ("P3", "Reviewer", False, None, 1, "open"),
    ]
    assert result.points[1].text == "The price is missing."
    assert Transcript.from_dict(json.loads(json.dumps(result.to_dict()))).points == result.points
    assert tuple(make_state([("Writer", FIRST), ("Reviewer", REVIEW)]).points) == result.points


@pytest.mark.parametrize(
    "again",
    [
        "MUST P2: Still no price.\nREVISE",
        "MUST: P2\nREVISE",
        "MUST: P2 is not fixed.\nREVISE",
        "MUST: P2 persists.\nREVISE",
        "MUST: P2 Say what it costs, a range is fine.\nREVISE",
        "MUST: P2 同上。\n不通过",
        "MUST: P2 - say what it costs.\nREVISE",
        "MUST: P2 仍未解决。\n不通过",
        "P1 is fixed, but P2 still stands.\nREVISE",
        "P1: resolved.\nP2: not fixed.\nREVISE",
        "MUST: The price is missing.\nREVISE",
        "P1 已解决。P2 仍未解决。\n不通过",
        "P2 still stands.\nAPPROVED",
    ],
)
def test_a_point_that_is_repeated_stands_and_the_others_are_fixed(again):
    result, _ = play([FIRST, REVIEW, SECOND, again])

    assert fates(result) == [("P1", "fixed"), ("P2", "open"), ("P3", "fixed")]
    assert result.stop.detail.endswith("still to fix: P2 (Reviewer: The price is missing.)")


@pytest.mark.parametrize(
    "words",
    [
        "P99 latency is missing.",
        "P1 incidents need a response time.",
        "P2P sharing is not explained.",
        "P1/P2 tickets need an owner.",
        "P95's definition is missing.",
        "P0级故障缺少响应时间。",
        "P4 电源接口缺少说明。",
    ],
)
def test_a_term_that_looks_like_an_id_stays_in_its_point(words):
    review = f"MUST: {words}\nREVISE"

    result, _ = play([FIRST, review, SECOND, review])

    assert [(p.id, p.text, p.status) for p in result.points] == [("P1", words, "open")]


@pytest.mark.parametrize("words", ["P1 incidents are not defined.", "P1级故障缺少响应时间。"])
def test_an_objection_about_a_priority_is_not_lost_in_the_point_of_that_id(words):
    review = f"MUST: {words}\nREVISE"

    result, _ = play([FIRST, "MUST: Add a title.\nREVISE", SECOND, review, "UNCHANGED", review])

    assert [(p.text, p.status) for p in result.points] == [
        ("Add a title.", "fixed"),
        (words, "open"),
    ]


@pytest.mark.parametrize(
    "again", ["P1 incident times are still missing.\nAPPROVED", "P1问题仍未解决。\n通过"]
)
def test_a_point_stands_in_doubt_though_the_draft_has_the_same_words(again):
    draft = "We answer each P1 incident soon. P1问题尽快响应。"

    result, _ = play([draft, "MUST: Give times.\nREVISE", f"# Support\n\n{draft}", again])

    assert (fates(result), result.stop.reason) == ([("P1", "open")], "max_turns")


def test_a_point_that_is_let_go_after_no_change_is_withdrawn():
    result, _ = play([FIRST, REVIEW, SECOND, "MUST P2: Still.\nREVISE", "UNCHANGED", "APPROVED"])

    assert fates(result) == [("P1", "fixed"), ("P2", "withdrawn"), ("P3", "fixed")]


def test_only_its_author_closes_a_point_and_a_review_that_says_nothing_closes_none():
    script = [
        FIRST,
        REVIEW,
        "APPROVED",
        SECOND,
        "",
        "P1 and P2 are fixed.\nAPPROVED",
        "UNCHANGED",
        "REVISE",
    ]

    result, _ = play(script[:6], NAMES, termination=s.MaxTurns(6))
    bare, _ = play(script, NAMES, termination=s.MaxTurns(8))

    assert {point.status for point in result.points} == {"open"}
    assert fates(bare)[:2] == [("P1", "open"), ("P2", "open")] and len(bare.points) == 3


def test_a_rejection_in_prose_is_one_must_fix_point():
    prose = 'The claim "100% safe" cannot be backed, and the tone is off.\nREVISE'

    (point,) = play([FIRST, prose, "UNCHANGED", prose])[0].points

    assert (point.must_fix, point.text, point.quote, point.status) == (
        True,
        prose,
        "100% safe",
        "open",
    )


def test_a_typed_review_gives_the_same():
    review = {
        "must_fix": [{"position": "100% safe", "text": "No source."}],
        "suggestions": ["Shorter."],
    }
    script = [FIRST, json.dumps(review | {"verdict": "revise"}), SECOND, '{"verdict": "approved"}']

    result, _ = play(script, ["Writer", Agent("Reviewer", output_type=Review)])

    assert [(p.must_fix, p.quote, p.status) for p in result.points] == [
        (True, "100% safe", "fixed"),
        (False, None, "fixed"),
    ]


@pytest.mark.parametrize("draft", [FIRST, POLICY], ids=["short", "long"])
def test_a_reviewer_is_shown_its_own_open_points_and_the_drafter_everyones(draft):
    script = [draft, "MUST: No price.\nREVISE", "MUST: No date.\nREVISE", "UNCHANGED"]

    _, requests = play(
        [*script, "MUST P1: Still.\nREVISE", "APPROVED"],
        NAMES,
        termination=s.Approved() | s.MaxTurns(6),
    )

    endings = [request.messages[-1].text.rpartition("</turn>")[2] for request in requests[3:]]
    assert "P1 (Reviewer): No price." in endings[0] and "P2 (RiskAuditor): No date." in endings[0]
    assert [("P1" in text, "P2" in text) for text in endings[1:]] == [(True, False), (False, True)]


def test_in_a_short_chat_each_request_still_extends_the_agents_last():
    script = [
        FIRST,
        REVIEW,
        SECOND,
        "MUST P2: Still.\nREVISE",
        "UNCHANGED",
        "MUST P2: Yes.\nREVISE",
        "UNCHANGED",
    ]

    _, requests = play(script)

    for before, after in zip(requests, requests[2:], strict=False):
        assert after.messages[: len(before.messages)] == before.messages


def test_a_summary_keeps_the_open_points_word_for_word():
    point = "The price is missing, and without it nobody can tell whether this offer is good."
    script = [FIRST, "Some thoughts. " * 40 + f"\nMUST: {point}\nREVISE", "UNCHANGED"]
    phases = [Phase("first"), Phase("second", "Writer")]

    result, requests = play(
        script, phases=phases, summarizer=s.Summarizer(ScriptedModel(["Brief."]))
    )

    assert point in result.summaries[0].text and point in text_of(requests[2])


VERSIONS = [
    "One.",
    "REVISE",
    "APPROVED",
    "Two.",
    "APPROVED",
    "APPROVED",
    "Three.",
    "APPROVED",
    "REVISE",
]


@pytest.mark.parametrize("rule", [s.Rounds(3), s.MaxTurns(9)])
def test_an_unapproved_chat_gives_its_best_version_and_says_so(rule):
    result, _ = play(VERSIONS, NAMES, termination=rule)

    assert [
        (v.number, v.text, v.author, len(v.approvals), len(v.open_points)) for v in result.versions
    ] == [
        (1, "One.", "Writer", 1, 1),
        (2, "Two.", "Writer", 2, 0),
        (3, "Three.", "Writer", 1, 1),
    ]
    assert result.output == Transcript.from_dict(result.to_dict()).output == "Two."
    assert "the output is version 2" in result.stop.detail
    assert backtest(rule, [result])[0].same_output


def test_the_last_version_is_the_output_if_nobody_rejected_it_or_a_rule_accepted_it():
    assert play(VERSIONS[:8], NAMES, termination=s.MaxTurns(8))[0].output == "Three."
    assert (
        play(VERSIONS, NAMES, termination=lambda state: len(state.turns) == 9)[0].output == "Three."
    )


def test_a_version_from_before_a_follow_up_or_a_phase_is_not_the_best():
    approved, _ = play(VERSIONS[:6], NAMES, termination=s.Approved())
    followed = team(VERSIONS[6:], termination=s.Rounds(1)).run("Other.", resume=approved)
    phases = [Phase("first", termination=s.Rounds(2)), Phase("second")]

    assert (
        followed.output
        == play(VERSIONS, NAMES, phases=phases, termination=None)[0].output
        == "Three."
    )


def test_a_given_document_can_be_the_best_and_a_follow_up_starts_from_the_output():
    chat = team(["APPROVED", "Worse.", "REVISE", "UNCHANGED"], PAIR, termination=s.MaxTurns(3))

    first = chat.run("Check.", draft="Mine.", review_first=True)

    assert (
        first.output
        == chat.replace(termination=s.MaxTurns(1)).run("Again.", resume=first).output
        == "Mine."
    )
