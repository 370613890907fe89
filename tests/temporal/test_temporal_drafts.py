import pytest
from documents import POLICY, REVISED, tagged
from teams import of, speakers, team

from groupchat import Notice
from groupchat.strategies import Approved

pytestmark = pytest.mark.temporal


async def test_a_file_is_reviewed_first_and_its_notes_and_questions_are_kept(cluster, tmp_path):
    (tmp_path / "policy.md").write_text(POLICY)
    script = ["MUST: 30 days.\nREVISE", "[Sections 1-5 unchanged]\n\n## 6. Audits\n\nYearly."]
    script += [tagged(REVISED, "Now 30."), "That will do.", "APPROVED"]
    chat = team(script, ["Writer", "Reviewer"], termination=Approved(times=1))

    async with cluster.serve({"policy": chat}):
        run = await cluster.start(
            "policy", "Check.", draft=tmp_path / "policy.md", review_first=True
        )
        result = await run.result()

    assert (result.output, result.turns[1].note) == (REVISED, "Now 30.")
    assert speakers(result) == ["Reviewer", "Writer", "Reviewer"]
    assert [notice.kind for notice in of(result, Notice)] == ["unclear", "no_verdict"]


async def test_what_a_word_file_does_not_show_is_noticed_on_a_worker_too(cluster, tmp_path):
    import word_files

    (tmp_path / "policy.docx").write_bytes(word_files.policy())
    chat = team(["APPROVED"], ["Writer", "Reviewer"], termination=Approved(times=1))

    async with cluster.serve({"policy": chat}):
        run = await cluster.start(
            "policy", "Check.", draft=tmp_path / "policy.docx", review_first=True
        )
        result = await run.result()

    assert result.output.startswith("# Travel policy")
    assert result.warnings[0].detail.endswith(": 1 image, 1 header.")
