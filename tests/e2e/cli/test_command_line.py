"""Parsing, help, and the commands that need no cluster."""

import json
import re
import socket
import stat

import pytest


def listed_verbs(help_text):
    section = re.search(r"^(?:Commands|Verbs):\n(.*?)\n\n", help_text, re.M | re.S)
    return re.findall(r"^  (\w+)", section[1], re.M) if section else []


def test_every_command_has_help_without_clashing_options(throng):
    pending, seen = [[]], []
    while pending:
        command = pending.pop()
        result = throng(*command, "--help")
        assert result.code == 0 and result.stdout.startswith(" ".join(["Usage: throng", *command]))
        options = re.findall(r"^ {2,6}(-.*?)(?: {2}|$)", result.stdout, re.M)
        spellings = re.findall(r"(?<![\w-])--?[\w-]+", " ".join(options))
        assert len(spellings) == len(set(spellings)), command
        pending += [command + [verb] for verb in listed_verbs(result.stdout)]
        seen.append(" ".join(command))
    assert {"demo", "init", "run", "master", "worker", "ctl start", "ctl quit", "token"} < set(seen)


def test_version_and_bare_invocation(throng):
    assert re.fullmatch(r"throng \d+\.\d+\.\d+\n", throng("--version").stdout)
    bare = throng()
    assert bare.code == 2 and "Commands:" in bare.stderr
    assert throng("help", "ctl", "stop").stdout == throng("ctl", "stop", "-h").stdout


@pytest.mark.parametrize("arguments, message", [
    ("rnu", 'did you mean "run"?'),
    ("shop.lua", "throng run shop.lua"),
    ("ctl stpo", 'did you mean "stop"?'),
    ("ctl --json status", "options go after the verb"),
    ("run", "give a scenario or a URL"),
    ("run missing.lua", "missing.lua"),
    ("run localhost:8080", "must start with http://"),
    ("run ftp://127.0.0.1/", "must start with http://"),
    ("run URL extra", 'unexpected argument "extra"'),
    ("run URL --user 5", "did you mean --users?"),
    ("run URL -Z", "unknown option -Z"),
    ("run URL -u", "--users needs a value"),
    ("run URL --summary --html x", "--summary needs a value"),
    ("run URL -u ten", '--users: "ten" is not a whole number'),
    ("run URL -u -3", "--users: must be at least 1, not -3"),
    ("run URL -t 5x", '--run-time: "5x" is not a duration'),
    ("run URL -r 1 --ramp-up 1", "give only one"),
    ("run URL --workers 0", "--workers"),
    ("run URL -H URL", "already names a host"),
    ("run URL --header Accept", "'Name: value'"),
    ("run URL -X G/T", "not an HTTP method"),
    ("run URL --body-file missing.bin", "missing.bin"),
    ("run a.lua -X POST", "goes with a URL"),
    ("run a.lua -f b.lua", "two scenarios"),
    ("master --headless", "needs a scenario"),
    ("master --bind 127.0.0.1:99999", "--bind"),
    ("worker --processes many", "--processes"),
    ("worker -u 5", "only with --locust"),
    ("worker --locust missing.lua --processes 2", "missing.lua"),
    ("worker --master http://127.0.0.1", "--master"),
    ("ctl wait --state done", "not one of"),
    ("ctl start --html x.html", "needs --wait"),
    ("generate", "an argument is missing"),
])
def test_bad_usage_gets_one_message(throng, target, arguments, message):
    result = throng(*arguments.replace("URL", target.url).split())
    assert (result.code, result.stdout, target.count) == (2, "", 0), result
    assert message in result.stderr and result.stderr.count("\n") == 1


def test_errors_keep_secrets_and_escapes_off_the_terminal(throng, target):
    assert "s3cret" not in throng("run", target.url, "--evn=KEY=s3cret").output
    assert "\x1b" not in throng("\x1b[2J").output
    result = throng("run", target.url, "--header", "A: b\r\nEvil: c")
    assert result.code == 2 and "line break" in result.stderr


def test_a_bad_variable_is_named(throng, target):
    result = throng("run", target.url, env={"THRONG_RUN_TIME": "soon"})
    assert result.code == 2 and "THRONG_RUN_TIME" in result.stderr


def test_a_busy_port_is_named(throng):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        address = f"127.0.0.1:{busy.getsockname()[1]}"
        for command in ["master", "--web", "off", "--bind"], ["demo", "--serve"]:
            result = throng(*command, address)
            assert result.code == 2 and address in result.stderr, result


def test_the_token_comes_from_the_variable_then_the_option_then_its_own_file(throng):
    given = throng.write("token", "a token from a file\n")
    unset = {"THRONG_TOKEN": None}
    assert throng("token", "--token-file", given).stdout == f"{throng.token}\n"
    assert throng("token", "--token-file", given, env=unset).stdout == "a token from a file\n"

    own = throng.config / "throng/token"
    assert throng("token", env=unset).stdout == own.read_text()
    assert stat.S_IMODE(own.stat().st_mode) == 0o600
    assert throng("token", env={"THRONG_TOKEN": "short"}).code == 2


def test_the_dashboards_address_does_not_disturb_the_token_command(throng):
    web_token = throng("token", "--web").stdout.strip()
    assert len(web_token) >= 16 and web_token != throng.token
    assert throng("token", env={"THRONG_WEB": "127.0.0.1:9000"}).stdout.strip() == throng.token


def test_output_that_cannot_be_written_is_an_error(throng):
    with open("/dev/full", "w") as full:
        result = throng("token", stdout=full)
    assert result.code == 2 and "No space left" in result.stderr


def test_init_writes_a_working_scenario_and_never_overwrites(throng, run, shop, tmp_path):
    assert throng("init", "new/tests").code == 0
    folder = tmp_path / "new/tests"
    library, = json.loads((folder / ".luarc.json").read_text())["workspace.library"]
    assert "---@class" in (folder / library / "throng.lua").read_text()
    total = run(folder / "scenario.lua", "-H", shop, "-u", 9, "--iterations", 9).summary["total"]
    assert (total["count"], total["failures"]) == (9, 0)

    (folder / "scenario.lua").write_text("mine")
    again = throng("init", cwd=folder)
    assert again.code == 0 and "Kept scenario.lua" in again.stdout
    assert (folder / "scenario.lua").read_text() == "mine"
    assert throng("init", folder / "scenario.lua").code == 2
