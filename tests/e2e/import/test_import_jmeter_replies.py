"""Imported JMeter plans extract and assert as JMeter would."""

import pytest
from harness.importing import sent
from harness.jmeter_plan import (
    assertion, element, group, http, json_assertion, json_path, part, prefixed, regex)


def test_extractors_feed_later_requests(play, target):
    target.route("/page", body="<i>a=1</i><i>b=2</i>", headers={"X-Id": "77"})
    target.route("/api", json={"user": {"the name": "ann"}, "items": [{"id": 1}, {"id": 2}]})
    pair = {"regex": r"(\w)=(\d)", "template": "$2$-$1$"}
    play(
        group(
            http(
                "/page",
                part("RegexExtractor", refname="second", match_number=2, **pair),
                part("RegexExtractor", refname="all", match_number=-1, **pair),
                part(
                    "RegexExtractor",
                    refname="head",
                    regex="X-Id: (.+)",
                    template="$1$",
                    useHeaders="true",
                ),
                part("RegexExtractor", refname="old", regex="absent", template="$0$"),
                part(
                    "RegexExtractor", refname="lost", regex="absent", template="$0$", default="none"
                ),
                part(
                    "BoundaryExtractor",
                    refname="inner",
                    lboundary="<i>",
                    rboundary="</i>",
                    match_number=2,
                ),
            ),
            http(
                "/api",
                part(
                    "JSONPostProcessor",
                    referenceNames="name;last;deep;no",
                    match_numbers="1;1;1;1",
                    jsonPathExprs="$.user['the name'];$.items[-1].id;$..id;$.x.y",
                    defaultValues="a;b;c;d",
                ),
            ),
            http("/${second}/${second_g1}/${all_1}/${all_matchNr}/${head}/${old}/${lost}/${inner}"),
            http("/${name}/${last}/${deep}/${no}"),
        ),
        variables={"old": "before"},
    )

    assert sent(target)[2:] == ["/2-b/b/1-a/2/77/before/none/b=2", "/ann/2/1/d"]


def test_assertions_fail_the_requests_that_they_should(play, target):
    target.route("*", json={"total": 12, "state": "paid"})
    target.route("/slow", delay=0.05)
    target.route("/missing", status=404)
    passing = [
        assertion("", 16, "paid", "total"),
        assertion("", 2, r"\d+"),
        assertion("", 1, r"\{.*\}"),
        assertion("", 20, "error"),
        assertion("", 48, "error", "paid"),
        assertion("", 16, "application/json", field="response_headers"),
        json_assertion("$.total", "12", ISREGEX=False),
        json_assertion("$.state", "p.*"),
        json_assertion("$.error", INVERT=True),
        part("DurationAssertion", duration=60000),
    ]
    failing = [
        assertion("", 16, "paid", "p.id"),
        assertion("", 1, "paid"),
        assertion("", 6, "pa+id"),
        assertion("", 8, "201", field="response_code"),
        json_assertion("$.error"),
        json_assertion("$.state", "pai"),
    ]
    result = play(
        group(
            http("/", *passing, label="good"),
            *[http("/", check, label="bad") for check in failing],
            http("/slow", part("DurationAssertion", duration=10), label="bad"),
            http(
                "/missing",
                assertion("", 8, "404", field="response_code", assume_success=True),
                label="good",
            ),
        ),
        code=1,
    )

    assert (result.row("good")["count"], result.row("good")["failures"]) == (2, 0)
    assert (result.row("bad")["count"], result.row("bad")["failures"]) == (7, 7)


def echo(text):
    return http("/echo", method="POST", body=text)


def echoed(target):
    return [request.body.decode() for request in target.requests_to("/echo")]


DOCUMENT = """{"order": {"id": 7, "note": "a \\"}\\" \\u00e9"}, "customer": {"id": 99},
  "price": 10.0, "cents": 10.50, "large": 12345678.5, "big": 12345678901234567890, "next": null,
  "tags": ["a", "b"], "empty": [], "blank": "",
  "items": [{"id": 1, "kind": "x"}, {"id": 2, "kind": "y"}, {"id": 30}]}"""


def test_json_paths_keep_document_order_and_java_s_numbers(play, target):
    target.route("/api", body=DOCUMENT)
    expected = {
        "$..id": "7", "$.order.note": 'a "}" é', "$.price": "10.0", "$.cents": "10.5",
        "$.large": "1.23456785E7", "$.big": "12345678901234567890", "$.next": "none",
        "$.tags": '["a","b"]', "$.*.id": "7", "$.items[?(@.kind == 'y')].id": "2",
        "$..items[?(@.id > 4)].id": "30", "$..[?(@.kind)].kind": "x", "$.empty[0]": "none",
        "$.price.deeper": "none",
    }
    play(group(
        http("/api", *[json_path(f"v{i}", path) for i, path in enumerate(expected)]),
        *[echo(f"${{v{i}}}") for i in range(len(expected))],
    ))

    assert echoed(target) == list(expected.values())


def test_json_extractors_set_jmeter_s_other_variables(play, target):
    target.route("/api", body=DOCUMENT)
    play(group(
        http(
            "/api",
            json_path("second", "$.items[*].id", 2),
            json_path("all", "$..id", -1, compute_concat=True),
            json_path("lost", "$.absent", -1),
            json_path("only", "$.order.id", 5),
        ),
        echo("${second} ${second_matchNr} ${all} ${all_2} ${all_ALL} ${lost} ${lost_matchNr}"),
        echo("${only} ${only_matchNr}"),
    ))

    assert echoed(target) == ["2 3 ${all} 99 7,99,1,2,30 none 0", "7 1"]


def test_json_assertions_follow_jmeter_s_rules(play, target):
    target.route("*", body=DOCUMENT)
    passing = [
        json_assertion("$.price", r"10\.0"),
        json_assertion("$.large", r"12345678\.5"),
        json_assertion("$.tags", "a", ISREGEX=False),
        json_assertion("$.tags", '["a", "b"]', ISREGEX=False),
        json_assertion("$..id", "99", ISREGEX=False),
        json_assertion("$.empty", "[]", ISREGEX=False),
        json_assertion("$.blank", ".*"),
        json_assertion("$.next"),
        json_assertion("$.next", "x", EXPECT_NULL=True),
    ]
    failing = [
        json_assertion("$.price", "10", ISREGEX=False),
        json_assertion("$.order.id", '"7"', ISREGEX=False),
        json_assertion("$.blank", ".+"),
        json_assertion("$..absent"),
    ]
    result = play(
        group(http("/", *passing, label="good"), *[http("/", x, label="bad") for x in failing]),
        code=1,
    )

    assert (result.row("good")["failures"], result.row("bad")["failures"]) == (0, len(failing))


def test_the_groups_of_every_match_are_variables(play, target):
    target.route("/three", body="a1 b2 c3")
    target.route("/one", body="z9")
    every = regex("v", r"(\w)(\d)", -1)
    play(group(
        http("/three", every, regex("any", r"(\w)(\d)", 0, "$1$$2$")),
        echo("${v_2_g1} ${v_3_g0} ${v_1_g} ${v_matchNr}"),
        http("/one", every),
        echo("${v_1_g2} ${v_2} ${v_2_g1}"),
        echo("${any} ${any_g1}${any_g2}"),
    ))

    many, fewer, drawn = echoed(target)
    assert (many, fewer) == ("b c3 2 3", "9 ${v_2} ${v_2_g1}")
    assert drawn in ("a1 a1", "b2 b2", "c3 c3")


def test_an_extractor_under_a_debug_sampler_reads_a_variable(play, target):
    name = regex("name", '"name":"(\\w+)"', scope="variable", variable="whole")
    play(group(part("DebugSampler", name), echo("${name}")), variables={"whole": '{"name":"ann"}'})

    assert echoed(target) == ["ann"]


def test_the_headers_start_with_the_status_line(play, target):
    play(group(
        http(
            "/",
            assertion("", 16, "HTTP/1.1 200", field="response_headers"),
            assertion("", 8, "Status", field="response_message"),
            regex("line", "(.+)", useHeaders="true"),
        ),
        echo("${line}"),
    ))

    assert echoed(target) == ["HTTP/1.1 200 Status"]


def test_redirects_are_sub_samples(play, target):
    target.route("/authorize", status=302, headers={"Location": "/back?code=abc123"})
    code = {"pattern": r"Location: .*code=(\w+)", "useHeaders": "true", "default": "none"}
    result = play(
        group(
            http(
                "/authorize",
                regex("all", scope="all", **code),
                regex("main", **code),
                regex("first", r"(\d+)", scope="children", useHeaders="code"),
                assertion("", 2, "200|302", field="response_code", scope="all"),
                label="good",
            ),
            echo("${all} ${main} ${first}"),
            http("/authorize", assertion("", 8, "200", field="response_code", scope="all"),
                 label="bad"),
        ),
        code=1,
    )

    assert echoed(target) == ["abc123 none 302"]
    assert (result.row("good")["failures"], result.row("bad")["failures"]) == (0, 1)


@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-1"])
def test_text_is_matched_as_characters(play, target, charset):
    target.route("/", body="<b>Zürich</b> café".encode(charset),
                 headers={"Content-Type": f"text/html; charset={charset}"})
    play(group(
        http("/", assertion("", 16, "café"), regex("two", "<b>(.{2})"), regex("word", r">(\w+)")),
        echo("${two} ${word}"),
    ))

    assert echoed(target) == ["Zü Zürich"]


def test_a_regex_can_search_what_is_not_text(play, target):
    target.route("/", body=b"\xff\xfe id=7 \x80")
    play(group(http("/", regex("id", r"id=(\w)")), echo("${id}")))

    assert echoed(target) == ["7"]


def test_css_and_xpath_extractors(play, target):
    target.route("/page", headers={"Content-Type": "text/html"}, body=(
        '<form><input name="user[csrf]" value="a&amp;b"></form>'
        "<ul><li> one\n <b>more</b></li><li>two</li></ul>"))
    target.route("/feed", headers={"Content-Type": "application/xml"},
                 body='<Feed><Item Id="4">first<x>inner</x></Item><Item Id="5">last</Item></Feed>')
    play(group(
        http(
            "/page",
            part("HtmlExtractor", refname="csrf", expr="[name=user[csrf]]", attribute="value"),
            part("HtmlExtractor", refname="li", expr="ul > li", match_number=-1),
            part("HtmlExtractor", refname="lost", expr="table", default="none"),
            part("XPathExtractor", refname="field", xpathQuery="//input/@value", tolerant=True),
        ),
        echo("${csrf}|${li_1}|${li_matchNr}|${lost}|${field}"),
        http(
            "/feed",
            part("XPathExtractor", refname="item", xpathQuery="//Item"),
            part("XPathExtractor", refname="n", xpathQuery="count(//Item)"),
            element("XPath2Extractor", "Id", prefixed(
                "XPathExtractor2", {"refname": "id", "xpathQuery": "//@Id", "matchNumber": 2})),
        ),
        echo("${item}|${item_2}|${item_matchNr}|${n}|${id}"),
    ))

    assert echoed(target) == ["a&b|one more|2|none|a&b", "first|last|2|2|5"]


def test_size_assertions(play, target):
    reply = b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello"
    target.route("*", raw=reply)

    def size(field, operator, expected):
        return element("SizeAssertion", "Size", {
            "Assertion.test_field": f"SizeAssertion.response_{field}",
            "SizeAssertion.operator": operator, "SizeAssertion.size": expected})

    passing = [size("data", 1, 5), size("network_size", 1, len(reply)), size("code", 6, 3),
               size("headers", 1, len(reply) - 5), size("message", 5, 2)]
    failing = [size("data", 2, 5), size("data", 3, 5), size("data", 4, 5)]
    result = play(
        group(http("/", *passing, label="good"), *[http("/", x, label="bad") for x in failing]),
        code=1,
    )

    assert (result.row("good")["failures"], result.row("bad")["failures"]) == (0, len(failing))


def test_extractors_take_their_defaults_when_there_is_no_reply(play, target):
    target.route("/cut", raw=b"", close=True)
    extractors = [
        part("HtmlExtractor", refname="a", expr="p", default="-"),
        part("XPathExtractor", refname="b", xpathQuery="//p", default="-"),
        json_path("c", "$..id", default="-"),
        regex("d", "(.+)", default="-", useHeaders="true", scope="all"),
        part("BoundaryExtractor", refname="e", lboundary="", rboundary="", default="-"),
    ]
    play(group(http("/cut", *extractors), echo("${a}${b}${c}${d}${e}")), code=1)

    assert echoed(target) == ["-----"]
