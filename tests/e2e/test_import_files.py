"""`throng import` refuses what it cannot read, and never loses a file."""

import os

import pytest
from jmeter_plan import defaults, group, http, part, plan

PLAN = plan(defaults(domain="127.0.0.1"), group(http("/é")))


def nested(depth):
    return part("GenericController", nested(depth - 1)) if depth else http("/")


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
    "deep plan": (plan(group(nested(50))), "nested more than 40"),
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
