import asyncio

import pytest

from groupchat import ModelError, Request, RequestMessage


async def ask(model, *messages, system="Be brief.", **options):
    messages = messages or [RequestMessage("user", "Hi.")]
    return await model.complete(Request(system, messages, **options))


async def failure(model, *messages, **options):
    with pytest.raises(ModelError) as caught:
        await ask(model, *messages, **options)
    return caught.value


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.002)
