"""Throng's benchmarks, for an otherwise idle machine. docs/performance.md gives the method."""

import argparse
import resource
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

import chart  # noqa: E402
import footprint  # noqa: E402
import scale  # noqa: E402
import speed  # noqa: E402
import timing  # noqa: E402
from rig import Rig  # noqa: E402


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="which to run; `speed` is all that have peers")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=2, help="measured in each round")
    parser.add_argument("--soak-minutes", type=int, default=10)
    parser.add_argument("--chart", type=Path, help="draw the speed figures into this SVG file")
    return parser.parse_args()


def run(rig: Rig, options: argparse.Namespace) -> None:
    works = speed.works(rig)
    effort = options.rounds, options.seconds
    parts: dict[str, Callable[[], None]] = {
        "count": partial(speed.check_count, rig),
        **{work.key: partial(speed.measure, rig, work, *effort) for work in works},
        "growth": partial(speed.growth, rig, *effort),
        "pacing": partial(timing.pacing, rig, *effort),
        "latency": partial(timing.latency, rig, *effort),
        "idle": partial(footprint.idle, rig),
        "memory": partial(footprint.memory, rig),
        "million": partial(footprint.million, rig),
        "scale": partial(scale.scale, rig),
        "soak": partial(footprint.soak, rig, options.soak_minutes),
    }
    chosen = set(options.parts or parts) - {"speed"}
    chosen |= {work.key for work in works if "speed" in options.parts}
    if chosen - set(parts):
        sys.exit(f"the parts are: speed {' '.join(parts)}")
    print(f"Speeds are requests for each CPU-second: the median and range of {options.rounds}"
          " interleaved rounds.", flush=True)
    for key in filter(chosen.__contains__, parts):
        parts[key]()
    if options.chart:
        chart.draw([work for work in works if work.figures], options.chart)


def main() -> None:
    options = parse_arguments()
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with tempfile.TemporaryDirectory() as directory:
        rig = Rig(Path(directory))
        with rig.nginx:
            run(rig, options)


if __name__ == "__main__":
    main()
