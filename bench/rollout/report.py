"""The results as Markdown."""

import math
from collections.abc import Sequence
from statistics import median

from .goals import Goal, goals, judge
from .results import Results
from .rows import ROWS
from .work import PROTOCOLS, Contender

# Each figure's heading and decimal places.
COLUMNS = {
    "pods": ("Pods stopped", 0),
    "rebalances": ("Rebalances", 0),
    "unread": ("Unread, s", 1),
    "longest": ("Longest, s", 1),
    "moves": ("Moves", 0),
    "lost": ("Lost", 0),
    "repeated": ("Repeated", 0),
    "time": ("Time, s", 0),
    "noise": ("Noise, s", 1),
    "busy": ("Busy, %", 0),
    "read_again": ("Read again after, s", 1),
    "restart": ("Restart, s", 1),
    "beyond_restart": ("Difference, s", 1),
    "resident_kib": ("Resident, KiB", 0),
    "charged_kib": ("Charged to the cgroup, KiB", 0),
    "proc_millicores": ("Millicores by /proc", 3),
    "cgroup_millicores": ("Millicores by the cgroup", 3),
}


def report(results: Results) -> str:
    sections = [row_table(row.name, row.title, row.contenders, row.figures, results) for row in ROWS]
    sections += [goal_table(goals(protocol), protocol, results) for protocol in PROTOCOLS]
    failures = [[run["row"], run["protocol"], run["contender"], run["error"]] for run in results.failures()]
    sections.append(table("Runs that failed", ["Row", "Protocol", "Contender", "Why"], failures))
    return "\n\n".join(section for section in sections if section)


def row_table(row: str, title: str, contenders: Sequence[Contender], figures: Sequence[str], results: Results) -> str:
    lines = []
    for protocol in PROTOCOLS:
        for contender in contenders:
            columns = [results.values(row, protocol, contender, figure) for figure in figures]
            if runs := len(columns[0]):
                cells = [cell(values, COLUMNS[figure][1]) for figure, values in zip(figures, columns, strict=True)]
                lines.append([protocol, contender.title, str(runs), *cells])
    return table(title, ["Protocol", "Contender", "Runs", *(COLUMNS[figure][0] for figure in figures)], lines)


def cell(values: Sequence[float], places: int) -> str:
    middle, worst = f"{median(values):.{places}f}", f"{max(values):.{places}f}"
    return middle if middle == worst else f"{middle} ({worst})"


def goal_table(wanted: Sequence[Goal], protocol: str, results: Results) -> str:
    lines = []
    for goal in wanted:
        if verdict := judge(goal, protocol, results):
            figures = ["" if math.isnan(value) else f"{round(value, 3):g}" for value in (verdict.median, verdict.worst)]
            lines.append([goal.title, f"{goal.relation} {goal.limit:g}", *figures, verdict.word])
    return table(f"Goals: {protocol}", ["Evenkeel", "Must be", "Median", "Worst", "Verdict"], lines)


def table(title: str, headings: list[str], lines: list[list[str]]) -> str:
    if not lines:
        return ""
    rendered = [f"| {' | '.join(cells)} |" for cells in [headings, *lines]]
    return "\n".join([f"### {title}", "", rendered[0], "|---" * len(headings) + "|", *rendered[1:]])
