"""What a run says limited it. A loaded machine may saturate a worker, which the diagnosis must
then put first, so each test allows for that."""

import json
from xml.etree import ElementTree

from harness import Reply, wait_until
from harness.scripts import by_name, one_task

BATCH = 'u:batch { "/", "/", "/", "/", "/", "/" }'


def says(summary, limit, *phrases, group=None):
    diagnosis = summary["diagnosis"]
    found = by_name(diagnosis["groups"])[group] if group else diagnosis
    if found["limit"] == "generator" and "could not keep up" in found["text"]:
        return any(worker["saturated"] for worker in summary["workers"])
    return found["limit"] == limit and all(phrase in found["text"] for phrase in phrases)


def test_a_growing_queue_is_the_targets_in_every_output(run, throng, target, tmp_path):
    target.serve_in_turn("/pay", 20)
    result = run(one_task('u:get("/pay")'), "-H", target.url, "--rate", 30, "-t", 5, "-s", 0,
                 "--junit", "run.xml")
    text = result.summary["diagnosis"]["text"]
    assert says(result.summary, "target", "GET /pay"), text
    assert text in " ".join(result.stdout.split())
    assert text in ElementTree.parse(tmp_path / "run.xml").find("testsuite/system-out").text
    assert max(point["waiting"] for point in result.summary["series"]) >= 30

    stored = {key: value for key, value in result.summary.items() if key != "diagnosis"}
    (tmp_path / "stored.json").write_text(json.dumps(stored))
    assert '"diagnosis"' in throng("report", "stored.json", "-o", "-").stdout


def test_a_hang_is_told_while_it_lasts(cluster, target):
    target.route("/stuck", delay=60)
    cluster.start(one_task('u:get("/") u:get("/stuck")'), "-H", target.url, workers=2)
    cluster.ctl("start", "-u", 6, "--ramp-up", 0, "-s", 0)
    phrases = "GET /stuck has gone unanswered", "6 waiting"
    wait_until(lambda: says(cluster.stats(), "target", *phrases), "the hang to be told")
    wait_until(lambda: (cluster.stats()["total"]["longest_wait_ms"] or 0) >= 2000, "a long wait")
    live = cluster.stats()
    waiting = {row["name"]: row["waiting"] for row in live["requests"]}
    assert waiting == {"/": 0, "/stuck": len(target.requests_to("/stuck"))}
    assert live["total"]["failures"] == 0

    cluster.ctl("stop")
    cluster.wait_for_state("stopped")
    final = cluster.stats()
    assert says(final, "target", "GET /stuck hung: 6 requests"), final["diagnosis"]


def test_each_group_is_judged_alone_and_a_batch_waits_once(run, target):
    target.route("/", delay=0.2)
    target.serve_in_turn("/api", 10)
    target.route("/report", delay=1)
    scenario = one_task(BATCH, user="wait = 1,", after="""
        throng.user { name = "caller", tasks = { function(u) u:get("/api") end } }
        throng.user { name = "reader", tasks = { function(u) u:get("/report") end } }
        throng.group { name = "pages", classes = { "tester" }, users = 3, duration = 6 }
        throng.group { name = "api", classes = { "caller" }, rate = 20, max_users = 50,
                       duration = 5 }
        throng.group { name = "reports", classes = { "reader" }, rate = 10, max_users = 2,
                       duration = 6 }""")
    result = run(scenario, "-H", target.url, "-s", 0)
    summary = result.summary
    # A batch lasts as long as its slowest reply, and is followed by a second's wait.
    latency = result.row("/")["latency_ms"]
    shares = [round(100 * ms / (ms + 1000)) for ms in (latency["min"], latency["max"])]
    assert any(says(summary, "none", f"Users spent {share}% of their time", group="pages")
               for share in range(shares[0] - 2, shares[1] + 4)), summary["diagnosis"]
    assert says(summary, "target", "GET /api", group="api"), summary["diagnosis"]
    assert says(summary, "user_cap", "2 users busy", group="reports"), summary["diagnosis"]
    assert says(summary, "target", "Group api: "), summary["diagnosis"]


def test_a_request_that_slows_beside_a_slow_one_is_named(run, target):
    target.route("/slow", delay=0.5)
    target.route("/search", lambda request: Reply(
        delay=0.008 if request.time - target.requests[0].time < 5 else 0.3))
    result = run(one_task('u:batch { "/search", "/slow" }'), "-H", target.url, "--rate", 20,
                 "-t", 10, "-s", 0)
    changes = result.summary["diagnosis"]["changes"]
    if any(worker["inflates_latency"] for worker in result.summary["workers"]):
        assert changes == []
        return
    [change] = changes
    assert change["name"] == "/search" and 4 <= change["time_s"] <= 6
    assert change["from_ms"] < 150 < 300 <= change["to_ms"]
    assert change["text"][:-1] in " ".join(result.stdout.split())
    assert says(result.summary, "target", "GET /search slowed")


def test_failures_are_named_and_a_short_run_is_not_green(run, target):
    target.route("/broken", status=503)
    failing = run(target.url + "/broken", "--iterations", 5).summary
    assert says(failing, "failures", "100% of the requests", 'GET /broken with "HTTP 503"')
    assert says(run(target.url, "--iterations", 5).summary, "unknown")


def test_a_busy_script_is_the_generators_limit(run, target):
    result = run(one_task('local x = 0 for i = 1, 3e6 do x = x + i end u:get("/")'),
                 "-H", target.url, "-u", 40, "--ramp-up", 0, "-t", 3, "-s", 0, "--workers", 1)
    assert result.summary["diagnosis"]["limit"] == "generator"
