"""What the tests of the protocols share."""

import asyncio
import threading

from groupchat import tool

from .served import team

DOCUMENT = "# Backups\n\nWe back up **every night**. Files are kept for 30 days."


def careful_team(published):
    """Its writer needs a yes to publish."""

    @tool(risk="external")
    def publish(text: str) -> str:
        """Publish a text."""
        published.append(text)
        return "Published."

    return team().replace_agent("Writer", tools=[publish])


class Hanging:
    """A script that never replies. It can be watched from another thread."""

    def __init__(self):
        self.reached, self.left = threading.Event(), threading.Event()

    async def __call__(self, request):
        self.reached.set()
        try:
            await asyncio.Event().wait()
        finally:
            self.left.set()
