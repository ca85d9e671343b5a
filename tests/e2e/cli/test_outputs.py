"""Every output is drawn from one summary, so all of them agree with it and with the target."""

import csv
import json
import time
from datetime import datetime
from xml.etree import ElementTree

import pytest

from harness import wait_until
from harness.scripts import by_name, one_task

FILES = ["--csv", "run", "--junit", "run.xml", "--html", "run.html", "--samples", "run.jtl"]
SHOPPING = one_task("""
    u:transaction("visit", function() u:get("/fast"); u:get("/slow") end)
    u:get("/broken")
    items:add(2)
    queue:record(40)
""", before='local items, queue = throng.counter("items"), throng.timer("queue")')


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, strict=True))


def terminal_row(result, name):
    line = next(line for line in result.stdout.splitlines() if line.startswith(name))
    return [float(cell.replace(",", "")) for cell in line.removeprefix(name).split()]


def test_all_outputs_agree(run, target, tmp_path):
    target.route("/slow", delay=0.02)
    target.route("/broken", status=503, body="try later")
    result = run(SHOPPING, "-H", target.url, "-u", 4, "--ramp-up", 0, "--iterations", 40,
                 "--workers", 2, "--threshold", "p90 < 1m", "--threshold", "failure_rate < 5%",
                 *FILES)
    summary, total = result.summary, result.summary["total"]
    latency = total["latency_ms"]
    assert (result.code, total["count"], total["failures"]) == (1, target.count, 40)
    assert total["rps"] == pytest.approx(120 / summary["duration_s"])
    assert total["status_codes"] == {"200": 80, "503": 40}
    for table, key in ("requests", "count"), ("workers", "requests"), ("series", "requests"):
        assert sum(row[key] for row in summary[table]) == 120
    assert [threshold["value"] for threshold in summary["thresholds"]] == pytest.approx(
        [latency["p90"], 1 / 3])
    assert summary["series"][0]["workers"] == 2
    assert by_name(summary["transactions"])["visit"]["count"] == 40
    assert by_name(summary["counters"])["items"]["total"] == 80
    assert by_name(summary["timers"])["queue"]["latency_ms"]["p50"] == 40
    example = summary["examples"]["failed"][0]
    assert (example["url"], example["reply"]) == (f"{target.url}/broken", "try later")
    assert abs(datetime.fromisoformat(example["time"]).timestamp() - time.time()) < 600

    keys = ["min", "mean", "p50", "p90", "p95", "p99", "p99.9", "max"]
    assert terminal_row(result, "Total") == pytest.approx(
        [120, 40, total["rps"], *(latency[key] for key in keys)], rel=0.006, abs=0.001)
    assert 'FAIL  threshold "failure_rate < 5%" was missed with 33.3%' in result.stdout

    stats = read_csv(tmp_path / "run_stats.csv")
    assert [row["Name"] for row in stats] == ["/broken", "/fast", "/slow", "Aggregated"]
    assert [float(stats[-1][key]) for key in ("Request Count", "Requests/s", "50%", "90%")] == [
        120, total["rps"], latency["p50"], latency["p90"]]
    last = read_csv(tmp_path / "run_stats_history.csv")[-1]
    assert (last["Total Request Count"], last["90%"]) == ("120", stats[-1]["90%"])
    assert [row["Occurrences"] for row in read_csv(tmp_path / "run_failures.csv")] == ["40"]

    samples = read_csv(tmp_path / "run.jtl")
    assert (len(samples), sum(row["success"] == "false" for row in samples)) == (120, 40)
    assert all(1 <= int(row["allThreads"]) <= 4 for row in samples)
    assert max(int(row["elapsed"]) for row in samples) == pytest.approx(latency["max"], abs=0.5)
    cases = ElementTree.parse(tmp_path / "run.xml").iter("testcase")
    assert {case.get("name"): case[0].tag for case in cases} == {
        "verdict": "failure", "p90 < 1m": "system-out", "failure_rate < 5%": "failure"}
    assert json.dumps(latency, separators=(",", ":")) in (tmp_path / "run.html").read_text()


def test_names_and_errors_stay_text(run, target, tmp_path):
    result = run(one_task(r"""
        u:get("/", { name = "=/user/<id> \"a\",\n\27[2J\255\239\191\191" }):check(false, "<title>&")
        error("@oops\27[2J")
    """), "-H", target.url, "--iterations", 1, *FILES)
    name = '=/user/<id> "a",\\n\\x1b[2J\\xff\uffff'
    assert (result.code, result.row(name)["failures"]) == (3, 1)
    assert name in result.stdout and "\x1b" not in result.output
    assert read_csv(tmp_path / "run_stats.csv")[0]["Name"] == f"'{name}"
    assert read_csv(tmp_path / "run.jtl")[0]["label"] == f"'{name}"
    assert "<title>&" in read_csv(tmp_path / "run_failures.csv")[0]["Error"]
    assert "scenario.lua:4: @oops" in read_csv(tmp_path / "run_exceptions.csv")[0]["Message"]
    verdict, request = ElementTree.parse(tmp_path / "run.xml").iter("testcase")
    assert verdict[0].tag == "error" and '/user/<id> "a"' in request.get("name")


def test_a_missed_window_can_end_the_run(run, target):
    target.route("/", status=500)
    result = run(target.url, "--rate", 20, "--threshold", "failure_rate < 5%, window=1s, abort")
    assert (result.code, result.summary["thresholds"][0]["aborted"]) == (1, True)
    assert result.summary["total"]["count"] == target.count


def test_an_output_that_cannot_be_written_is_refused_before_any_load(run, target):
    result = run(target.url, "--iterations", 1, "--junit", "absent/run.xml")
    assert (result.code, target.count) == (2, 0)
    assert "cannot write absent/run.xml: No such file or directory" in result.stderr


def test_a_full_disk_is_reported_and_the_table_still_appears(run, target):
    result = run(target.url, "--iterations", 3, "--samples", "/dev/full", "--junit", "/dev/stdout")
    assert "cannot write /dev/full: No space left on device" in result.stderr
    assert terminal_row(result, "Total")[0] == 3 and "</testsuites>" in result.stdout


def test_a_killed_run_leaves_its_summary_so_far(throng, target, tmp_path):
    path = tmp_path / "run.json"
    process = throng.start_run(target.url, "--rate", 20, "--summary", path)
    wait_until(lambda: path.exists() and json.loads(path.read_text())["total"]["count"] > 0,
               "a summary with requests")
    process.kill()
    assert json.loads(path.read_text())["complete"] is False
    assert throng("compare", path, path, "--max-regression", "5%").code == 3
