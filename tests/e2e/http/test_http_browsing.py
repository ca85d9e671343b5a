"""What a browser keeps and fetches: cookies, redirects, embedded resources and its cache."""

import collections
import gzip
import threading
from email.utils import formatdate

import pytest

from harness import Reply, Target
from harness.http_support import failures

pytest_plugins = ["harness.http_support"]

HTML = {"Content-Type": "text/html"}


def test_each_redirect_and_its_cookies_can_be_read(play, target):
    target.route("/in", status=302, headers={"Location": "/on?code=1", "Set-Cookie": "XSRF=t0k"})
    target.route("/on", status=307, headers={"Location": "/end", "Set-Cookie": "id=7; Path=/end"})
    play(f"""local r = u:get("/in")
        local first, second = unpack(r.redirects)
        same(#r.redirects, 2); same(r.url, "{target.url}/end")
        same(first.url, "{target.url}/in"); same(first.headers.Location, "/on?code=1")
        same(second.url, "{target.url}/on?code=1"); same(second.status, 307)
        same(first.status_line, "HTTP/1.1 302 Status"); same(r.status_line, "HTTP/1.1 200 Status")
        same(first.head:match("^[^\\r]*"), "Location: /on?code=1")
        same(u:cookie("XSRF"), "t0k"); same(u:cookie("id"), "7"); same(u:cookie("absent"), nil)
        same(u:cookie("id", "/end/x"), "7"); same(u:cookie("id", "/in"), nil)
        same(u:cookie("XSRF", "http://other.test/"), nil)
        same(#u:get("/end").redirects, 0); same(r.size, 6); assert(r.timings.wait >= 0)
    """, target.url)


def test_a_script_sets_and_deletes_cookies(play, target):
    target.route("*", lambda request: Reply(body=request.headers.get("cookie", "")))
    play(f"""
        u:set_cookie("a", 1); u:set_cookie("b", "x", {{ path = "/in", max_age = "1h" }})
        u:set_cookie("c", "y", {{ domain = "shop.test" }})
        u:set_cookie("d", "z", {{ secure = true }})
        same(u:get("/in").body, "b=x; a=1; c=y")
        same(u:get("http://www.shop.test:{target.port}/in").body, "c=y")
        u:set_cookie("a", false)
        same(u:get("/").body, "c=y")
        assert(not pcall(u.set_cookie, u, "a", "1; Domain=test"))
        assert(not pcall(u.set_cookie, u, "a", nil))
        assert(not pcall(u.set_cookie, u, "a", "1", {{ url = "/", domain = "other.test" }}))
    """, f"http://shop.test:{target.port}",
         http='resolve = { ["shop.test"] = "127.0.0.1", ["www.shop.test"] = "127.0.0.1" }')


@pytest.mark.parametrize("host, sent", [
    ("localhost", "sid=1"), ("127.0.0.1", "sid=1"), ("app.localhost", "sid=1"), ("shop.test", "")])
def test_secure_cookies_go_without_tls_only_to_this_machine(play, target, host, sent):
    target.route("/", headers={"Set-Cookie": "sid=1; Secure"})
    play('u:get("/"); u:get("/again")', f"http://{host}:{target.port}",
         http='resolve = { ["shop.test"] = "127.0.0.1", ["app.localhost"] = "127.0.0.1" }')
    assert target.requests[1].headers.get("cookie", "") == sent


def test_a_cookie_is_deleted_by_any_past_date(play, target):
    target.route("/", lambda request: Reply(headers={"Set-Cookie": request.query["c"]}))
    play("""
        local function after(date)
          u:get("/", { query = { c = "k=1" } })
          u:get("/", { query = { c = "k=2; expires=" .. date } })
          return u:cookie("k")
        end
        for _, date in ipairs {
          "Thu, 01-Jan-70 00:00:01 GMT", "Thursday, 1 January 1970 0:0:1",
          "Sun Nov  6 08:49:37 1994", "Wed, 31 Dec 1969 23:59:59 GMT",
          "Mon, 01 Jan 1601 00:00:00 UTC", "1/sept/01 10:00:00 +0200",
        } do same(after(date), nil) end
        for _, date in ipairs { "01-Jan-69 00:00:01", "31 Feb 2001 00:00:00", "0", "1 Jan 2001" } do
          same(after(date), "2")
        end
    """, target.url)


def test_resources_are_fetched_from_the_pages_own_site_only(play, target):
    with Target("127.0.0.2") as other:
        target.route("/shop/", headers=HTML | {"Content-Encoding": "gzip"}, body=gzip.compress(f"""
            <link rel="Stylesheet" href="a.css"><link rel=canonical href=/no><link rel=icon href=/i>
            <script src="/a.js?v=1&amp;w=2"></script><script nomodule src=/no></script>
            <img src=" {target.url}/p.png#x"><img src=../p.png><img srcset="s.png 1x, no 2x">
            <img src="data:image/png,x"><img src=""><img src="{other.url}/no"><img src=/moved>
            <img src=/away><noscript><img src=/no></noscript><a href=/no></a>""".encode()))
        target.route("/shop/a.css", headers={"Content-Type": "text/css"},
                     body='/**/ @import url("b.css"); @import "a.css"; p { background: url(no) }')
        target.route("/moved", status=302, headers={"Location": "/here.png"})
        target.route("/away", status=302, headers={"Location": f"{other.url}/no"})
        target.route("/i", status=404)
        result = play("""u.headers["X-User"] = "7"
            local r = u:get("/shop/", { resources = true, auth = { "ann", "pw" } })
            same(r.ok, true); same(#r:select("a"), 1)""", target.url)
        assert other.count == 0
    assert sorted(request.target for request in target.requests) == [
        "/a.js?v=1&w=2", "/away", "/here.png", "/i", "/moved", "/p.png", "/shop/", "/shop/a.css",
        "/shop/b.css", "/shop/s.png"]
    assert {(r.headers["referer"], r.headers["x-user"], r.headers["authorization"])
            for r in target.requests[1:]} == {(f"{target.url}/shop/", "7", "Basic YW5uOnB3")}
    assert (result.summary["total"]["count"], failures(result)) == (10, {"/i": "status"})


def test_another_host_is_loaded_only_if_named_and_gets_no_credentials(play, target):
    with Target("127.0.0.2") as other:
        target.route("/", headers=HTML, body=f'<img src="{other.url}/a.png">')
        target.route("/leave", status=302, headers={"Location": f"{other.url}/page"})
        other.route("/page", headers=HTML, body="<img src=/no>")
        play("""u.headers.Authorization = "Bearer t"
            u:get("/leave", { resources = true })
            u:get("/", { resources = { hosts = { "127.0.0.2" } } })
            assert(not pcall(u.batch, u, { { "/", resources = true } }))""", target.url)
    assert other.paths == ["/page", "/a.png"]
    assert "authorization" not in other.requests[1].headers


def test_six_resources_are_in_flight_and_a_slow_one_holds_up_no_other(play, target):
    together, all_came = threading.Barrier(6, timeout=20), threading.Event()

    def image(request):
        number = int(request.query["n"])
        if number < 6:
            together.wait()
        if number == 19:
            all_came.set()
        return Reply(200 if number > 0 or all_came.wait(20) else 500)

    target.route("/", headers=HTML, body="".join(f"<img src=i?n={n}>" for n in range(20)))
    target.route("/i", image)
    result = play('u:get("/", { resources = true })', target.url)
    assert (result.code, target.count, target.connections) == (0, 21, 6)


def test_each_user_has_a_cache_that_follows_the_headers(play, target):
    files = {
        "fresh": {"Cache-Control": "public, max-age=600"},
        "expires": {"Date": formatdate(1e9, usegmt=True),
                    "Expires": formatdate(1e9 + 600, usegmt=True)},
        "old": {"Last-Modified": formatdate(1e9, usegmt=True)},
        "aged": {"Cache-Control": "max-age=600", "Age": "600"},
        "never": {"Cache-Control": "max-age=600, no-store", "ETag": '"1"'},
        "silent": {},
        "tagged": {"Cache-Control": "no-cache", "ETag": '"1"', "Content-Type": "text/css"},
        "dated": {"Expires": "0", "Last-Modified": formatdate(1e9, usegmt=True)},
    }

    def serve(request):
        headers = files.get(request.path[1:], {})
        asked = request.headers.get("if-none-match") or request.headers.get("if-modified-since")
        assert asked in (None, headers.get("ETag"), headers.get("Last-Modified"))
        statuses[request.path[1:], 304 if asked else 200] += 1
        return Reply(304) if asked else Reply(body='@import "imported";', headers=headers)

    statuses = collections.Counter()
    target.route("/", headers=HTML, body="".join(f"<img src={name}>" for name in files))
    target.route("*", serve)
    result = play("""for _ = 1, 3 do u:get("/", { resources = true }) end
        u:clear_cache(); u:get("/", { resources = true })""", target.url, users=2)
    assert statuses == (
        {(name, 200): 4 for name in ("fresh", "expires", "old", "tagged", "dated")}
        | {(name, 200): 8 for name in ("aged", "never", "silent", "imported")}
        | {("tagged", 304): 4, ("dated", 304): 4})
    assert (result.code, result.summary["total"]["count"]) == (0, target.count)


def test_a_run_can_end_while_resources_are_in_flight(run, target):
    target.route("/", headers=HTML, body="".join(f"<img src=i?{n}>" for n in range(9)))
    target.route("/i", delay=60)
    result = run("""require("throng").user { tasks = { function(u)
        u:get("/", { resources = { parallel = 2 } }) end } }""",
                 "-H", target.url, "-u", 1, "-t", "0.7s", "--stop-timeout", 0)
    assert (result.row("/i")["interrupted"], target.count) == (2, 3)
