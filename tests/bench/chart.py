"""Draws the speed figures as an SVG of bars: each generator as a share of Throng."""

from html import escape
from pathlib import Path

from speed import Work

WIDTH, LABELS, BARS, ROW = 720, 130, 500, 20


def bar(name: str, share: float, longest: float, top: int) -> str:
    length = max(2, round(BARS * share / longest))
    colour = "#2563eb" if name == "Throng" else "#9ca3af"
    return (f'<text x="{LABELS - 8}" y="{top + 12}" text-anchor="end">{escape(name)}</text>'
            f'<rect x="{LABELS}" y="{top}" width="{length}" height="15" rx="2" fill="{colour}"/>'
            f'<text x="{LABELS + length + 6}" y="{top + 12}">{share:.0%}</text>')


def draw(works: list[Work], path: Path) -> None:
    parts = ['<text x="16" y="26" font-size="15" font-weight="bold">'
             "Requests for each CPU-second, with Throng as 100%</text>"]
    top = 36
    longest = max(1 / work.ratio(name) for work in works for name in work.figures)
    for work in works:
        parts.append(f'<text x="16" y="{top + 18}" font-weight="bold">{escape(work.title)}</text>')
        top += ROW + 6
        for name in work.figures:
            parts.append(bar(name, 1 / work.ratio(name), longest, top))
            top += ROW
    path.write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {top + 12}" width="{WIDTH}"'
        ' font-family="sans-serif" font-size="12" fill="#111827">\n'
        '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(parts) + "\n</svg>\n")
