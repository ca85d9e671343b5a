"""No secret reaches a name, message, example, log line or file."""

import base64
import json
from urllib.parse import quote

import pytest
from harness.scripts import by_name, failures, one_task, script_errors
from harness.web_client import WebClient

# Every secret here contains MARK, so that a part of one is noticed too.
MARK = "zq7"
TOKEN = "zq7-Lm2/zq7+w"
LONG = "T0001/B0002/zq7XXXXzq7XXXXzq7"
ENV = "-e", f"TOKEN={TOKEN}", "-e", f"HOOK={LONG}"


@pytest.fixture
def run_clean(run, target, tmp_path):
    """Runs with every output, and fails if MARK is in any of them."""
    def run_and_search(scenario, *options, host=target.url):
        out = tmp_path / "out"
        out.mkdir()
        result = run(scenario, "-H", host, *ENV, *options,
                     "--summary", out / "summary.json", "--html", out / "report.html",
                     "--csv", out / "locust", "--csv-full-history", "--junit", out / "junit.xml",
                     "--samples", out / "samples.jtl")
        files = {path.name: path.read_text() for path in out.iterdir()}
        assert len(files) == 8, result
        for name, text in (files | {"terminal": result.output}).items():
            assert MARK not in text, (name, text[max(text.find(MARK) - 80, 0):][:160])
        return result, files
    return run_and_search


def test_names_of_every_kind_show_the_key(run_clean):
    result, files = run_clean("""
        local throng = require "throng"
        local token = throng.env.TOKEN
        local orders, search = throng.counter("orders " .. token), throng.timer("find " .. token)
        throng.user { name = "class " .. token, steps = {
          { name = "step " .. token, run = function(u)
            u:transaction("buy " .. token, function() u:get("/", { name = "get " .. token }) end)
            orders:add()
            search:record(5)
            print("using", token)
            u:fail("refused " .. token)
          end } } }
        throng.group { name = "group " .. token, classes = { "class " .. token }, iterations = 2 }
    """)
    summary = result.summary
    assert result.row("get ${TOKEN}")["count"] == 2
    for table, name in [("transactions", "buy"), ("counters", "orders"), ("timers", "find"),
                        ("steps", "step"), ("groups", "group")]:
        assert list(by_name(summary[table])) == [name + " ${TOKEN}"]
    assert failures(result) == {("user", "step ${TOKEN}", "refused ${TOKEN}"): 2}
    assert "using ${TOKEN}" in result.stderr
    assert files["samples.jtl"].count("group ${TOKEN} 1-1") == 2


def test_paths_that_differ_in_a_secret_are_one_row_and_thresholds_find_it(run_clean, target):
    scenario = one_task("""
        n = n + 1
        u:post("/hooks/" .. throng.env.HOOK)
        u:get("/shop;jsessionid=zq7" .. n .. "/cart")
        u:get("/shop;jsessionid=zq7" .. n .. "/pay")
        u:transaction("log in token=zq7" .. n, function() end)
    """, before="local n = 0", after="""
        throng.threshold { "count >= 50", request = "POST /hooks/" .. throng.env.HOOK }
        throng.threshold { "count >= 50", metric = "log in token=zq7" }
    """)
    result, _ = run_clean(scenario, "--iterations", 50, "--max-names", 5,
                          "--threshold", "count >= 50, request=/shop;jsessionid=zq7/cart",
                          "--threshold", "count >= 50, request=/hooks/${HOOK}")
    assert {row["name"]: row["count"] for row in result.summary["requests"]} == {
        "/hooks/${HOOK}": 50, "/shop;jsessionid=***/cart": 50, "/shop;jsessionid=***/pay": 50}
    assert [item["value"] for item in result.summary["thresholds"]] == [50] * 4
    assert result.code == 0, result
    assert target.paths.count(f"/hooks/{LONG}") == 50


def test_a_whole_url_stays_hidden_without_its_origin_or_query(run_clean, throng, target):
    scenario = one_task("u:post(throng.env.URL)")
    url = f"URL={target.url}/services/zq7-and-more?thread=zq7"
    result, _ = run_clean(scenario, "--iterations", 1, "-e", url)
    assert result.row("${URL}")["count"] == 1
    debug = throng("debug", throng.scenario(scenario), "-e", url)
    assert debug.code == 0 and "${URL}" in debug.stdout and MARK not in debug.output, debug


def test_the_host_loses_its_secrets(run_clean, target):
    host = target.url.replace("//", "//ann:zq7@")
    result, _ = run_clean(one_task('u:get("/a")'), "--iterations", 1, host=f"{host}/{LONG}")
    assert result.summary["settings"]["host"] == target.url + "/${HOOK}"


def test_a_check_that_quotes_a_url_is_one_error(run_clean):
    result, files = run_clean(one_task("""
        n = n + 1
        local r = u:get("/me?access_token=zq7" .. n .. "&page=2")
        r:check(false, "no user at " .. r.url:match("/me.*"))
    """, before="local n = 0"), "--iterations", 3)
    label = "no user at /me?access_token=***&page=2"
    assert failures(result) == {("check", "/me", label): 3}
    assert [example["message"] for example in result.summary["examples"]["failed"]] == [label]
    assert files["samples.jtl"].count(label) == 3


@pytest.mark.parametrize("user", ["al", "ann", "anna"])
def test_a_reply_that_echoes_a_password_in_any_form(run_clean, target, user):
    password = 'zq7 "é?>~zq7/&'
    digits = base64.b64encode(f"{user}:{password}".encode()).decode()
    forms = [digits, digits.replace("+", "-").replace("/", "_").rstrip("="), quote(digits, ""),
             quote(password, ""), json.dumps(password)]
    target.route("/", status=401, body="got " + " and ".join(forms))
    result, files = run_clean(
        one_task(f'u:get("/", {{ auth = {{ user = "{user}", password = throng.env.PW }} }})'),
        "--iterations", 1, "-e", f"PW={password}")
    assert target.requests[0].headers["Authorization"] == f"Basic {digits}"
    assert result.summary["examples"]["failed"][0]["reply"].count("${PW}") == len(forms)
    assert not any(digits[8:16] in text for text in files.values())


def test_a_script_error_and_its_traceback(run_clean):
    result, _ = run_clean(one_task("""
        local calls = { [throng.env.TOKEN] = function() error("bad " .. throng.env.HOOK) end }
        calls["%s"]()
    """ % TOKEN), "--iterations", 1)
    assert script_errors(result) == {"scenario.lua:3: bad ${HOOK}": 1}
    assert "function '${TOKEN}'" in result.summary["script_errors"][0]["traceback"]


def test_the_reason_for_a_stop(run_clean):
    result, _ = run_clean(one_task('u:fail("no " .. throng.env.HOOK)', after="""
        throng.group { name = "for " .. throng.env.TOKEN, on_error = "stop_test", duration = 30 }
    """))
    stops = [event["message"] for event in result.summary["events"] if event["kind"] == "stop"]
    assert len(stops) == 1 and "${TOKEN}" in stops[0]


def test_the_error_of_a_shape(run_clean):
    result, files = run_clean(one_task('u:get("/") u:sleep(0.05)', after="""
        throng.group { name = "g", shape = function(t)
          if t > 0.2 then error("no plan for " .. throng.env.TOKEN) end
          return 1
        end }
    """))
    assert result.code == 3
    for text in files["summary.json"], files["junit.xml"], result.output:
        assert "no plan for ${TOKEN}" in text


@pytest.mark.parametrize("command", ["run", "check", "debug"])
def test_a_loading_error_and_what_is_printed_before_it(throng, command):
    scenario = throng.scenario("""local env = require("throng").env
        print(env.HOOK) error("bad " .. env.PEM)""")
    result = throng(command, scenario, *ENV, "-e", "PEM=first line of zq7\nsecond line of zq7\n")
    assert result.code == 2 and MARK not in result.output, result
    assert "${HOOK}" in result.stderr and "scenario.lua:2: bad ${PEM}" in result.stderr


def test_the_plan_that_check_prints(throng):
    result = throng("check", throng.scenario("""
        local throng = require "throng"
        local env = throng.env
        throng.user { name = env.TOKEN, host = "http://ann:zq7@127.0.0.1/" .. env.HOOK,
          tasks = { { name = "call " .. env.HOOK, run = function() end } } }
    """), *ENV, "--threshold", f"p95 < 1s, request=/{LONG}")
    assert result.code == 0 and MARK not in result.output, result
    assert "call ${HOOK}" in result.stdout and "request /${HOOK}" in result.stdout


def test_debug_knows_the_names_that_the_importer_knows(throng, target):
    result = throng("debug", throng.scenario(one_task("""
        local fields = { passcode = "zq7", card_number = "zq7", cvc = "zq7", SAMLResponse = "zq7",
                         city = "Oslo" }
        u:post("/a", { form = fields, auth = { token = throng.env.TOKEN } })
        u:post("/b", { json = fields })
        u:post("/c", { multipart = fields })
        u:get("/d;jsessionid=zq7", { query = fields })
    """)), "-H", target.url, *ENV)
    assert result.code == 0 and MARK not in result.output, result
    assert result.stdout.count("Oslo") == 4
    assert "Authorization: Bearer ${TOKEN}" in result.stdout


def test_ordinary_text_stays(run, target):
    scenario = one_task("""
        u:get("/" .. throng.env.ENV .. "/a/100/sessions/12345")
        u:transaction("auth: log in", function() u:get("/", { name = "/?sort_key=price" }) end)
        error("session.lua:3: the token has expired, with PIN 1234")
    """)
    result = run(scenario, "-H", target.url, "--iterations", 1, "-e", "ENV=staging",
                 "-e", "USERS=100", "-e", "TOKEN=a", "-e", "PIN=1234")
    assert set(by_name(result.summary["requests"])) == {
        "/staging/a/100/sessions/12345", "/?sort_key=price"}
    assert list(by_name(result.summary["transactions"])) == ["auth: log in"]
    assert list(script_errors(result)) == [
        "scenario.lua:5: session.lua:3: the token has expired, with PIN ${PIN}"]


NAMED_BY_ENV = """
    local throng = require "throng"
    local name = throng.env.TOKEN or throng.env.PLAIN
    if throng.env.FAIL_TOKEN then error("cannot use " .. throng.env.FAIL_TOKEN) end
    throng.user { name = name,
      steps = { { name = name, run = function(u) u:get("/" .. name) end } } }
"""


def test_a_master_keeps_the_secrets_of_each_run(cluster, target):
    cluster.start(NAMED_BY_ENV, "-H", f"{target.url}/{LONG}", "-e", f"HOOK={LONG}",
                  "-e", f"PLAIN={TOKEN}", "--iterations", 1, web=True)
    web = WebClient(cluster)

    def finish(*options):
        cluster.ctl("start", *options)
        cluster.wait_for_state("stopped")
        return [row["name"] for row in cluster.stats()["requests"]]

    assert finish("-e", f"TOKEN={TOKEN}") == ["/${TOKEN}"]
    refusal = web.request("POST", "/api/start", json.dumps({"env": ["FAIL_TOKEN=zq7-other"]}))
    assert refusal.json()["error"].endswith("cannot use ${FAIL_TOKEN}")
    shown = [json.dumps(cluster.stats()), json.dumps(cluster.status()), cluster.logs,
             web.get("/metrics").text, web.get("/stats/requests").text]
    assert [text for text in shown if MARK in text] == []
    # A worker that joins now knows nothing of earlier runs, so nothing of them may shape a name.
    assert finish() == [f"/{TOKEN}"]
