"""Draws the speed figures as an SVG of bars: each generator as a share of Throng."""

from collections.abc import Mapping
from html import escape
from pathlib import Path

COLUMN, LABELS, BARS, ROW = 380, 100, 220, 20


def bar(name: str, share: float, longest: float, top: int) -> str:
    length = max(2, round(BARS * share / longest))
    colour = "#2563eb" if name == "Throng" else "#9ca3af"
    return (f'<text x="{LABELS - 8}" y="{top + 12}" text-anchor="end">{escape(name)}</text>'
            f'<rect x="{LABELS}" y="{top}" width="{length}" height="15" rx="2" fill="{colour}"/>'
            f'<text x="{LABELS + length + 6}" y="{top + 12}">{share:.0%}</text>')


def panel(title: str, ratios: Mapping[str, float], left: int, top: int) -> str:
    longest = 1 / min(ratios.values())
    bars = (bar(name, 1 / ratio, longest, 26 + ROW * place)
            for place, (name, ratio) in enumerate(ratios.items()))
    return "\n".join([f'<g transform="translate({left} {top})">',
                      f'<text x="16" y="18" font-weight="bold">{escape(title)}</text>',
                      *bars, "</g>"])


def draw(works: Mapping[str, Mapping[str, float]], path: Path) -> None:
    """`works` has, by title, Throng's speed over each tool's. They are drawn in two columns."""
    parts = ['<text x="16" y="26" font-size="15" font-weight="bold">'
             "Requests for each CPU-second, with Throng as 100%</text>"]
    top = 36
    titles = list(works)
    for pair in (titles[first:first + 2] for first in range(0, len(titles), 2)):
        parts += [panel(title, works[title], COLUMN * place, top)
                  for place, title in enumerate(pair)]
        top += 30 + ROW * max(len(works[title]) for title in pair)
    path.write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {2 * COLUMN} {top + 8}"'
        f' width="{2 * COLUMN}" font-family="sans-serif" font-size="12" fill="#111827">\n'
        '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(parts) + "\n</svg>\n")
