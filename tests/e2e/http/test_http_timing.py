"""Latency is the target's own. A script that computes for a second stands for a busy worker, so
nothing here depends on the speed of the machine."""

import subprocess
import threading
import time

import pytest

from harness import ROOT, Reply, Target
from harness.http_support import RawServer
from harness.nginx import Nginx

pytest_plugins = ["harness.http_support"]

# User 1 sends; user 2 lets that request go out, and then holds up the loop.
HOLD_UP = """
    if u.id == 2 then
      while not _G.sent do u:sleep(0.001) end
      u:sleep(0.001)
      local until_ = throng.now() + 1.5
      while throng.now() < until_ do end
      return
    end
    %s
    _G.sent = true
    local before = throng.now()
    local r = u:get("/slow")
    assert(r.ok and throng.now() - before > 1.4, "the loop was not held up")
"""
SLOW = 0.2


@pytest.fixture(scope="module")
def slow_behind_nginx(tmp_path_factory):
    with Target() as target:
        target.route("/slow", delay=SLOW)
        with Nginx(tmp_path_factory.mktemp("nginx"),
                   f"location / {{ proxy_pass {target.url}; }}") as server:
            yield server


@pytest.mark.parametrize("url, version", [("url", "1.1"), ("tls_url", "1.1"), ("tls_url", "2")])
@pytest.mark.parametrize("warm", [True, False])
def test_a_busy_worker_does_not_inflate_latency(play_auto, slow_behind_nginx, url, version, warm):
    result = play_auto(HOLD_UP % ('u:get("/warm")' if warm else ""),
                       getattr(slow_behind_nginx, url), users=2,
                       http=f'insecure = true, version = "{version}"')
    assert 1000 * SLOW <= result.row("/slow")["latency_ms"]["max"] < 1000


def test_a_reply_that_came_in_time_does_not_time_out_on_a_busy_worker(play_auto, target):
    target.route("/slow", delay=SLOW)
    result = play_auto(HOLD_UP % 'u:get("/warm")', target.url, "--timeout", 1, users=2)
    assert result.summary["total"]["failures"] == 0


def test_the_hops_of_a_redirect_leave_out_the_workers_delay(play_auto, target):
    target.route("/slow", delay=SLOW, status=302, headers={"Location": "/next"})
    target.route("/next", delay=SLOW)
    result = play_auto(HOLD_UP % 'u:get("/warm")', target.url, users=2)
    assert 2000 * SLOW <= result.row("/slow")["latency_ms"]["max"] < 1200


@pytest.mark.parametrize("step", [-3600, 3600])
def test_a_step_of_the_wall_clock_reaches_no_figure(play_auto, throng, target, tmp_path, step):
    shim, switch = tmp_path / "step.so", tmp_path / "stepped"
    subprocess.run(["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", shim,
                    ROOT / "tests/support/clock_step.c"], check=True)
    target.route("/slow", lambda request: switch.touch() or Reply(delay=SLOW))
    target.route("/later", delay=SLOW)
    result = play_auto(f"""
        local before = throng.now()
        u:get("/warm"); u:get("/slow"); u:get("/later")
        assert(math.abs(throng.now() - before - ({step})) < 60, "the clock was not stepped")
    """, target.url, env={"LD_PRELOAD": str(shim), "STEP_SECONDS": str(step),
                          "STEP_FILE": str(switch),
                          "ASAN_OPTIONS": throng.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"})
    for name in "/slow", "/later":
        assert 1000 * SLOW <= result.row(name)["latency_ms"]["max"] < 60000
    assert 2 * SLOW <= result.summary["duration_s"] < 60


def test_a_slow_upload_is_time_spent_sending(play):
    def read_late(client, method, path, headers):
        time.sleep(0.5)
        left = int(headers["content-length"])
        while left:
            left -= len(client.recv(1 << 20))
        client.sendall(Reply().encode(method))

    with RawServer(read_late) as server:
        result = play("""
            local r = u:post("/", { body = ("x"):rep(40000000) })
            local sum = 0
            for _, time in pairs(r.timings) do sum = sum + time end
            assert(math.abs(sum - r.time) < 0.001 and r.timings.send > 400)
        """, server.url)
    assert result.summary["total"]["timings_ms"]["send"] > 400


def test_a_408_on_an_idle_connection_is_not_the_next_reply(play, target):
    idle, closed = threading.Event(), threading.Event()

    def answer_then_give_up(client, method, path, headers):
        client.sendall(Reply().encode(method))
        if path == "/first":
            idle.wait()
            client.sendall(Reply(408).encode(method))
            client.close()
            closed.set()

    target.route("/think", lambda request: idle.set() or Reply(body=str(closed.wait())))
    with RawServer(answer_then_give_up) as server:
        result = play(f"""
            u:get("/first"); u:get("{target.url}/think"); u:sleep(0.01)
            same(u:post("/next").status, 200)
        """, server.url)
    assert (result.code, result.summary["total"]["count"]) == (0, 3)
