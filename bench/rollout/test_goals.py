import unittest

from .goals import Goal, Verdict, judge
from .results import Results
from .work import DEPLOYMENT, Json

QUARTER = Goal("", "roll", "unread", 0.25, DEPLOYMENT)


def verdict(ours: list[float | None], theirs: list[float]) -> Verdict | None:
    def run(contender: str, unread: float | None) -> Json:
        outcome: Json = {"error": "stalled"} if unread is None else {"unread": unread}
        return {"row": "roll", "protocol": "eager", "contender": contender} | outcome

    runs = [run("warm", each) for each in ours] + [run("deployment", each) for each in theirs]
    return judge(QUARTER, "eager", Results(runs))


class Goals(unittest.TestCase):
    def test_medians_decide_and_the_worst_run_is_told(self) -> None:
        self.assertEqual(verdict([10, 25, 20], [90, 100, 900]), Verdict(0.2, 0.25, "met"))
        self.assertEqual(verdict([10, 50, 20], [100]), Verdict(0.2, 0.5, "met, but not by the worst run"))
        self.assertEqual(verdict([10, 50, 30], [100]), Verdict(0.3, 0.5, "**missed**"))

    def test_a_failed_run_or_a_flawless_peer_is_a_miss(self) -> None:
        for judged in (verdict([1, 1, None], [100]), verdict([1], [0])):
            self.assertIn("missed", judged.word if judged else "")

    def test_there_is_no_verdict_without_the_peer(self) -> None:
        self.assertIsNone(verdict([1], []))
