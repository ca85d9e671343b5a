"""One Chromium for all the tests of a process, since it is slow to start."""

import pytest

from harness.browser import Browser
from harness.chromium import start_chromium


@pytest.fixture(scope="session")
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
