"""Stream a chat to a browser, and take a person's sign-off in a later request.

pip install fastapi uvicorn
python examples/web_service.py                            # scripted replies, no key
python examples/web_service.py --model openai:gpt-6-luna

Nothing is kept in memory between requests: each chat is a journal in --folder, so a sign-off may
come days later, after a restart. There is no login. Add one before you serve other computers.
"""

import argparse
import asyncio
import json
import os
import uuid
from pathlib import Path

import uvicorn
from fastapi import FastAPI, HTTPException
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import FileResponse, HTMLResponse, StreamingResponse
from pydantic import BaseModel, Field

from groupchat import (
    Agent,
    Answer,
    ChatError,
    ConfigError,
    Delta,
    GroupChat,
    Human,
    Message,
    Notice,
    Stop,
    Transcript,
)
from groupchat.strategies import Approved, MaxTurns, Rule, Rules, Stalled, TokenBudget
from groupchat.testing import ScriptedModel

NDJSON = "application/x-ndjson"


class Task(BaseModel):
    task: str = Field(max_length=20_000)


class SignOff(BaseModel):
    to: str  # The id of the question, so that a stale tab cannot approve a newer draft.
    approve: bool
    text: str = Field("", max_length=20_000)


def make_chat(model):
    return GroupChat(
        [
            Agent("Writer", "Draft the document and revise it."),
            Agent("Reviewer", "Check logic, facts and clarity."),
            Human("Editor"),  # With no `ask`, their turn stops the run as waiting.
        ],
        model=model or ScriptedModel(script),
        selection=Rules(Rule(then="Writer", verdict="revise")),
        termination=Approved() | Stalled() | MaxTurns(15) | TokenBudget(20_000),
    )


async def script(request):
    await asyncio.sleep(0.05)
    if "Draft the document" not in request.system:
        return "The price and the date are there.\nAPPROVED"
    version = len(request.messages) // 2 + 1
    return f"Notely launches on 3 March for $4 a month. (Scripted draft {version}.)"


def line(item):
    """What the browser is told. Model calls and the like stay on the server."""
    if isinstance(item, Delta):
        return json.dumps({"type": "delta", "speaker": item.speaker, "text": item.text}) + "\n"
    return json.dumps(item.to_dict()) + "\n" if isinstance(item, Message | Notice | Stop) else ""


async def lines(stream):
    try:
        async with stream:  # If the browser goes away, the run ends and no more is paid for.
            async for item in stream:
                yield line(item)
    except (ChatError, ConfigError) as error:
        if stream.transcript.stop is None or stream.transcript.stop.status != "error":
            yield line(Stop("error", str(error), "error"))


def make_app(chat, folder):
    app = FastAPI(docs_url=None, redoc_url=None)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    folder.mkdir(parents=True, exist_ok=True)

    def load(chat_id):
        if not (path := folder / f"{chat_id}.jsonl").exists():
            raise HTTPException(404, "There is no such chat.")
        return Transcript.load(path)

    def run(chat_id, refusal, task=None, **options):
        try:
            stream = chat.stream(task, journal=folder / f"{chat_id}.jsonl", **options)
        except ConfigError as error:
            raise HTTPException(refusal, str(error)) from None
        return StreamingResponse(lines(stream), headers={"Chat": str(chat_id)}, media_type=NDJSON)

    @app.get("/")
    def home():
        return FileResponse(Path(__file__).with_suffix(".html"))

    @app.post("/chats")
    def start(body: Task):
        return run(uuid.uuid4(), 422, body.task)

    @app.post("/chats/{chat_id}")
    def go_on(chat_id: uuid.UUID, body: SignOff | None = None):
        """Answer a waiting chat or, with no body, continue one that was interrupted."""
        answer = body and Answer(body.text, body.approve, to=body.to)
        return run(chat_id, 409, resume=load(chat_id), answer=answer)

    @app.get("/chats/{chat_id}")
    def so_far(chat_id: uuid.UUID):
        return StreamingResponse(map(line, load(chat_id).events), media_type=NDJSON)

    @app.get("/chats/{chat_id}/transcript")
    def transcript(chat_id: uuid.UUID):
        return HTMLResponse(load(chat_id).to_html())

    return app


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default=os.environ.get("GROUPCHAT_MODEL"))
    parser.add_argument("--folder", type=Path, default=Path("chats"))
    parser.add_argument("--port", type=int, default=8000)
    args = parser.parse_args()
    if not args.model:
        print("The replies are scripted and ignore the task. Give --model for a real one.")
    try:
        chat = make_chat(args.model)
    except ConfigError as error:
        raise SystemExit(error) from None
    uvicorn.run(make_app(chat, args.folder), host="127.0.0.1", port=args.port)


if __name__ == "__main__":
    main()
