"""Connections: reuse, pools, addresses, proxies, and what happens when they fail."""

import collections
import socket
import struct
import threading

import pytest

from harness import Reply, Target, free_port
from harness.http_support import RawServer, failures

pytest_plugins = ["harness.http_support"]


def test_each_user_keeps_one_connection_of_its_own(play, target):
    play('u:get("/" .. u.id)', target.url, users=4, loops=250)
    assert (target.count, target.connections) == (1000, 4)
    assert len({(request.path, request.connection) for request in target.requests}) == 4


def test_without_keep_alive_every_request_connects(play, target):
    result = play('u:post("/")', target.url, loops=5, http="keep_alive = false")
    assert (result.code, target.count, target.connections) == (0, 5, 5)


def test_a_batch_runs_at_once_and_keeps_its_connections(play, target):
    together = threading.Barrier(3, timeout=20)
    target.route("*", lambda request: Reply(body=str(together.wait())))
    result = play('u:batch { "/a", "/b", "/c" }', target.url, loops=3)
    assert (result.code, target.count, target.connections) == (0, 9, 3)


def test_a_pool_is_never_exceeded_and_serves_in_order(play, target):
    target.route("/stuck", delay=60)
    result = play("""
        local paths = {}
        for i = 1, 20 do paths[i] = "/" .. i end
        u:batch(paths)
        local rs = u:batch { { "/stuck", { timeout = 0.4 } }, { "/late", { timeout = 0.1 } }, "/z" }
        same(rs[2].error, "timed out waiting for a free connection in the pool")
    """, target.url, http="connections = 1")
    assert target.paths[:20] == [f"/{i}" for i in range(1, 21)]
    assert failures(result) == {"/stuck": "timeout", "/late": "timeout"}
    assert result.row("/late")["latency_ms"]["min"] >= 100
    assert ("/late" not in target.paths, target.connections) == (True, 2)


def test_waiting_for_the_pool_is_not_the_servers_latency(play, target):
    target.route("/slow", delay=0.3)
    play("""
        local replies = u:batch { "/slow", "/queued" }
        assert(replies[1].time >= 300 and replies[2].time < replies[1].time)
    """, target.url, http="connections = 1")
    assert target.paths == ["/slow", "/queued"]


def test_a_connection_that_was_closed_while_idle_is_replaced_unnoticed(play, target):
    idle, closed = threading.Event(), threading.Event()

    def answer_then_close(client, *request):
        client.sendall(Reply().encode("GET"))
        idle.wait()
        client.shutdown(socket.SHUT_RDWR)
        closed.set()

    target.route("/think", lambda request: idle.set() or Reply(body=str(closed.wait())))
    with RawServer(answer_then_close) as server:
        result = play(f'u:get("/"); u:get("{target.url}/think"); u:post("/")', server.url)
    assert (result.code, result.summary["total"]["count"]) == (0, 3)


def test_only_safe_requests_are_repeated_when_a_connection_is_lost(play, target):
    seen = set()

    def drop_if_reused(request):
        return Reply(raw=b"", close=True) if request.connection in seen else Reply()

    target.route("/warm", lambda request: seen.add(request.connection))
    target.route("/drop", drop_if_reused)
    result = play("""
        for _ = 1, 8 do u:get("/warm"); same(u:get("/drop").status, 200) end
        for _, method in ipairs { "POST", "PATCH" } do
          u:get("/warm")
          same(u:request(method, "/drop", { body = "b" }).error, "connection closed with no reply")
        end
    """, target.url)
    assert [r.method for r in target.requests_to("/drop")] == ["GET"] * 16 + ["POST", "PATCH"]
    assert failures(result) == {"/drop": "reset"}


@pytest.mark.parametrize("abortive", [False, True])
def test_an_http2_post_is_not_repeated_when_its_connection_is_lost(play_auto, abortive):
    headers_frame, settings_frame = 1, 4
    streams = []

    def frame(kind, flags, stream, payload=b""):
        return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload

    def answer_only_the_first(client, *preface):
        client.recv(len(b"SM\r\n\r\n"), socket.MSG_WAITALL)
        client.sendall(frame(settings_frame, 0, 0))
        while head := client.recv(9, socket.MSG_WAITALL):
            kind, _, stream = struct.unpack(">BBI", head[3:])
            client.recv(int.from_bytes(head[:3], "big"), socket.MSG_WAITALL)
            if kind != headers_frame:
                continue
            streams.append(stream)
            if stream > 1:
                linger = struct.pack("ii", abortive, 0)
                client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
                return
            client.sendall(frame(headers_frame, 5, stream, b"\x88"))  # the whole of a 200 reply

    with RawServer(answer_only_the_first) as server:
        result = play_auto('u:get("/warm"); u:post("/lost")', server.url, http='version = "2"')
    assert (streams, failures(result)) == ([1, 3], {"/lost": "reset"})


def test_connections_take_turns_over_addresses_and_skip_one_that_refuses(play):
    port = free_port()
    with Target("127.0.0.1", port) as first, Target("127.0.0.2", port) as second:
        result = play(f'u:get("/both"); u:post("http://half.test:{port}/half")',
                      f"http://Both.test:{port}", loops=50, http=f"""
                        keep_alive = false, resolve = {{
                          ["both.test"] = {{ "127.0.0.1", "127.0.0.2" }},
                          ["half.test:{port}"] = {{ "127.0.0.3", "127.0.0.2" }} }}""")
    assert result.code == 0
    assert collections.Counter(first.paths) == {"/both": 25}
    assert collections.Counter(second.paths) == {"/both": 25, "/half": 50}
    assert first.requests[0].headers["host"] == f"both.test:{port}"


def test_users_are_spread_over_source_addresses(play, target):
    play('u:get("/")', f"http://localhost:{target.port}", users=4,
         http='source_addresses = { "127.0.0.5", "127.0.0.6" }')
    sources = collections.Counter(request.peer[0] for request in target.requests)
    assert sources == {"127.0.0.5": 2, "127.0.0.6": 2}


def test_ipv6(play):
    try:
        target = Target("::1")
    except OSError:
        pytest.skip("no IPv6 on loopback")
    with target:
        assert play('u:get("/")', target.url).code == 0
    assert target.requests[0].headers["host"] == f"[::1]:{target.port}"


def test_failures_to_connect_name_their_cause(play):
    # A label of over 63 bytes cannot be put in a query, so no name server is asked.
    result = play(f"""
        same(u:get("/refused").error, "Connection refused")
        u:get("http://{'a' * 64}.test/unknown", {{ name = "unknown" }})
    """, f"http://127.0.0.1:{free_port()}")
    assert (result.code, failures(result)) == (1, {"/refused": "connect", "unknown": "dns"})


def test_running_out_of_descriptors_is_the_generators_fault(play, target):
    result = play('local all = {}; for i = 1, 300 do all[i] = "/" end; u:batch(all)', target.url,
                  prefix=["prlimit", "--nofile=200"])
    assert (result.code, failures(result)) == (3, {"/": "generator"})
    total = result.summary["total"]
    assert total["count"] - total["failures"] == target.count


def test_a_proxy_gets_whole_urls_and_its_own_credentials(play_auto, target):
    target.route("shop.test:443", status=403)
    result = play_auto("""
        u:get("/a"); u:post("/b", { body = "b" })
        same(u:get("https://shop.test/", { name = "tunnel" }).error, "the proxy refused to connect")
    """, "http://shop.test", http=f'proxy = "http://ann:pw@localhost:{target.port}"')
    assert target.paths == ["http://shop.test/a", "http://shop.test/b", "shop.test:443"]
    assert {r.headers["proxy-authorization"] for r in target.requests} == {"Basic YW5uOnB3"}
    assert failures(result) == {"tunnel": "connect"}


def test_a_handshake_that_is_never_answered_times_out(play):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        result = play('u:get("/", { timeout = 0.2 })',
                      f"https://127.0.0.1:{listener.getsockname()[1]}", http="insecure = true")
    assert failures(result) == {"/": "timeout"}
