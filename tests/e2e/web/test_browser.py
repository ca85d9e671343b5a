"""The report in headless Chromium."""

import json

import pytest
from selenium.webdriver.common.keys import Keys

from harness.browser import MARKUP, MARKUP_SCENARIO
from harness.stream_servers import WebSocketServer


def test_a_report_says_first_that_its_run_was_cut_short(browser, throng, target, tmp_path):
    process = throng.start_run(MARKUP_SCENARIO.replace("false", "true"), "-H", target.url,
                               "-t", "10m", "--html", "report.html")
    target.wait_for(2)
    process.interrupt()
    summary = process.wait().summary
    browser.open((tmp_path / "report.html").as_uri())
    browser.wait_for_text("#verdict h2", "Cut short")
    assert browser.text("#verdict li") == summary["ended_early"]
    assert browser.table("Checks") == [
        {"Check": MARKUP, "Passed": str(target.count // 2), "Failed": "0"}]
    assert browser.complaints() == []


@pytest.fixture
def summary(run, target):
    target.route("/slow", delay=0.05)
    return run("""
        local throng = require "throng"
        throng.user { name = "reader", tasks = { { name = "read", run = function(u)
          u:get("/slow")
          u:get("/fast", { name = "/fast/" .. u.iteration })
        end } } }
    """, "-H", target.url, "--iterations", 30, "--threshold", "p95 < 1m").summary


def open_report(browser, throng, summary):
    throng.write("saved.json", json.dumps(summary).encode())
    assert throng("report", "saved.json").code == 0
    browser.open((throng.directory / "saved.html").as_uri())


def test_the_report_sorts_filters_and_fits_by_keyboard_on_a_phone(browser, throng, summary):
    browser.driver.set_window_size(400, 800)
    open_report(browser, throng, summary)
    assert browser.text("#verdict").startswith("Passed")
    assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")

    *rows, total = browser.table("Requests")
    for rank in "p50", "p90", "max":
        shown = float(total[rank].removesuffix(" ms").replace(",", ""))
        assert shown == pytest.approx(summary["total"]["latency_ms"][rank], rel=0.005)
    assert len(rows) == 25
    browser.find('[aria-label="Requests"] .more').send_keys(Keys.ENTER)
    assert len(browser.table("Requests")) == 32
    browser.find('[aria-label="Requests"] th:nth-child(3) button').send_keys(Keys.ENTER)
    assert browser.table("Requests")[0]["Name"] == "/slow"
    browser.find('[aria-label="Requests"] input').send_keys("FAST/30")
    assert [row["Name"] for row in browser.table("Requests")] == ["/fast/30", "Total"]
    for _ in range(5):
        browser.find('[aria-label="Requests"] select').send_keys(Keys.DOWN)
    assert browser.table("Requests")[-1]["Status codes"] == "200 × 60"

    browser.find('[aria-label="Latency"] .plot').send_keys(Keys.HOME)
    assert browser.text('[aria-label="Latency"] .place').endswith("0:01")
    light = browser.find("body").value_of_css_property("background-color")
    browser.find("#theme").send_keys(Keys.ENTER)
    assert browser.find("body").value_of_css_property("background-color") != light
    assert browser.complaints() == []


def test_a_summary_that_is_unfinished_or_bare_still_draws(browser, throng, summary):
    open_report(browser, throng, summary | {"complete": False, "series": []})
    assert browser.text("#verdict").startswith("Unfinished")
    required = "format complete verdict reasons duration_s total requests users iterations".split()
    open_report(browser, throng, {key: summary[key] for key in required})
    assert browser.text("#diagnosis h2") == "Cannot tell"
    assert browser.complaints() == []


def test_the_report_shows_streams_and_gauges(browser, throng):
    with WebSocketServer(lambda socket: socket.send("hello")) as server:
        throng.run("""
            local throng = require "throng"
            throng.user { name = "a", tasks = { { name = "t", run = function(u)
              throng.gauge("<b>depth"):set(#u:websocket("/room"):receive().data)
            end } } }
            throng.group { name = "all", classes = { "a" }, users = 1, loops = 3 }
        """, "-H", server.url, "--html", "report.html")
    browser.open((throng.directory / "report.html").as_uri())
    (stream,) = browser.table("Streams")
    assert (stream["Opened"], stream["Received"], stream["Close codes"]) == ("3", "3", "1000 × 3")
    assert len(browser.table("Stream times")) == 3
    assert browser.table("Gauges")[0]["Last"] == "5"
    assert browser.find('[aria-label="<b>depth"] canvas').is_displayed()
    assert browser.complaints() == []
