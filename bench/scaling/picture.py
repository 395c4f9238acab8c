"""Load, lag and pods over time, as SVG: a column for each run."""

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


def draw(runs: list[Run]) -> str:
    width, height = LEFT + len(runs) * (WIDTH + GAP), TOP + len(ROWS) * (HEIGHT + GAP)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}"'
        ' font-family="sans-serif" font-size="11">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        f'<text x="{LEFT}" y="{height - 10}" fill="{BLUE}">Evenkeel</text>',
        f'<text x="{LEFT + 70}" y="{height - 10}" fill="{ORANGE}">KEDA at its best for that load</text>',
    ]
    for column, run in enumerate(runs):
        x = LEFT + column * (WIDTH + GAP)
        parts.append(f'<text x="{x}" y="22" font-size="13" font-weight="bold">{run.title}</text>')
        for number, (row, title) in enumerate(ROWS.items()):
            parts.extend(panel(x, TOP + number * (HEIGHT + GAP), title, run.rows[row]))
    return "\n".join([*parts, "</svg>", ""])
