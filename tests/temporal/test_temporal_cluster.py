"""Connecting, scheduling, and what the history holds."""

import asyncio
import dataclasses
import re
import ssl
import subprocess
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from wire.server import KEY, FakeServer

from groupchat import Agent, ConfigError, GroupChat, Redact
from groupchat.strategies import MaxTurns
from groupchat.testing import ScriptedModel

from .helpers import counted, counting, stored, texts
from .server import free_port

pytestmark = pytest.mark.temporal


@pytest.fixture
def connect(installed):
    from groupchat.temporal import Cluster

    return Cluster.connect


async def test_an_unreachable_server_is_a_clear_error(connect):
    address = f"127.0.0.1:{free_port()}"

    with pytest.raises(ConfigError, match=f"at {address}, without TLS: Connection refused"):
        await connect(address)
    with pytest.raises(ConfigError, match="Give HOST:PORT"):
        await connect(f"http://{address}")


async def test_a_wrong_setting_or_id_is_named(connect, server, cluster):
    with pytest.raises(ConfigError, match="with TLS: it does not speak TLS"):
        await connect(server.address, tls=True)
    with pytest.raises(ConfigError, match="Namespace prod is not found"):
        await connect(server.address, namespace="prod")
    with pytest.raises(ConfigError, match="There is no chat 'nope' in namespace 'default'"):
        await cluster.chat("nope").cancel()


async def test_a_worker_without_a_key_refuses_to_start(cluster):
    with pytest.raises(ConfigError, match=r"Team 'news' cannot be served: .*OPENAI_API_KEY"):
        async with cluster.serve({"news": GroupChat([Agent("Ann")], model="openai:gpt-4o")}):
            pass


@asynccontextmanager
async def behind_tls(server, certificate, key):
    """The server behind a proxy that speaks TLS and wants a client certificate."""

    async def copy(source, sink):
        with suppress(OSError):
            while data := await source.read(65536):
                sink.write(data)
        sink.close()

    async def relay(reader, writer):
        back, onward = await asyncio.open_connection("127.0.0.1", server.port)
        relays.append((asyncio.current_task(), writer, onward))
        await asyncio.gather(copy(reader, onward), copy(back, writer))

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    context.load_cert_chain(certificate, key)
    context.set_alpn_protocols(["h2"])
    context.verify_mode, relays = ssl.CERT_REQUIRED, []
    async with await asyncio.start_server(relay, "127.0.0.1", 0, ssl=context) as proxy:
        try:
            yield f"127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
        finally:
            proxy.close()
            for task, *writers in relays:
                for writer in writers:
                    writer.transport.abort()
                await task


async def test_a_chat_runs_over_mutual_tls_with_an_api_key(
    connect, server, queue, tmp_path, monkeypatch
):
    from groupchat._cli._temporal import Settings

    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test"
    command += " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    subprocess.run([*command.split(), "-out", certificate, "-keyout", key], check=True)
    monkeypatch.setenv("TEMPORAL_API_KEY", "cluster-secret\n")

    async with behind_tls(server, certificate, key) as address:
        with pytest.raises(ConfigError, match="with TLS: InvalidCertificate") as refusal:
            await Settings(address).connect()
        pems = {"tls_ca": certificate, "tls_cert": certificate, "tls_key": key}
        cluster = await Settings(address, task_queue=queue, **pems).connect()
        async with cluster.serve({"count": counting(2)}):
            chat = await cluster.start("count", "Go.")
            assert texts(await chat.result()) == counted(2)
        history = await stored(cluster, chat.id)

    assert cluster.client.api_key == "cluster-secret"
    assert b"cluster-secret" not in history + str(refusal.value).encode()


async def test_the_history_holds_no_provider_key_and_no_reply_before_its_guards(cluster):
    with FakeServer(["Call 555-0199 now."]) as provider:
        team = GroupChat(
            [Agent("Ann")],
            model=provider.model("anthropic"),
            guards=[Redact(r"555-\d{4}")],
            termination=MaxTurns(1),
        )
        async with cluster.serve({"guarded": team}):
            chat = await cluster.start("guarded", "My number is 555-0100.")
            result = await chat.result()
    history = await stored(cluster, chat.id)

    assert KEY in str(provider.requests[0].headers)
    assert "555-" not in str(result.to_dict())
    assert result.output.encode() in history
    assert KEY.encode() not in history and b"555-0199" not in history
    assert b"555-0100" in history  # As the docs say: guards run on workers, after the task is sent.


async def test_a_payload_codec_covers_the_task_and_the_turns(cluster, server, queue):
    from temporalio import converter
    from temporalio.api.common.v1 import Payload
    from temporalio.client import Client

    from groupchat.temporal import Cluster

    class Mirror(converter.PayloadCodec):
        async def encode(self, payloads):
            mark = {"encoding": b"binary/mirror"}
            return [Payload(metadata=mark, data=p.SerializeToString()[::-1]) for p in payloads]

        async def decode(self, payloads):
            return [Payload.FromString(payload.data[::-1]) for payload in payloads]

    codec = dataclasses.replace(converter.default(), payload_codec=Mirror())
    coded = Cluster(await Client.connect(server.address, data_converter=codec), task_queue=queue)
    team = GroupChat([Agent("Ann")], model=ScriptedModel(["Hush."]), termination=MaxTurns(1))

    async with coded.serve({"coded": team}):
        chat = await coded.start("coded", "Psst.")
        assert (await chat.result()).output == "Hush."

    history = await stored(cluster, chat.id)
    assert b"Psst." not in history and b"Hush." not in history


async def test_a_schedule_starts_a_chat_daily_at_nine_in_its_time_zone(cluster, queue):
    when = {"id": queue, "cron": "0 9 * * *"}
    await cluster.schedule("count", "Old.", time_zone="UTC", **when)
    schedule = await cluster.schedule("count", "Go.", time_zone="Asia/Kolkata", **when)

    async with cluster.serve({"count": counting(2)}), asyncio.timeout(60):
        await schedule.trigger()
        while not (info := (await schedule.describe()).info).recent_actions:
            await asyncio.sleep(0.1)
        result = await cluster.chat(info.recent_actions[0].action.workflow_id).result()
    await schedule.delete()

    times = [time.astimezone(ZoneInfo("Asia/Kolkata")) for time in info.next_action_times]
    assert {(time.hour, time.minute) for time in times} == {(9, 0)}
    assert (times[1] - times[0]).days == 1
    assert [message.text for message in result.messages] == ["Go.", *counted(2)]


@pytest.mark.parametrize(
    ("cron", "zone", "named"),
    [("0 9 * * *", "Europe/Berln", "Europe/Berln"), ("daily at 9", "UTC", "(?i)cron")],
)
async def test_a_schedule_that_cannot_be_read_is_refused(cluster, queue, cron, zone, named):
    with pytest.raises(ConfigError, match=named):
        await cluster.schedule("count", "Go.", id=queue, cron=cron, time_zone=zone)


async def test_the_examples_in_the_docs_run(server, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/how-to/temporal.md").read_text()
    docs = {}

    with FakeServer(["Backups are here."]) as provider:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{provider.url}/v1")
        exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), docs)
        worker = asyncio.create_task(docs["work"](server.address))
        result = await asyncio.wait_for(docs["announce"](server.address), 60)
        await (await docs["every_morning"](server.address)).delete()
        worker.cancel()
        await asyncio.wait([worker])

    assert (result.output, result.stop.reason) == ("Backups are here.", "approved")
