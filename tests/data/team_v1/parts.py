"""The code that team.yaml names."""

from pydantic import BaseModel

from groupchat import ToolContext, tool


class Finding(BaseModel):
    true: bool


def cue(state):
    return f"This is turn {len(state.turns) + 1}."


def is_short(state, most: int = 100):
    return len((state.draft or "").split()) <= most


def count_words(text: str) -> int:
    """Count the words."""
    return len(text.split())


@tool(risk="write", max_chars=50)
def publish(context: ToolContext) -> str:
    """Publish the draft."""
    return f"Published {context.draft}"


def embed(texts):
    return [[1.0, len(text)] for text in texts]


def allow(call, state):
    return True


def approve(call):
    return False
