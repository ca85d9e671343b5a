"""Rows of data files and throng.shared, across workers."""

import collections

from harness.scripts import one_task, script_errors

ROWS = {"rows.csv": "n\n" + "".join(f"{n}\n" for n in range(10))}
SEND_ROW = 'u:get("/", { query = { n = rows:next(u).n, id = u.id } })'


def with_rows(options, group=None):
    return one_task(SEND_ROW, before=f'local rows = throng.csv("rows.csv", {{ {options} }})',
                    after=f"throng.group {{ name = 'g', ramp_up = 0, {group} }}" if group else "")


def rows_by_user(target):
    rows = collections.defaultdict(list)
    for request in target.requests:
        rows[int(request.query["id"])].append(int(request.query["n"]))
    return rows


def test_each_worker_cycles_from_its_own_part_of_the_file(run, target):
    run(with_rows("", "users = 2, loops = 12"), "-H", target.url, "--workers", 2, files=ROWS)
    assert sorted(rows_by_user(target).values()) == [
        [(start + i) % 10 for i in range(12)] for start in (0, 5)]


def test_random_rows_follow_the_seed(run, target):
    for _ in range(2):
        run(with_rows('mode = "random"'), "-H", target.url, "--iterations", 100, "--seed", 5,
            files=ROWS)
    drawn = rows_by_user(target)[1]
    assert drawn[:100] == drawn[100:] and set(drawn) == set(range(10))


def test_each_user_has_the_row_of_its_id(run, target):
    run(with_rows('mode = "per_user"', "users = 10, loops = 2"), "-H", target.url, "--workers", 3,
        files=ROWS)
    assert rows_by_user(target) == {n + 1: [n, n] for n in range(10)}


def test_single_use_rows_are_each_used_once_and_then_users_end(run, target):
    result = run(with_rows('mode = "once"'), "-H", target.url, "-u", 3, "--ramp-up", 0,
                 "--workers", 3, files=ROWS)
    assert result.code == 0, result
    assert sorted(int(request.query["n"]) for request in target.requests) == list(range(10))
    assert result.summary["iterations"]["completed"] == 10


def test_running_out_of_rows_can_stop_the_test(run, target):
    idler = 'throng.user { name = "idler", wait = 600, tasks = { { run = function() end } } }'
    result = run(with_rows('mode = "once", when_empty = "stop_test"') + idler,
                 "-H", target.url, "-u", 2, "--ramp-up", 0, files=ROWS)
    assert result.code == 0, result
    assert result.summary["total"]["count"] == target.count == 10


def test_a_spreadsheet_export_reaches_the_target_intact(run, target):
    export = b'\xef\xbb\xbfuser,pw\r\n"a,b","line\nbreak"\r\n"say ""hi""",'
    run(one_task('u:post("/", { json = rows:next(u) })', before='local rows = throng.csv("a.csv")'),
        "-H", target.url, "--iterations", 2, files={"a.csv": export})
    assert [request.json() for request in target.requests] == [
        {"user": "a,b", "pw": "line\nbreak"}, {"user": 'say "hi"', "pw": ""}]


def test_columns_answer_to_any_letter_case(run, target):
    scenario = one_task("""
        local row = rows:next(u)
        assert(row.user == "ann" and row["år"] == "1" and row.ID == "2" and row.id == nil)
        assert(row.absent == nil and row[1] == nil)
        u:get("/")
    """, before='local rows = throng.csv("a.csv")')
    result = run(scenario, "-H", target.url, "--iterations", 1,
                 files={"a.csv": "User,ÅR,ID,Id\nann,1,2,3\n"})
    assert result.code == 0, result


def phases(setup, main, users=1):
    return f"""
        local throng = require "throng"
        local shared = throng.shared
        throng.user {{ name = "seeder", tasks = {{ {{ run = function(u) {setup} end }} }} }}
        throng.user {{ name = "reader", tasks = {{ {{ run = function(u) {main} end }} }} }}
        throng.group {{ name = "seed", phase = "setup", classes = {{ "seeder" }},
                        users = {users}, ramp_up = 0, loops = 3 }}
        throng.group {{ name = "load", classes = {{ "reader" }},
                        users = 3, ramp_up = 0, loops = 1 }}
    """


def test_what_setup_shares_reaches_every_worker(run, target):
    result = run(phases("""
        local key = "user" .. u.id
        shared[key] = shared[key] or { ids = {}, gone = true }
        table.insert(shared[key].ids, u.iteration)
        shared[key].gone = nil
    """, 'u:post("/", { json = throng.shared })', users=2), "-H", target.url, "--workers", 3)
    assert result.code == 0, result
    assert [request.json() for request in target.requests] == [
        {"user1": {"ids": [1, 2, 3]}, "user2": {"ids": [1, 2, 3]}}] * 3


def test_shared_values_cannot_change_after_setup(run, target):
    result = run(phases("shared.n, shared.list, shared.map = 1, { 1 }, { a = 1 }", """
        u:get("/")
        assert(not pcall(function() shared.map.b = 2 end))
        shared.n = 2
        table.remove(shared.list)
    """), "-H", target.url)
    assert result.code == 3
    assert {message.partition(":")[0] for message in script_errors(result)} == {
        "throng.shared.n", "throng.shared.list"}


def test_shared_values_must_fit_json_and_the_limit(run, target):
    result = run(phases('shared.big, shared.odd, shared.fine = ("x"):rep(5e6), { print }, 1',
                        'u:post("/", { json = shared })'), "-H", target.url)
    assert result.code == 3
    assert sorted(script_errors(result)) == [
        "throng.shared.big: throng.shared holds at most 4 MB",
        "throng.shared.odd: JSON cannot hold a function, found at [1]"]
    assert target.requests[0].json() == {"fine": 1}


def test_a_target_that_fails_the_setup_causes_no_script_error(run, target):
    target.route("/login", status=500, json={})
    result = run(phases('shared.token = u:post("/login"):json().token',
                        'u:get("/" .. shared.token)'), "-H", target.url, "--workers", 3)
    assert (result.code, script_errors(result)) == (3, {})
    assert result.summary["reasons"][0] == "no request was made in the main phase"
