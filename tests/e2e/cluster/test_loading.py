"""What the master loads is what every worker runs."""

from collections import Counter


def paths(target):
    return Counter(request.path for request in target.requests)


def test_files_that_only_a_task_names_reach_the_workers(run, target):
    files = {
        "lib/late.lua": 'return require("throng").file("path.txt")',
        "path.txt": "from=/late",
    }
    result = run("""
        local throng = require "throng"
        local matches = throng.matches
        throng.user { tasks = { function(u)
          u:get(matches(require "lib.late", "=(.*)")[1][1])
        end } }
        """, "-H", target.url, "-u", 2, "--workers", 2, "--iterations", 4, files=files)
    assert result.code == 0, result
    assert paths(target) == {"/late": 4}


def test_classes_declared_with_pairs_agree_between_processes(run, target):
    counts = {"ant": 1, "bee": 2, "cat": 3, "dog": 4, "eel": 5}
    table = ", ".join(f"{name} = {count}" for name, count in counts.items())
    result = run(f"""
        local throng = require "throng"
        for name, count in pairs {{ {table} }} do
          throng.user {{ name = name, fixed_count = count,
                         tasks = {{ function(u) u:get("/" .. name) end }} }}
        end
        throng.group {{ loops = 1 }}
        """, "-H", target.url, "--workers", 3)
    assert result.code == 0, result
    assert paths(target) == {f"/{name}": count for name, count in counts.items()}


def test_tags_choose_the_load_and_keep_the_setup(run, target):
    result = run("""
        local throng = require "throng"
        local function get(path) return function(u) u:get(path) end end
        throng.user { name = "writer", steps = { { name = "write", run = get "/write" } } }
        throng.user { name = "seeder", tasks = { get "/seed" } }
        throng.user { name = "reader",
                      tasks = { get "/other", { tags = "read", run = get "/read" } } }
        throng.group { phase = "setup", classes = "seeder" }
        """, "-H", target.url, "--tags", "read", "-u", 2, "--iterations", 10)
    assert result.code == 0, result
    assert paths(target) == {"/seed": 1, "/read": 10}


def test_a_scenario_saved_on_windows_runs_and_keeps_its_line_numbers(throng, target):
    lines = ['local throng = require "throng"', "throng.user { tasks = { function(u)",
             '  u:get("/")', '  io.open("x")', "end } }"]
    path = throng.write("my tëst.lua", "\r\n".join(lines).encode("utf-8-sig"))
    result = throng.run(path, "-H", target.url, "--iterations", 1)
    assert result.code == 3, result
    assert result.summary["script_errors"][0]["message"].startswith(
        "my tëst.lua:4: io is not available")


def test_a_stuck_user_is_a_script_error_and_the_others_go_on(run, target):
    result = run("""\
        local throng = require "throng"
        throng.user { tasks = { function(u)
          while u.id <= 2 do pcall(function() while true do end end) end
          u:get("/")
        end } }
        throng.group { users = 3, loops = 1 }
        """, "-H", target.url)
    assert result.code == 3, result
    errors = result.summary["script_errors"]
    assert sum(error["count"] for error in errors) == 2
    assert all(error["message"].startswith("scenario.lua:3: the script is stuck")
               for error in errors)
    assert paths(target) == {"/": 1}
