"""Imported JMeter plans give variables, functions and data files the values that JMeter would."""

import hashlib
import re
import time
from collections import Counter

import pytest
from harness.importing import sent
from harness.jmeter_plan import (
    csv, element, group, http, json_path, part, script, user_parameters, user_variables)


def test_variables_and_functions(play, target):
    params = {
        "who": "${who}",
        "given": "${__P(given,no)}",
        "comma": r"${__P(unset,a\,b)}",
        "random": "${__Random(5,6,kept)}",
        "kept": "${kept}",
        "uuid": "${__UUID()}",
        "ms": "${__time()}",
        "day": "${__time(yyyy-MM-dd'T'ss.SSS)}",
        "thread": "${__threadNum}",
        "own": "${__counter(TRUE,)}",
        "shared": "${__counter(FALSE,)}",
        "serial": "${serial}",
        "text": "${__RandomString(4,é)}",
        "unset": "${nothing}",
    }
    play(
        group(
            part(
                "CounterConfig", name="serial", start=8, incr=2, end=10, format="000", per_user=True
            ),
            http("/", params=params.items()),
            threads="${__P(threads,1)}",
            loops="${rounds}",
        ),
        variables={"who": "ann", "rounds": "3"},
        options=["-e", "given=yes", "-e", "threads=2", "--workers", 2],
    )

    queries = [request.query for request in target.requests]
    assert sorted((query["thread"], query["own"], query["serial"]) for query in queries) == [
        (thread, *rest) for thread in "12" for rest in [("1", "008"), ("2", "010"), ("3", "008")]
    ]
    assert sorted(query["shared"] for query in queries) == list("123456")
    assert len({query["uuid"] for query in queries}) == 6
    for query in queries:
        assert [query[key] for key in ("who", "given", "comma", "text", "unset")] == [
            "ann",
            "yes",
            "a,b",
            "éééé",
            "${nothing}",
        ]
        assert query["random"] == query["kept"] in ("5", "6")
        assert abs(int(query["ms"]) / 1000 - time.time()) < 600
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d\.\d{3}", query["day"])


def test_a_drawn_variable_has_one_value_on_every_worker(play, target):
    request = http("/", params=[("run", "${run}")])
    play(
        group(request, kind="SetupThreadGroup", label="Before"),
        group(request, threads=3),
        user_variables(run="${id}-${__Random(1,1000000)}"),
        variables={"id": "${__UUID()}"},
        options=["--workers", 3],
    )

    assert target.count == 4 and len(set(sent(target))) == 1
    assert re.fullmatch(r"[-0-9a-f]{36}-\d+", target.requests[0].query["run"])


def test_functions_of_text_and_numbers(play, throng, target):
    throng.write("body.txt", "from a file")
    expected = {
        "${__base64Encode(${who}:pw)}": "YW5uOnB3",
        "${__base64Decode(YW5u,plain)}${plain}": "annann",
        "${__MD5(${who})}": hashlib.md5(b"ann").hexdigest(),
        "${__digest(SHA-256,${who},salt,true,)}": hashlib.sha256(b"annsalt").hexdigest().upper(),
        "${__urlencode(a b*~é)}": "a+b*%7E%C3%A9",
        "${__urldecode(a+b%26)}": "a b&",
        "${__changeCase(${who},UPPER,)}${__lowercase(AB)}": "ANNab",
        "${__strLen(héé)} ${__substring(héllo,1,3)} ${__strReplace(a.b.c,.,%1)}": "3 él a%1b%1c",
        "${__intSum(2,-5,total)} ${total} ${__longSum(999999999999999,1)}":
            "-3 -3 1000000000000000",
        "${__split(a||c,item,|)} ${item_n} ${item_2} ${__V(item_${__intSum(1,2)})}": "a||c 3 ? c",
        "${__V(wh${__P(letter,o)})} ${__V(absent,default)}": "ann default",
        "${__chooseRandom(x,x,chosen)}${chosen}${__RandomFromMultipleVars(who|absent)}": "xxann",
        "${__FileToString(body.txt,,)}": "from a file",
        "${__threadGroupName} ${__iterationNum}": "Users 1",
        '${__groovy(vars.get("who") + "-" + (2 + 3))}': "ann-5",
    }
    play(group(*[http("/", method="POST", body=text) for text in expected]),
         variables={"who": "ann"})

    assert [request.body.decode() for request in target.requests] == list(expected.values())


def test_a_time_can_be_shifted(play, target):
    play(group(http("/${__timeShift(,,-P1DT2H,,)}/${__timeShift(yyyy,,P800D,,)}")))

    _, earlier, year = target.paths[0].split("/")
    assert abs(int(earlier) / 1000 + 26 * 3600 - time.time()) < 600
    assert int(year) - time.localtime().tm_year in (2, 3)


@pytest.mark.parametrize("low, high", [
    (10**14, 10**15 - 1), (4 * 10**15, 5 * 10**15 - 1), (10**18 - 2, 10**18 + 1)])
def test_a_long_random_number_keeps_its_digits(play, target, low, high):
    play(group(http(f"/${{__Random({low},{high})}}"), loops=40))

    drawn = {int(path[1:]) for path in target.paths}
    assert len(drawn) > 1 and low <= min(drawn) and max(drawn) <= high


def test_counters(play, target):
    def counter(name, **props):
        return part("CounterConfig", name=name, per_user=True, **props)

    inner = counter("reset", start=1, incr=1, format="id_00", reset_on_tg_iteration=True)
    play(group(
        counter("blank", start=1, end=5, incr=""),
        counter("down", start=1, end=5, incr=-1),
        counter("long", start=4000000000000001, incr=1),
        part("LoopController", inner, http("/${blank}/${down}/${long}/${reset}"), loops=2),
        loops=2,
    ))

    assert sent(target) == [
        "/1/1/4000000000000001/id_01", "/1/1/4000000000000001/id_02",
        "/1/0/4000000000000002/id_01", "/1/0/4000000000000002/id_02"]


def test_a_random_variable_is_drawn_once_for_each_iteration(play, target):
    drawn = element("RandomVariableConfig", "Id", {
        "variableName": "id", "minimumValue": 8, "maximumValue": 10, "outputFormat": "'#'u_000"})
    request = http("/", params=[("id", "${id}")])
    play(group(drawn, request, request, loops=60))

    ids = [request.query["id"] for request in target.requests]
    assert ids[::2] == ids[1::2] and set(ids) == {"#u_008", "#u_009", "#u_010"}


def test_user_parameters_go_by_thread_and_are_set_for_each_sample_or_iteration(play, target):
    request = http("/${__threadNum}/${who}/${each}/${once}")
    play(group(
        user_parameters(["who"], ["ann"], ["bob"]),
        user_parameters(["each"], ["${__counter(TRUE)}"]),
        user_parameters(["once"], ["${__counter(TRUE)}"], per_iteration=True),
        request, request,
        threads=3,
    ))

    assert sorted(sent(target)) == [
        f"/{thread}/{each}/1" for thread in ("1/ann", "2/bob", "3/ann") for each in (1, 2)]


def test_variables_of_one_element_cannot_read_one_another(play, target):
    play(user_variables(later="${first}"), group(http("/", method="POST", body="${next} ${later}")),
         variables={"first": "1", "next": "${first}"})

    assert target.requests[0].body == b"${first} 1"


def test_a_setup_group_hands_properties_to_the_others(play, target):
    target.route("/login", json={"token": "t1"})
    keep = '// Keep it.\nprops.put("a", vars.get("token"));\nlog.info("got " + vars.get("token"))'
    play(
        group(
            http("/login", json_path("token", "$.token"), script("JSR223PostProcessor", keep)),
            script("JSR223Sampler", "${__setProperty(b,${token}-b,)};"),
            kind="SetupThreadGroup",
        ),
        group(
            http("/${__P(a)}/${__property(b)}/${id}",
                 script("JSR223PreProcessor", 'vars.put("id", "u" + (1 + 1))')),
            threads=2,
        ),
        options=["--workers", 2],
    )

    assert sent(target) == ["/login", "/t1/t1-b/u2", "/t1/t1-b/u2"]


def test_a_row_is_read_as_the_iteration_starts(play, throng, target):
    throng.write("users.csv", "ann\nbob\n")
    late = http("/second/${user}", csv("users.csv", variableNames="user"))
    play(group(http("/first/${user}"), late, loops=2))

    assert sent(target) == ["/first/ann", "/second/ann", "/first/bob", "/second/bob"]


@pytest.mark.parametrize("threads, loops, workers", [(5, 1, 2), (3, 4, 3)])
def test_rows_are_the_same_on_any_number_of_workers(play, throng, target, threads, loops, workers):
    throng.write("users.csv", "0\n1\n2\n3\n4\n")
    rows = csv("users.csv", variableNames="user")
    play(group(rows, http("/${user}"), threads=threads, loops=loops),
         options=["--workers", workers])

    assert Counter(target.paths) == Counter(f"/{n % 5}" for n in range(threads * loops))


@pytest.mark.parametrize("content, settings, rows", [
    ('\ufeffa, b\r\n"x",y,z\r\n\r\n1\r\n', {}, ['"x"|y', "1|y", '"x"|y']),
    ('"a",b\n"x,""1""\n2",\n', {"quotedData": True}, ['x,"1"\n2|'] * 3),
    ("t\n1::2", {"variableNames": "a,b", "delimiter": "::", "ignoreFirstLine": True,
                 "recycle": False}, ["1|2", "<EOF>|<EOF>", "<EOF>|<EOF>"]),
])
def test_a_csv_file_is_read_by_jmeter_s_rules(play, throng, target, content, settings, rows):
    throng.write("rows.csv", content.encode())
    play(group(csv("rows.csv", **settings), http("/", method="POST", body="${a}|${b}"), loops=3))

    assert [request.body.decode() for request in target.requests] == rows


def test_each_thread_can_read_the_whole_file(play, throng, target):
    throng.write("rows.csv", "n\n1\n2\n")
    rows = csv("rows.csv", shareMode="shareMode.thread", recycle=False, stopThread=True)
    play(group(rows, http("/${n}"), threads=2, loops=-1))

    assert sorted(sent(target)) == ["/1", "/1", "/2", "/2"]


def test_groups_take_rows_of_one_file_from_one_another(play, throng, target):
    throng.write("rows.csv", "n\n1\n2\n3\n")
    play(csv("rows.csv"), group(http("/${n}")), group(http("/${n}")), options=["--workers", 1])

    assert sorted(sent(target)) == ["/1", "/2"]


def test_a_file_that_stops_its_threads_early_leaves_the_run_valid(play, throng, target):
    throng.write("rows.csv", "n\n1\n2\n3\n")
    rows = csv("rows.csv", recycle=False, stopThread=True)
    play(group(rows, http("/${n}"), threads=2, loops=-1, scheduler=True, duration=600))

    assert sorted(sent(target)) == ["/1", "/2", "/3"]
