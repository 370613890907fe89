import os
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest

from .server import Server

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="package")
def installed(pytestconfig):
    required = os.environ.get("GROUPCHAT_REQUIRE_TEMPORAL") == "1"
    missing = [] if find_spec("temporalio") else ["the temporal extra"]
    missing += [] if shutil.which("temporal") else ["the temporal program on PATH"]
    if missing:
        (pytest.fail if required else pytest.skip)(f"needs {' and '.join(missing)}")
    if not (required or "temporal" in pytestconfig.getoption("markexpr")):
        pytest.skip("takes minutes: ask for it with -m temporal")


@pytest.fixture(scope="package")
def server(installed, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("temporal")) as running:
        yield running


@pytest.fixture
def queue():
    """A task queue for this test alone."""
    return f"test-{os.urandom(4).hex()}"


@pytest.fixture
async def cluster(server, queue):
    from groupchat.temporal import Cluster

    return await Cluster.connect(server.address, task_queue=queue)


@pytest.fixture
def spawn(tmp_path):
    """Starts a process, whose output goes to the file `process.log`, and kills it afterwards."""
    started = []

    def start(*command, **environment):
        log = tmp_path / f"process-{len(started)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                list(map(str, command)),
                cwd=ROOT,
                env=os.environ | environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        process.log = log
        started.append(process)
        return process

    yield start
    for process in started:
        process.kill()
        process.wait()
        print(process.log.read_text())
