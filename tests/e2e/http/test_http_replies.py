"""What comes back: every framing and encoding, and replies that are broken or never end."""

import gzip
import random
import hashlib
import json
import threading
import zlib

import zstandard

from harness import Reply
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


def test_long_bodies_that_no_code_reads_are_counted_and_give_examples(play, target):
    page = b"<h1>start</h1>" + random.Random(1).randbytes(200000).hex().encode()
    chunk = b"%x\r\n%s\r\n" % (len(page), page)
    packed = gzip.compress(page)
    target.route("/page", body=page)
    target.route("/down", status=503, body=page)
    target.route("/chunks", raw=CHUNKED + chunk * 2 + b"0\r\n\r\n")
    target.route("/gzip", body=packed, headers={"Content-Encoding": "gzip"})
    target.route("/corrupt", body=packed[:-9] + bytes(9), headers={"Content-Encoding": "gzip"})
    target.route("/open", raw=OK + b"\r\n" + page, close=True)
    target.route("/half", raw=OK + b"Content-Length: 500000\r\n\r\n" + page, close=True)
    result = play(f"""
        for _, path in ipairs {{ "/page", "/down", "/chunks", "/gzip", "/corrupt", "/open" }} do
          u:get(path)
        end
        local r = u:get("/page", {{ name = "checked" }})
        r:check(r.size == {len(page)} and r.status == 200)
        u:get("/half")
        r = u:get("/page", {{ name = "read" }})
        same(#r.body, {len(page)})
    """, target.url, loops=6)
    assert failures(result) == {"/down": "status", "/corrupt": "protocol", "/half": "reset"}
    assert result.row("/corrupt")["failures"] == 6 and target.count == 6 * 9
    for name, size in {"/page": len(page), "/chunks": 2 * len(page), "/gzip": len(packed),
                       "/open": len(page)}.items():
        assert result.row(name)["bytes_received"] == 6 * size
    examples = sum(result.summary["examples"].values(), [])
    assert {example["reply"][:400] for example in examples
            if example["name"] not in ("/corrupt", "/half")} == {page[:400].decode()}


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


def test_sloppy_framing_is_read_as_browsers_read_it(play, target):
    chunks = b"2\r\nok\r\n0\r\n\r\n"
    sloppy = {
        "/extension": CHUNKED + b"2 ; a=b\r\nok\r\n0\r\n\r\n",
        "/spaces": CHUNKED + b"2  \r\nok\r\n0 \r\n\r\n",
        "/bare": CHUNKED + b"2\nok\n0\n\n",
        "/tab": OK + b"Content-Length: 2\t\r\n\r\nok",
        "/chunked-tab": OK + b"Transfer-Encoding: Chunked\t\r\n\r\n" + chunks,
        "/twice": OK + b"Content-Length: 2\r\nContent-Length: 2\r\n\r\nok",
        "/both": OK + b"Content-Length: 99\r\nTransfer-Encoding: chunked\r\n\r\n" + chunks,
    }
    for path, raw in sloppy.items():
        target.route(path, raw=raw)
    result = play("".join(f'same(u:get("{path}").body, "ok")\n' for path in sloppy), target.url)
    assert (result.code, target.count) == (0, len(sloppy))


def test_lengths_that_disagree_are_refused(play_auto, target):
    target.route("/", raw=OK + b"Content-Length: 2\r\nContent-Length: 3\r\n\r\nok!")
    assert failures(play_auto('u:get("/")', target.url)) == {"/": "protocol"}


def test_large_bodies_are_whole_in_every_encoding_and_framing(play, target):
    page = json.dumps({"items": [{"id": i, "name": f"é{i * 7919}"} for i in range(9000)]}).encode()
    half = len(page) // 2
    for encoding, body in [
        ("identity", page), ("gzip", gzip.compress(page)), ("deflate", zlib.compress(page)),
        ("x-gzip", gzip.compress(page[:half]) + gzip.compress(page[half:])),
        ("zstd", zstandard.compress(page[:half]) + zstandard.compress(page[half:])),
    ]:
        head = OK + f"Content-Encoding: {encoding}\r\n".encode()
        pieces = [body[at:at + 7001] for at in range(0, len(body), 7001)] + [b""]
        target.route(f"/sized/{encoding}", body=body, headers={"Content-Encoding": encoding})
        target.route(f"/chunked/{encoding}", raw=head + b"Transfer-Encoding: chunked\r\n\r\n"
                     + b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in pieces))
    result = play(f"""
        local kept = {{}}
        for _, encoding in ipairs {{ "identity", "gzip", "x-gzip", "deflate", "zstd" }} do
          for _, framing in ipairs {{ "/sized/", "/chunked/" }} do
            for _ = 1, 6 do kept[#kept + 1] = u:get(framing .. encoding) end
          end
        end
        for _, r in ipairs(kept) do
          same(r:json("items", 9000, "id"), 8999)
          same(throng.md5(r.body), "{hashlib.md5(page).hexdigest()}")
          same(r:match([["id": (\\d+)]]), "0")
        end
    """, target.url)
    assert (result.code, target.count) == (0, 60)


def test_a_value_is_found_by_its_path(play_auto, target):
    target.route("/", json={"items": [{"id": 7, "tags": ["a"]}], "none": None})
    target.route("/broken", body='{"id": 1, "rest": [}')
    result = play_auto("""
        local r = u:get("/")
        same(r:json("items", 1, "id"), 7); same(r:json("items", 1).tags[1], "a")
        same(r:json("items", 2, "id"), nil); same(r:json("none"), throng.json.null)
        assert(not pcall(r.json, r, "items", 1.5) and not pcall(r.json, r, "items", nil))
        u:get("/broken"):json("id")
        error("a body that is not JSON ends the task")
    """, target.url)
    assert failures(result) == {"/broken": "check"}


def test_corrupt_bodies_are_caught_whether_or_not_they_are_read(play_auto, target):
    packed = gzip.compress(b"ok")

    def corrupt_after(count):
        return lambda request: Reply(
            body=(packed if len(target.requests_to(request.path)) <= count
                  else packed[:-8] + bytes(8)),
            headers={"Content-Encoding": "gzip"})

    for path, sound in ("/always", 0), ("/read", 10), ("/unread", 10):
        target.route(path, corrupt_after(sound))
    result = play_auto("""
        for _ = 1, 20 do u:get("/always") end
        for _ = 1, 10 do u:get("/read") end
        local r = u:get("/read")
        assert(r.ok)
        same(r.body, ""); same(r.error, "the compressed body is corrupt")
        for _ = 1, 300 do u:get("/unread") end
    """, target.url)
    assert failures(result) == dict.fromkeys(["/always", "/read", "/unread"], "protocol")
    assert [result.row(name)["failures"] for name in ("/always", "/read", "/unread")] == [20, 1, 45]


def test_an_example_shows_a_compressed_reply_decoded(play_auto, target):
    target.route("/", lambda request: Reply(500 if target.count > 9 else 200,
                                            gzip.compress(b"sorry " * 9000),
                                            {"Content-Encoding": "gzip"}))
    result = play_auto('u:get("/")', target.url, loops=10)
    assert "sorry sorry" in json.dumps(result.summary["examples"]["failed"])


def test_unread_bodies_take_only_the_memory_that_they_came_in(play_auto, target):
    """Decoded, these replies would pass the limit on a script's memory forty times over."""
    target.route("/", body=gzip.compress(bytes(9000000)), headers={"Content-Encoding": "gzip"})
    result = play_auto("""
        local kept = {}
        for i = 1, 300 do kept[i] = u:get("/") end
        same(#kept[300].body, 9000000)
    """, target.url, "--script-memory", 64)
    assert (result.code, target.count) == (0, 300)


def test_kept_bodies_count_towards_a_scripts_memory_and_dropped_ones_do_not(run, target):
    target.route("/", body="x" * 500000)
    scenario = """
        local kept = {}
        require("throng").user { tasks = { function(u) kept[%s] = u:get("/") end } }
    """
    options = "-H", target.url, "--iterations", 200, "--script-memory", 16
    assert run(scenario % "1", *options).code == 0
    result = run(scenario % "#kept + 1", *options)
    assert result.code == 3 and "MB of memory" in result.output
