"""The dashboard in headless Chromium."""

import json
import re
import textwrap

import pytest
from selenium.webdriver.common.keys import Keys

from harness import wait_until
from harness.browser import MARKUP, MARKUP_SCENARIO
from harness.process import read_fixture
from harness.web_client import WebClient


def assert_shows_results_as_text(browser, count):
    rows = browser.table("Requests")
    assert [row["Name"] for row in rows] == ["/page", r"/user/<id>\n\xff", "Total"]
    assert rows[-1]["Count"] == f"{count:,}"
    assert MARKUP in browser.table("Errors")[0]["Message"]
    assert browser.evaluate("document.images.length") == 0
    assert browser.complaints() == []


def test_a_hosts_row_opens_to_show_its_workers(browser, cluster, target, tmp_path):
    def check(title):
        wait_until(lambda: len(browser.table(title)) == 2, "two rows")
        assert [(row["Host"], row["Workers"]) for row in browser.table(title)] == [
            ("<b>", "1"), ("lab", "2")]
        browser.find(f'[aria-label="{title}"] tr:nth-child(2) td button').click()
        assert [row["Host"][:4] for row in browser.table(title)] == ["<b>", "lab", "lab-", "lab-"]

    cluster.start_master(MARKUP_SCENARIO, "-H", target.url, "--html", "report.html", web=True)
    cluster.add_worker("--machine", "lab", "--processes", 2)
    cluster.add_worker("--machine", "<b>")
    cluster.wait_for_workers(3)
    browser.open(WebClient(cluster).link)
    check("Workers")
    cluster.ctl("start", "--iterations", 3, "--wait", check=False)
    browser.open((tmp_path / "report.html").as_uri())
    check("Workers at their peak")
    assert browser.complaints() == []


def test_a_run_is_started_resized_stopped_and_reported(browser, cluster, target, tmp_path):
    cluster.start_master(MARKUP_SCENARIO, web=True)
    browser.open(WebClient(cluster).link)
    browser.wait_for_text("#empty", "Waiting for workers")
    assert not browser.find("#start").is_enabled()
    cluster.add_worker()
    browser.wait_for_text("#empty", "Ready to start")

    browser.type("host", target.url)
    browser.type("users", "many", Keys.ENTER)
    browser.wait_for_text("#refusal", "many")
    assert ["400" in complaint for complaint in browser.complaints()] == [True]

    browser.type("spawn_rate", "100")
    browser.type("users", "2", Keys.ENTER)
    browser.wait_for_text("#context", "2 users")
    browser.type("users", "5", Keys.ENTER)
    browser.wait_for_text('[aria-label="Users"] .legend', "Running\n5")
    assert cluster.status()["users"] == 5
    assert browser.text("#refusal") == ""
    assert browser.text("#verdict h2") == "Failing so far"

    browser.find("#stop").click()
    browser.wait_for_text("#verdict", "Failed")
    assert_shows_results_as_text(browser, target.count)

    browser.find("#download").click()
    report = tmp_path / "throng-report.html"
    wait_until(report.exists, "the download")
    cluster.ctl("quit")
    browser.wait_for_text("#state", "Disconnected")
    assert "does not answer" in browser.text("#offline")

    browser.open(report.as_uri())
    assert all("api/status" in complaint for complaint in browser.complaints())
    assert browser.text("main section").startswith("Failed")
    assert_shows_results_as_text(browser, target.count)
    assert browser.evaluate("performance.getEntriesByType('resource')") == []


def test_the_token_leaves_the_address_yet_only_its_own_origin_can_use_it(browser, cluster, target):
    web = WebClient(cluster.start(MARKUP_SCENARIO, "-H", target.url, web=True))
    browser.open(web.url)
    browser.type("token", "a guess", Keys.ENTER)
    browser.wait_for_text("#wrong", "not this master's")
    browser.type("token", web.token, Keys.ENTER)
    browser.wait_for_text("#state", "Ready")
    assert browser.driver.current_url == f"{web.url}/"
    browser.driver.refresh()
    browser.wait_for_text("#state", "Ready")

    web.command("start")
    target.route("/other", headers={"Content-Type": "text/html"},
                 body=f'<img src="{web.url}/stop"><iframe src="{web.url}/stop"></iframe>')
    browser.open(f"{target.url}/other")
    assert web.status()["state"] in ("hatching", "running")


READER = """
    local throng = require "throng"
    throng.user { name = "reader", wait = 0.05, tasks = { { name = "read", run = function(u)
      u:get("/page")
    end } } }
"""


def open_dashboard(browser, cluster, *options, scenario=READER, workers=1):
    web = WebClient(cluster.start(scenario, "--ramp-up", 0, *options, workers=workers, web=True))
    browser.open(web.link)
    browser.wait_for_text("#empty", "Ready to start")
    return web


def value(browser, name):
    return browser.find(f"[name={name}]").get_property("value")


def choose(browser, name, choice):
    browser.find(f'[name={name}] [value="{choice}"]').click()


def polls(browser):
    """The paths that the page has asked for since the last call."""
    return browser.evaluate("[performance.getEntriesByType('resource').map(entry => "
                            "entry.name.split('/api/')[1]), performance.clearResourceTimings()][0]")


def test_the_form_follows_the_run_and_sends_only_changes(browser, cluster, target):
    web = open_dashboard(browser, cluster)
    browser.type("host", "http://127.0.0.1:1")
    browser.type("users", "9")
    web.command("start", host=target.url, users=2, label="by=ctl")
    wait_until(lambda: value(browser, "host") == target.url, "the run's host")
    assert value(browser, "users") == "2" and not browser.find("#start").is_enabled()

    browser.type("spawn_rate", "50")
    web.command("start", users=3)
    browser.find("[name=spawn_rate]").send_keys(Keys.ENTER)
    wait_until(lambda: web.get("/api/stats").json()["settings"]["spawn_rate"] == 50, "the change")
    wait_until(lambda: value(browser, "users") == "3", "the other's change")
    summary = web.get("/api/stats").json()
    assert [event["message"] for event in summary["events"] if event["kind"] == "resize"] == [
        "main: 3 users"]

    browser.find("#stop").click()
    browser.wait_for_text("#start", "Start")
    wait_until(browser.find("#start").is_enabled, "the run's end")
    browser.find("#start").click()
    browser.wait_for_text("#start", "Update")
    again = web.get("/api/stats").json()
    assert again["run_id"] != summary["run_id"]
    assert (again["settings"], again["labels"]) == (summary["settings"], {"by": "ctl"})


def test_a_host_with_a_password_is_known_only_to_the_page_that_gave_it(browser, cluster, target):
    web = open_dashboard(browser, cluster)
    host = target.url.replace("//", "//ann:open-sesame@")
    browser.type("host", host, Keys.ENTER)
    browser.wait_for_text("#start", "Update")
    wait_until(lambda: value(browser, "host") == host, "the host as it was typed")
    assert "open-sesame" not in web.get("/api/view").text


def test_an_update_that_comes_too_late_starts_no_run(browser, cluster, target):
    web = open_dashboard(browser, cluster, "-H", target.url)
    run = web.command("start", users=1)["run"]["id"]
    browser.wait_for_text("#start", "Update")
    browser.type("users", "4")
    web.command("start", run_time="1ms")
    browser.wait_for_text("#state", "Stopped")
    browser.find("[name=users]").send_keys(Keys.ENTER)
    browser.wait_for_text("#refusal", "The run has ended")
    assert (web.status()["state"], web.status()["run"]["id"]) == ("stopped", run)
    assert browser.text("#verdict h2") == "Passed"

    browser.type("run_time", "1h", Keys.ENTER)
    wait_until(lambda: web.status()["run"]["options"]["users"] == ["4"], "a new run")
    for meant, cause in (run, "the run has ended"), ("new", "another run has begun"):
        answer = web.request("POST", "/api/start", json.dumps({"users": 7, "run": meant}))
        assert answer.status == 400 and cause in answer.json()["error"]


def test_the_scenario_the_group_and_the_teardown_can_be_chosen(browser, cluster, target, throng):
    throng.write("other.lua", textwrap.dedent(READER) + textwrap.dedent("""
        throng.group { name = "few", classes = { "reader" }, users = 1 }
        throng.group { name = "many", classes = { "reader" }, users = 2 }
        throng.group { name = "last", phase = "teardown", classes = { "reader" }, duration = "1h" }
    """))
    web = open_dashboard(browser, cluster, "-H", target.url)
    assert not browser.find("[name=source]").is_displayed()
    cluster.ctl("start", "other.lua", "--group", "few", "-u", 1)
    browser.wait_for_text("#scenario", "other.lua")
    choose(browser, "group", "many")
    assert browser.find("[name=users]").get_attribute("placeholder") == "2"
    browser.type("users", "4", Keys.ENTER)
    web.wait_for_users(5)
    assert [group["load"] for group in web.status()["run"]["groups"]] == [1, 4]

    web.command("start", group="few", run_time="1ms")
    browser.wait_for_text("#state", "Teardown")
    assert browser.text("#stop") == "Stop teardown"
    browser.find("#stop").click()
    browser.wait_for_text("#state", "Stopped")

    assert value(browser, "source") == "sent"
    browser.type("run_time", "1h", Keys.ENTER)
    browser.wait_for_text("#start", "Update")
    assert web.status()["scenario"] == "other.lua"
    web.command("start", group="few", run_time="1ms")
    wait_until(lambda: web.status()["run"]["phase"] == "teardown", "the teardown")
    web.command("stop?teardown")
    browser.wait_for_text("#state", "Stopped")
    choose(browser, "source", "own")
    assert not browser.find("[name=group]").is_displayed()
    browser.find("#start").click()
    wait_until(lambda: web.status()["scenario"] == "scenario.lua", "the master's own scenario")


def test_the_verdict_so_far_is_on_the_first_screen(browser, cluster, target):
    web = open_dashboard(browser, cluster, "-H", target.url, "--heartbeat-timeout", 2, workers=2)
    web.command("start", users=2)
    browser.wait_for_text("#verdict.good h2", "Passing so far")
    cluster.workers[0].kill()
    browser.wait_for_text("#verdict.warn h2", "Invalid so far")
    assert "lost" in browser.text("#verdict")
    assert browser.evaluate("verdict.getBoundingClientRect().bottom < innerHeight / 2")


def test_a_refusal_names_its_field_and_goes_with_its_cause(browser, cluster, target):
    web = open_dashboard(browser, cluster)
    browser.find("#start").click()
    browser.wait_for_text("#refusal", "“Host”")
    assert "-H" not in browser.text("#refusal")
    assert browser.find("[aria-invalid=true]").get_attribute("name") == "host"
    browser.type("host", target.url)
    assert browser.text("#refusal") == ""
    assert browser.evaluate("document.querySelector('[aria-invalid=true]')") is None

    browser.type("spawn_rate", "--rate", Keys.ENTER)
    browser.wait_for_text("#refusal", 'Spawn rate: "--rate"')
    web.command("start", host=target.url)
    wait_until(lambda: browser.text("#refusal") == "", "the banner to go")


def test_a_row_is_followed_live_and_a_finished_run_is_fetched_once(browser, cluster, target):
    web = open_dashboard(browser, cluster, "-H", target.url)
    web.command("start")
    wait_until(lambda: browser.text('[aria-label="Requests"] tbody .link'), "a row")
    browser.find('[aria-label="Requests"] tbody .link').send_keys(Keys.ENTER)
    wait_until(lambda: browser.text('#detail [aria-label="Latency"] .place'), "the row's chart")
    asked = polls(browser)
    assert "request?method=GET&name=%2Fpage" in asked
    assert not [path for path in asked if path in ("stats", "view") or "stats?run" in path]

    web.command("stop")
    browser.wait_for_text("#state", "Stopped")
    asked = []
    wait_until(lambda: asked.extend(polls(browser)) or asked[-2:] == ["status"] * 2, "quiet polls")
    assert browser.complaints() == []


def test_the_history_opens_compares_and_charts_runs(browser, cluster, target, throng, tmp_path):
    web = open_dashboard(browser, cluster, "-H", target.url, scenario=MARKUP_SCENARIO)
    browser.find("#to-history").click()
    browser.wait_for_text("#history-empty", "No runs yet")
    damaged = throng.state / "throng/runs/1/summary.json"
    damaged.parent.mkdir()
    damaged.write_text("{<img>")
    for iterations in 1, 2, 3:
        web.command("start", iterations=iterations, label=[f"build={iterations}", f"x={MARKUP}"])
        web.get("/api/result")

    wait_until(lambda: [row["Requests"] for row in browser.table("Runs")] == ["6", "4", "2"])
    assert browser.table("Runs")[0]["Labels"] == f"build=3x={MARKUP}"
    assert str(damaged) in browser.text("#history-notes")
    runs = web.get("/api/runs").json()["runs"]
    browser.find('[aria-label="p95 latency by run"] .plot').send_keys(Keys.HOME)
    assert "build=1" in browser.text('[aria-label="p95 latency by run"] .place')
    shown = browser.text('[aria-label="p95 latency by run"] .legend b')
    assert float(shown.removesuffix(" ms")) == pytest.approx(
        runs[2]["total"]["latency_ms"]["p95"], rel=0.005)

    browser.find("#history-filter").send_keys("BUILD=2")
    browser.find('[aria-label="Runs"] td.name').click()
    browser.wait_for_text("#heading", f"run {runs[1]['run_id']}")
    browser.driver.refresh()
    browser.wait_for_text("#verdict", "Failed")
    assert all("401" in complaint for complaint in browser.complaints())
    assert_shows_results_as_text(browser, 4)
    browser.find("#heading-tools button").click()
    wait_until((tmp_path / f"throng-report-{runs[1]['run_id']}.html").exists, "the download")

    browser.find(".back").click()
    wait_until(lambda: len(browser.table("Runs")) == 3, "the list")
    for row in 1, 3:
        browser.find(f'[aria-label="Runs"] tr:nth-child({row}) td input').click()
    browser.find("#compare").click()
    browser.wait_for_text("#comparison .sides", f"build=1, x={MARKUP}")
    assert re.findall(r"run (\d+)", browser.text("#comparison .sides")) == [
        str(runs[index]["run_id"]) for index in (2, 0)]
    assert r"/user/<id>\n\xff" in browser.text("#comparison table")
    assert browser.evaluate("document.images.length") == 0
    assert browser.complaints() == []

    browser.evaluate("location.hash = '#runs/1'")
    browser.wait_for_text("#page-failure", "damaged")
    browser.find("#to-live").click()
    wait_until(lambda: browser.table("Requests")[-1]["Count"] == "6", "the last run")


def test_a_search_is_kept_apart_from_the_other_runs_of_its_scenario(browser, cluster, throng):
    search = read_fixture("summary-search.json")
    plain = {**search, "capacity": None}
    for id, summary in enumerate([plain, search, plain], 1):
        folder = throng.state / f"throng/runs/{id}"
        folder.mkdir(parents=True)
        (folder / "summary.json").write_text(json.dumps(summary))
    open_dashboard(browser, cluster)
    browser.find("#to-history").click()
    browser.wait_for_text("#history-charted", "Across 2 runs")
    loads = ["2 users", "holds 1 user", "2 users"]
    assert [row["Load"] for row in browser.table("Runs")] == loads
    assert re.findall(r"(?:holds )?\d users?", cluster.ctl("runs").stdout) == loads
    browser.evaluate("location.hash = '#runs/3'")
    browser.wait_for_text("#heading-tools a", "Compare with the previous")
    assert browser.find("#heading-tools a").get_attribute("hash") == "#compare/1/3"


def test_the_form_starts_a_search_with_labels(browser, cluster, target):
    web = open_dashboard(browser, cluster, "-H", target.url)
    choose(browser, "find", "rate")
    assert not browser.find("[name=users]").is_displayed()
    browser.type("label", "build=7, note=two words")
    browser.type("threshold", "p95 < 1m; failure_rate < 1%", Keys.ENTER)
    browser.wait_for_text("#refusal", "“Most to try”")
    assert browser.find("[aria-invalid=true]").get_attribute("name") == "max"
    browser.type("trial", "5s")
    browser.type("max", "20", Keys.ENTER)
    browser.wait_for_text("#start", "Update")
    summary = web.get("/api/stats").json()
    assert [summary["capacity"][key] for key in ("of", "max", "trial_s")] == ["rate", 20, 5]
    assert summary["labels"] == {"build": "7", "note": "two words"}
    assert len(summary["thresholds"]) == 2
