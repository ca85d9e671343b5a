"""What the tests of `throng import` share."""

import shutil
import subprocess


def convert(throng, name, content, *options, code=0):
    """Imports the content, lints the scenario, and returns its path and the result."""
    scenario = throng.directory / "imported.lua"
    result = throng(
        "import", throng.write(name, content.encode()), "-o", scenario, "--force", *options
    )
    assert result.code == code, result
    if shutil.which("luacheck"):
        lint = subprocess.run(
            ["luacheck", "--no-config", "--no-color", "--std", "luajit", scenario],
            capture_output=True,
            text=True,
        )
        assert lint.returncode == 0, lint.stdout + scenario.read_text()
    return scenario, result


def replay(throng, scenario, *options, code=0):
    result = throng.run(scenario, *options)
    assert result.code == code, f"{result}\n{scenario.read_text()}"
    return result


def sent(target):
    return [request.target for request in target.requests]


def gaps(requests):
    return [after.time - before.time for before, after in zip(requests, requests[1:])]


HOSTILE = "a\"b'c\\\" ]] --[[ \n end error('injected') -- é"
