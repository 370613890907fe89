"""A Chat Completions server on loopback, whose address is `/MODE/DELAY_MS/v1`.

It prints its port. For each line on its input it prints how many requests it has answered since
the last, and it ends with its input. Only in the mode "stream" does a reply come in many pieces.
"""

import asyncio
import json
import re
import sys
from contextlib import suppress
from functools import cache

from scenario import MODEL, reply

HEAD = {"id": "chatcmpl-1", "created": 1, "model": MODEL}
answered = 0


def usage(prompt):
    return {"prompt_tokens": prompt, "completion_tokens": 150, "total_tokens": prompt + 150}


def whole(mode, prompt):
    message = {"role": "assistant", "content": reply(mode)}
    choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
    body = {**HEAD, "object": "chat.completion", "choices": choices, "usage": usage(prompt)}
    return json.dumps(body)


def event(**fields):
    return f"data: {json.dumps({**HEAD, 'object': 'chat.completion.chunk', **fields})}\n\n"


@cache
def pieces(mode):
    text, size = reply(mode), 4 if mode == "stream" else 600
    choices = [
        {"index": 0, "delta": {"content": text[at : at + size]}, "finish_reason": None}
        for at in range(0, len(text), size)
    ]
    choices[0]["delta"]["role"] = "assistant"
    choices[-1]["finish_reason"] = "stop"
    return "".join(event(choices=[choice]) for choice in choices)


async def serve(reader, writer):
    global answered
    with suppress(ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
        while True:
            head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
            request = await reader.readexactly(int(re.search(r"content-length: (\d+)", head)[1]))
            _, mode, delay, *_ = head.split("/")
            await asyncio.sleep(int(delay) / 1000)
            prompt = len(request) // 4
            if re.search(rb'"stream": ?true', request):
                last = event(choices=[], usage=usage(prompt)) * (b"include_usage" in request)
                kind, body = "text/event-stream", f"{pieces(mode)}{last}data: [DONE]\n\n"
            else:
                kind, body = "application/json", whole(mode, prompt)
            answered += 1
            fields = f"content-type: {kind}\r\ncontent-length: {len(body)}"
            writer.write(f"HTTP/1.1 200 OK\r\n{fields}\r\n\r\n{body}".encode())
    writer.close()


async def main():
    global answered
    server = await asyncio.start_server(serve, "127.0.0.1", 0, backlog=4096)
    print(server.sockets[0].getsockname()[1], flush=True)
    while await asyncio.to_thread(sys.stdin.readline):
        print(answered, flush=True)
        answered = 0
    server.close()


asyncio.run(main())
