"""What the HTTP client's tests share: a run on each engine, and a server that speaks raw bytes.

PYTEST_DONT_REWRITE, since the tests import it before pytest loads it as a plugin.
"""

import contextlib
import socket
import threading

import pytest

from .target import read_headers

SCENARIO = """local throng = require "throng"
local function same(got, wanted)
  if got ~= wanted then error(("%%q, not %%q"):format(tostring(got), tostring(wanted)), 2) end
end
throng.user { name = "user", http = { %s }, tasks = { { name = "task", run = function(u)
%s
end } } }
throng.group { name = "all", classes = { "user" }, users = %d, loops = %d, ramp_up = 0 }
"""


def runner(run, engine):
    def play(script, host, *options, http="", users=1, loops=1, **keywords):
        """Runs Lua as each user's task, in which `same(got, wanted)` asserts."""
        result = run(SCENARIO % (http, script, users, loops), "-H", host, "--engine", engine,
                     *options, **keywords)
        assert result.summary and not result.summary["script_errors"], result
        return result

    return play


@pytest.fixture(name="play", params=["native", "curl"])
def play_on_each_engine(request, run):
    return runner(run, request.param)


@pytest.fixture(name="play_auto")
def play_on_the_default_engine(run):
    return runner(run, "auto")


def failures(result):
    """Request name -> kind of failure."""
    return {error["name"]: error["kind"] for error in result.summary["errors"]}


class RawServer:
    """Reads one head from each connection, calls `handler(client, method, target, headers)` on a
    thread of its own, and hangs up. Any body is left unread."""

    def __init__(self, handler):
        self._handler = handler
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client):
        with client, client.makefile("rb", buffering=0) as stream, contextlib.suppress(OSError):
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            method, target, _ = stream.readline().decode().split(" ")
            self._handler(client, method, target, read_headers(stream))

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
