"""The pictures, as SVG: load, lag and pods over time, and the load of each pod."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..rollout.work import Json

WIDTH, HEIGHT, GAP, LEFT, TOP = 270, 90, 30, 20, 50
BLUE, ORANGE, GREY = "#1864ab", "#e8590c", "#555"
ROWS = {"load": "Records a second", "lag": "Records waiting", "pods": "Pods"}
DRAWN_SHAPES = ("Steps", "Wave")


@dataclass(frozen=True)
class Run:
    title: str
    # For each row, its lines by colour.
    rows: dict[str, dict[str, list[float]]]


def of_the_lab(run: Json) -> Run:
    def line(row: str) -> dict[str, list[float]]:
        return {GREY if row == "load" else BLUE: [sample[row] for sample in run["samples"][::3]]}

    return Run(f"The lab: a step, {len(run['samples']) // 60} minutes", {row: line(row) for row in ROWS})


def of_the_simulator(loads: list[Json]) -> Iterator[Run]:
    """The first seed's, so that none is picked for its looks."""
    for shape in DRAWN_SHAPES:
        load = min((load for load in loads if load["shape"] == shape), key=lambda load: load["seed"])
        trace = load["trace"]
        rows = {row: {ORANGE: trace["keda_best"][row], BLUE: trace["evenkeel"][row]} for row in ("lag", "pods")}
        yield Run(f"Simulated: {shape.lower()}, an hour", rows | {"load": {GREY: trace["load"]}})


def panel(x: int, y: int, title: str, lines: dict[str, list[float]]) -> Iterator[str]:
    top = max(1.0, *(max(line) for line in lines.values()))
    yield f'<text x="{x}" y="{y - 5}" fill="{GREY}">{title}, 0 to {top:,.0f}</text>'
    yield f'<rect x="{x}" y="{y}" width="{WIDTH}" height="{HEIGHT}" fill="#f4f5f7"/>'
    for colour, line in lines.items():
        places = ((x + WIDTH * at / len(line), y + HEIGHT * (1 - value / top)) for at, value in enumerate(line))
        points = " ".join(f"{across:.1f},{down:.0f}" for across, down in places)
        yield f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="1.3"/>'


def svg(width: int, height: int, parts: list[str]) -> str:
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}"'
        ' font-family="sans-serif" font-size="11">'
    )
    return "\n".join([opening, f'<rect width="{width}" height="{height}" fill="white"/>', *parts, "</svg>", ""])


def draw_pods(runs: list[Json]) -> str:
    """A bar for each pod, and in it a block for each partition."""
    bar, full, top, x, parts = 30, 140, 60, LEFT, []
    for run in runs:
        colour, pods = BLUE if run["placement"] == "ByLoad" else ORANGE, run["fills_by_pod"]
        width = max(len(pods) * bar, 170)
        title = f"{run['placement']}: {len(pods)} pods"
        parts.append(f'<text x="{x}" y="22" font-size="13" font-weight="bold" fill="{colour}">{title}</text>')
        for number, fills in enumerate(reversed(pods)):
            left, y = x + number * bar, float(top + full)
            parts.append(f'<rect x="{left}" y="{top}" width="{bar - 4}" height="{full}" fill="#e9ecef"/>')
            for fill in sorted(fills, reverse=True):
                y -= fill * full
                block = f'x="{left}" y="{y:.1f}" width="{bar - 4}" height="{fill * full:.1f}"'
                parts.append(f'<rect {block} fill="{colour}" stroke="white" stroke-width="0.8"/>')
        x += width + GAP
    caption = "The same records on both sides. A grey bar is what one pod can handle, and a block is one partition."
    parts.append(f'<text x="{LEFT}" y="{top + full + 22}" fill="{GREY}">{caption}</text>')
    return svg(max(x, 620), top + full + 36, parts)


def draw(runs: list[Run]) -> str:
    width, height = LEFT + len(runs) * (WIDTH + GAP), TOP + len(ROWS) * (HEIGHT + GAP)
    parts = [
        f'<text x="{LEFT}" y="{height - 10}" fill="{BLUE}">Evenkeel</text>',
        f'<text x="{LEFT + 70}" y="{height - 10}" fill="{ORANGE}">KEDA at its best for that load</text>',
    ]
    for column, run in enumerate(runs):
        x = LEFT + column * (WIDTH + GAP)
        parts.append(f'<text x="{x}" y="22" font-size="13" font-weight="bold">{run.title}</text>')
        for number, (row, title) in enumerate(ROWS.items()):
            parts.extend(panel(x, TOP + number * (HEIGHT + GAP), title, run.rows[row]))
    return svg(width, height, parts)
