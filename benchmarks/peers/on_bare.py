"""The scenario as a hand-written loop on the `openai` package."""

from itertools import cycle, islice

from openai import AsyncOpenAI
from scenario import AGENTS, MODEL, TASK


def instant(text, count):
    replies = [text] * count

    async def complete(messages, on_text):
        return replies.pop()

    return complete


def wire(url):
    create = AsyncOpenAI(base_url=url, api_key="unused").chat.completions.create

    async def complete(messages, on_text):
        if on_text is None:
            return (await create(model=MODEL, messages=messages)).choices[0].message.content
        pieces = []
        async for chunk in await create(model=MODEL, messages=messages, stream=True):
            if chunk.choices and (piece := chunk.choices[0].delta.content):
                on_text(piece)
                pieces.append(piece)
        return "".join(pieces)

    return complete


async def chat(model, turns, mode, on_text):
    histories = {
        name: [{"role": "system", "content": instructions}, {"role": "user", "content": TASK}]
        for name, instructions in AGENTS.items()
    }
    said = []
    for speaker in islice(cycle(AGENTS), turns):
        text = await model(histories[speaker], on_text if mode == "stream" else None)
        for name, history in histories.items():
            role = "assistant" if name == speaker else "user"
            history.append({"role": role, "name": speaker, "content": text})
        said.append((speaker, text))
    return said
