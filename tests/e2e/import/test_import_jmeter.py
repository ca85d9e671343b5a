"""Imported JMeter plans send what they describe."""

import base64
import re
import time

import pytest
from harness import Target
from harness.importing import HOSTILE, convert, gaps, replay
from harness.jmeter_plan import (
    action,
    assertion,
    defaults,
    element,
    group,
    headers,
    http,
    part,
    plan,
    server,
    timer,
)


@pytest.fixture
def play(throng, target):
    def run(*children, options=(), code=0, **props):
        scenario, _ = convert(throng, "plan.jmx", plan(server(target), *children, **props))
        return replay(throng, scenario, *options, code=code)

    return run


def sent(target):
    return [request.target for request in target.requests]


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
        "GET /search?q=a%20b%26c&v=2&lang=en",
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


def test_controllers_run_their_children_in_order(play, target):
    result = play(
        group(
            part("OnceOnlyController", http("/once")),
            part(
                "LoopController",
                part("OnceOnlyController", http("/first")),
                http("/pass${__jm__Twice__idx}"),
                label="Twice",
                loops=2,
            ),
            part("LoopController", http("/never"), loops=0),
            part(
                "InterleaveControl",
                http("/a"),
                part("GenericController", http("/b"), http("/c")),
                style=1,
            ),
            part(
                "InterleaveControl",
                part("InterleaveControl", http("/1"), http("/2")),
                part("GenericController", http("/3"), http("/4")),
                style=0,
            ),
            part("TransactionController", http("/t1"), http("/t2"), label="Checkout"),
            loops=4,
        )
    )

    usual = "/first /pass0 /pass1 {} /t1 /t2 "
    turns = ["/a /1", "/b /c /3", "/a /2", "/b /c /4"]
    assert sent(target) == ("/once " + "".join(usual.format(turn) for turn in turns)).split()
    assert "Checkout" in str(result.summary)


def test_conditions_and_jumps(play, target):
    target.route("/list", json={"ids": [7, 8], "more": False})
    play(
        group(
            http(
                "/list",
                part(
                    "JSONPostProcessor",
                    referenceNames="id;more",
                    match_numbers="-1;1",
                    jsonPathExprs="$.ids[*];$.more",
                    defaultValues="none;none",
                ),
            ),
            part(
                "ForeachController",
                http("/item/${one}"),
                inputVal="id",
                returnVal="one",
                useSeparator=True,
            ),
            part(
                "IfController",
                http("/two"),
                condition="${__jexl3(${id_matchNr} == 2)}",
                useExpression=True,
            ),
            part("IfController", http("/no"), condition='"${id_1}" != "7"'),
            part("WhileController", http("/no"), condition="${more}"),
            part("ThroughputController", http("/half"), style=1, percentThroughput=50),
            part(
                "LoopController",
                http("/broken"),
                part("IfController", action(5), condition="${id_1} < 8"),
                loops=-1,
            ),
            part("IfController", action(3), condition="'${more}' == 'false'"),
            http("/no"),
            loops=2,
        )
    )

    assert (
        sent(target)
        == (
            "/list /item/7 /item/8 /two /half /broken " "/list /item/7 /item/8 /two /broken"
        ).split()
    )


def test_random_controller_sends_one_child_each_time(play, target):
    play(group(part("RandomController", http("/a"), http("/b"), http("/c"), style=1), loops=90))

    assert target.count == 90 and set(target.paths) == {"/a", "/b", "/c"}


def test_variables_and_functions(play, target):
    params = {
        "who": "${who}",
        "given": "${__P(given,no)}",
        "comma": r"${__P(unset,a\,b)}",
        "random": "${__Random(5,6,kept)}",
        "kept": "${kept}",
        "uuid": "${__UUID()}",
        "ms": "${__time()}",
        "day": "${__time(yyyy-MM-dd'T'ss.SSS)}",
        "thread": "${__threadNum}",
        "own": "${__counter(TRUE,)}",
        "shared": "${__counter(FALSE,)}",
        "serial": "${serial}",
        "text": "${__RandomString(4,é)}",
        "unset": "${nothing}",
    }
    play(
        group(
            part(
                "CounterConfig", name="serial", start=8, incr=2, end=10, format="000", per_user=True
            ),
            http("/", params=params.items()),
            threads="${__P(threads,1)}",
            loops="${rounds}",
        ),
        variables={"who": "ann", "rounds": "3"},
        options=["-e", "given=yes", "-e", "threads=2", "--workers", 2],
    )

    queries = [request.query for request in target.requests]
    assert sorted((query["thread"], query["own"], query["serial"]) for query in queries) == [
        (thread, *rest) for thread in "12" for rest in [("1", "008"), ("2", "010"), ("3", "008")]
    ]
    assert sorted(query["shared"] for query in queries) == list("123456")
    assert len({query["uuid"] for query in queries}) == 6
    for query in queries:
        assert [query[key] for key in ("who", "given", "comma", "text", "unset")] == [
            "ann",
            "yes",
            "a,b",
            "éééé",
            "${nothing}",
        ]
        assert query["random"] == query["kept"] in ("5", "6")
        assert abs(int(query["ms"]) / 1000 - time.time()) < 600
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d\.\d{3}", query["day"])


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


def json_assertion(label, path, expected=None, **props):
    return element(
        "JSONPathAssertion",
        label,
        {"JSON_PATH": path, "JSONVALIDATION": bool(expected), "EXPECTED_VALUE": expected or ""}
        | props,
    )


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
        json_assertion("", "$.total", "12.0", ISREGEX=False),
        json_assertion("", "$.state", "p.*"),
        json_assertion("", "$.error", INVERT=True),
        part("DurationAssertion", duration=60000),
    ]
    failing = [
        assertion("", 16, "paid", "p.id"),
        assertion("", 1, "paid"),
        assertion("", 6, "pa+id"),
        assertion("", 8, "201", field="response_code"),
        json_assertion("", "$.error"),
        json_assertion("", "$.state", "pai"),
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


def test_timers_in_scope_add_up_before_each_sampler(play, throng, target):
    play(
        group(
            http("/a"),
            http("/b", timer(100, 20, "UniformRandomTimer")),
            action(1, timer(50, 1, "GaussianRandomTimer"), duration=100),
            http("/c"),
            timer(60),
        )
    )

    first, second = gaps(target.requests)
    assert first > 0.155 and second > 0.255
    assert re.findall(r"u:sleep\((.*)\)", (throng.directory / "imported.lua").read_text()) == [
        "0.06",
        "0.06 + 0.1 + math.random() * 0.02",
        "0.06 + gaussian(0.05, 0.001) + 0.1",
        "0.06",
    ]


def test_phases_and_serialized_groups_keep_their_order(play, target):
    target.route("*", delay=0.05)
    play(
        group(http("/down"), kind="PostThreadGroup"),
        group(http("/first"), threads=2, loops=2),
        group(http("/none"), threads=0),
        group(http("/second")),
        group(http("/up"), kind="SetupThreadGroup"),
        serialize_threadgroups=True,
    )

    assert target.paths == ["/up", *["/first"] * 4, "/second", "/down"]


def test_the_scheduler_delays_ramps_and_ends_a_group(play, target):
    play(
        group(http("/up"), kind="SetupThreadGroup"),
        group(
            http("/${__threadNum}"),
            action(1, duration=100),
            threads=2,
            loops=-1,
            ramp_time=1,
            scheduler=True,
            delay=1,
            duration=2,
        ),
        group(http("/unscheduled"), scheduler=False, delay=600, duration=1),
    )

    start = target.requests[0].time
    assert target.requests_to("/1")[0].time - start > 0.95
    assert target.requests_to("/2")[0].time - start > 1.45
    assert 2 < len(target.requests_to("/1")) <= 21 and "/unscheduled" in target.paths


def test_error_actions(play, target):
    actions = {"continue": 4, "startnextloop": 2, "StopThread": 1}
    for name in actions:
        target.route(f"/{name}/bad", status=500)
    play(
        *[
            group(http(f"/{name}/bad"), http(f"/{name}/next"), loops=2, on_sample_error=name)
            for name in actions
        ],
        code=1,
    )

    assert {name: sum(name in path for path in target.paths) for name in actions} == actions


@pytest.mark.parametrize("name", ["stoptest", "stoptestnow"])
def test_an_error_can_stop_the_test(play, target, name):
    target.route("/bad", status=500)
    play(
        group(http("/bad"), loops=-1, on_sample_error=name),
        group(http("/other", timer(20)), loops=-1),
        code=1,
    )

    assert len(target.requests_to("/bad")) == 1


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


def test_only_the_main_host_is_redirected(throng, target):
    with Target() as original, Target() as other:
        text = plan(
            group(server(original), http("/a"), http("${base}/b"), http("/c", port=other.port)),
            variables={"base": f"{original.url}/api"},
        )
        scenario, result = convert(throng, "plan.jmx", text, "-H", target.url)
        replay(throng, scenario)

        assert (target.paths, original.paths, other.paths) == (["/a", "/api/b"], [], ["/c"])
        assert f"-H does not redirect the requests to {other.url}" in result.stderr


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


def test_a_drawn_variable_has_one_value_on_every_worker(play, target):
    request = http("/", params=[("run", "${run}")])
    play(
        group(request, kind="SetupThreadGroup", label="Before"),
        group(request, threads=3),
        variables={"id": "${__UUID()}", "run": "${id}-${__Random(1,1000000)}"},
        options=["--workers", 3],
    )

    assert target.count == 4 and len(set(sent(target))) == 1
    assert re.fullmatch(r"[-0-9a-f]{36}-\d+", target.requests[0].query["run"])


def test_a_drawn_number_of_threads_is_listed(throng, target):
    text = plan(server(target), group(http("/"), threads="${__Random(2,9)}"))
    scenario, result = convert(throng, "plan.jmx", text, code=1)

    assert "num_threads is known only during the run" in result.stderr
    assert throng("check", scenario).code == 0


def test_an_unencoded_field_may_hold_a_percent_sign(play, target):
    fields = [("stray", "${stray}"), ("encoded", "${encoded}")]
    play(
        group(http("/", method="POST", params=fields, encode=False)),
        variables={"stray": "50%", "encoded": "a%26b"},
    )

    assert target.requests[0].form == {"stray": "50%", "encoded": "a&b"}


@pytest.mark.parametrize("includes_timers", [False, True])
def test_think_time_around_a_transaction_counts_only_if_asked(throng, target, includes_timers):
    children = http("/a", timer(1000)), http("/b"), action(1, duration=2000)
    checkout = part("TransactionController", *children, includeTimers=includes_timers)
    scenario, _ = convert(throng, "plan.jmx", plan(server(target), group(checkout)))

    wait, timed = ["sleep"], ["transaction"]
    order = timed + wait + ["get"] * 2 if includes_timers else wait + timed + ["get"] * 2
    calls = re.findall(r"^( +)u:(\w+)", scenario.read_text(), re.MULTILINE)
    assert [name for _, name in calls] == order + wait
    assert len(calls[-1][0]) == (4 if includes_timers else 2)
