"""`throng compare`, on a summary that an earlier version saved and on changed copies of it."""

import json

import pytest

from harness import ROOT

BASELINE = ROOT / "tests/fixtures/summary-format-1.json"
GATE = ["--max-regression", "10%"]


@pytest.fixture
def later():
    return json.loads(BASELINE.read_text())


@pytest.fixture
def compare(throng, later):
    return lambda *options: throng("compare", BASELINE,
                                   throng.write("b.json", json.dumps(later)).name, *options)


def test_the_same_run_is_no_regression(compare, later):
    result = compare("--max-regression", "0%")
    assert result.code == 0 and "PASS" in result.stdout
    assert all(row["name"] in result.stdout for row in later["requests"])


def test_one_slower_request_fails_only_past_the_limits(compare, later):
    row = later["requests"][0]
    row["latency_ms"]["p95"] *= 1.5
    result = compare(*GATE)
    assert result.code == 1 and "+50.0%" in result.stdout
    assert f"FAIL  {row['method']} {row['name']}: p95 rose" in result.stdout
    for options in [], ["--max-regression", "50%"], [*GATE, "--noise", "1m"], [
            *GATE, "--measure", "p50"]:
        assert compare(*options).code == 0


@pytest.mark.parametrize("key, cause", [
    ("failures", "failures rose"), ("interrupted", "failures rose"), ("rps", "the rate fell")])
def test_failures_and_a_lower_rate_are_regressions(compare, later, key, cause):
    later["total"][key] = 0 if key == "rps" else later["total"]["count"]
    result = compare(*GATE)
    assert result.code == 1 and f"Total: {cause}" in result.stdout


def test_requests_that_came_and_went_are_shown_as_text(compare, later):
    later["requests"][0]["name"] = "/renamed\x1b[2J"
    result = compare(*GATE)
    assert result.code == 0 and "/renamed\\x1b[2J" in result.stdout
    assert " gone " in result.stdout and " new " in result.stdout


def test_an_invalid_run_cannot_pass(compare, later):
    later["verdict"] = "invalid"
    assert (compare(*GATE).code, compare().code) == (3, 0)


def test_bad_input_is_named(compare, later):
    result = compare("--max-regression", "0.1")
    assert result.code == 2 and "not a percentage" in result.stderr
    later["format"] = 2
    result = compare()
    assert (result.code, result.stdout) == (2, "")
    assert "b.json: written in format 2 by a newer Throng" in result.stderr
