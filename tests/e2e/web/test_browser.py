"""The report, and the view of a run that the dashboard shares with it, in headless Chromium."""

import json
import threading
import time
from datetime import datetime, timedelta

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys

from harness import wait_until
from harness.browser import MARKUP, MARKUP_SCENARIO
from harness.process import read_fixture
from harness.report_page import painted_spans, pdf_first_page, pdf_lines, print_to_pdf
from harness.stream_servers import WebSocketServer
from harness.target import Reply
from harness.web_client import WebClient

REQUESTS = '[aria-label="Requests"]'
ANSWERS = "#verdict", "#diagnosis", "#applied", "#slowest", "#commonest", "#changed"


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
    labels = {"build": "<b>1.4", "commit": "f" * 200}
    open_report(browser, throng, summary | {"labels": labels})
    assert browser.text("#verdict").startswith("Passed")
    assert browser.text("header.bar .chip") == "build=<b>1.4"
    assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")

    *rows, total = browser.table("Requests")
    for rank in "p50", "p90", "max":
        shown = float(total[rank].removesuffix(" ms").replace(",", ""))
        assert shown == pytest.approx(summary["total"]["latency_ms"][rank], rel=0.005)
    assert len(rows) == 25
    browser.find(f'{REQUESTS} .more').send_keys(Keys.ENTER)
    assert len(browser.table("Requests")) == 32
    browser.find(f'{REQUESTS} th:nth-child(3) button').send_keys(Keys.ENTER)
    assert browser.table("Requests")[0]["Name"] == "/slow"
    browser.find(f'{REQUESTS} input').send_keys("FAST/30")
    assert [row["Name"] for row in browser.table("Requests")] == ["/fast/30", "Total"]
    for _ in range(5):
        browser.find(f'{REQUESTS} select').send_keys(Keys.DOWN)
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
        summary = throng.run("""
            local throng = require "throng"
            throng.user { name = "a", tasks = { { name = "t", run = function(u)
              throng.gauge("<b>depth"):set(#u:websocket("/room"):receive().data)
            end } } }
            throng.group { name = "all", classes = { "a" }, users = 1, loops = 3 }
        """, "-H", server.url, "--html", "report.html").summary
    browser.open((throng.directory / "report.html").as_uri())
    (stream,) = browser.table("Streams")
    assert (stream["Opened"], stream["Received"], stream["Close codes"]) == ("3", "3", "1000 × 3")
    assert len(browser.table("Stream times")) == 3
    assert browser.table("Gauges")[0]["Last"] == "5"
    assert browser.find('[aria-label="<b>depth"] canvas').is_displayed()
    assert painted_spans(browser, '[aria-label="Time to a message: WS /room"]', "blue")
    click(browser, '[aria-label="Streams"] tbody tr')
    assert browser.text("#detail h2") == "WS /room"
    assert browser.text("#detail .tile").startswith("Opened\n3")
    assert painted_spans(browser, '#detail [aria-label="Time to a message"]', "blue")

    change = {"method": "WS", "name": "/room", "of": "gap", "time_s": 2, "until_s": 5,
              "from_ms": 10, "to_ms": 90, "text": "<b>"}
    summary["diagnosis"]["changes"] = [change, change | {"of": None, "until_s": None}]
    open_report(browser, throng, summary)
    assert browser.text("#changed p").startswith("Gap from 10 ms to 90 ms during 0:02–0:05")
    assert [row["Until"] for row in browser.table("Requests that changed")] == ["0:05", ""]
    click(browser, "#changed")
    assert browser.text("#detail .tile").startswith("Opened")
    assert browser.complaints() == []


def milliseconds(text):
    number, unit = text.replace(",", "").split()
    return float(number) * {"ms": 1, "s": 1000}[unit]


def click(browser, selector):
    """At the top of the window, column titles may lie over it."""
    browser.evaluate("arguments[0].scrollIntoView({block: 'center'})", browser.find(selector))
    browser.find(selector).click()


def press(browser, key):
    ActionChains(browser.driver).send_keys(key).perform()


def in_detail(title):
    return f'#detail [aria-label="{title}"]'


def assert_answers_fit_the_first_screen(browser, answers):
    assert browser.evaluate("innerHeight") <= 800
    for answer in answers:
        box = browser.find(answer).rect
        assert box["height"] > 0 and box["y"] + box["height"] <= browser.evaluate("innerHeight")


EVENTFUL = """
    local throng = require "throng"
    throng.user { name = "shopper", wait = throng.pacing(0.7), tasks = { function(u)
      u:transaction("visit", function() u:get("/search") u:post("/pay") u:get("/export") end)
    end } }
    throng.user { name = "idler", wait = 2, tasks = { function(u) u:get("/rare") end } }
    throng.group { name = "shop", classes = { "shopper" },
                   stages = { { users = 8, over = "1s" }, { users = 8, over = "13s" } } }
    throng.group { name = "idle", classes = { "idler" }, users = 1, duration = "13s" }
    throng.threshold { "failure_rate < 1%", window = "1s" }
"""


def run_with_incidents(run, target):
    """/search turns slow at 7 s, /pay fails around 3 s and 11 s, and scrapes fail in between."""
    def age():
        first = target.requests_to("/rare")[:1]
        return time.monotonic() - first[0].time if first else 0

    def metrics(_):
        return Reply(503 if 5 < age() < 9 else 200, "process_resident_memory_bytes 2e8\n")

    target.route("/search", lambda _: Reply(delay=0.25 if age() > 7 else 0.008))
    target.route("/export", delay=0.4)
    target.route("/pay", lambda _: Reply(503 if 2 < age() < 4 or 10 < age() < 12 else 200))
    target.route("/metrics", metrics)
    return run(EVENTFUL, "-H", target.url, "--monitor", f"{target.url}/metrics",
               "--html", "report.html")


def check_first_screen(browser, summary):
    assert_answers_fit_the_first_screen(browser, ANSWERS)
    assert browser.text("#verdict h2") == "Failed"
    assert browser.text("#diagnosis p") == summary["diagnosis"]["text"]
    assert browser.text("#applied h2") == "9 of 9 users"
    assert browser.text("#slowest h2") == "GET /export"
    assert browser.text("#commonest h2") == "HTTP 503"
    assert browser.text("#commonest p") == f"{summary['total']['failures']} times on POST /pay"
    assert browser.text("#changed h2") == "GET /search"
    changed_at = summary["diagnosis"]["changes"][0]["time_s"]
    assert 6 <= changed_at <= 9 and browser.text("#changed p").endswith(f"at 0:{changed_at:02.0f}")


def check_details(browser, target):
    browser.find("#changed button").send_keys(Keys.ENTER)
    assert browser.text("#detail h2") == "GET /search"
    latencies = []
    for keys in (Keys.HOME, Keys.RIGHT, Keys.RIGHT), (Keys.RIGHT,) * 8:
        browser.find(f"{in_detail('Latency')} .plot").send_keys(*keys)
        latencies.append(milliseconds(browser.text(f"{in_detail('Latency')} .legend b")))
    assert latencies[0] < 250 * 0.99 <= latencies[1]
    assert browser.text(in_detail("Errors")) == ""
    press(browser, Keys.ESCAPE)
    assert browser.evaluate("document.activeElement.textContent") == "GET /search"

    click(browser, "#commonest")
    assert browser.text("#detail .tile b") == str(len(target.requests_to("/pay")))
    assert "HTTP 503" in browser.text(in_detail("Errors"))
    assert "/pay" in browser.text(in_detail("Examples of failed requests"))
    assert painted_spans(browser, in_detail("Latency distribution"), "bad")
    click(browser, "#detail header button")

    for table, name in ("Transactions", "visit"), ("Groups", "shop"):
        click(browser, f'[aria-label="{table}"] tbody tr')
        assert browser.text("#detail h2") == name
        assert "Latency distribution" in browser.text("#detail")
        press(browser, Keys.ESCAPE)


def check_sparse_points(browser, target):
    click(browser, f"{REQUESTS} tbody tr:nth-child(3)")
    assert browser.text("#detail h2") == "GET /rare"
    points = painted_spans(browser, in_detail("Latency"), "violet")
    assert len(points) == len(target.requests_to("/rare")) >= 6
    press(browser, Keys.ESCAPE)


def check_marks(browser, summary):
    length = sum(point["width_s"] for point in summary["series"])
    missed = [edge for span in summary["thresholds"][0]["missed"]
              for edge in (span["time_s"], span["time_s"] + span["width_s"])]
    assert len(missed) == 4
    memory = '[aria-label^="Memory: "]'
    for chart in '[aria-label="Latency"]', '[aria-label="Latency of GET /search"]':
        bands = painted_spans(browser, chart, "bad", band=True)
        for second in range(int(length)):
            middle = second + 0.5
            assert any(start < middle / length < end for start, end in bands) == (
                missed[0] < middle < missed[1] or missed[2] < middle < missed[3])
    (_, before_gap), (after_gap, _) = painted_spans(browser, memory, "teal")
    assert before_gap < 7.5 / length < after_gap
    assert browser.text(".marks").split("\n") == ["Threshold missed", "Stage", "Request changed"]

    assert [stage["Load"] for stage in browser.table("Stages")] == ["0 → 8 users", "8 users"]
    assert browser.table("Stages")[1]["Memory"] == "200 MB"
    click(browser, '[aria-label="Stages"] tbody tr')
    assert painted_spans(browser, '[aria-label="Latency"]', "bad", band=True) == []
    click(browser, ".time-bar > button")

    plot = browser.find('[aria-label="Users"] .u-over')
    browser.evaluate("arguments[0].scrollIntoView()", plot)
    ActionChains(browser.driver).drag_and_drop_by_offset(plot, 200, 0).perform()
    assert all(start > 0.2 for start, _ in
               painted_spans(browser, '[aria-label="Latency"]', "bad", band=True))
    assert len(painted_spans(browser, memory, "teal")) == 1
    ActionChains(browser.driver).double_click(plot).perform()
    assert len(painted_spans(browser, memory, "teal")) == 2


def check_clocks(browser, summary):
    examples = sorted(summary["examples"]["failed"], key=lambda example: example["time_s"])
    rows = browser.table("Examples of failed requests")
    assert {(row["Method"], row["Name"]) for row in rows} == {("POST", "/pay")}
    assert rows[0]["Started"] < "0:05" and rows[-1]["Started"] > "0:09"
    assert browser.table("Errors")[0]["First"] < "0:05"

    click(browser, ".switch button:last-child")
    shown = datetime.strptime(browser.table("Examples of failed requests")[0]["Started"][-12:],
                              "%H:%M:%S.%f")
    actual = datetime.strptime(examples[0]["time"][11:], "%H:%M:%S.%fZ")
    assert abs(shown - actual) <= timedelta(milliseconds=1)
    assert browser.table("Errors")[0]["Last"].endswith(summary["errors"][0]["last_seen"][11:19])
    browser.find('[aria-label="Latency"] .plot').send_keys(Keys.HOME)
    second = datetime.fromisoformat(summary["started_at"]) + timedelta(seconds=1)
    assert browser.text('[aria-label="Latency"] .place').endswith(f"{second:%H:%M:%S}")


def test_the_report_says_which_request_and_when(browser, run, target, tmp_path):
    summary = run_with_incidents(run, target).summary
    browser.driver.set_window_size(1280, 800)
    browser.open((tmp_path / "report.html").as_uri())
    check_first_screen(browser, summary)
    check_details(browser, target)
    check_sparse_points(browser, target)
    check_marks(browser, summary)
    check_clocks(browser, summary)
    assert browser.complaints() == []


def test_a_thousand_names_can_be_sorted_filtered_and_read(browser, run, target, tmp_path):
    target.route("/bad", status=500)
    run("""
        local throng = require "throng"
        throng.user { name = "reader", tasks = { function(u)
          for i = 1, 999 do u:get(i % 400 == 0 and "/bad" or "/", { name = "/x/" .. i }) end
          u:post("/", { name = "/x/7" })
        end } }
    """, "-H", target.url, "--iterations", 1, "--html", "report.html",
        "--threshold", "count > 0", "--threshold", "count > 0, request=/x/7",
        "--threshold", "count > 0, request=/x/1*")
    browser.open((tmp_path / "report.html").as_uri())

    def names():
        return [row["Name"] for row in browser.table("Requests")[:-1]]

    click(browser, '[aria-label="Thresholds"] th:nth-child(3) button')
    assert [row["Measured"] for row in browser.table("Thresholds")] == ["1,000", "111", "2"]

    click(browser, f"{REQUESTS} th:last-child button")
    slowest_first = [name for name in names() if name not in ("/x/400", "/x/800")]
    browser.find(f"{REQUESTS} select").send_keys(Keys.DOWN)
    assert names()[:20] == slowest_first[:20]
    browser.find(f"{REQUESTS} select").send_keys(Keys.DOWN)
    assert sorted(names()) == ["/x/400", "/x/800"]
    browser.find(f"{REQUESTS} select").send_keys(Keys.HOME)
    assert browser.text(f"{REQUESTS} th[aria-sort]") == "max"

    browser.find(f"{REQUESTS} .more").send_keys(Keys.ENTER)

    def shows_its_head_far_down():
        browser.evaluate("arguments[0].scrollIntoView({block: 'end'})",
                         browser.find(f"{REQUESTS} tbody tr:nth-child(600)"))
        return browser.evaluate("(({x, y}) => document.elementFromPoint(x + 2, y + 2))"
                                "(arguments[0].getBoundingClientRect()) === arguments[0]",
                                browser.find(f"{REQUESTS} th button"))

    for width in 1280, 700:
        browser.driver.set_window_size(width, 800)
        # The page is laid out again some time after the window has its size.
        wait_until(lambda: browser.evaluate("innerWidth") <= width and shows_its_head_far_down())
    browser.find(f"{REQUESTS} input").send_keys("post /x")
    assert names() == ["/x/7"]
    assert browser.complaints() == []


def test_a_printed_report_has_every_row_and_column_in_light_colours(browser, throng, summary):
    open_report(browser, throng, summary)
    browser.evaluate("localStorage.setItem('throng-theme', 'dark')")
    browser.driver.refresh()
    browser.evaluate("localStorage.clear()")
    for paper in "A4", "Letter":
        pdf = throng.directory / f"{paper}.pdf"
        print_to_pdf(browser, pdf, paper)
        lines = pdf_lines(pdf)
        for row in summary["requests"]:
            words, *other_views = [line for line in lines if line[:2] == ["GET", row["name"]]]
            p99, _, longest = (milliseconds(" ".join(words[i:][:2])) for i in (-6, -4, -2))
            assert p99 == pytest.approx(row["latency_ms"]["p99"], rel=0.01)
            assert longest == pytest.approx(row["latency_ms"]["max"], rel=0.01)
            assert any("200" in view for view in other_views)

        page = pdf_first_page(pdf)
        pixels = [pixel for row in page for pixel in row]
        assert sum(min(pixel) > 220 for pixel in pixels) > 0.85 * len(pixels)
        assert any(max(pixel) < 70 for pixel in pixels)
        # The last point of the p99 line is at the right end of the right-hand chart.
        assert any(red > green + 60 < blue for row in page
                   for red, green, blue in row[int(0.75 * len(row)):])
    assert browser.evaluate("document.documentElement.dataset.theme") == "dark"
    assert len(browser.table("Requests")) == 26
    assert browser.complaints() == []


def test_the_applied_load_of_a_rate_counts_its_dropped_arrivals(browser, run, target, tmp_path):
    target.route("/", delay=0.2)
    summary = run("""
        local throng = require "throng"
        throng.user { name = "a", tasks = { function(u) u:get("/") end } }
    """, "-H", target.url, "--rate", 20, "-u", 1, "-t", "1s", "--html", "report.html").summary
    dropped = summary["iterations"]["dropped"]
    browser.open((tmp_path / "report.html").as_uri())
    assert dropped > 0
    assert browser.text("#applied h2") == f"{target.count} of {target.count + dropped} arrivals"
    click(browser, "#applied")
    assert browser.evaluate("document.activeElement.ariaLabel") == "Arrivals a second"


def test_a_summary_of_the_first_release_draws(browser, throng):
    summary = read_fixture("summary-format-1.json")
    open_report(browser, throng, summary)
    assert_answers_fit_the_first_screen(browser, ANSWERS[:-1])
    assert browser.table("Thresholds")[1]["Windows missed"] == "0:02–0:04"
    assert painted_spans(browser, '[aria-label="Latency"]', "bad", band=True)
    click(browser, "#commonest")
    assert "no time series" in browser.text("#detail .note")
    assert "HTTP 404" in browser.text(in_detail("Errors"))
    assert painted_spans(browser, in_detail("Latency distribution"), "bad")
    assert not {"NaN", "undefined", "null"} & set(browser.text("main").split())
    assert browser.complaints() == []


def test_a_live_run_has_its_verdict_on_top_and_its_rows_open(browser, cluster, target):
    cluster.start("""
        local throng = require "throng"
        throng.user { name = "a", wait = 0.1, tasks = { function(u)
          u:transaction("<b>", function()
            if u:get("/page", { name = "/a b&c=<d>" }).body == "raise" then error("<i>broken") end
          end)
        end } }
    """, "-H", target.url, web=True)
    browser.driver.set_window_size(1280, 800)
    browser.open(WebClient(cluster).link)
    released = threading.Event()
    target.route("/page", lambda _: released.wait(60) and Reply())
    cluster.ctl("start", "-u", 2)
    browser.wait_for_text("#verdict h2", "No verdict yet")
    released.set()
    browser.wait_for_text("#verdict h2", "Passing so far")
    browser.wait_for_text("#slowest h2", "GET /a b&c=<d>")
    openers = {"Requests": "#slowest", "Transactions": '[aria-label="Transactions"] td'}
    for chart, opener in openers.items():
        click(browser, opener)
        browser.wait_for_text(f"{in_detail(f'{chart} a second')} .legend", "Failed\n0")
        press(browser, Keys.ESCAPE)

    click(browser, "#slowest")
    count = browser.text("#detail .tile b")
    target.route("/page", body="raise")
    wait_until(lambda: browser.text("#detail .tile b") != count, "the open row to follow the run")
    press(browser, Keys.ESCAPE)
    browser.wait_for_text("#verdict h2", "Invalid so far")
    browser.wait_for_text("#commonest h2", "<i>broken")
    assert_answers_fit_the_first_screen(browser, ANSWERS[:-1])
    assert browser.complaints() == []


def test_a_lost_worker_is_marked_where_it_fell_silent(browser, throng):
    summary = read_fixture("summary-format-1.json")
    points = summary["series"]
    for point in points:
        lost = point["time_s"] >= 1
        point.update(workers=1 if lost else 2, users=2 if lost else 4, intended_users=4)
    end = points[-1]["time_s"] + points[-1]["width_s"]
    summary["events"] = [{"time_s": end + 5, "kind": kind, "worker": "a", "message": kind}
                         for kind in ("lost", "returned")]
    open_report(browser, throng, summary)
    assert browser.text("#applied p").startswith("Only 2 of 4 ran when a worker was lost.")
    assert browser.text(".marks").split("\n") == ["Threshold missed", "Worker lost"]
    (mark,) = painted_spans(browser, '[aria-label="Users"]', "bad")
    assert mark[0] < 1 / end < mark[1]


def test_a_search_shows_its_sentence_trials_and_limit(browser, throng):
    """A real search on a busy machine ends at the generator, with no trial that missed."""
    summary = read_fixture("summary-search.json")
    capacity = summary["capacity"]
    capacity["trials"] *= 10
    browser.driver.set_window_size(1280, 800)
    open_report(browser, throng, summary)
    assert_answers_fit_the_first_screen(browser, ("#capacity", *ANSWERS[:-1]))
    assert browser.text("#capacity h2") == "Holds 1 user"
    assert browser.text("#capacity p").lower() == capacity["text"].lower()
    rows = browser.table("Trials")
    assert [(row["Kind"], row["Result"] == "held") for row in rows] == [
        (trial["kind"], bool(trial["passed"])) for trial in capacity["trials"]]
    assert rows[1]["Why"] == capacity["trials"][1]["reason"]
    chart = '[aria-label="Latency against delivered load"]'
    assert browser.text(f"{chart} h2").startswith("p90")
    assert browser.text(f"{chart} .legend").split()[:2] == ["Held", "Missed"]
    assert len(painted_spans(browser, chart, "bad")) > 50, "the limit's dashes"
    assert painted_spans(browser, '[aria-label="Users"]', "good"), "the bars of trials that held"
    click(browser, "#capacity")
    assert browser.evaluate("document.activeElement.ariaLabel") == "Trials"
    assert browser.complaints() == []
