"""A visit to Django's admin, recorded in Chromium, is replayed without an edit."""

import contextlib
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from selenium.webdriver.common.by import By

import harness
from harness import free_port, wait_until
from harness.chromium import start_chromium
from harness.importing import convert, replay
from harness.ports import accepts_connections
from harness.recordings import Recorder

PASSWORD = "correct horse"


class Site:
    def __init__(self, directory):
        self._database, port = directory / "site.db", free_port()
        self.url = f"http://127.0.0.1:{port}"
        with open(directory / "site.log", "w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-I", Path(harness.__file__).with_name("django_site.py"),
                 self._database, str(port)], stdout=log, stderr=log)
        self.wait = lambda: wait_until(lambda: accepts_connections(port), "Django to listen", 90)

    def notes_after(self, last_id):
        with contextlib.closing(sqlite3.connect(self._database)) as database:
            return database.execute("select id, title, times_published from note where id > ?",
                                    [last_id]).fetchall()


@pytest.fixture
def site(tmp_path):
    server = Site(tmp_path)
    yield server
    server.process.kill()
    server.process.wait()


def record_visit(site):
    with start_chromium(logs_network=True) as driver:
        recorder = Recorder(driver)

        def find(selector):
            return driver.find_element(By.CSS_SELECTOR, selector)

        def follow(selector):
            driver.execute_script("window.isOld = true")
            find(selector).click()
            wait_until(lambda: driver.execute_script(
                "return !window.isOld && document.readyState === 'complete'"), "the next page")
            recorder.collect()

        site.wait()
        driver.get(site.url + "/admin/")
        recorder.collect()
        find("#id_username").send_keys("ann")
        find("#id_password").send_keys(PASSWORD)
        follow("[type=submit]")
        follow(".model-note .addlink")
        find("#id_title").send_keys("Draft")
        follow("[name=_save]")
        follow("#result_list tbody th a")
        find("#id_title").send_keys(" & final")
        follow("[name=_save]")
        find(".action-select").click()
        find("option[value=publish]").click()
        follow("[name=index]")
    return recorder


def test_a_visit_to_the_admin_is_replayed_by_five_users(throng, site):
    recorder = record_visit(site)
    assert site.notes_after(0) == [(1, "Old", 0), (2, "Draft & final", 1)]

    for last_id, with_cookies in (2, True), (7, False):
        scenario, imported = convert(throng, "visit.har", recorder.export(with_cookies))
        assert ("sensitive data" in imported.stderr) == (not with_cookies)
        assert PASSWORD not in scenario.read_text()
        result = replay(throng, scenario, "-u", 5, "--ramp-up", 0, "--iterations", 5,
                        "-e", f"PASSWORD={PASSWORD}")
        assert site.notes_after(last_id) == [
            (last_id + number, "Draft & final", 1) for number in range(1, 6)]
        assert result.summary["users"]["peak"] == 5
        assert result.row("/admin/auth/note/:id/change/", "POST")["count"] == 5

    refused = replay(throng, scenario, "--iterations", 1, "-e", "PASSWORD=wrong", code=1)
    assert "ends at /admin/" in [error["message"] for error in refused.summary["errors"]]
    assert site.notes_after(12) == []


def test_a_login_takes_three_lines(run, site):
    scenario = """local throng = require "throng"
    throng.user { tasks = { function(u)
      local form = u:get("/admin/"):form("#login-form")
      local r = u:submit(form, { username = "ann", password = throng.env.PASSWORD })
      r:check(r.url == u:url("/admin/"), "is logged in")
    end } }"""
    site.wait()
    assert [run(scenario, "-H", site.url, "--iterations", 1, "-e", f"PASSWORD={password}").code
            for password in (PASSWORD, "wrong")] == [0, 1]
