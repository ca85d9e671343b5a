"""Fails unless includes point one way between folders, at every level of the tree."""

import re
import sys
from collections import defaultdict
from pathlib import Path

# Each part of the program, and the parts that it may include.
PARTS: dict[str, set[str]] = {
    "cli": {"master", "worker", "proto", "common"},
    "master": {"proto", "common"},
    "worker": {"proto", "common"},
    "proto": {"common"},
    "common": set(),
}

# For each folder or module, the siblings that it includes, with one include as the evidence.
Graph = dict[str, dict[str, str]]


def siblings(source: Path, header: Path) -> tuple[str, str] | None:
    """Where the two paths part: two modules or folders within one folder. x.c and x.h are one."""
    for depth in range(1, min(len(source.parts), len(header.parts)) + 1):
        first, second = (
            "/".join(path.with_suffix("").parts[:depth]) + ("/" if depth < len(path.parts) else "")
            for path in (source, header))
        if first != second:
            return first, second
    return None


def read_graph(root: Path) -> Graph:
    graph: Graph = defaultdict(dict)
    for part in PARTS:
        for path in sorted((root / part).rglob("*.[ch]")):
            source = path.relative_to(root)
            for header in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE):
                if pair := siblings(source, Path(header)):
                    graph[pair[0]].setdefault(pair[1], f"{source} includes {header}")
    return graph


def circle_through(graph: Graph, start: str) -> list[str]:
    """The includes along a shortest way from `start` back to itself; empty if there is none."""
    ways: dict[str, list[str]] = {start: []}
    queue = [start]
    for node in queue:
        for target, evidence in graph[node].items():
            if target == start:
                return [*ways[node], evidence]
            if target not in ways:
                ways[target] = [*ways[node], evidence]
                queue.append(target)
    return []


def problems(graph: Graph) -> list[str]:
    found = [f"{evidence}, against the order of the parts"
             for part, allowed in PARTS.items()
             for target, evidence in graph[part + "/"].items() if target[:-1] not in allowed]
    for folder in sorted(node for node in graph if node.endswith("/")):
        if circle := circle_through(graph, folder):
            found.append("\n    ".join([f"includes lead out of {folder} and back:", *circle]))
    return found


if __name__ == "__main__":
    if found := problems(read_graph(Path("."))):
        sys.exit("\n".join(found))
