"""HTTP/2 against nghttpd, and against a scripted server that misbehaves."""

import collections
import os
import shutil
import subprocess
import threading

import pytest

from harness import Reply, accepts_connections, free_port, wait_until
from harness.h2_server import H2Server
from harness.http_support import RawServer, failures

pytest_plugins = ["harness.http_support"]

H2 = 'version = "2"'
INTERNAL_ERROR, REFUSED_STREAM = 2, 7
INITIAL_WINDOW_SIZE = 4


def in_groups_of(size):
    """A handler that answers /first at once, and other requests once that many are open."""
    waiting = []

    def answer(stream):
        waiting.append(stream)
        if stream.path == "/first" or len(waiting) == size:
            while waiting:
                waiting.pop().reply()

    return answer


def test_nghttpd_serves_pages_and_takes_uploads_through_small_windows(play_auto, tmp_path):
    page = os.urandom(300000)
    (tmp_path / "page").write_bytes(page)
    port = free_port()
    program = shutil.which("nghttpd", path=f"{os.environ['PATH']}:/usr/sbin")
    with open(tmp_path / "log", "w") as log, subprocess.Popen(
            ["stdbuf", "-oL", program, "-v", "--no-tls", "-a", "127.0.0.1", "-d", tmp_path,
             "--echo-upload", "--padding=100", "--trailer=a: b", str(port)], stdout=log) as server:
        try:
            wait_until(lambda: accepts_connections(port), "nghttpd to listen")
            result = play_auto("""
                local page = u:get("/page").body
                same(#page, 300000)
                assert(u:post("/", { body = page }).body == page)
                same(u:get("/missing", { expect = 404 }).headers.a, nil)
            """, f"http://127.0.0.1:{port}", users=3, loops=4, http=H2)
        finally:
            server.terminate()
    assert (result.code, result.summary["total"]["count"]) == (0, 36)
    assert (tmp_path / "log").read_text().count("recv HEADERS frame") == 36
    assert result.row("/page")["bytes_received"] == 12 * len(page)


def test_a_pool_of_one_queues_under_the_servers_limit_on_streams(play):
    with H2Server(in_groups_of(4), max_streams=4) as server:
        result = play("""
            u:get("/first")
            local posts = {}
            for i = 1, 40 do posts[i] = { "POST", "/", { body = "b" } } end
            u:batch(posts)
        """, server.url, http=H2 + ", connections = 1")
    assert (result.code, len(server.peers), len(server.streams)) == (0, 1, 41)


def test_no_stream_is_refused_before_the_limit_is_known(play_auto):
    with H2Server(lambda stream: stream.reply(), max_streams=1) as server:
        result = play_auto('u:batch { "/a", "/b", "/c" }', server.url, http=H2)
    assert (result.code, len(server.peers), len(server.streams)) == (0, 1, 3)


def test_headers_take_the_form_of_http2(play_auto):
    def answer(stream):
        stream.peer.h2.send_headers(stream.id, [(":status", "103"), ("link", "</a>")])
        stream.reply(headers=[("set-cookie", "a=1"), ("x", "1"), ("x", "2")], end=False)
        stream.peer.h2.send_headers(stream.id, [("late", "1")], end_stream=True)

    with H2Server(answer) as server:
        play_auto("""
            local r = u:get("/")
            same(r.headers.X, "1, 2"); same(r.headers.link, nil); same(r.headers.late, nil)
            u:put("/b?c", { body = "d", headers = { Host = "shop.test", Connection = "keep-alive",
                                                    TE = "gzip", ["X-Own"] = "Yes" } })
        """, server.url, http=H2)
    assert server.streams[1].body == b"d"
    assert server.streams[1].headers == {
        ":method": "PUT", ":scheme": "http", ":authority": "shop.test", ":path": "/b?c",
        "x-own": "Yes", "user-agent": "throng", "accept": "*/*", "cookie": "a=1",
        "accept-encoding": "gzip, deflate, br", "content-length": "1"}


def test_only_streams_that_were_not_processed_are_sent_again(play_auto):
    processed = collections.Counter()

    def answer(stream):
        first, opened = stream.peer is server.peers[0], list(stream.peer.streams.values())
        if first and len(opened) == 5:
            stream.peer.go_away(2**31 - 1)
            stream.peer.go_away(opened[2].id)
            for taken in opened[1:3]:
                processed[taken.path] += 1
                taken.reply()
        elif not first or stream.path == "/first":
            processed[stream.path] += 1
            stream.reply()

    with H2Server(answer) as server:
        result = play_auto("""
            u:post("/first")
            u:batch { { "POST", "/a" }, { "POST", "/b" }, { "POST", "/c" }, { "POST", "/d" } }
        """, server.url, http=H2)
    assert processed == dict.fromkeys(["/first", "/a", "/b", "/c", "/d"], 1)
    assert (result.code, len(server.peers), result.summary["total"]["count"]) == (0, 2, 5)


def test_a_refused_stream_is_sent_again_a_few_times(play_auto):
    def answer(stream):
        if stream.path == "/once" and stream.id > 1:
            stream.reply()
        else:
            stream.reset(REFUSED_STREAM)

    with H2Server(answer) as server:
        result = play_auto('u:post("/once", { body = "b" }); u:post("/always")', server.url,
                           http=H2)
    assert [stream.path for stream in server.streams] == ["/once"] * 2 + ["/always"] * 6
    assert (server.streams[1].body, failures(result)) == (b"b", {"/always": "reset"})


def test_a_bad_stream_fails_alone_and_a_timeout_keeps_the_connection(play_auto):
    def answer(stream):
        if stream.path == "/reset":
            stream.reply(end=False)
            stream.reset(INTERNAL_ERROR)
        elif stream.path == "/length":
            stream.reply(headers=[("content-length", "9")])
        elif stream.path == "/statusless":
            stream.peer.h2.send_headers(stream.id, [("a", "b")], end_stream=True)
        elif stream.path == "/zero":
            stream.reply(status="000")
        elif stream.path == "/hints":
            for _ in range(40):
                stream.peer.h2.send_headers(stream.id, [(":status", "103"), ("a", "b" * 8000)])
        elif stream.path != "/silent":
            stream.reply()

    with H2Server(answer) as server:
        result = play_auto("""
            u:batch { "/reset", "/length", "/statusless", "/zero", "/hints", "/good" }
            u:get("/silent", { timeout = 0.2 })
            same(u:get("/after").body, "ok")
        """, server.url, http=H2)
    assert failures(result) == {"/reset": "reset", "/length": "protocol", "/hints": "protocol",
                                "/statusless": "protocol", "/zero": "protocol",
                                "/silent": "timeout"}
    assert (len(server.peers), len(server.streams), server.resets[-1]) == (1, 8, "/silent")


@pytest.mark.parametrize("fault, kind", [
    (lambda peer: peer.frame(8, 0, 0, bytes(4)), "protocol"),  # a window grows by nothing
    (lambda peer: peer.frame(1, 4, 1, b"\xff" * 20), "protocol"),  # headers that do not decompress
    (lambda peer: peer.hang_up(), "reset"),
    (lambda peer: (peer.go_away(1, INTERNAL_ERROR), peer.hang_up()), "reset"),
])
def test_a_broken_connection_is_replaced(play_auto, fault, kind):
    with H2Server(lambda stream: fault(stream.peer) if stream.path == "/bad"
                  else stream.reply()) as server:
        result = play_auto('u:post("/bad"); u:get("/after")', server.url, http=H2)
    assert (failures(result), len(server.peers), len(server.streams)) == ({"/bad": kind}, 2, 2)


def test_a_reply_may_come_before_the_upload_ends(play_auto):
    with H2Server(lambda stream: stream.reply(b"no", 413), early=True) as server:
        result = play_auto("""
            for _ = 1, 2 do
              same(u:post("/", { body = ("x"):rep(5000000), expect = 413 }).body, "no")
            end
        """, server.url, http=H2)
    assert (result.code, len(server.peers), len(server.streams)) == (0, 1, 2)


def test_waiting_for_a_server_that_does_not_read_is_latency(play_auto):
    ended = threading.Event()

    def open_windows_and_stall(stream):
        stream.peer.h2.update_settings({INITIAL_WINDOW_SIZE: 2**30})
        stream.peer.h2.increment_flow_control_window(2**30)
        stream.reply()
        stream.peer.flush()
        ended.wait(60)

    with H2Server(open_windows_and_stall) as server:
        result = play_auto("""
            u:get("/first")
            u:post("/large", { body = ("x"):rep(40000000), timeout = 0.5 })
            same(u:get("/behind", { timeout = 0.2 }).error, "timed out waiting for the reply")
        """, server.url, http=H2)
        ended.set()
    assert failures(result) == {"/large": "timeout", "/behind": "timeout"}


def test_a_server_without_http2_is_named(play_auto):
    with RawServer(lambda client, *request: client.sendall(Reply(400).encode("GET"))) as server:
        result = play_auto('same(u:get("/").error, "the reply is not valid HTTP/2")', server.url,
                           http=H2)
    assert failures(result) == {"/": "protocol"}
