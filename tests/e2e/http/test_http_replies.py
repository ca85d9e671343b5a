"""What comes back: every framing and encoding, and replies that are broken or never end."""

import gzip
import threading
import zlib

from harness.http_support import RawServer, failures

pytest_plugins = ["harness.http_support"]

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
HINT = b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n"
BROTLI_OK = b"\x8b\x00\x80ok\x03"


def test_every_framing_is_read_to_its_end(play, target):
    target.route("/chunked", raw=CHUNKED + b"1;x=y\r\no\r\n1\r\nk\r\n0\r\nTrailer: t\r\n\r\n")
    target.route("/interim", raw=b"HTTP/1.1 100 Continue\r\n\r\n" + HINT + OK
                 + b"Content-Length: 2\r\nx-a:  b \r\n\r\nok")
    target.route("/304", raw=b"HTTP/1.1 304 Not Modified\r\nContent-Length: 9\r\n\r\n")
    target.route("/204", status=204)
    target.route("/terse", raw=b"HTTP/1.1 200\r\nContent-Length: 2\r\n\r\nok")
    target.route("/bare", raw=b"HTTP/1.1 200 OK\nContent-Length: 2\n\nok")
    target.route("/large", body="x" * 3000000)
    target.route("/old", raw=b"HTTP/1.0 200 OK\r\n\r\nok", close=True)
    result = play("""
        same(u:get("/chunked").body, "ok")
        local r = u:get("/interim")
        same(r.status, 200); same(r.body, "ok"); same(r.headers["X-A"], "b")
        same(r.headers.Link, nil)
        same(u:get("/304").body, ""); same(u:get("/204").body, "")
        same(u:get("/terse").body, "ok"); same(u:get("/bare").body, "ok")
        same(u:head("/large").headers["content-length"], "3000000")
        same(#u:get("/large").body, 3000000)
        r = u:get("/large", { name = "cut", max_body = 10 })
        assert(r.ok and not pcall(function() return r.body end))
        same(u:get("/old").body, "ok")
        u:post("/after")
    """, target.url)
    assert (result.code, target.connections) == (0, 2)
    assert result.row("cut")["bytes_received"] == 3000000


def test_compressed_bodies_are_decoded_within_bounds(play, target):
    packed = gzip.compress(b"ok")
    bomb = gzip.compress(bytes(20000000)) * 50
    for path, encoding, body in [
        ("/gzip", "gzip", packed), ("/deflate", "deflate", zlib.compress(b"ok")),
        ("/br", "br", BROTLI_OK), ("/identity", "identity", b"ok"), ("/bomb", "gzip", bomb),
        ("/corrupt", "gzip", packed[:10] + b"\xff" * 20), ("/short", "br", BROTLI_OK[:4]),
    ]:
        target.route(path, body=body, headers={"Content-Encoding": encoding})
    target.route("/range", status=206, body=packed[:5], headers={"Content-Encoding": "gzip"})
    result = play("""
        same(#u:get("/range").body, 5)
        for _, path in ipairs { "/gzip", "/deflate", "/br", "/identity" } do
          same(u:get(path).body, "ok")
        end
        u:head("/gzip"); u:get("/corrupt"); u:get("/short")
        local r = u:get("/bomb")
        assert(r.ok and not pcall(function() return r.body end))
    """, target.url)
    assert failures(result) == {"/corrupt": "protocol", "/short": "protocol"}
    assert result.row("/gzip", "GET")["bytes_received"] == len(packed)
    assert result.row("/bomb")["bytes_received"] == len(bomb)


def test_broken_replies_fail_only_their_own_request(play, target):
    broken = {
        "/garbage": (b"SSH-2.0-OpenSSH\r\n", "protocol"),
        "/status": (b"HTTP/1.1 abc OK\r\n\r\n", "protocol"),
        "/length": (OK + b"Content-Length: -5\r\n\r\n", "protocol"),
        "/chunk": (CHUNKED + b"zz\r\nok\r\n", "protocol"),
        "/nothing": (b"", "reset"),
        "/half-head": (OK + b"Content-Le", "reset"),
        "/half-body": (OK + b"Content-Length: 10\r\n\r\nok", "reset"),
        "/half-chunks": (CHUNKED + b"2\r\nok\r\n", "reset"),
    }
    for path, (raw, _) in broken.items():
        target.route(path, raw=raw, close=True)
    target.route("/surplus", raw=OK + b"Content-Length: 2\r\n\r\nok" + OK + b"\r\nstray")
    script = "".join(f'r = u:get("{path}"); same(r.status, 0); same(r.body, "")\n'
                     for path in broken)
    result = play(f'local r; {script} u:get("/surplus"); same(u:get("/").body, "ok")', target.url)
    assert failures(result) == {path: kind for path, (_, kind) in broken.items()}
    assert result.code == 1


def test_endless_replies_end_in_failure(play):
    floods = {"/headers": (OK, b"A: b\r\n"), "/line": (OK + b"A: ", b"b"), "/interim": (b"", HINT),
              "/body": (OK + b"\r\n", b"x"), "/chunks": (CHUNKED, b"1\r\nx\r\n")}
    over = threading.Event()

    def flood(client, method, path, headers):
        if path == "/silent":
            over.wait()
        client.sendall(floods[path][0] if path in floods else OK + b"\r\n")
        while path in floods:
            client.sendall(floods[path][1] * 10000)

    with RawServer(flood) as server:
        result = play("""
            u:batch { "/headers", "/line", "/interim" }
            local brief = { timeout = 0.3, max_body = 1000 }
            u:batch { { "/body", brief }, { "/chunks", brief }, { "/silent", brief } }
        """, server.url)
    over.set()
    assert failures(result) == {"/headers": "protocol", "/line": "protocol", "/interim": "protocol",
                                "/body": "timeout", "/chunks": "timeout", "/silent": "timeout"}
    assert result.row("/silent")["latency_ms"]["min"] >= 300


def test_a_reply_may_trickle_in_or_come_before_the_upload_ends(play):
    over = threading.Event()

    def answer(client, method, path, headers):
        if method == "POST":
            client.sendall(b"HTTP/1.1 413 Too Large\r\nContent-Length: 2\r\n\r\nno")
            over.wait()
            return
        for byte in HINT + CHUNKED + b"2\r\nok\r\n0\r\n\r\n":
            client.sendall(bytes([byte]))
            over.wait(0.001)

    with RawServer(answer) as server:
        result = play("""
            same(u:post("/", { body = ("x"):rep(20000000), expect = 413 }).body, "no")
            same(u:get("/").body, "ok")
        """, server.url)
    over.set()
    assert result.code == 0
