"""Imported JMeter plans run their samplers in JMeter's order and mix."""

import re
from collections import Counter

import pytest
from harness import Reply
from harness.importing import convert, sent
from harness.jmeter_plan import (
    action, group, headers, http, module, only_if, part, plan, server, timer, user_parameters)


def test_controllers_run_their_children_in_order(play, target):
    result = play(
        group(
            part("OnceOnlyController", http("/once")),
            part(
                "LoopController",
                part("OnceOnlyController", http("/first")),
                http("/pass${__jm__Twice__idx}"),
                label="Twice",
                loops=2,
            ),
            part("LoopController", http("/never"), loops=0),
            part(
                "InterleaveControl",
                http("/a"),
                part("GenericController", http("/b"), http("/c")),
                style=1,
            ),
            part(
                "InterleaveControl",
                part("InterleaveControl", http("/1"), http("/2")),
                part("GenericController", http("/3"), http("/4")),
                style=0,
            ),
            part("TransactionController", http("/t1"), http("/t2"), label="Checkout"),
            loops=4,
        )
    )

    usual = "/first /pass0 /pass1 {} /t1 /t2 "
    turns = ["/a /1", "/b /c /3", "/a /2", "/b /c /4"]
    assert sent(target) == ("/once " + "".join(usual.format(turn) for turn in turns)).split()
    assert "Checkout" in str(result.summary)


def test_conditions_and_jumps(play, target):
    target.route("/list", json={"ids": [7, 8], "more": False})
    play(
        group(
            http(
                "/list",
                part(
                    "JSONPostProcessor",
                    referenceNames="id;more",
                    match_numbers="-1;1",
                    jsonPathExprs="$.ids[*];$.more",
                    defaultValues="none;none",
                ),
            ),
            part(
                "ForeachController",
                http("/item/${one}"),
                inputVal="id",
                returnVal="one",
                useSeparator=True,
            ),
            part(
                "IfController",
                http("/two"),
                condition="${__jexl3(${id_matchNr} == 2)}",
                useExpression=True,
            ),
            part("IfController", http("/no"), condition='"${id_1}" != "7"'),
            part("WhileController", http("/no"), condition="${more}"),
            part("ThroughputController", http("/half"), style=1, percentThroughput=50),
            part(
                "LoopController",
                http("/broken"),
                part("IfController", action(5), condition="${id_1} < 8"),
                loops=-1,
            ),
            part("IfController", action(3), condition="'${more}' == 'false'"),
            http("/no"),
            loops=2,
        )
    )

    assert (
        sent(target)
        == (
            "/list /item/7 /item/8 /two /broken " "/list /item/7 /item/8 /two /half /broken"
        ).split()
    )


def test_random_controller_sends_one_child_each_time(play, target):
    play(group(part("RandomController", http("/a"), http("/b"), http("/c"), style=1), loops=90))

    assert target.count == 90 and set(target.paths) == {"/a", "/b", "/c"}


@pytest.mark.parametrize("includes_timers", [False, True])
def test_think_time_around_a_transaction_counts_only_if_asked(throng, target, includes_timers):
    children = http("/a", timer(1000)), http("/b"), action(1, duration=2000)
    checkout = part("TransactionController", *children, includeTimers=includes_timers)
    scenario, _ = convert(throng, "plan.jmx", plan(server(target), group(checkout)))

    wait, timed = ["sleep"], ["transaction"]
    order = timed + wait + ["get"] * 2 if includes_timers else wait + timed + ["get"] * 2
    calls = re.findall(r"^( +)u:(\w+)", scenario.read_text(), re.MULTILINE)
    assert [name for _, name in calls] == order + wait
    assert len(calls[-1][0]) == (4 if includes_timers else 2)


def share(percent, *children, per_thread=True):
    return part("ThroughputController", *children, style=1, percentThroughput=percent,
                perThread=per_thread)


def test_a_shared_percentage_holds_for_the_total_and_for_each_thread(play, target):
    play(
        group(share(10, http("/rare/${__threadNum}"), per_thread=False), threads=10, loops=20),
        group(share(25, http("/few"), per_thread=False), threads=10),
        options=["--workers", 2],
    )

    assert Counter(target.paths) == {f"/rare/{n}": 2 for n in range(1, 11)} | {"/few": 2}


def test_once_only_follows_its_own_parent(play, target):
    def once(path):
        return part("OnceOnlyController", http(path))

    in_simple = part("LoopController", part("GenericController", once("/ever")), loops=2)
    play(group(share(30, once("/login"), http("/work")), in_simple, loops=10))

    assert sent(target) == ["/ever", "/login", "/work", "/work", "/work"]


def test_a_failed_condition_starts_the_controllers_within_it_afresh(play, target):
    turns = part("InterleaveControl", http("/a"), http("/b"), http("/c"), style=1)
    play(group(only_if("${__jexl3(${__iterationNum} != 3)}", turns), loops=4))

    assert sent(target) == ["/a", "/b", "/a"]


CONDITIONS = {
    '${__jexl3("${name}" == "ann" && ${n} > 9)}': True,
    '${__jexl3("${name}" eq "bob" or not (${n} le 10),)}': False,
    "${__jexl3(${n} % 2 == 0 and ${flag})}": True,
    '${__jexl3("${n}" == 10)}': True,
    '${__jexl3("${n}" < "9")}': True,
    "${__jexl3(${name} > 1 || ${flag} == false)}": False,
    '${__groovy(vars.get("name") != "ann" || !vars.get("name").contains("n"))}': False,
    "${__groovy(vars.get('n').toInteger() + 1 >= 11 && vars['name'].startsWith('a'))}": True,
    '${__groovy((vars.get("n") as long) - 3 * 2 == 4)}': True,
    '${__groovy(vars.get("late") == null && vars.get("name") != null)}': True,
    '${__groovy("${name}".equalsIgnoreCase("ANN") && "a\\,b".endsWith("\\,b"))}': True,
    '${__javaScript("${late}" == "\\${late}")}': True,
    '${__javaScript("${name}".length === 4)}': False,
    "${__isVarDefined(late)}": False,
    "${flag} ": True,
    '"${name}" == "ann"': False,
}


def test_conditions_in_each_language(play, target):
    play(group(
        user_parameters(["name", "n", "flag"], ["ann", "10", "true"], per_iteration=True),
        *[only_if(condition, http(f"/{i}")) for i, condition in enumerate(CONDITIONS)],
        only_if('"${name}" == "ann" && (${n} < 5 || ${flag})', http("/script"), expression=False),
        http("/end", user_parameters(["late"], ["1"])),
    ))

    assert sent(target) == [
        *[f"/{i}" for i, holds in enumerate(CONDITIONS.values()) if holds], "/script", "/end"]


@pytest.mark.parametrize("condition", [
    '${__groovy(vars.get("n") == 10)}', '${__jexl3(${n} == "ann")}', "${__jexl3(${n} / 2 > 1)}",
    '${__groovy("$n" == "1")}', '${__BeanShell(vars.get("n") == "1")}'])
def test_a_condition_that_lua_would_decide_otherwise_is_listed(throng, target, condition):
    users = group(user_parameters(["n"], ["1"], per_iteration=True), only_if(condition, http("/")))
    _, result = convert(throng, "plan.jmx", plan(server(target), users), code=1)

    assert "its condition must be rewritten" in result.stderr


def test_a_condition_can_be_tested_before_each_child(play, target):
    stop = http("/stop", user_parameters(["go"], ["false"]))
    play(group(only_if("${go}", http("/a"), stop, http("/no"), evaluateAll=True)),
         variables={"go": "true"})

    assert sent(target) == ["/a", "/stop"]


def test_while_loops_follow_an_index_or_the_last_sample(play, target):
    target.route("/poll", lambda request: Reply(status=500 if target.count == 5 else 200))
    play(
        group(
            part("WhileController", http("/${__jm__W__idx}"), label="W",
                 condition="${__jexl3(${__jm__W__idx} < 2)}"),
            part("WhileController", http("/poll"), condition=""),
            part("WhileController", http("/no"), condition="LAST"),
            only_if("${JMeterThread.last_sample_ok}", http("/no")),
        ),
        code=1,
    )

    assert sent(target) == ["/0", "/1", "/poll", "/poll", "/poll"]


def test_a_loop_can_go_on_with_its_next_pass(play, target):
    skip = only_if("${__jexl3(${__jm__L__idx} == 1)}", action(4))
    play(group(part("LoopController", skip, http("/${__jm__L__idx}"), label="L", loops=3)))

    assert sent(target) == ["/0", "/2"]


def test_the_next_iteration_can_begin_from_within_a_transaction_or_choice(play, target):
    leave = part("InterleaveControl", action(3), http("/b"), style=1)
    play(group(part("TransactionController", http("/a"), leave, http("/c")), http("/d"), loops=2))

    assert sent(target) == ["/a", "/a", "/b", "/c", "/d"]


def test_a_switch_chooses_by_number_or_name(play, target):
    cases = http("/a", label="a"), http("/b", label="b"), http("/other", label="Default")
    play(group(*[part("SwitchController", *cases, value=value) for value in ("1", "7", "b", "z")]))

    assert sent(target) == ["/b", "/a", "/b", "/other"]


def test_a_module_runs_in_the_scope_of_its_caller(play, target):
    login = part("GenericController", part("OnceOnlyController", http("/once")), http("/login"),
                 http("/off", enabled=False), label="Login")
    play(
        part("TestFragmentController", login, headers(X_Site="fragment"), label="Parts",
             enabled=False),
        group(
            part("GenericController", headers(X_Site="caller"), module("Parts", "Login")),
            module("Parts"),
            loops=2,
        ),
    )

    assert [f"{r.path} {r.headers['X-Site']}" for r in target.requests] == [
        "/once caller", "/login caller", "/once fragment", "/login fragment",
        "/login caller", "/login fragment"]
