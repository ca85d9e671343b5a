"""Imported JMeter plans send the requests that JMeter would."""

import base64
import email
import re
from collections import Counter

import pytest
from harness.importing import HOSTILE, convert, sent
from harness.jmeter_plan import (
    assertion, defaults, element, group, headers, http, part, plan, server)


def test_samplers_merge_defaults_headers_and_arguments(play, throng, target):
    throng.write("note.txt", "file content")
    upload = {"path": "note.txt", "paramname": "doc", "mimetype": "text/plain"}
    logins = [
        {
            "Authorization.url": f"{target.url}/private",
            "Authorization.username": "ann",
            "Authorization.password": "p:w",
        }
    ]
    target.route("/moved", status=302, headers={"Location": "/new"})
    result = play(
        headers(X_Outer="plan", X_Kept="plan"),
        part("AuthManager", auth_list=logins),
        group(
            part(
                "GenericController",
                http(
                    "search",
                    headers(x_outer="inner"),
                    params=[("q", "a b&c"), ("v", "2")],
                    label="Find",
                ),
                defaults(params=[("v", "1"), ("lang", "en")]),
            ),
            http("/raw?x=1", params=[("y", "a%2Fb,c")], encode=False, method="DELETE"),
            http("/form", method="POST", params=[("z", "é &"), ("a", "1"), ("a", "2")]),
            http(
                "/json", headers(Content_Type="application/json"), method="PUT", body='{\r\n"a": 1}'
            ),
            http("/upload", method="POST", params=[("title", "t")], files=[upload]),
            http("/bytes", method="POST", files=[upload | {"paramname": ""}]),
            http("/disabled", enabled=False),
            http(f"{target.url}/private/a b", use_keepalive=False),
            http("/moved", follow_redirects=False),
            http("/moved"),
        ),
    )

    assert [f"{request.method} {request.target}" for request in target.requests] == [
        "GET /search?q=a%20b%26c&v=2&v=1&lang=en",
        "DELETE /raw?x=1&y=a%2Fb,c",
        "POST /form",
        "PUT /json",
        "POST /upload",
        "POST /bytes",
        "GET /private/a%20b",
        "GET /moved",
        "GET /moved",
        "GET /new",
    ]
    search, raw, form, json, multipart, whole, private, after = target.requests[:8]
    assert (search.headers["X-Outer"], search.headers["X-Kept"]) == ("inner", "plan")
    assert raw.headers["X-Outer"] == "plan"
    assert re.fullmatch(rb"z=%C3%A9(\+|%20)%26&a=1&a=2", form.body)
    assert (json.body, json.headers["Content-Type"]) == (b'{\r\n"a": 1}', "application/json")
    assert re.search(rb'name="title".*filename="note.txt".*file content', multipart.body, re.S)
    assert (whole.body, whole.headers["Content-Type"]) == (b"file content", "text/plain")
    assert private.headers["Authorization"] == "Basic " + base64.b64encode(b"ann:p:w").decode()
    assert "Authorization" not in after.headers and after.connection != private.connection
    assert result.row("Find")["count"] == 1


def test_an_unencoded_field_may_hold_a_percent_sign(play, target):
    fields = [("stray", "${stray}"), ("encoded", "${encoded}")]
    play(
        group(http("/", method="POST", params=fields, encode=False)),
        variables={"stray": "50%", "encoded": "a%26b"},
    )

    assert target.requests[0].form == {"stray": "50%", "encoded": "a&b"}


def test_cookies_follow_the_cookie_manager(play, target):
    def visits(name, *manager, **props):
        return group(*manager, http(f"/{name}"), http("/set"), http(f"/{name}"), loops=2, **props)

    def cookies(name):
        return [request.headers.get("Cookie") for request in target.requests_to(f"/{name}")]

    target.route("/set", headers={"Set-Cookie": "s=1"})
    given = [
        {"name": "lang", "Cookie.value": "en", "Cookie.domain": "127.0.0.1", "Cookie.path": "/"}
    ]
    play(
        visits("none"),
        visits("kept", part("CookieManager")),
        visits("cleared", part("CookieManager", clearEachIteration=True)),
        visits(
            "new",
            part("CookieManager", controlledByThreadGroup=True),
            same_user_on_next_iteration=False,
        ),
        group(part("CookieManager", cookies=given), http("/given")),
    )

    assert cookies("none") == [None] * 4
    assert cookies("kept") == [None, "s=1", "s=1", "s=1"]
    assert cookies("cleared") == cookies("new") == [None, "s=1"] * 2
    assert cookies("given") == ["lang=en"]


def test_text_never_becomes_code(play, target):
    named = element(
        "GenericController",
        HOSTILE,
        {"TestPlan.comments": HOSTILE},
        http("/", method="POST", body=HOSTILE + "${end}", label=HOSTILE),
    )
    play(
        group(named, part("TransactionController", http("/"), label=HOSTILE), label=HOSTILE),
        variables={HOSTILE: HOSTILE, "end": '"'},
    )

    assert [request.body for request in target.requests] == [HOSTILE.encode() + b'"', b""]


def test_a_multipart_body_has_its_own_type_and_those_of_its_parts(play, throng, target):
    throng.write("up.txt", "content")
    upload = {"path": "up.txt", "paramname": "f", "mimetype": "text/csv"}
    fields = [("meta", "{}", "application/json"), ("title", "t", "text/plain")]
    play(
        headers(Content_Type="application/json"),
        group(
            http("/", method="POST", params=fields, files=[upload]),
            http("/", headers(Content_Type="multipart/form-data; boundary=old"), method="POST",
                 params=fields, DO_MULTIPART_POST=True, BROWSER_COMPATIBLE_MULTIPART=True),
            http("/", method="POST", body="{}"),
        ),
    )

    def parts(request):
        head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
        message = email.message_from_bytes(head + request.body)
        return [(item.get_content_type(), item.get_payload()) for item in message.get_payload()]

    strict, like_a_browser, plain = target.requests
    assert parts(strict) == [
        ("application/json", "{}"), ("text/plain", "t"), ("text/csv", "content")]
    assert parts(like_a_browser) == [("text/plain", "{}"), ("text/plain", "t")]
    assert plain.headers["Content-Type"] == "application/json"


def test_each_method_puts_its_parameters_where_jmeter_does(play, target):
    methods = "GET", "HEAD", "OPTIONS", "DELETE", "PATCH"
    play(group(
        *[http("/", method=method, params=[("a", "1")]) for method in methods],
        http(f"{target.url}/whole", params=[("a", "1")]),
        http("/", method="POST"),
        http("/", method="GET", body="text"),
    ))

    form = "application/x-www-form-urlencoded"
    assert [(r.target, r.body, r.headers.get("Content-Type")) for r in target.requests] == [
        ("/?a=1", b"", None),
        ("/", b"", None),
        ("/?a=1", b"", None),
        ("/?a=1", b"a=1", form),
        ("/", b"a=1", form),
        ("/whole", b"", None),
        ("/", b"", form),
        ("/", b"text", "text/plain; charset=UTF-8"),
    ]


def test_the_nearest_header_manager_may_repeat_a_name(play, target):
    play(group(
        headers(("X-Tag", "a"), ("X-Tag", "b")),
        http("/"),
        http("/", headers(X_Own="first"), headers(X_Own="second")),
    ))

    alone, merged = (request.headers for request in target.requests)
    assert alone["X-Tag"] == "a, b"
    assert (merged["X-Tag"], merged["X-Own"]) == ("a", "first")


def test_no_accept_header_is_sent_unless_the_plan_has_it(play, target):
    play(group(http("/"), http("/", headers(accept_encoding="gzip", Accept="text/html"))))

    bare, given = (request.headers for request in target.requests)
    assert set(bare) == {"host", "user-agent"}
    assert (given["Accept-Encoding"], given["Accept"]) == ("gzip", "text/html")


def test_the_first_of_two_defaults_side_by_side_wins(play, target):
    play(group(defaults(path="/first"), defaults(path="/second"), http("")))

    assert sent(target) == ["/first"]


@pytest.mark.parametrize("loops, code", [(1, 0), (2, 1)])
def test_a_new_user_s_kept_cookies_matter_only_with_a_second_loop(throng, target, loops, code):
    users = group(part("CookieManager"), http("/"), loops=loops, same_user_on_next_iteration=False)
    _, result = convert(throng, "plan.jmx", plan(server(target), users), code=code)

    assert ("cookies cannot outlast" in result.stderr) == bool(code)


def test_a_reply_replaces_a_cookie_of_the_manager_s_own(play, target):
    target.route("/set", headers={"Set-Cookie": "lang=fr; Path=/"})
    cookies = [
        {"name": name, "Cookie.value": "en", "Cookie.domain": domain, "Cookie.path": path}
        for name, domain, path in [
            ("lang", "127.0.0.1", "/"), ("deep", "127.0.0.1", "/x"), ("far", "other.test", "/")]
    ]
    manager = part("CookieManager", cookies=cookies, clearEachIteration=True)
    play(group(manager, http("/set"), http("/"), loops=2))

    assert [request.headers["Cookie"] for request in target.requests] == ["lang=en", "lang=fr"] * 2


def cache(**props):
    return element("CacheManager", "Cache", props)


@pytest.mark.parametrize("manager, fresh, tags", [
    (cache(useExpires=True), 1, [None, '"1"']),
    (cache(useExpires=False), 2, [None, '"1"']),
    (cache(useExpires=True, clearEachIteration=True), 2, [None, None]),
], ids=["expires", "revalidates", "cleared"])
def test_the_cache_manager_spares_and_revalidates_requests(play, target, manager, fresh, tags):
    target.route("/fresh", headers={"Cache-Control": "max-age=600"})
    target.route("/dated", headers={"Expires": "Fri, 01 Jan 2100 00:00:00 GMT"})
    target.route("/tagged", headers={"ETag": '"1"', "Cache-Control": "no-cache"})
    checked = http("/fresh", assertion("", 16, "ok"))
    play(group(manager, checked, http("/dated"), http("/tagged"), http("/plain"), loops=2))

    assert [len(target.requests_to(path)) for path in ("/fresh", "/dated", "/plain")] == [
        fresh, fresh, 2]
    assert [r.headers.get("If-None-Match") for r in target.requests_to("/tagged")] == tags


@pytest.mark.parametrize("manager, fetches", [
    ("", 2), (cache(useExpires=True), 1), (cache(useExpires=True, clearEachIteration=True), 2),
], ids=["none", "kept", "cleared"])
def test_embedded_resources_are_cached_only_with_a_cache_manager(play, target, manager, fetches):
    page = '<link rel="stylesheet" href="/a.css"><img src="b.png"><a href="/no">x</a>'
    target.route("/", body=page, headers={"Content-Type": "text/html"})
    target.route("*", headers={"Cache-Control": "max-age=600"})
    play(group(manager, defaults(image_parser=True), http("/"), loops=2))

    assert Counter(target.paths) == {"/": 2, "/a.css": fetches, "/b.png": fetches}
