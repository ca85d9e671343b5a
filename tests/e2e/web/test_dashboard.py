"""The dashboard in headless Chromium."""

from selenium.webdriver.common.keys import Keys

from harness import wait_until
from harness.browser import MARKUP, MARKUP_SCENARIO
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
    assert all("api/view" in complaint for complaint in browser.complaints())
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
