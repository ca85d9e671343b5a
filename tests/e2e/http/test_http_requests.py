"""What goes out: request lines, headers, bodies, cookies, redirects and authentication."""

import base64
import hashlib
import random
import re

from harness import Reply, Target
from harness.http_support import failures

pytest_plugins = ["harness.http_support"]


def basic(pair):
    return "Basic " + base64.b64encode(pair.encode()).decode()


def test_paths_are_joined_to_the_host_and_encoded(play, target):
    play(f"""
        u:get("/a b/é?q=x y#top"); u:get("bare"); u:get("/%2F/../x"); u:get("/\\r\\nX: y")
        same(u:get("{target.url}/whole?q").url, "{target.url}/whole?q")
    """, f"http://ann:p%40ss@127.0.0.1:{target.port}/api/")
    assert [request.target for request in target.requests] == [
        "/api/a%20b/%C3%A9?q=x%20y", "/api/bare", "/api/%2F/../x", "/api/%0D%0AX:%20y", "/whole?q"]
    assert {request.headers["authorization"] for request in target.requests} == {basic("ann:p@ss")}


def test_headers_and_bodies_arrive_exactly_as_given(play, target):
    result = play("""
        u:get("/plain")
        u:get("/own", { headers = { ["user-agent"] = "me", Host = "shop.test", Empty = "" } })
        u:post("/empty")
        u:put("/large", { body = ("0123456789"):rep(500000) })
        u:request("PURGE", "/odd", { body = "a\\0b", headers = { ["Content-Length"] = "99" } })
        u:head("/head"); u:get("/with", { body = "x" }); u:delete("/last")
        assert(not pcall(u.get, u, "/split", { headers = { A = "b\\r\\nC: d" } }))
        assert(not pcall(u.request, u, "GET / HTTP/1.1\\r\\n", "/split"))
        assert(not pcall(u.get, u, "file:///etc/hostname"))
    """, target.url, env={"http_proxy": "http://127.0.0.1:1"})
    plain, own, empty, large, odd, *rest = target.requests
    defaults = {"host": f"127.0.0.1:{target.port}", "user-agent": "throng", "accept": "*/*",
                "accept-encoding": "gzip, deflate, br"}
    assert plain.headers == defaults
    assert own.headers == defaults | {"user-agent": "me", "host": "shop.test", "empty": ""}
    assert empty.headers == defaults | {"content-length": "0"}
    assert large.body == b"0123456789" * 500000 and "expect" not in large.headers
    assert (odd.method, odd.body) == ("PURGE", b"a\0b")
    assert [(r.method, r.body) for r in rest] == [("HEAD", b""), ("GET", b"x"), ("DELETE", b"")]
    assert (result.code, target.connections) == (0, 1)


def test_a_list_repeats_a_header_and_false_leaves_out_a_default(play, target):
    play("""u.headers = { ["Accept-Encoding"] = false, Tag = { "a", "b" } }
        u:get("/", { headers = { accept = false, ["User-Agent"] = false, Host = false } })
        u:get("/", { headers = { tag = { 1, 2, 3 }, ["accept-encoding"] = "br" } })
    """, target.url)
    bare, other = target.requests
    assert bare.headers == {"host": f"127.0.0.1:{target.port}", "tag": "a, b"}
    assert (other.headers["tag"], other.headers["accept-encoding"]) == ("1, 2, 3", "br")


def test_a_body_is_sent_in_chunks_if_the_script_says_so(play, target):
    target.route("/see", status=303, headers={"Location": "/other"})
    result = play("""u.headers["Transfer-Encoding"] = "chunked"
        for _, size in ipairs { 5, 0, 3000000 } do u:post("/", { body = ("x"):rep(size) }) end
        u:post("/see", { multipart = { a = ("y"):rep(50000) } })
        assert(not pcall(u.post, u, "/", { headers = { ["Transfer-Encoding"] = "gzip" } }))
    """, target.url)
    *chunked, last = target.requests
    assert [request.body for request in chunked[:3]] == [b"x" * 5, b"", b"x" * 3000000]
    assert b"y" * 50000 in chunked[3].body
    assert {(r.headers["transfer-encoding"], r.headers.get("content-length"))
            for r in chunked} == {("chunked", None)}
    assert "transfer-encoding" not in last.headers
    assert (result.code, target.connections) == (0, 1)


def test_each_user_keeps_its_own_cookies(play, target):
    target.route("/login", lambda request: Reply(headers=[
        ("Set-Cookie", f"id={request.query['id']}"), ("set-cookie", "theme=dark")]))
    target.route("/logout", headers={"Set-Cookie": "id=; Max-Age=0"})
    target.route("*", lambda request: Reply(body=request.headers.get("cookie", "")))
    play("""
        same(u:get("/").body, "")
        u:get("/login?id=" .. u.id)
        same(u:get("/").body, "id=" .. u.id .. "; theme=dark")
        same(u:get("/", { headers = { Cookie = "theme=mine" } }).body, "theme=mine; id=" .. u.id)
        u:get("/logout")
        same(u:get("/").body, "theme=dark")
    """, target.url, users=5, http="connections = 1")
    assert (target.count, target.connections) == (30, 1)


def test_redirects_change_the_method_only_where_they_should(play, target):
    target.route("/move", lambda request: Reply(int(request.query["with"]), "moved",
                                                {"Location": "to/../echo"}))
    target.route("/echo", lambda request: Reply(
        body=f"{request.method} {request.body.decode()} {request.headers.get('content-type')}"))
    target.route("/loop", status=302, headers={"Location": "/loop"})
    target.route("/file", status=302, headers={"Location": "file:///etc/hostname"})
    target.route("/nowhere", status=302)
    result = play("""
        local function moved(method, status)
          local options = { body = "b", headers = { ["Content-Type"] = "t" } }
          return u:request(method, "/move?with=" .. status, options).body
        end
        for _, status in ipairs { 301, 302, 303 } do same(moved("POST", status), "GET  None") end
        for _, status in ipairs { 307, 308 } do same(moved("POST", status), "POST b t") end
        same(moved("PUT", 302), "PUT b t")
        same(u:get("/move?with=301").url:match("/%a+$"), "/echo")
        same(u:get("/move?with=301", { redirects = 0 }).status, 301)
        same(u:get("/nowhere").status, 302)
        same(u:get("/loop", { redirects = 3 }).error, "too many redirects")
        u:get("/file")
    """, target.url)
    assert failures(result) == {"/loop": "protocol", "/file": "protocol"}
    assert (result.summary["total"]["count"], len(target.requests_to("/loop"))) == (11, 4)


def test_credentials_and_cookies_stay_with_their_origin(play, target):
    with Target("127.0.0.2") as other:
        target.route("/out", status=302, headers={"Location": other.url, "Set-Cookie": "a=1"})
        other.route("/", status=302, headers={"Location": "/next", "Set-Cookie": "b=2"})
        other.route("/next", status=302, headers={"Location": f"{target.url}/back"})
        play("""
            u:get("/out", { auth = { "ann", "pw" }, headers = { Cookie = "own=1", Kept = "yes" } })
            u:get("/out", { headers = { Authorization = "Bearer t", Host = "shop.test" } })
        """, target.url)
    assert [r.headers.get("cookie") for r in other.requests] == [None, "b=2", "b=2", "b=2"]
    assert not any("authorization" in request.headers for request in other.requests)
    assert {request.headers["host"] for request in other.requests} == {f"127.0.0.2:{other.port}"}
    assert other.requests[0].headers["kept"] == "yes"
    back = target.requests_to("/back")[0].headers
    assert (back["cookie"], back["authorization"]) == ("own=1; a=1", basic("ann:pw"))


def challenge_digest(request):
    def md5(*parts):
        return hashlib.md5(":".join(parts).encode()).hexdigest()

    given = dict(re.findall(r'(\w+)="([^"]*)"', request.headers.get("authorization", "")))
    if given.get("response") == md5(md5("ann", "r", "pw"), "n", md5(request.method, request.path)):
        return Reply(body=b"welcome " + request.body)
    return Reply(401, "who?", {"WWW-Authenticate": 'Digest realm="r", nonce="n"'})


def challenge_ntlm(request):
    if "authorization" not in request.headers:
        return Reply(401, "who?", {"WWW-Authenticate": "NTLM"})
    kind = base64.b64decode(request.headers["authorization"].removeprefix("NTLM "))[8]
    challenge = b"NTLMSSP\0\2\0\0\0" + bytes(8) + b"\1\2\0\0" + b"12345678" + bytes(16)
    if kind == 3:
        return Reply(body="welcome")
    return Reply(401, "", {"WWW-Authenticate": "NTLM " + base64.b64encode(challenge).decode()})


def test_digest_and_ntlm_are_negotiated_within_one_sample(play_auto, target):
    target.route("/digest", challenge_digest)
    target.route("/ntlm", challenge_ntlm)
    result = play_auto("""
        local auth = { type = "digest", user = "ann", password = "pw" }
        same(u:get("/digest", { auth = auth }).body, "welcome ")
        same(u:post("/digest", { auth = auth, body = "b" }).body, "welcome b")
        same(u:get("/digest", { expect = 401 }).status, 401)
        auth.password = "wrong"
        same(u:get("/digest", { auth = auth, expect = 401 }).body, "who?")
        auth.type = "ntlm"
        same(u:get("/ntlm", { auth = auth }).body, "welcome")
        u:post("/open", { auth = auth, body = "once" })
    """, target.url)
    assert (result.code, result.summary["total"]["count"]) == (0, 6)
    assert [request.body for request in target.requests_to("/open")] == [b"once"]


def test_the_native_engine_says_what_it_cannot_do(run, target):
    result = run("""
        require("throng").user { name = "u", http = { proxy = "http://127.0.0.1:1" },
                                 tasks = { { name = "t", run = function(u) u:get("/") end } } }
    """, "-H", target.url, "--engine", "native", "--iterations", 1)
    assert "the native engine cannot use a proxy" in result.output
    assert (result.code, target.count) == (2, 0)


def test_files_are_uploaded_whole_however_often(play, target):
    files = {name: random.Random(name).randbytes(size)
             for name, size in {"a.bin": 70000, "b.bin": 6000001}.items()}
    play("""
        u:put("/a.bin", { body = throng.file("a.bin") })
        u:put("/b.bin", { body = throng.file("b.bin") })
    """, target.url, users=2, loops=2, files=files)
    assert [request.body == files[request.path[1:]] for request in target.requests] == [True] * 8


def test_long_strings_are_uploaded_whole_though_the_script_lets_go_of_them(play, target):
    target.route("/move", status=307, headers={"Location": "/kept"})
    result = play("""
        local options = { multipart = { a = ("a"):rep(3000000), b = "b", c = ("c"):rep(20000) } }
        _G.shared_options = _G.shared_options or {}
        if u.id == 1 then
          table.insert(_G.shared_options, options)
          u:post("/move", options)
        else
          for _ = 1, 20 do
            for _, other in ipairs(_G.shared_options) do other.multipart = nil end
            collectgarbage()
            _G.noise = ("z"):rep(3000000 - u.iteration)
            u:sleep(0.001)
          end
        end
    """, target.url, users=2)
    assert (result.code, target.paths) == (0, ["/move", "/kept"])
    for request in target.requests:
        values = [part.split(b"\r\n")[0] for part in request.body.split(b"\r\n\r\n")[1:]]
        assert values == [b"a" * 3000000, b"b", b"c" * 20000]


def test_a_long_value_that_is_not_a_string_outlasts_the_next_request(play, target):
    play("""
        local function post(digit)
          return { "POST", "/" .. digit, multipart = { n = throng.json.decode(digit:rep(20000)) } }
        end
        u:batch { post("1"), post("2") }
    """, target.url)
    assert {request.path: request.body.split(b"\r\n")[3] for request in target.requests} == {
        "/1": b"1" * 20000, "/2": b"2" * 20000}


def test_an_entry_of_a_batch_with_two_queries_is_refused(play_auto, target):
    play_auto("""
        local entry = { "/abc", { query = { a = 1 } }, query = { b = 2 } }
        assert(select(2, pcall(u.batch, u, { entry })):find("one query"))
        u:get("/after")
    """, target.url)
    assert target.paths == ["/after"]
