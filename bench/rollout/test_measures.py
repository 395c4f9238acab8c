import json
import tempfile
import unittest
from pathlib import Path

from .logs import Journal
from .measures import Gap, Process, Reading, Record, is_rebalance, measure, read_again_at

OLD, NEW, OTHER = Process("a", 0), Process("a", 5), Process("b", 0)


def steady(process: Process, at: float, offsets: range, partition: int = 0) -> list[Record]:
    return [Record(at + step / 4, partition, offset, process) for step, offset in enumerate(offsets)]


class Measures(unittest.TestCase):
    def test_steady_reading_costs_nothing(self) -> None:
        self.assertEqual(measure(steady(OLD, 0, range(20)), 1, 5), Reading([], moves=0, lost=0, repeated=0))

    def test_a_handover_is_one_move_and_its_whole_gap(self) -> None:
        reading = measure(steady(NEW, 4, range(9, 14)) + steady(OLD, 0, range(9)), 1, 5)
        self.assertEqual(reading, Reading([Gap(0, 2, 2)], moves=1, lost=0, repeated=0))

    def test_gaps_add_up_over_partitions_and_an_open_one_counts(self) -> None:
        reading = measure(steady(OLD, 0, range(9)) + steady(OLD, 0, range(3), partition=1), 1, 5)
        self.assertEqual((reading.unread, reading.longest), (3 + 4.5, 4.5))

    def test_a_gap_must_be_over_half_a_second(self) -> None:
        records = [Record(at, 0, offset, OLD) for offset, at in enumerate([0, 0.5, 1.25])]
        self.assertEqual(measure(records, 0, 1.25).gaps, [Gap(0, 0.5, 0.75)])

    def test_what_happens_outside_the_run_does_not_count(self) -> None:
        records = steady(OTHER, 0, range(2)) + steady(OLD, 3, range(5, 14)) + steady(NEW, 9, range(3))
        self.assertEqual(measure(records, 4, 5), Reading([], moves=0, lost=0, repeated=0))

    def test_skipped_offsets_are_lost_even_at_the_very_start(self) -> None:
        self.assertEqual(measure(steady(OLD, 0, range(4)) + steady(NEW, 1, range(7, 12)), 1, 2).lost, 3)

    def test_offsets_handled_again_are_repeated_even_if_first_handled_before_the_run(self) -> None:
        reading = measure(steady(OLD, 0, range(8)) + steady(NEW, 2, range(2, 10)), 1, 4)
        self.assertEqual((reading.repeated, reading.lost), (6, 0))

    def test_a_killed_holder_is_made_good_when_its_last_partition_is_read(self) -> None:
        records = steady(OLD, 0, range(4)) + steady(NEW, 7, range(4, 8))
        records += steady(OLD, 0, range(4), partition=1) + steady(OTHER, 9, range(4, 8), partition=1)
        records += steady(NEW, 12, range(8, 9), partition=1)
        self.assertEqual(read_again_at(records, OLD), 9)

    def test_only_the_groups_own_completed_rebalances_count(self) -> None:
        lines = {
            "Stabilized group g-1 generation 2 with 8 members.": True,
            "[GroupId g-1] Computed a new target assignment for epoch 3": True,
            "Stabilized group g-10 generation 2 with 8 members.": False,
            "Preparing to rebalance group g-1 in state PreparingRebalance": False,
        }
        self.assertEqual({line: is_rebalance(line, "g-1") for line in lines}, lines)

    def test_the_journal_tells_processes_of_one_pod_name_apart_and_waits_for_whole_lines(self) -> None:
        events = [("started", 0), ("record", 1000), ("started", 5000), ("record", 6000)]
        entries = [{"pod": "a", "event": event, "at": at, "partition": 0, "offset": 0} for event, at in events]
        text = "".join(json.dumps(entry) + "\n" for entry in entries)
        with tempfile.TemporaryDirectory() as directory:
            journal = Journal(Path(directory, "journal"))
            for written, processes in [(text[:-9], [OLD]), (text, [OLD, NEW])]:
                (journal.directory / "a.jsonl").write_text(written)
                journal.refresh()
                self.assertEqual([record.process for record in journal.records], processes)
