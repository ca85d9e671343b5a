"""throng debug."""

from harness import free_port
from harness.scripts import one_task

SCENARIO = """
    local throng = require "throng"
    local rows = throng.csv("rows.csv", { mode = "once" })
    throng.user { name = "buyer", wait = 600, steps = {
      { name = "cart", run = function(u) u:post("/carts/" .. throng.shared.shop) end },
      { name = "pay", depends_on = { "cart" }, run = function(u) u:post("/pay") end },
    } }
    throng.user { name = "seeder", on_stop = function(u) u:get("/stop") end,
      tasks = { { name = "seed", run = function(u)
        throng.shared.shop = rows:next(u).shop
        u:get("/seed")
      end } } }
    throng.group { name = "load", classes = { "buyer" }, users = 50 }
    throng.group { name = "prepare", phase = "setup", classes = { "seeder" }, users = 1, loops = 9 }
"""
FILES = {"rows.csv": "shop\nnorth\n"}


def test_runs_one_iteration_of_each_class_in_the_order_of_the_phases(throng, target):
    target.route("/pay", body="paid\x1b[2J", headers={"X-Receipt": "7"})
    result = throng("debug", throng.scenario(SCENARIO, FILES), "-H", target.url)
    assert result.code == 0, result
    assert target.paths == ["/seed", "/stop", "/carts/north", "/pay"]
    for text in ("class buyer", "step pay", "> POST /pay HTTP/1.1", "< X-Receipt: 7",
                 r"< paid\x1b[2J", "4 requests, 0 failures, 0 script errors"):
        assert text in result.stdout


def test_runs_only_the_class_asked_for(throng, target):
    scenario = throng.scenario(SCENARIO, FILES)
    assert throng("debug", scenario, "-H", target.url, "--class", "seeder").code == 0
    refused = throng("debug", scenario, "-H", target.url, "--class", "byuer")
    assert refused.code == 2 and 'did you mean "buyer"' in refused.stderr
    assert target.paths == ["/seed", "/stop"]


def test_masks_credentials(throng, target):
    target.route("/login", json={"token": "s3cret-1", "user": "ann"},
                 headers={"Set-Cookie": "id=s3cret-2; Path=/"})
    result = throng("debug", throng.scenario(one_task("""
        local token = u:post("/login", { json = { password = "s3cret-3" } }):json().token
        u:post("/a?access_token=" .. token, { auth = { token = token },
                                              form = { pwd = "s3cret-4" } })
        u:post("/b", { headers = { ["X-Api-Key"] = "s3cret-5" },
                       multipart = { password = "s3cret-6", note = throng.env.NOTE_KEY } })
    """)), "-H", target.url, "-e", "NOTE_KEY=s3cret-7")
    assert result.code == 0, result
    assert "s3cret" not in result.output
    assert '"user": "ann"' in result.stdout and "Authorization: Bearer ***" in result.stdout


def test_the_exit_status_tells_failures_from_script_errors(throng):
    closed = f"http://127.0.0.1:{free_port()}"
    failed = throng("debug", throng.scenario(one_task('u:get("/"):json()')), "-H", closed)
    assert failed.code == 1 and "FAILED connect" in failed.stdout
    assert "1 request, 1 failure," in failed.stdout
    raised = throng("debug", throng.scenario(one_task('error("boom")')), "-H", closed)
    assert raised.code == 3 and "ERROR scenario.lua:3: boom" in raised.stdout
