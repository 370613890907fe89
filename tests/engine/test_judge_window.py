import pytest
from teams import prose, team, text_of

from groupchat import ChatError, ModelError
from groupchat.strategies import MaxTurns, StopIf
from groupchat.testing import ScriptedModel


def test_a_judge_never_passes_a_draft_that_it_has_read_only_in_part():
    def small(request):
        return ModelError("Too long.", "context") if len(text_of(request)) > 4000 else "YES"

    judge = StopIf("Is it sound?", model=ScriptedModel(small, context_size=1000))

    with pytest.raises(ChatError, match="Too long") as caught:
        team(lambda request: prose(9000), termination=judge | MaxTurns(3)).run("Write.")

    assert len(caught.value.transcript.output) > 8000
