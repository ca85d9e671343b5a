"""Throng's benchmarks, for an otherwise idle machine. docs/performance.md gives the method.
The tables go to standard output as Markdown, and each measurement to standard error."""

import argparse
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

import chart  # noqa: E402
from parts import accuracy, footprint, scale, speed, ssh, startup, timing  # noqa: E402
from parts.works import CHARTED, HEADLINE, WIDE  # noqa: E402
from rig import Failure, Rig  # noqa: E402
from rows import Cells, Effort, Row, Table, progress  # noqa: E402
from tools import PEER_PROGRAMS, THRONG  # noqa: E402

TABLES = [table for part in (speed, startup, accuracy, timing, footprint, scale, ssh)
          for table in part.TABLES]
WORKS = {work.name: work for work in (*HEADLINE, *WIDE)}


def names_of(table: Table, row: Row) -> set[str]:
    return {table.part, row.name, row.family or row.name}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="parts or rows to run (default: all)")
    add("--list", action="store_true", help="print the names of the parts and their rows")
    add("--rounds", type=int, help="default: 5 for `speed`, and 3 for the rest")
    add("--seconds", type=float, default=1, help="measured in each round (default: 1)")
    add("--without-peers", action="store_true", help="measure only Throng")
    add("--hold", type=int, metavar="SECONDS",
        help="keep one row of `speed` or `wide` running, and print its process ids for perf")
    add("--tool", default=THRONG.name, help="with --hold: a peer to run instead, such as wrk")
    add("--soak-minutes", type=float, default=1, help="default: 1")
    add("--chart", type=Path, help="draw the main rows of `speed` into this SVG file")
    options = parser.parse_args()
    known = {name for table in TABLES for row in table.rows for name in names_of(table, row)}
    if unknown := set(options.names) - known:
        parser.error(f"nothing is named {', '.join(sorted(unknown))}; see --list")
    if min(options.seconds, 1 if options.rounds is None else options.rounds) <= 0:
        parser.error("--rounds and --seconds must be above 0")
    if options.hold is not None:
        if len(options.names) != 1 or options.names[0] not in WORKS:
            parser.error("--hold takes the name of one row of `speed` or `wide`")
        tools = {tool.name: tool for tool in (THRONG, *WORKS[options.names[0]].peers)}
        if options.tool not in tools:
            parser.error(f"the tools of this row are: {'; '.join(tools)}")
        options.tool = tools[options.tool]
    return options


def run_table(rig: Rig, table: Table, options: argparse.Namespace) -> list[str]:
    """Prints the chosen rows, and returns the names of those that failed."""
    effort = Effort(options.rounds or table.rounds, options.seconds, not options.without_peers,
                    options.soak_minutes)
    lines: list[Cells] = []
    failed = []
    try:
        for row in table.rows:
            if options.names and names_of(table, row).isdisjoint(options.names):
                continue
            began = time.monotonic()
            try:
                for line in row.measure(rig, effort):
                    lines.append(line)
                progress(f"{row.name} took {time.monotonic() - began:.0f} s")
            except Exception as error:
                cause = error if isinstance(error, Failure) else traceback.format_exc()
                progress(f"{row.name} FAILED: {cause}")
                lines.append([f"`{row.name}`", "**failed**", *[""] * (len(table.columns) - 2)])
                failed.append(row.name)
    finally:
        if lines:
            print(table.markdown(lines), flush=True)
    return failed


def run(rig: Rig, options: argparse.Namespace) -> None:
    began = time.monotonic()
    for program in PEER_PROGRAMS:
        if not options.without_peers and not shutil.which(program):
            print(f"{program} is not installed, and is left out.\n")
    failed = [name for table in TABLES for name in run_table(rig, table, options)]
    if options.chart:
        chart.draw({WORKS[name].label: speed.ratios[name] for name in CHARTED
                    if name in speed.ratios}, options.chart)
    progress(f"All took {(time.monotonic() - began) / 60:.1f} minutes.")
    if failed:
        sys.exit(f"These rows failed: {' '.join(failed)}")


def main() -> None:
    options = parse_arguments()
    if options.list:
        for table in TABLES:
            print(f"{table.part}: {' '.join(row.name for row in table.rows)}")
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that nothing is left running
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with tempfile.TemporaryDirectory() as directory:
        rig = Rig(Path(directory))
        with rig.serving(rig.nginx.command, rig.nginx.port):
            if options.hold is None:
                run(rig, options)
            else:
                speed.hold(rig, options.tool, WORKS[options.names[0]], options.hold)


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(str(failure))
    except KeyboardInterrupt:
        sys.exit(130)
