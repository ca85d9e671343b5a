"""`throng import` finds data files, owns up to what it cannot do, and never loses a file."""

import os
import re

import pytest
from harness.importing import convert, replay
from harness.jmeter_plan import (
    csv, defaults, element, group, headers, http, json_path, module, part, plan, script, server)

PLAN = plan(defaults(domain="127.0.0.1"), group(http("/é")))


def nested(depth):
    return part("GenericController", nested(depth - 1)) if depth else http("/")


def tenfold(level):
    return part("TestFragmentController", *[module(level + 1)] * 10, label=str(level))


REFUSED = {
    "empty": ("", "empty"),
    "foreign": ("name,city\n", "neither a JMeter plan"),
    "other XML": ("<html></html>", "not a JMeter plan"),
    "other JSON": ('{"info": {}}', "no log.entries"),
    "truncated plan": (PLAN[:-30], "cut short"),
    "truncated recording": ('{"log": {"entries": [', "cut short"),
    "entities": (
        '<!DOCTYPE a [<!ENTITY e SYSTEM "other.txt">]><jmeterTestPlan>&e;</jmeterTestPlan>',
        "DOCTYPE",
    ),
    "deep plan": (plan(group(nested(50))), "nested more than 32"),
    "module in itself": (plan(group(part("GenericController", module("Users", "A"), label="A"))),
                         "does a module call itself?"),
    "modules that multiply": (plan(*map(tenfold, range(12)), group(module("0"))), "written out"),
    "deep XML": ("<jmeterTestPlan>" + "<a>" * 9999, "depth"),
    "deep JSON": ('{"log":' + "[" * 9999, "depth"),
    "no groups": (plan(), "no enabled thread group"),
    "no requests": ('{"log": {"entries": []}}', "no HTTP request"),
    "bad entry": ('{"log": {"entries": [7]}}', "entry 1 has no request"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_a_bad_file_is_refused_with_its_cause(throng, kind):
    content, cause = REFUSED[kind]
    result = throng("import", throng.write("input", content).name, "-o", "out.lua")

    assert result.code == 2 and cause in result.stderr and "input:" in result.stderr, result
    assert result.stderr.count("\n") == 1 and not result.stdout
    assert os.listdir(throng.directory) == ["input"]


def test_a_huge_file_is_refused(throng):
    os.truncate(throng.write("huge.har", "{"), 1 << 30)
    result = throng("import", "huge.har")

    assert result.code == 2 and "too large" in result.stderr


def test_a_file_is_replaced_only_with_force(throng):
    source, mine = throng.write("plan.jmx", PLAN), throng.write("mine.lua", "mine")

    assert "--force" in throng("import", source, "-o", mine).stderr and mine.read_text() == "mine"
    assert (
        throng("import", source, "-o", source, "--force").code == 2 and source.read_text() == PLAN
    )
    assert throng("import", source, "-o", mine, "--force").code == 0
    assert mine.read_text() == throng("import", source).stdout


def test_the_way_a_plan_was_saved_makes_no_difference(throng):
    forms = [
        PLAN.encode(),
        PLAN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAN.replace("UTF-8", "UTF-16").encode("utf-16"),
        PLAN.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
    ]
    scenarios = {throng("import", throng.write("plan.jmx", form)).stdout for form in forms}

    assert len(scenarios) == 1 and "/é" in scenarios.pop()


def test_data_files_are_found_from_another_folder(throng, target):
    throng.write("plans/data/users.csv", "name,city\nann,Oslo\nbob,Rome\n")
    throng.write("plans/codes.csv", "title\n1;x;y\n2;x;y\n3;x;y\n")
    text = plan(
        server(target),
        csv("data\\users.csv"),
        group(
            csv(
                "${__P(file, codes.csv)}",
                variableNames="code",
                delimiter=";",
                ignoreFirstLine=True,
                recycle=False,
                stopThread=True,
            ),
            http("/${name}/${city}/${code}"),
            loops=-1,
        ),
    )
    scenario, _ = convert(throng, "plans/plan.jmx", text)
    replay(throng, scenario)

    assert target.paths == ["/ann/Oslo/1", "/bob/Rome/2", "/ann/Oslo/3"]
    assert str(throng.directory) not in scenario.read_text()
    saved = throng.write(
        "elsewhere/saved.lua",
        throng("import", "plans/plan.jmx", prefix=["sh", "-c", '"$0" "$@" | cat']).stdout,
    )
    assert throng("check", saved).code == 0


def test_what_cannot_be_carried_over_is_listed_and_marked(throng, target):
    lost = [
        element("JSR223Sampler", "Script", {"scriptLanguage": "groovy", "script": "x"}),
        element("com.example.PluginTimer", "Plugin"),
        http("/${__groovy(f(1\\,2))}", label="Function"),
        part("IfController", http("/"), label="Condition", condition="a() && b"),
        csv("absent.csv", variableNames="a"),
        http("/", image_parser=True, embedded_url_exclude_re=".*png", label="Embedded"),
        http("/${__setProperty(a,b)}", label="Property"),
        module("Absent"),
        part("HtmlExtractor", refname="a", expr="li:eq(2)"),
        part("XPathExtractor", refname="a", xpathQuery="//a[ends-with(@href, 'x')]"),
        json_path("a;b", "$.a;$.b"),
        script("JSR223PreProcessor", 'vars.put("a", "b"); sampler.setPath("/")'),
    ]
    ignored = [
        element("JSR223Sampler", "Off", enabled=False),
        element("ResultCollector", "Listener"),
    ]
    text = plan(server(target), group(http("/"), *lost, *ignored))
    scenario, result = convert(throng, "plan.jmx", text, code=1)

    for source in lost:
        kind, label = re.match(r'<(\S+) .*?testname="(.*?)"', source).groups()
        place = f'line {text[:text.index(source)].count(chr(10)) + 1}: {kind} "{label}"'
        assert place in result.stderr and f"TODO: not imported: {place}" in scenario.read_text()
    assert result.stderr.count("not imported") == len(lost)


def test_a_large_plan_stays_within_the_limits_of_lua(throng, target):
    long_loop = part(
        "LoopController", *[http(f"/{n}", headers(A="${v1}")) for n in range(5000)], loops=2
    )
    text = plan(
        server(target),
        group(long_loop, http("/", method="POST", body="${v1}," * 500)),
        *[group(http("/")) for _ in range(210)],
        variables={f"v{n}": n for n in range(300)},
    )
    result = throng("import", throng.write("plan.jmx", text), "-o", "large.lua")

    assert result.code == 0, result
    assert throng("check", "large.lua").code == 0


FOREIGN = {
    "locustfile.py": ("from locust import HttpUser\n", "a locustfile", "docs/migrating.md"),
    "load.js": ("import http from 'k6/http';\n", "a k6 script", "docs/migrating.md"),
    "load.ts": ('import { sleep } from "k6";\n', "a k6 script", "docs/migrating.md"),
    "plan.jmx": (PLAN, "a JMeter plan", "throng import plan.jmx"),
    "my plan.xml": (PLAN, "a JMeter plan", "throng import 'my plan.xml'"),
    "visit.har": ('{"log": {"entries": []}}', "a browser recording", "throng import visit.har"),
}


@pytest.mark.parametrize("name", FOREIGN)
def test_another_tool_s_file_is_named_for_what_it_is(throng, name):
    content, kind, remedy = FOREIGN[name]
    throng.write(name, content)

    for command in ("run", "check", "debug"):
        result = throng(command, name)
        assert result.code == 2 and f"{name} is {kind}" in result.stderr, result
        assert remedy in result.stderr


def test_a_scenario_may_quote_another_tool_s_file(throng):
    text = "--[[\nfrom locust import task\n]]\nrequire('throng').user { tasks = { print } }\n"

    assert throng("check", throng.write("ported.lua", text)).code == 0
