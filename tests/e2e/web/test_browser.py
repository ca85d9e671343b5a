"""The dashboard and the report in headless Chromium."""

import json

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from harness import wait_until
from harness.chromium import start_chromium
from harness.stream_servers import WebSocketServer
from harness.web_client import WebClient

MARKUP = '</script><!--<img src=x onerror="document.title=1">'
SCENARIO = r"""
    local throng = require "throng"
    throng.user { name = "<b>", wait = 0.05, tasks = { { name = "read", run = function(u)
      u:get("/page", { name = "/user/<id>\n\255" })
      u:get("/page"):check(false, [[%s]])
    end } } }
""" % MARKUP


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def open(self, url):
        self.driver.get(str(url))

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def evaluate(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def text(self, selector):
        """What shows of an element; nothing if it is hidden or missing."""
        return self.evaluate("[...document.querySelectorAll(arguments[0])]"
                             ".find(node => node.checkVisibility())?.innerText ?? ''", selector)

    def wait_for_text(self, selector, text):
        wait_until(lambda: text in self.text(selector), f"{text!r} in {selector}", interval=0.1)

    def type(self, name, *keys):
        field = self.find(f"[name={name}]")
        field.clear()
        field.send_keys(*keys)

    def table(self, title):
        """The rows below the head, each by its column titles."""
        head, *rows = self.evaluate(
            "[...document.querySelectorAll(arguments[0])]"
            ".map(row => [...row.cells].map(cell => cell.textContent))",
            f'[aria-label="{title}"] tr')
        return [dict(zip(head, row)) for row in rows]

    def complaints(self):
        """Script errors, policy violations and failed loads since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")]


@pytest.fixture(scope="module")
def chromium():
    with start_chromium() as driver:
        yield driver


@pytest.fixture
def browser(chromium, tmp_path):
    chromium.get("about:blank")
    chromium.get_log("browser")
    chromium.set_window_size(1280, 900)
    chromium.execute_cdp_cmd("Browser.setDownloadBehavior",
                             {"behavior": "allow", "downloadPath": str(tmp_path)})
    return Browser(chromium)


def assert_shows_results_as_text(browser, count):
    rows = browser.table("Requests")
    assert [row["Name"] for row in rows] == ["/page", r"/user/<id>\n\xff", "Total"]
    assert rows[-1]["Count"] == f"{count:,}"
    assert MARKUP in browser.table("Errors")[0]["Message"]
    assert browser.evaluate("document.images.length") == 0
    assert browser.complaints() == []


def test_a_report_says_first_that_its_run_was_cut_short(browser, throng, target, tmp_path):
    process = throng.start_run(SCENARIO.replace("false", "true"), "-H", target.url, "-t", "10m",
                               "--html", "report.html")
    target.wait_for(2)
    process.interrupt()
    summary = process.wait().summary
    browser.open((tmp_path / "report.html").as_uri())
    browser.wait_for_text("#verdict h2", "Cut short")
    assert browser.text("#verdict li") == summary["ended_early"]
    assert browser.table("Checks") == [
        {"Check": MARKUP, "Passed": str(target.count // 2), "Failed": "0"}]
    assert browser.complaints() == []


def test_a_hosts_row_opens_to_show_its_workers(browser, cluster, target, tmp_path):
    def check(title):
        wait_until(lambda: len(browser.table(title)) == 2, "two rows")
        assert [(row["Host"], row["Workers"]) for row in browser.table(title)] == [
            ("<b>", "1"), ("lab", "2")]
        browser.find(f'[aria-label="{title}"] tr:nth-child(2) td button').click()
        assert [row["Host"][:4] for row in browser.table(title)] == ["<b>", "lab", "lab-", "lab-"]

    cluster.start_master(SCENARIO, "-H", target.url, "--html", "report.html", web=True)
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
    cluster.start_master(SCENARIO, web=True)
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
    assert browser.text("#refusal") == browser.text("#verdict") == ""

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
    assert all("api/view" in complaint for complaint in browser.complaints())
    assert browser.text("main section").startswith("Failed")
    assert_shows_results_as_text(browser, target.count)
    assert browser.evaluate("performance.getEntriesByType('resource')") == []


def test_the_token_leaves_the_address_yet_only_its_own_origin_can_use_it(browser, cluster, target):
    web = WebClient(cluster.start(SCENARIO, "-H", target.url, web=True))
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


def test_the_report_says_which_side_is_the_limit(browser, throng, summary):
    def seconds(users, ms, **more):
        first = summary["series"][0]
        latency = first["latency_ms"] | {"mean": ms, "p50": ms}
        return [first | {"width_s": 1, "requests": 100, "users": users, "latency_ms": latency}
                | more] * 3

    def finding(points, saturated=False, open_model=False):
        workers = [summary["workers"][0] | {"saturated": saturated}]
        series = [point | {"time_s": time} for time, point in enumerate(points)]
        open_report(browser, throng,
                    summary | {"workers": workers, "series": series, "open_model": open_model})
        return browser.text("#diagnosis h2")

    assert finding(seconds(10, 100)) == "The target is the limit"
    assert finding(seconds(10, 100), saturated=True) == "The generator is the limit"
    assert finding(seconds(50, 90) + seconds(100, 100)) == "Neither side is the limit"
    assert finding(seconds(50, 10) + seconds(100, 100)) == "The target is the limit"
    assert finding(seconds(100, 100, failures=50)) == "Requests are failing"
    assert finding(seconds(10, 100), open_model=True) == "Neither side is the limit"
    assert finding(seconds(10, 100, dropped=5), open_model=True) == "The target is the limit"

    open_report(browser, throng, summary | {"complete": False, "series": []})
    assert browser.text("#verdict").startswith("Unfinished")
    required = "format complete verdict reasons duration_s total requests users iterations".split()
    open_report(browser, throng, {key: summary[key] for key in required})
    assert browser.text("#diagnosis h2") == "Too little to tell"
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
