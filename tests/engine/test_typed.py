"""Typed replies, and files."""

import base64
import io
import json

import pytest
from pydantic import BaseModel
from pypdf import PdfWriter
from teams import of, team, text_of

from groupchat import Agent, ChatError, ConfigError, Notice, Review, Transcript
from groupchat.strategies import Approved, MaxTurns, TokenBudget
from groupchat.testing import ScriptedModel, make_state

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


class Score(BaseModel):
    points: int


def scorer(replies):
    return team(replies, [Agent("Judge", output_type=Score)], termination=MaxTurns(1))


@pytest.mark.parametrize(
    "reply",
    [
        '{"points": 7}',
        '```json\n{"points": 7}\n```',
        'Using {braces} and {"other": 1}, I give {"points": 7}. OK?',
    ],
)
def test_json_is_found_bare_fenced_or_in_prose(reply):
    chat = scorer([reply])

    assert chat.run("Go.").turns[0].data == Score(points=7)
    assert chat.model.requests[0].output_schema == Score.model_json_schema()


def test_one_repair_round_quotes_the_error_and_then_the_run_fails_resumably():
    chat = scorer(['{"points": "many"}', "No JSON.", '{"points": 7}'])

    with pytest.raises(ChatError, match="Judge gave no valid Score") as caught:
        chat.run("Go.")

    assert "points: Input should be a valid integer" in chat.model.requests[1].messages[-1].text
    assert (len(chat.model.requests), of(caught.value.transcript, Notice)[0].kind) == (2, "repair")
    assert chat.run(resume=caught.value.transcript).turns[0].data.points == 7


def test_data_is_json_when_loaded_and_typed_again_when_resumed():
    chat = scorer(['{"points": 7}'])
    loaded = Transcript.from_dict(json.loads(json.dumps(chat.run("Go.").to_dict())))

    assert loaded.turns[0].data == {"points": 7}
    assert chat.run(resume=loaded).turns[0].data == Score(points=7)


def test_a_review_is_read_by_approved_and_shown_to_others_as_text():
    fix = [{"position": "line 1", "text": "Add the price."}]
    replies = [
        "One.",
        json.dumps({"verdict": "APPROVED", "must_fix": fix}),
        "Two.",
        '{"verdict": "Approve", "suggestions": ["Be warmer."]}',
    ]
    chat = team(
        replies, ["Writer", Agent("Reviewer", output_type=Review)], termination=Approved(times=1)
    )

    result = chat.run("Go.")

    assert [turn.verdict for turn in result.turns] == [None, "revise", None, "approved"]
    assert "Must fix:\n- line 1: Add the price.\n\nVerdict: REVISE" in text_of(
        chat.model.requests[2]
    )
    assert Transcript.from_dict(result.to_dict()).turns[1].data == result.turns[1].data


async def test_a_strategy_can_ask_for_a_type():
    state = make_state([], model=ScriptedModel(["Seven.", '{"points": 7}']))

    assert await state.ask("Score it.", output_type=Score) == Score(points=7)


def test_an_output_type_must_be_a_pydantic_model():
    with pytest.raises(ConfigError, match="BaseModel"):
        Agent("A", output_type=dict)


def pdf(pages):
    writer, out = PdfWriter(), io.BytesIO()
    for _ in range(pages):
        writer.add_blank_page(72, 72)
    writer.write(out)
    return out.getvalue()


def test_files_reach_every_agent_and_survive_saving(tmp_path):
    contents = {"photo.JPG": PNG, "brief.pdf": pdf(1), "notes.csv": "\ufeffprice;4 €\r\n".encode()}
    for name, data in contents.items():
        (tmp_path / name).write_bytes(data)
    chat = team(["a", "b"], termination=MaxTurns(1))
    chat.run("Go.", files=[tmp_path / name for name in contents]).save(tmp_path / "t")

    chat.replace(termination=MaxTurns(2)).run(resume=Transcript.load(tmp_path / "t"))

    for request in chat.model.requests:
        assert [(f.media_type, f.data) for f in request.messages[0].files] == [
            ("image/png", PNG),
            ("application/pdf", contents["brief.pdf"]),
        ]
        assert '<file name="notes.csv">\nprice;4 €\n\n</file>' in request.messages[0].text


@pytest.mark.parametrize(("pages", "calls"), [(1, 1), (9, 0)])
def test_files_count_toward_the_budget(tmp_path, pages, calls):
    (tmp_path / "f").write_bytes(pdf(pages))
    chat = team(["a"], termination=TokenBudget(8000) | MaxTurns(1))

    chat.run("Go.", files=[tmp_path / "f"])

    assert len(chat.model.requests) == calls


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (None, "cannot read"),
        (b"", "is empty"),
        (b"\x7fELF\x02\x01\xff\x00", "Save it as"),
    ],
)
def test_a_file_that_cannot_be_sent_is_refused(tmp_path, data, words):
    if data is not None:
        (tmp_path / "f").write_bytes(data)

    with pytest.raises(ConfigError, match=words):
        team([]).run("Go.", files=[tmp_path / "f"])


@pytest.mark.parametrize(
    "reply",
    [
        'I cannot give {"verdict": "approved"}: the claim is false.',
        '{"verdict": "revise"} After that: {"verdict": "approved"}',
    ],
)
def test_a_typed_approval_that_is_only_mentioned_or_contradicted_is_asked_for_again(reply):
    agents = ["Writer", Agent("Reviewer", output_type=Review)]

    result = team(["One.", reply, '{"verdict": "revise"}'], agents, termination=MaxTurns(2)).run(
        "Go."
    )

    assert result.turns[1].verdict == "revise"
