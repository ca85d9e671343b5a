"""Builds small scenarios around a few lines of Lua, and reads what became of them."""

import textwrap


def one_task(body, before="", user="", after=""):
    """A class whose only task is `body`. Its first line is line 3 if `before` has one line."""
    return (f'local throng = require "throng" {textwrap.dedent(before)}\n'
            f'throng.user {{ name = "tester", {user} tasks = {{ {{ name = "task", '
            f'run = function(u)\n{textwrap.dedent(body).strip()}\nend }} }} }}\n'
            f'{textwrap.dedent(after)}')


def script_errors(result):
    return {error["message"]: error["count"] for error in result.summary["script_errors"]}


def failures(result):
    return {(error["kind"], error["name"], error["message"]): error["count"]
            for error in result.summary["errors"]}


def steps(result):
    """Passed, failed and skipped, by the step's name."""
    return {step["name"]: (step["passed"], step["failed"], step["skipped"])
            for step in result.summary["steps"]}


def by_name(entries):
    return {entry["name"]: entry for entry in entries}
