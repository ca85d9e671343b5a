"""Fixtures for tests that run the real program. Each test has its own token, files and ports."""

import os
import signal
import subprocess

import pytest

pytest.register_assert_rewrite("harness")

from harness import Cluster, Target, Throng  # noqa: E402
from harness.network import Network  # noqa: E402

# Under nohup the programs would inherit its ignoring of SIGHUP. A handler is not inherited.
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)


@pytest.fixture
def throng(tmp_path, tmp_path_factory):
    """Runs commands in tmp_path: throng("check", path) -> Result(code, stdout, stderr)."""
    program = Throng(tmp_path, tmp_path_factory.mktemp("private"))
    yield program
    program.close()


@pytest.fixture
def run(throng):
    """run(lua_text, "-H", target.url, "--iterations", 5, files={...}) -> Result with a summary."""
    return throng.run


@pytest.fixture
def cluster(throng):
    """Nothing runs until cluster.start(lua_text, workers=3), or start_master and add_worker."""
    return Cluster(throng)


@pytest.fixture
def target():
    with Target() as server:
        yield server


@pytest.fixture
def network():
    """Namespaces for a master, a target and three workers."""
    try:
        namespaces = Network(f"throng{os.getpid()}", workers=3)
    except (OSError, subprocess.CalledProcessError) as error:
        pytest.skip(f"cannot make network namespaces, which takes root and iproute2: {error}")
    with namespaces:
        yield namespaces


@pytest.fixture
def shop(throng):
    """The URL of the demo shop."""
    process = throng.start("demo", "--serve", "127.0.0.1:0")
    return process.wait_for_log(r"http://127\.0\.0\.1:\d+(?=\s)")[0]
