"""`make install`, and the manual and completions that are made from the option tables."""

import os
import subprocess

import pytest

from harness import BINARY, ROOT


def make(*arguments):
    environment = {name: value for name, value in os.environ.items() if name != "MAKEFLAGS"}
    subprocess.run(["make", "-C", ROOT, f"BUILD={BINARY.parent}", f"--assume-old={BINARY}",
                    *arguments], env=environment, check=True)


def files_under(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*") if path.is_file()}


def test_the_command_line_page_is_current(throng):
    page = (ROOT / "docs/command-line.md").read_text()
    assert throng("generate", "markdown").stdout == page, "run `make docs`"


def test_install_and_uninstall(throng, tmp_path):
    where = [f"DESTDIR={tmp_path}/a stage", "PREFIX=/opt/t"]
    prefix = tmp_path / "a stage/opt/t"
    make("install", *where)
    assert files_under(prefix) > {
        "bin/throng", "share/man/man1/throng.1", "share/bash-completion/completions/throng",
        "share/zsh/site-functions/_throng", "share/doc/throng/examples/shop.lua"}
    assert "\\-\\-spawn\\-rate" in (prefix / "share/man/man1/throng.1").read_text()
    assert throng("init", binary=prefix / "bin/throng").code == 0
    make("uninstall", *where)
    assert not files_under(prefix)


@pytest.mark.parametrize("line, expected", [
    ("w", "worker"),
    ("ctl sta", "start status stats"),
    ("run shop.lua --spa", "--spawn-rate"),
    ("run --engine ", "auto native curl"),
    ("ctl wait --state = stop", "stopping stopped"),
    ("run -u ", ""),
])
def test_bash_completes(throng, line, expected):
    script = throng("generate", "bash").stdout + """
        COMP_WORDS=(throng "$@") COMP_CWORD=$#
        _throng
        echo "${COMPREPLY[*]}"
    """
    assert throng("-c", script, "bash", *line.split(" "), binary="bash").stdout == f"{expected}\n"
