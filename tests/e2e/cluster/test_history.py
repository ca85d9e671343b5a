"""The runs that a master keeps, as `throng ctl` gives them."""

import json
import os
import shutil
import stat
import subprocess

import pytest

from harness import Cluster, wait_until
from harness.web_client import WebClient

SCENARIO = """
    local throng = require "throng"
    throng.user { name = "reader", wait = 0.01, tasks = { { name = "read", run = function(u)
      u:get("/page")
    end } } }
"""


def start(cluster, target, *options, **keywords):
    return cluster.start(SCENARIO, "-H", target.url, "--ramp-up", 0, *options, **keywords)


def run_once(cluster, iterations, *options):
    return cluster.ctl("start", "--iterations", iterations, "--wait", "--json", *options,
                       check=False).json()


def listed(cluster, *filters):
    return cluster.ctl("runs", *filters, "--json").json()["runs"]


def counts(cluster):
    return [run["total"]["count"] for run in listed(cluster)]


@pytest.fixture
def folder(throng):
    return throng.state / "throng/runs"


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "none", disk]).returncode != 0:
        pytest.skip("cannot mount a small file system, which takes root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_every_run_is_kept_privately_and_outlives_its_master(cluster, target, folder, tmp_path):
    start(cluster, target, "--label", "site=lab", "--label", "build=0")
    assert "No runs" in cluster.ctl("runs").stdout
    first = run_once(cluster, 3, "--label", "build=1 \x1b[31m", "--threshold", "p95 < 1us")
    second = run_once(cluster, 5)
    assert first["labels"] == {"site": "lab", "build": r"1 \x1b[31m"}
    assert cluster.ctl("start", "--rate", 5, "-r", 5, check=False).code == 2
    cluster.ctl("quit")
    cluster.master.wait()

    ids = [first["run_id"], second["run_id"]]
    assert sorted(path.name for path in folder.iterdir()) == [str(id) for id in ids]
    assert {stat.S_IMODE(path.stat().st_mode) for path in [folder, *folder.rglob("*")]} == {
        0o700, 0o600}
    assert json.loads((folder / f"{ids[0]}/summary.json").read_text()) == first

    cluster.start_master()
    assert [(run["run_id"], run["verdict"], run["total"]["count"]) for run in listed(cluster)] == [
        (ids[1], "pass", 5), (ids[0], "fail", 3)]
    assert [run["run_id"] for run in listed(cluster, "scenario.lua", "build=0")] == [ids[1]]
    assert listed(cluster, "other.lua") == listed(cluster, "absent=") == []
    _, newer, older = cluster.ctl("runs").stdout.splitlines()
    assert newer.startswith(str(ids[1])) and newer.endswith("site=lab build=0") and "fail" in older

    assert cluster.ctl("stats", "--run", ids[0], "--json").json() == first
    result = cluster.ctl("result", "--run", ids[0], "--junit", "old.xml", check=False)
    assert result.code == 1 and "p95" in (tmp_path / "old.xml").read_text()
    assert cluster.ctl("result", "--run", ids[1]).code == 0
    assert target.count == 8


def test_a_run_that_its_master_did_not_survive_is_unfinished(cluster, target, folder, tmp_path):
    start(cluster, target)
    cluster.ctl("start")
    (seen,) = wait_until(lambda: [run for run in listed(cluster) if run["total"]["count"]])
    assert seen["running"]
    cluster.master.kill()
    cluster.start_master()

    (run,) = listed(cluster)
    assert (run["run_id"], run["complete"], run["running"]) == (seen["run_id"], False, False)
    assert seen["total"]["count"] <= run["total"]["count"] <= target.count
    assert "unfinished" in cluster.ctl("runs").stdout
    result = cluster.ctl("result", "--run", run["run_id"], "--html", "crash.html", check=False)
    assert result.code == 3 and "Unfinished" in result.stdout
    assert "Unfinished" in (tmp_path / "crash.html").read_text()


def test_a_full_disk_loses_no_run(cluster, target, small_disk):
    start(cluster, target, "--results", small_disk)
    first = run_once(cluster, 1)
    filler = small_disk / "filler"
    with pytest.raises(OSError, match="No space"):
        filler.write_bytes(bytes(2 << 20))

    second, third = run_once(cluster, 2), run_once(cluster, 3)
    assert second["verdict"] == "pass"
    cluster.master.wait_for_log(rf"No space left on device; run {second['run_id']} is kept in mem")
    assert [(run["total"]["count"], run["saved"]) for run in listed(cluster)] == [
        (3, False), (2, False), (1, True)]
    for verb in "runs", "status":
        result = cluster.ctl(verb)
        assert "2 runs are only in the master's memory" in result.stdout + result.stderr
    for summary in first, second, third:
        assert cluster.ctl("result", "--run", summary["run_id"], "--json").json() == summary

    filler.unlink()
    cluster.ctl("quit")
    assert cluster.master.wait().code == 0
    files = sorted(small_disk.glob("*/summary.json*"))
    assert [json.loads(file.read_text()) for file in files] == [first, second, third]


def test_a_master_with_no_home_serves_all_the_same(cluster, target, throng):
    nowhere = throng.write("not-a-folder", "")
    start(cluster, target, env={"XDG_STATE_HOME": None, "HOME": nowhere})
    assert "cannot keep runs in" in cluster.master.log
    first, second = run_once(cluster, 1), run_once(cluster, 2)
    assert (second["verdict"], counts(cluster)) == ("pass", [2, 1])
    assert cluster.ctl("stats", "--run", first["run_id"], "--json").json() == first

    for given in nowhere / "runs", "":
        result = throng("master", "--bind", "127.0.0.1:0", "--web", "off", "--results", given)
        assert result.code == 2 and "--results" in result.stderr


def test_runs_are_kept_only_by_a_daemon_unless_it_is_asked(cluster, target, throng, folder):
    start(cluster, target, "--results", "off")
    summary = run_once(cluster, 1)
    assert "keeps no runs" in cluster.ctl("runs", check=False).stderr
    assert cluster.ctl("stats", "--run", summary["run_id"], "--json").json() == summary
    cluster.ctl("quit")
    cluster.master.wait()

    local = throng.run(target.url, "--iterations", 1, "--label", "a=b")
    assert local.summary["labels"] == {"a": "b"}
    for options in [], ["--results", "kept"]:
        cluster.start_master(SCENARIO, "-H", target.url, "--headless", "--iterations", 1, *options)
        cluster.add_worker()
        assert cluster.master.wait().code == 0
    assert len(list(throng.directory.glob("kept/*/summary.json"))) == 1
    assert not folder.exists() and not (throng.directory / "off").exists()


def test_masters_that_share_a_folder_list_each_others_runs(cluster, target, throng):
    other = start(Cluster(throng), target)
    start(cluster, target)
    ids = [run_once(each, n + 1)["run_id"] for n, each in enumerate([cluster, other] * 2)]
    assert ids == sorted(set(ids))
    assert counts(cluster) == counts(other) == [4, 3, 2, 1]


def test_a_damaged_file_is_named_and_skipped(cluster, target, folder):
    start(cluster, target)
    kept = folder / str(run_once(cluster, 1)["run_id"])
    text = (kept / "summary.json").read_text()
    for id, content in enumerate([text[:500], "", text.replace('"format": 1', '"format": 99'),
                                  text.replace('"complete": true', '"complete": 3'), text], 1):
        shutil.copytree(kept, folder / str(id))
        (folder / f"{id}/summary.json").write_text(content)
    (folder / "6").mkdir()
    os.mkfifo(folder / "6/summary.json")
    (folder / "7").mkdir()
    (folder / "notes.txt").write_text("mine")
    (kept / "cache.json").write_text("{")

    result = cluster.ctl("runs", "--json")
    assert [run["run_id"] for run in result.json()["runs"]] == [int(kept.name), 5]
    assert len(result.json()["skipped"]) == 5
    for id in 1, 2, 3, 4, 6:
        assert f"skipped {folder}/{id}/summary.json: " in result.stderr
    result = cluster.ctl("result", "--run", 1, check=False)
    assert result.code == 2 and "1/summary.json: damaged" in result.stderr
    assert (folder / "1/summary.json").read_text() == text[:500]

    for id, cause in [("7", "no run 7"), (f"../runs/{kept.name}", "a number"), ("05", "a number"),
                      ("+5", "a number"), ("9" * 30, "a number")]:
        result = cluster.ctl("stats", f"--run={id}", check=False)
        assert result.code == 2 and cause in result.stderr, result


def test_the_web_routes_give_kept_runs_and_no_other_file(cluster, target, folder):
    web = WebClient(start(cluster, target, web=True))
    first, second = run_once(cluster, 1), run_once(cluster, 2)
    old, new = first["run_id"], second["run_id"]
    assert web.get(f"/api/stats?run={old}").json() == first
    assert web.get(f"/api/result?run={old}").json() == first
    assert f'"run_id":{old}' in web.get(f"/report?run={old}").text.replace(" ", "")
    assert f"run {old}" in web.get(f"/compare?before={old}&after={new}").text
    assert web.get("/api/request?method=GET&name=%2Fpage").json()["row"]["count"] == 2

    shutil.copytree(folder / str(old), folder.parent / "5")
    for id in "5", "..%2F5", f"{old}/../../5", str(folder.parent / "5"), "":
        for route in "/api/stats?run=", "/api/result?run=", "/report?run=", \
                f"/compare?before={old}&after=":
            assert web.get(route + id).status == 404, route + id
    for path in "/compare", "/api/request", "/api/request?method=GET&name=%FF":
        assert web.get(path).status == 404


def test_a_kept_run_knows_of_an_output_that_failed(cluster, target):
    start(cluster, target, "--junit", "/dev/full")
    assert run_once(cluster, 1)["verdict"] == "invalid"
    assert [run["verdict"] for run in listed(cluster)] == ["invalid"]


def test_bad_labels_are_refused_and_secrets_stay_out_of_them(throng, target):
    for labels in ["a"], ["=b"], ["a b=c"], ["a=" + "x" * 200], [f"k{n}=v" for n in range(33)]:
        result = throng("run", target.url, *[f"--label={label}" for label in labels])
        assert result.code == 2 and "--label" in result.stderr
    result = throng.run(target.url, "--iterations", 1, "-e", "PASSWORD=correct-horse",
                        "--label", "note=correct-horse")
    assert result.summary["labels"] == {"note": "${PASSWORD}"}


def test_ctl_offers_no_samples_since_only_the_master_has_them(throng):
    for verb in "result", "start":
        assert "--samples" not in throng("ctl", verb, "--help").stdout
        assert "give --samples to it" in throng("ctl", verb, "--samples", "a.jtl").stderr
    assert "--samples" in throng("master", "--help").stdout
