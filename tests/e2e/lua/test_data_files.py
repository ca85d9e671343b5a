"""A data file is held once by each process, and a faulty one is refused before any load."""

import re
from pathlib import Path

import pytest
from harness import SANITIZED, children_of

SCENARIO = """
    local throng = require "throng"
    local accounts = throng.csv("accounts.csv", { mode = "random" })
    throng.user { name = "member", wait = 60, tasks = { { name = "in", run = function(u)
      u:get("/in", { query = accounts:next(u) })
    end } } }
"""


def peak_memory(pid):
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


@pytest.mark.skipif(SANITIZED, reason="the sanitizer's own memory hides the program's")
def test_a_large_file_takes_under_twice_its_size_however_many_users(throng, target):
    rows = b"user,pw\n" + b"someone@example.test,correct-horse-12345\n" * 2_500_000
    process = throng.start_run(SCENARIO, "-H", target.url, "-u", 100, "--ramp-up", 0,
                               files={"accounts.csv": rows})
    target.wait_for(100)
    for pid in process.pid, *children_of(process.pid):
        assert peak_memory(pid) < 2 * len(rows)
    assert target.requests[0].query == {"user": "someone@example.test", "pw": "correct-horse-12345"}


def test_a_short_row_is_refused_with_its_file_and_line(run, target):
    result = run(SCENARIO, "-H", target.url,
                 files={"accounts.csv": b'\xef\xbb\xbfuser,pw\r\nann,"a\r\nb"\r\nbob\r\n'})
    assert (result.code, target.count) == (2, 0)
    assert "accounts.csv:4: this row has 1 value, but the header on line 1 has 2" in result.stderr
