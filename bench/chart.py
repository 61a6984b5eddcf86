#!/usr/bin/env python3
"""Draws the headline ratios of docs/benchmarks.md: bench/chart.py >docs/benchmarks.svg"""

import math
import re
from pathlib import Path

# A bar's label, and a pattern for the start of the table row whose first ratio it shows.
HEADLINES = [
    ("Plan of 1 file, beside OpenTofu", r"Plan of 1 file"),
    ("First apply of 1,000 files, beside OpenTofu", r"First apply of 1,000 files"),
    ("Plan of 500 REST objects, beside OpenTofu", r"Plan of 500 objects"),
    ("Plan of 1,000 files, beside OpenTofu", r"Plan of 1,000 files"),
    ("20 machines, beside pyinfra", r"pyinfra \|"),
    ("20 machines, beside Ansible", r"ansible-core \|"),
    ("200 resources on a Debian, beside pyinfra", r"pyinfra \d"),
    ("200 resources on a Debian, beside Ansible", r"ansible-core \d"),
]
LEFT, DECADE, LINE, TOP = 300, 130, 26, 36


def ratio(results: str, start: str) -> float:
    found = re.search(rf"\| {start}.*?\| 1/([\d.]+) \|", results)
    if not found:
        raise SystemExit(f"no row with a ratio starts with {start}")
    return float(found[1])


def text(x: float, y: float, anchor: str, words: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{words}</text>'


def chart(results: str) -> list[str]:
    bottom = TOP + LINE * len(HEADLINES)
    size = f'width="{LEFT + 3 * DECADE + 50}" height="{bottom + 30}"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">',
        f'<rect {size} fill="white"/>',
        text(LEFT, 22, "start", "Times faster, on a logarithmic scale"),
    ]
    for power in range(4):
        x = LEFT + DECADE * power
        parts.append(f'<path d="M{x} {TOP}V{bottom}" stroke="#ccc"/>')
        parts.append(text(x, bottom + 18, "middle", f"{10**power:,}"))
    for at, (label, start) in enumerate(HEADLINES):
        times, y = ratio(results, start), TOP + LINE * at
        width = DECADE * math.log10(times)
        parts.append(text(LEFT - 8, y + 17, "end", label))
        parts.append(f'<path d="M{LEFT} {y + 13}h{width:.0f}" stroke="#2a6f97" stroke-width="16"/>')
        parts.append(text(LEFT + width + 6, y + 17, "start", f"{times:g}"))
    return [*parts, "</svg>"]


if __name__ == "__main__":
    page = Path(__file__).parent.parent / "docs/benchmarks.md"
    print("\n".join(chart(page.read_text())))
