"""The examples, the docs' scenarios and the README's commands all run against the demo shop."""

import asyncio
import os
import re
import shutil
import urllib.request

import pytest
import websockets

from harness import BINARY, ROOT, free_port

EXAMPLES = ROOT / "examples"

# Options, and the requests that the run must make exactly this often.
RUNS = {
    "shop.lua": (["-u", 8, "--ramp-up", 0, "--iterations", 16], {}),
    "groups.lua": ([], {"/login": 1, "/carts": 4 * 3 + 20, "/carts/:id": 32, "/logout": 1}),
    "stages.lua": ([], {}),
    "shape.lua": (["-e", "STEPS=1"], {}),
    "arrival_rate.lua": ([], {"/items": 100}),
    "steps.lua": (["-u", 2, "--iterations", 10], {"/": 10, "/carts/:id/items": 20, "/pay": 10}),
    "data.lua": (["-u", 4, "--ramp-up", 0], {"/login": 4, "/pay": 12, "/logout": 4}),
    "llm.lua": (["-u", 4, "--ramp-up", 0, "--iterations", 4], {"/v1/chat/completions": 4}),
    "websocket.lua": (["-u", 2, "--ramp-up", 0, "--iterations", 6], {"/echo": 2, "say": 6}),
    "thresholds.lua": (["-u", 2, "--ramp-up", 0, "--iterations", 10], {"/items/:id": 10}),
}


def documented_scenarios():
    for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]:
        blocks = re.findall(r"^ *```lua\n(.*?)^ *```", page.read_text(), re.S | re.M)
        for number, block in enumerate(blocks, 1):
            if 'require "throng"' in block:
                yield pytest.param(block, id=f"{page.name}-{number}")


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.lua")))
def test_an_example_passes_against_the_demo_shop(run, shop, name):
    options, counts = RUNS[name]
    result = run(EXAMPLES / name, "-H", shop, "--workers", 2, *options)
    assert result.code == 0, result
    assert result.summary["total"]["count"] > 0
    assert result.summary["total"]["failures"] == 0
    assert {request: result.row(request)["count"] for request in counts} == counts


@pytest.mark.parametrize("scenario", documented_scenarios())
def test_a_scenario_in_the_docs_runs(throng, shop, scenario):
    for folder in EXAMPLES, EXAMPLES / "data":
        shutil.copytree(folder, throng.directory, dirs_exist_ok=True)
    assert throng("check", throng.scenario(scenario)).code == 0
    result = throng.run(scenario, "-H", shop, "-t", 1, "--stop-timeout", 1)
    assert result.summary["script_errors"] == [] and result.summary["users"]["peak"] > 0


def test_the_commands_in_the_readme_work(throng, shop, tmp_path):
    readme = (ROOT / "README.md").read_text()
    throng.write("shop.lua", re.search(r"```lua\n(.*?)```", readme, re.S)[1])
    # The shop is running already, and the hosts after --ssh are not this test's to connect to.
    commands = [line for line in re.findall(r"^throng .*", readme, re.M)
                if "--serve" not in line and "--ssh " not in line.partition("#")[0]]
    script = "\n".join([*commands, "wait"])
    master = f"127.0.0.1:{free_port()}"
    for theirs, ours in [("http://127.0.0.1:8080", shop), ("-t 30s", "-t 1s"), ("auto", "2"),
                         ("--master 127.0.0.1", f"--master {master}")]:
        assert theirs in script
        script = script.replace(theirs, ours)
    env = {"PATH": f"{BINARY.parent}:{os.environ['PATH']}", "THRONG_BIND": master,
           "THRONG_MASTER": master, "THRONG_WEB": "127.0.0.1:0"}
    result = throng("-ec", script, binary="sh", env=env)
    assert result.code == 0 and result.stdout.count("PASS") == 3  # run, the master and ctl result
    assert (tmp_path / "report.html").exists()


def test_the_demo_shop_echoes_and_closes_with_streams_open(throng):
    process = throng.start("demo", "--serve", "127.0.0.1:0")
    url = process.wait_for_log(r"http://127\.0\.0\.1:\d+(?=\s)")[0]

    async def talk():
        async with websockets.connect(url.replace("http", "ws") + "/echo") as socket:
            for message in "", "é" * 200, bytes(100000):
                await socket.send(message)
                assert await socket.recv() == message
            await (await socket.ping())
            with urllib.request.urlopen(url + "/v1/chat/completions", b"{}"):
                process.interrupt()
                await socket.wait_closed()

    asyncio.run(talk())
    assert process.wait().code == 0
