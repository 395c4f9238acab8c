import unittest

from ..rollout.measures import Process, Record
from .load import Load


class LoadTest(unittest.TestCase):
    def test_records_are_due_stage_by_stage(self) -> None:
        load = Load("orders", 2, [(10, 3), (5, 100)])
        self.assertEqual([load.due_by(second) for second in (0, 10, 12, 99)], [0, 30, 230, 530])

    def test_a_record_waits_until_it_is_first_handled(self) -> None:
        load, pod = Load("orders", 2, []), Process("pod", 0)
        self.assertEqual([load.write_next(second) for second in range(4)], [0, 1, 0, 1])
        records = [Record(50, 1, 1, pod), Record(40, 1, 1, pod), Record(5, 0, 0, pod)]
        self.assertEqual(load.waits(records), {0: 5, 3: 37})
