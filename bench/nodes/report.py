"""The results, and what Evenkeel must reach, as Markdown."""

from ..rollout.goals import Goal
from ..rollout.report import goal_table, row_table
from ..rollout.results import Results
from ..rollout.work import DEPLOYMENT, PROTOCOLS, RELAY, WARM, Contender
from .events import EVENTS

CONTENDERS = (WARM, RELAY, DEPLOYMENT)
FIGURES = ("pods", "rebalances", "unread", "longest", "lost", "repeated", "time", "noise", "busy")


def goals(ours: Contender) -> list[Goal]:
    def goal(row: str, figure: str, limit: float, peer: Contender | None = None) -> Goal:
        title = f"{ours.name}, {row}: {figure}" + (", of the Deployment's" if peer else "")
        return Goal(title, row, figure, limit, peer, ours)

    stops = ("delete", "budget", "drain")
    return [
        *(goal(row, figure, 0) for row in stops for figure in ("rebalances", "lost", "repeated")),
        *(goal(row, "unread", 0.1, DEPLOYMENT) for row in stops),
        goal("budget", "time", 1.25, DEPLOYMENT),
        goal("drain-all", "rebalances", 0),
        goal("hang", "unread", 1.2, DEPLOYMENT),
        goal("hang", "lost", 0),
        goal("lost", "time", 1 / 3, DEPLOYMENT),
        goal("lost", "unread", 0.4, DEPLOYMENT),
        goal("lost", "lost", 0),
    ]


def report(results: Results) -> str:
    sections = [row_table(event.name, event.title, CONTENDERS, FIGURES, results) for event in EVENTS]
    sections += [goal_table(goals(WARM) + goals(RELAY), protocol, results) for protocol in PROTOCOLS]
    return "\n\n".join(section for section in sections if section)
