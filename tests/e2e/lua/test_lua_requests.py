"""What scripts send, what they see of replies, and how each request is counted."""

import email
import json
import threading

from harness import Reply
from harness.scripts import by_name, failures, one_task, script_errors


def once(run, target, scenario, *options, **keywords):
    return run(scenario, "-H", target.url, "--iterations", 1, *options, **keywords)


def test_options_shape_the_request(run, target):
    result = once(run, target, one_task(r"""
        u:get("/query?a=1#top", { query = { q = "x y&z", id = { 2, 1 }, big = 1e15, on = true } })
        u:get("/ordered", { query = { { "z", 1 }, { "a", 2 }, { "z", 3 } } })
        u:get("/long-id", { query = throng.json.decode('{"id": 12345678901234567890}') })
        u:get("/empty", { query = {} })
        u:post("/form", { form = { name = "å\0", n = 1.5 } })
        u:put("/json", { json = { list = { 1, 2 } } })
        u:patch("/raw", { body = "a\0b" })
        u:delete("/named/7", { name = "/named/:id" })
        u:head(throng.env.TARGET .. "/whole?secret=1")
        u:request("options", "/basic", { auth = { "ann", "pw" } })
        u.headers["X-Kept"], u.headers["x-replaced"], u.headers["X-Dropped"] = 7, "old", "old"
        u.headers.Authorization, u.headers["content-type"] = "old", "application/vnd.api+json"
        u:post("/headers", { headers = { ["X-REPLACED"] = "new", ["x-dropped"] = false },
                             auth = { token = "t0k" }, json = {} })
        u:post("/form-again", { form = "a=\0b" })
    """), "-e", f"TARGET={target.url}")
    assert result.code == 0, result
    sent = {request.path: request for request in target.requests}
    assert sent["/query"].target == "/query?a=1&big=1000000000000000&id=2&id=1&on=true&q=x%20y%26z"
    assert sent["/ordered"].target == "/ordered?z=1&a=2&z=3"
    assert sent["/long-id"].query == {"id": "12345678901234567890"}
    assert sent["/empty"].target == "/empty"
    assert sent["/form"].form == {"name": "å\0", "n": "1.5"}
    assert sent["/json"].json() == {"list": [1, 2]}
    assert sent["/json"].headers["content-type"] == "application/json"
    assert sent["/raw"].body == b"a\0b"
    assert sent["/basic"].headers["authorization"] == "Basic YW5uOnB3"
    headers = sent["/headers"].headers
    assert (headers["x-kept"], headers["x-replaced"]) == ("7", "new")
    assert "x-dropped" not in headers
    assert headers["authorization"] == "Bearer t0k"
    assert headers["content-type"] == "application/vnd.api+json"
    assert sent["/form-again"].body == b"a=\0b"
    assert sent["/form-again"].headers["content-type"] == "application/x-www-form-urlencoded"
    assert {(row["method"], row["name"]) for row in result.summary["requests"]} == {
        (request.method, request.path.replace("7", ":id")) for request in target.requests}


def test_multipart_uploads_files(run, target):
    picture = bytes(range(256))
    result = once(run, target, one_task(r"""
        u:post("/by-name", { multipart = { title = "hi", photo = throng.file("pictures/a.png"),
          ['odd"\n'] = { value = "x", filename = "n.bin", content_type = "a/b" },
          tag = { 1, 2 } } })
        u:post("/listed", { multipart = { { name = "z", value = "1" }, { "a", "2" } } })
    """), files={"pictures/a.png": picture})
    assert result.code == 0, result

    def parts(request):
        head = f"Content-Type: {request.headers['content-type']}\r\n\r\n".encode()
        return [(part.get_param("name", header="content-disposition"), part.get_filename(),
                 part["content-type"], part.get_payload(decode=True))
                for part in email.message_from_bytes(head + request.body).get_payload()]

    assert parts(target.requests[0]) == [
        ("odd%22%0A", "n.bin", "a/b", b"x"), ("photo", "a.png", "image/png", picture),
        ("tag", None, None, b"1"), ("tag", None, None, b"2"), ("title", None, None, b"hi")]
    assert parts(target.requests[1]) == [("z", None, None, b"1"), ("a", None, None, b"2")]


def test_replies_show_what_came_back(run, target):
    target.route("/old", status=302, headers={"Location": "/new?x=1"})
    target.route("/new", json={"id": 12, "tags": ["a"]},
                 headers=[("X-Two", "a"), ("x-two", "b"), ("Set-Cookie", "a=1"),
                          ("Set-Cookie", "b=2")])
    target.route("/missing", status=404)
    target.route("/long", body="x" * 5000)
    result = once(run, target, one_task(r"""
        local r = u:get("/old")
        assert(r.status == 200 and r.ok and r.error == nil and r.time > 0)
        assert(r.url == throng.env.TARGET .. "/new?x=1")
        assert(r.headers["X-TWO"] == "a, b" and r.headers["Set-Cookie"] == "a=1\nb=2")
        assert(r.headers.absent == nil and r.head:find("X%-Two: a"))
        assert(r:json().tags[1] == "a" and r:json() == r:json())
        assert(r:match([["id": (\d+)]]) == "12" and r:match([[\d+]]) == "12" and not r:match("z"))
        local absent, key = r:match([[(z)?"(\w+)"]])
        assert(absent == false and key == "id")
        local all = throng.matches("a1 b22", [[(\w)(\d+)]])
        assert(#all == 2 and all[2][0] == "b22" and all[2][2] == "22")
        assert(#throng.matches("ab", "") == 3)
        for i = 1, 1200 do assert(not r:match("z" .. i)) end
        u:get("/cookies", { cookies = false })
        u:get("/cookies")
        u:clear_cookies()
        u:get("/cookies")
        assert(u:get("/old", { redirects = 0 }).status == 302)
        assert(u:get("/missing", { expect = { 200, 404 } }).ok)
        assert(#u:get("/long").body == 5000)
        local cut = u:get("/long", { max_body = 10 })
        assert(cut.ok and select(2, pcall(function() return cut.body end)):find("max_body"))
    """), "-e", f"TARGET={target.url}")
    assert result.code == 0, result
    assert [request.headers.get("cookie") for request in target.requests_to("/cookies")] == [
        None, "a=1; b=2", None]
    assert result.row("/long")["bytes_received"] == 10000


MISTAKES = {
    'u:get("/", { header = {} })': 'unknown request option "header"; did you mean "headers"?',
    'u:get("/", { zzzzzz = 1 })': "the choices are name, headers",
    'u:get(7)': "the path must be a string, got number",
    'u.get("/")': "with a colon",
    'u:get("/", "x")': "the options of a request must be a table",
    'u:post("/", { body = {} })': "use json or form",
    'u:post("/", { body = "", json = 1 })': "one body",
    'u:post("/", { json = { f = print } })': "JSON cannot hold a function",
    'u:post("/", { form = { a = { b = 1 } } })': "a must be a string, number or boolean",
    'u:post("/", { form = { "a" } })': "as pairs",
    'u:post("/", { multipart = { a = { vlaue = 1 } } })': 'did you mean "value"',
    r'u:get("/", { headers = { A = "b\r\nC: d" } })': "header",
    'u:get("/", { timeout = "soon" })': "timeout must be seconds",
    'u:get("/", { expect = 42 })': "from 100 to 599",
    'u:get("/", { auth = { type = "digets" } })': 'did you mean "digest"',
    'u:get("/", { auth = {} })': "auth needs a user",
    'u:request("/", "GET")': "before the path",
    'u:batch { a = "/" }': "takes a list",
    'u:batch { { "/", nmae = "x" } }': 'did you mean "name"',
    'u:sleep(-1)': "0 or more",
    'u:transaction("t")': "must be a function",
    'u.id = 3': "u.id cannot be changed",
    'u.headers = 3': "must be a table",
    'local _ = reply.stauts': 'did you mean "status"',
    'reply.ok = false': "r:check",
    'reply.json()': "with a colon",
    'reply:match("(")': "missing closing parenthesis",
    'throng.matches(("a"):rep(50) .. "!", "^(a+)+$")': "limit",
    'throng.timer("t"):record({})': "must be milliseconds",
    'throng.counter("c"):add(0 / 0)': "finite",
    'throng.shared.x = 1': "setup phase",
    'table.sort({ 1, 2 }, function() u:get("/") end)': "cannot wait inside a callback",
    'coroutine.wrap(function() u:sleep(1) end)()': "coroutine of the script's own",
}


def test_mistakes_get_a_clear_error_and_send_nothing(run, target):
    attempts = "\n".join(f"attempt(function() {code} end)" for code in MISTAKES)
    result = once(run, target, one_task(f"""
        local reply, messages = u:get("/first"), {{}}
        local function attempt(code) messages[#messages + 1] = select(2, pcall(code)) or "" end
        {attempts}
        u:post("/messages", {{ json = messages }})
    """))
    assert result.code == 0, result
    assert target.paths == ["/first", "/messages"]
    for line, (hint, message) in enumerate(zip(MISTAKES.values(), target.requests[1].json()), 5):
        assert hint in message and message.startswith(f"scenario.lua:{line}: "), message


def test_a_batch_is_in_flight_at_once(run, target):
    together = threading.Barrier(4, timeout=20)
    target.route("*", lambda request: Reply(
        body=f"{together.wait() * 0}{request.method} {request.target} {request.body.decode()}"))
    result = once(run, target, one_task("""
        local replies = u:batch { "/a", { "/b", { query = { x = 1 } } },
                                  { "PUT", "/c", body = "c" },
                                  { method = "POST", path = "/d", json = 4 } }
        for i, body in ipairs { "0GET /a ", "0GET /b?x=1 ", "0PUT /c c", "0POST /d 4" } do
          assert(replies[i].body == body, replies[i].body)
        end
        assert(#u:batch {} == 0)
    """))
    assert result.code == 0, result
    assert result.summary["total"]["count"] == target.count == 4


def test_the_replies_of_a_batch_do_not_count_as_the_scripts_memory(run, target):
    target.route("/", body="x" * 1_000_000)
    result = once(run, target, one_task("""
        local paths = {}
        for i = 1, 50 do paths[i] = "/" end
        for _, r in ipairs(u:batch(paths)) do r:check(#r.body == 1e6) end
    """), "--script-memory", 16)
    assert result.code == 0, result


def test_a_batch_with_a_bad_entry_still_counts_what_it_sent(run, target):
    result = once(run, target, one_task('u:batch { "/a", "/b", { "/c", bad = 1 } } u:get("/z")'))
    assert result.code == 3
    assert result.summary["total"]["count"] == target.count == 2
    assert [message[:45] for message in script_errors(result)] == [
        'scenario.lua:3: unknown request option "bad";']


def test_a_request_fails_once_however_late_or_often_it_is_checked(run, target):
    target.route("/broken", status=500)
    result = run(one_task("""
        if u.iteration == 2 then
          u.vars.old:check(false, "next iteration")
          return
        end
        u.vars.old = u:get("/old")
        local twice, slow = u:get("/twice"), u:get("/slow")
        u:get("/broken"):check(false, "hidden by the status")
        assert(twice:check(1, "holds") == true and twice:check(nil, "first") == false)
        twice:check(false, "second")
        assert(not twice.ok and twice.error == "first")
        u:sleep(1.2)
        slow:check(false)
        u:get("/unexpected", { expect = 201 })
        u:get("/html"):json()
        u:get("/never")
    """), "-H", target.url, "--iterations", 2)
    assert result.code == 1, result
    assert failures(result) == {
        ("check", "/old", "next iteration"): 1,
        ("check", "/twice", "first"): 1,
        ("check", "/slow", "check failed at scenario.lua:14"): 1,
        ("status", "/broken", "HTTP 500"): 1,
        ("status", "/unexpected", "HTTP 200"): 1,
        ("check", "/html", "the body is not JSON"): 1,
    }
    total = result.summary["total"]
    assert total["count"] == total["failures"] == target.count == 6
    assert total["ok_latency_ms"] is None


def test_fast_failures_stay_out_of_the_latency_of_successes(run, target):
    """Each failure begins and ends while all the successes are waiting for their replies."""
    target.route("/x", lambda request: Reply(status=503) if request.query
                 else target.wait_for(1, "/failed"))
    target.route("/all-waiting", lambda request: target.wait_for(3, "/x"))
    result = run(one_task("""
        if u.id > 1 then return u:get("/x") end
        u:get("/all-waiting")
        u:get("/x?fail=1")
        u:get("/x?fail=2")
        u:get("/failed")
    """, after="throng.group { name = 'g', users = 4, ramp_up = 0, loops = 1 }"), "-H", target.url)
    row = result.row("/x")
    every, ok, failed = row["latency_ms"], row["ok_latency_ms"], row["failed_latency_ms"]
    assert (row["count"], row["failures"]) == (len(target.requests_to("/x")), 2) == (5, 2)
    assert every["min"] == failed["min"] <= failed["max"] < ok["min"] <= ok["max"] == every["max"]


def test_transactions_counters_and_timers(run, target):
    target.route("/broken", status=500)
    scenario = one_task("""
        local a, b = u:transaction("outer", function(same)
          assert(same == u)
          u:transaction("good", function() u:sleep("20ms") u:get("/") end)
          u:transaction("bad", function() u:get("/broken") end)
          return 1, 2
        end)
        assert(a == 1 and b == 2)
        local problem = {}
        local _, caught = pcall(u.transaction, u, "raises", function() error(problem) end)
        assert(caught == problem)
        orders:add()
        orders:add(1.5)
        search:record(250)
        search:record("1s")
        u:transaction("gives up", function() pcall(u.fail, u, "sold out") end)
        u:get("/never")
    """, before='local orders, search = throng.counter("orders"), throng.timer("search")')
    result = run(scenario, "-H", target.url, "--iterations", 2)
    assert not script_errors(result)
    transactions = by_name(result.summary["transactions"])
    assert {name: (row["count"], row["failures"]) for name, row in transactions.items()} == {
        "outer": (2, 2), "good": (2, 0), "bad": (2, 2), "raises": (2, 2), "gives up": (2, 2)}
    assert transactions["good"]["latency_ms"]["min"] >= 20
    assert by_name(result.summary["counters"])["orders"]["total"] == 5
    search = by_name(result.summary["timers"])["search"]["latency_ms"]
    assert (search["min"], search["max"]) == (250, 1000)
    assert failures(result)[("user", "task", "sold out")] == 2
    assert "/never" not in target.paths


def test_examples_samples_and_errors_hold_no_credentials(run, target, tmp_path):
    target.route("/login", status=401, json={"access_token": "s3cret-1", "hint": "visible"})
    result = once(run, target, one_task("""
        local denied = u:get("/login?api_key=s3cret-2&page=3")
        u:get("/bot" .. throng.env.BOT_TOKEN):check(false, "after " .. denied.body)
        u:get("/fine/" .. throng.env.PASSCODE, { name = "/fine" })
        error("cannot use " .. throng.env.PASSCODE)
    """), "-e", "PASSCODE=s3cret-3", "-e", "BOT_TOKEN=s3cret-4", "--samples", "samples.csv")
    example, _ = result.summary["examples"]["failed"]
    assert example["url"] == f"{target.url}/login?api_key=***&page=3"
    assert "visible" in example["reply"]
    samples = (tmp_path / "samples.csv").read_text()
    assert samples.count("main 1-1") == 3
    assert "s3cret" not in json.dumps(result.summary) + samples + result.output
