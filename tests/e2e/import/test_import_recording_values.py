"""Values that a reply supplied are taken from it, and checks follow from the recording."""

import base64
import itertools
import json
import random
import re
import urllib.request
from urllib.parse import quote

import pytest

from harness import Reply, Target
from harness.importing import HOSTILE, convert, replay
from harness.recordings import FORM, JSON, entry, record_target, recording, remembering

HTML = {"Content-Type": "text/html"}
rng = random.Random(1)


def token():
    return rng.randbytes(12).hex() + "a1"


def awkward_token():
    return base64.b64encode(b"\xfb\xff\xfe" + rng.randbytes(14)).decode().replace("=", "1") + "="


def page(html):
    return Reply(body=html, headers=HTML)


def in_path(value):
    return f"/orders/{value}/pay", {}, None


def in_query(value):
    return f"/use?a=1&v={quote(value, safe='')}", {}, None


def in_header(value):
    return "/use", {"X-Value": value}, None


def in_form(name):
    return lambda value: ("/use", {"Content-Type": FORM}, f"{name}={quote(value, safe='')}")


def in_json(template):
    return lambda value: ("/use", {"Content-Type": JSON}, template % value)


def counter(start):
    return lambda numbers=itertools.count(start): str(next(numbers))


# What is issued, how a reply gives it, how a request sends it, and what the scenario should say.
CASES = {
    "hidden field": (counter(3), lambda v: page(
        f"<form id=a><input type=hidden name=step value=0></form>"
        f"<form id=b><input type=hidden name=step value={v}></form>"),
        in_form("step"), '"#b input[name=step]"'),
    "meta": (awkward_token, lambda v: page(f'<meta name="csrf-token" content="{v}">'),
             in_header, "meta[name=csrf-token]"),
    "data attribute": (token, lambda v: page(f"<div data-key='{v}'></div>"), in_query,
                       "div[data-key]"),
    "element text": (token, lambda v: page(f"<b class=number>\n{v} </b>"), in_path, "b.number"),
    "script": (token, lambda v: page(f"<script>a = {{nonce: 'x'}}; b = {{nonce: '{v}'}}</script>"),
               in_header, "from_text"),
    "escaped JSON": (token, lambda v: page(f'<a title="{{&quot;k&quot;:&quot;{v}&quot;}}">'),
                     in_header, "from_text"),
    "link's query": (awkward_token, lambda v: page(
        f"<a href=/x>x</a><nav id=top><a href='/out?v={quote(v, safe='')}'>out</a></nav>"),
        in_query, "#top a[href*='v=']"),
    "form's action": (counter(4), lambda v: page(f"<form action=/orders/{v}/pay></form>"),
                      in_path, "from_path"),
    "JSON token": (awkward_token, lambda v: Reply(json={"data": [{"access_token": v}]}),
                   lambda v: ("/use", {"Authorization": f"Bearer {v}"}, None),
                   'r, "data", 1, "access_token"'),
    "JSON id": (counter(2), lambda v: Reply(json={"id": int(v)}), in_path, '"/orders/:id/pay"'),
    "JSON id as a number": (counter(2), lambda v: Reply(json={"id": int(v)}),
                            in_json('{"count":2,"orderId":%s}'), "tonumber(taken.orders_id)"),
    "long id": (counter(2**60), lambda v: Reply(json={"order": {"id": int(v)}}),
                in_json('{"order":%s}'), '"order", "id"'),
    "version": (counter(1), lambda v: Reply(json={"version": v}), in_json('{"version":"%s"}'),
                "taken.version"),
    "URL in JSON": (token, lambda v: Reply(json={"next": f"/list?cursor={v}"}), in_query,
                    "from_query"),
    "XML": (token, lambda v: Reply(body=f"<r><s:Id>{v}</s:Id></r>"),
            lambda v: ("/use", {"Content-Type": "text/xml"}, f"<a><b>{v}</b></a>"), "from_text"),
    "plain text": (token, lambda v: Reply(body=v + "\n"), in_header, "from_text"),
    "header": (token, lambda v: Reply(headers={"X-Auth": v}), in_header, '"X-Auth"'),
    "created": (counter(5), lambda v: Reply(201, headers={"Location": f"/orders/{v}"}), in_path,
                '"Location"'),
    "cookie": (awkward_token, lambda v: Reply(headers={"Set-Cookie": f"XSRF={quote(v)}; Path=/"}),
               in_header, 'from_cookie(u, "XSRF")'),
    "redirect": (counter(6), lambda v: Reply(303, headers={"Location": f"/orders/{v}"}), in_path,
                 'r.url, "orders"'),
    "first of two redirects": (token, lambda v: Reply(302, headers={"Location": f"/hop?code={v}"}),
                               in_form("code"), "r.redirects[1]"),
    "multipart": (token, lambda v: page(f"<input type=hidden name=_token value={v}>"),
                  lambda v: ("/use", {"Content-Type": "multipart/form-data; boundary=b"},
                             f'--b\r\nContent-Disposition: form-data; name="_token"\r\n\r\n{v}'
                             "\r\n--b--\r\n"), "input[name=_token]"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_supplied_value_is_taken_from_its_reply(throng, target, case):
    issue, supply, use, sign = CASES[case]
    issued = []

    def serve(request):
        if request.path == "/orders":
            issued.append(issue())
            return supply(issued[-1])
        return Reply(302, headers={"Location": "/end"}) if request.path == "/hop" else Reply()

    def send(path, headers, body):
        request = urllib.request.Request(target.url + path, body and body.encode(), headers)
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()

    remembering(target, serve)
    send("/orders", {}, "new=1")
    send(*use(issued[0]))
    scenario, _ = convert(throng, "visit.har", record_target(target))
    assert sign in scenario.read_text(), scenario.read_text()
    replay(throng, scenario, "--iterations", 2)

    path, headers, body = use(issued[2])
    last = target.requests[-1]
    assert (last.target, {name: last.headers[name] for name in headers}) == (path, headers)
    assert last.json() == json.loads(body) if JSON in headers.values() else (
        last.body.decode() == (body or ""))


def test_what_only_looks_supplied_stays_as_recorded(throng, target):
    url = target.url
    text = recording(
        entry(0, f"{url}/items?page=1", reply="<a href=/items/41>A</a><a href=/items/42>B</a>"),
        entry(0.02, f"{url}/items/42", kind=JSON, reply='{"id": 42, "currency": "EUR"}'),
        entry(0.04, f"{url}/carts", post=(JSON, '{"user": "ann1990x"}'), kind=JSON,
              reply='{"id": 1, "user": "ann1990x"}'),
        entry(0.06, f"{url}/v/1/items/42?page=1",
              post=(JSON, '{"item_id": 1, "count": 1, "user": "ann1990x", "currency": "EUR"}')))
    assert "taken" not in convert(throng, "visit.har", text)[0].read_text()


def test_a_value_that_is_missing_ends_the_iteration(throng, target):
    name = json.dumps(HOSTILE)
    text = recording(
        entry(0, f"{target.url}/", kind=JSON, reply='{%s: {"token": "abc123def"}}' % name),
        entry(0.02, f"{target.url}/next", {"X-Token": "abc123def"}))
    target.route("/", json={})
    result = replay(throng, convert(throng, "visit.har", text)[0], "--iterations", 1, code=1)

    assert target.paths == ["/"] and ".token, as it had in the recording" in result.output


@pytest.mark.parametrize("recorded, good, bad, message", [
    ([entry(0, "http://a.test/do", post=(FORM, "a=1"), status=302,
            reply_headers={"Location": "/orders/7"}), entry(0.01, "http://a.test/orders/7")],
     Reply(302, headers={"Location": "/orders/8"}), Reply(), "ends at /orders/*"),
    ([entry(0, "http://a.test/do")], Reply(), Reply(302, headers={"Location": "/login"}),
     "ends at /do"),
    ([entry(0, "http://a.test/do", post=(FORM, "password=x"), reply="Hello")], Reply(),
     page("<input type=password>"), "is logged in"),
    ([entry(0, "http://a.test/do", kind=JSON, reply='{"success": true}')],
     Reply(json={"success": True}), Reply(json={"success": False}), "reports success"),
    ([entry(0, "http://a.test/do?graphql", kind=JSON, reply='{"data": {}}')],
     Reply(json={"data": 1}), Reply(json={"errors": [1]}), "reports no errors"),
    ([entry(0, "http://a.test/do", status=302, reply_headers={"Location": "http://b.test/"})],
     Reply(302, headers={"Location": "/away"}), Reply(), "redirects"),
])
def test_checks_follow_from_the_recording(throng, target, recorded, good, bad, message):
    scenario, _ = convert(throng, "visit.har", recording(*recorded), "-H", target.url)
    options = "--iterations", 1, "-e", "PASSWORD=x"
    target.route("/do", lambda request: good)
    replay(throng, scenario, *options)
    target.route("/do", lambda request: bad)
    errors = replay(throng, scenario, *options, code=1).summary["errors"]
    assert [error["message"] for error in errors] == [message]


def test_a_visit_that_starts_with_a_redirect_goes_wholly_to_the_given_host(throng, target):
    with Target("127.0.0.2") as recorded:
        site = recorded.url.replace("http:", "https:")
        text = recording(
            entry(0, f"{recorded.url}/", status=301, reply_headers={"Location": f"{site}/"}),
            entry(0.01, f"{site}/"),
            entry(0.03, f"{site}/in?next={quote(site, safe='')}%2Fa", {"Origin": site},
                  (FORM, f"next={quote(site, safe='')}%2Fb")))
        replay(throng, convert(throng, "visit.har", text, "-H", "http://127.0.0.1:1")[0],
               "--iterations", 1, "-H", target.url)
        assert (target.paths, recorded.connections) == (["/", "/in"], 0)
    login = target.requests[1]
    assert (login.query["next"], login.form["next"], login.headers["origin"]) == (
        f"{target.url}/a", f"{target.url}/b", target.url)


@pytest.mark.parametrize("by_redirect", [False, True])
def test_another_host_of_the_site_is_loaded_only_once_accepted(throng, target, by_redirect):
    with Target() as other:
        onward = {"Location": f"{other.url}/api"}
        target.route("/go", status=302 if by_redirect else 200, headers=onward)
        text = recording(
            entry(0, f"{target.url}/"),
            entry(0.02, f"{target.url}/go", status=302 if by_redirect else 200,
                  reply_headers=onward),
            entry(0.04, f"{other.url}/api"))
        scenario, imported = convert(throng, "visit.har", text)
        refused = throng.run(scenario, "--iterations", 1)
        assert other.url in imported.stderr and f"ALLOW_HOSTS={other.url}" in refused.output
        assert (refused.code != 0, target.count, other.count) == (True, 0, 0)
        replay(throng, scenario, "--iterations", 1, "-e", f"ALLOW_HOSTS={other.url}")
        assert other.paths == ["/api"]


def test_a_body_that_was_not_saved_is_listed(throng):
    unsaved = entry(0, "http://a.test/", {"Content-Length": "11"})
    unsaved["request"] |= {"method": "POST", "bodySize": 0}
    assert "lacks its body" in convert(throng, "visit.har", recording(unsaved), code=1)[1].stderr


def test_bodies_in_base64_are_sent_as_bytes(throng, target):
    picture = b"GIF89a\1\0\xff\0"
    encoded = base64.b64encode(picture).decode()
    whole = entry(0.02, f"{target.url}/whole", post=("image/gif", encoded))
    whole["request"]["postData"]["encoding"] = "base64"
    parts = [{"name": "title", "value": "abcd"},
             {"name": "pic", "fileName": "a.gif", "value": encoded}]
    text = recording(entry(0, target.url, post=("multipart/form-data", parts)), whole,
                     creator="Charles Proxy")
    replay(throng, convert(throng, "visit.har", text)[0], "--iterations", 1)

    assert re.findall(rb"\r\n\r\n(.*)\r\n--", target.requests[0].body) == [b"abcd", picture]
    assert target.requests[1].body == picture


def test_what_the_server_never_saw_is_left_out(throng, target):
    kinds = "Network Load", "Memory Cache", "Disk Cache", "Service Worker"
    text = recording(*(entry(0.02 * number, f"{target.url}/{number}", _fetchType=kind)
                       for number, kind in enumerate(kinds)))
    replay(throng, convert(throng, "visit.har", text)[0], "--iterations", 1)
    assert target.paths == ["/0"]


def test_an_export_without_cookies_is_named_and_its_csrf_cookie_is_still_sent_back(throng, target):
    text = recording(entry(0, f"{target.url}/"),
                     entry(0.02, f"{target.url}/save", {"X-XSRF-TOKEN": "old="}, (JSON, "{}")),
                     creator="WebInspector")
    target.route("/", headers={"Set-Cookie": "XSRF-TOKEN=new%3D"})
    scenario, imported = convert(throng, "visit.har", text)
    replay(throng, scenario, "--iterations", 2)

    assert "Allow to generate HAR with sensitive data" in imported.stderr
    assert target.requests[1].headers["x-xsrf-token"] == "new="
    assert "cookie" not in target.requests[2].headers
