"""gRPC against etcd and TCP against Redis, with totals equal to each server's own."""

import contextlib
import re
import socket
import subprocess
import urllib.request

import pytest

from harness import ROOT, accepts_connections, free_port, wait_until

pytest_plugins = ["harness.http_support"]


@contextlib.contextmanager
def serving(directory, *command):
    with open(directory / "log", "w") as log, subprocess.Popen(
            command, cwd=directory, stdout=log, stderr=log) as process:
        try:
            yield
        finally:
            process.kill()


def fetch(url):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
            return reply.read().decode()
    except OSError:
        return ""


@pytest.fixture
def etcd(tmp_path_factory):
    url, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    with serving(tmp_path_factory.mktemp("etcd"), "etcd", "--listen-client-urls", url,
                 "--advertise-client-urls", url, "--listen-peer-urls", peer,
                 "--initial-advertise-peer-urls", peer, "--initial-cluster", f"default={peer}"):
        wait_until(lambda: '"true"' in fetch(url + "/health"), "etcd to be healthy")
        yield url


@pytest.fixture
def redis(tmp_path_factory):
    port = free_port()
    with serving(tmp_path_factory.mktemp("redis"), "redis-server", "--bind", "127.0.0.1",
                 "--port", str(port), "--save", ""):
        wait_until(lambda: accepts_connections(port), "Redis to listen")
        yield port


def etcd_count(url, metric, method):
    pattern = rf'^grpc_server_{metric}_total{{.*grpc_method="{method}".*}} (\d+)$'
    return sum(map(int, re.findall(pattern, fetch(url + "/metrics"), re.M)))


def test_the_etcd_example_puts_ranges_and_watches(run, etcd):
    result = run(ROOT / "examples/etcd/etcd.lua", "-H", etcd, "--workers", 2, "-u", 4,
                 "--ramp-up", 0, "--iterations", 100)
    assert result.code == 0, result
    for method in "Put", "Range":
        assert result.row(f"etcdserverpb.KV/{method}", "GRPC")["count"] == 100
        assert etcd_count(etcd, "handled", method) == 100
    watches = result.row("etcdserverpb.Watch/Watch")["count"]
    assert watches == result.row("watch")["count"] == etcd_count(etcd, "started", "Watch") == 4
    [watch] = result.summary["streams"]
    assert (watch["opened"], watch["sent"], watch["received"]) == (4, 4, 104)
    assert etcd_count(etcd, "msg_received", "Watch") == 4
    wait_until(lambda: etcd_count(etcd, "msg_sent", "Watch") == 104, "etcd to count its messages")


def test_import_says_that_etcd_has_no_reflection(throng, etcd):
    result = throng("import", etcd.replace("http", "grpc"))
    assert result.code == 2 and "has no reflection" in result.stderr, result


def test_redis_answers_calls_pipelines_and_subscribers(play_auto, redis):
    result = play_auto(f"""
        local address, lines = "tcp://127.0.0.1:{redis}", {{ delimiter = "\\r\\n" }}
        local c, listener = u:connect(address, lines), u:connect(address, lines)
        listener:call("SUBSCRIBE room" .. u.id .. "\\r\\n", {{ name = "subscribe", match = "^:1" }})
        for i = 1, 50 do
          same(c:call("INCR n" .. u.id .. "\\r\\n", {{ name = "incr" }}).data, ":" .. i)
          same(c:call(("PUBLISH room%d m%d\\r\\n"):format(u.id, i), {{ name = "publish" }}).data,
               ":1")
        end
        for i = 1, 50 do same(listener:receive {{ match = "^m\\\\d" }}.data, "m" .. i) end
        c:send(("PING\\r\\n"):rep(1000))
        for _ = 1, 1000 do same(c:receive().data, "+PONG") end
    """, "http://127.0.0.1:1", "--workers", 2, users=4)
    with socket.create_connection(("127.0.0.1", redis)) as client:
        client.sendall(b"INFO commandstats\r\nQUIT\r\n")
        info = client.makefile().read()
    calls = {name: int(count) for name, count in re.findall(r"cmdstat_(\w+):calls=(\d+)", info)}
    assert calls == {"subscribe": 4, "incr": 200, "publish": 200, "ping": 4000}
    assert (result.code, result.summary["streams"][0]["opened"]) == (0, 8)
    for name in "subscribe", "incr", "publish":
        assert result.row(name, "TCP")["count"] == calls[name]
