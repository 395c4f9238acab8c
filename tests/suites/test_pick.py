import unittest

from pick import SelectionError, arguments, read_suites

SUITES = """
e2e = {lab = "standard", threads = 4, tests = ["moving::", "warm::"]}
test = {lab = "standard", threads = 4, within = "e2e", except = ["moving::slow"]}
disasters = {lab = "standard", threads = 1, tests = ["disasters::"]}
upgrade = {lab = "empty", threads = 1, tests = ["upgrade::"]}
record = {lab = "released", threads = 1, tests = ["upgrade::record"], include_ignored = true}
"""
TESTS = ["disasters::fire", "moving::quick", "moving::slow", "upgrade::record", "upgrade::run", "warm::roll"]


def pick(suite: str, filters: str = "", tests: list[str] = TESTS, suites: str = SUITES) -> str:
    listing = "".join(f"{test}: test\n" for test in tests) + "\n6 tests\nignored:\nupgrade::record: test\n"
    return " ".join(arguments(read_suites(suites, listing), suite, filters.split(), None))


class Picking(unittest.TestCase):
    def test_a_suite_runs_exactly_its_tests(self) -> None:
        self.assertEqual(pick("test"), "--test-threads=4 --exact moving::quick warm::roll")
        self.assertEqual(pick("upgrade"), "--test-threads=1 --exact upgrade::run")
        self.assertEqual(pick("record"), "--include-ignored --test-threads=1 --exact upgrade::record")

    def test_a_filter_picks_from_all_that_the_lab_can_run(self) -> None:
        self.assertEqual(pick("test", "moving::"), "--test-threads=4 --exact moving::quick moving::slow")
        self.assertEqual(pick("e2e", "fire roll"), "--test-threads=1 --exact disasters::fire warm::roll")

    def test_a_filter_that_picks_nothing_fails_and_names_the_right_target(self) -> None:
        for suite, filters, message in [
            ("e2e", "roll nonsense", "FILTER=nonsense matches no test"),
            ("e2e", "upgrade::run", "try make upgrade$"),
            ("upgrade", "record", "try make record$"),
        ]:
            with self.assertRaisesRegex(SelectionError, message):
                pick(suite, filters)

    def test_an_empty_suite_fails(self) -> None:
        with self.assertRaisesRegex(SelectionError, "has no tests"):
            pick("test", suites=SUITES.replace('["moving::slow"]', '["moving::", "warm::"]'))

    def test_a_stale_name_in_any_suite_fails(self) -> None:
        for gone, message in [("moving::slow", r"\[test\] names moving::slow"), ("disasters::fire", "names disasters")]:
            with self.assertRaisesRegex(SelectionError, message):
                pick("upgrade", tests=[test for test in TESTS if test != gone])

    def test_a_test_in_no_suite_fails(self) -> None:
        with self.assertRaisesRegex(SelectionError, "health::stuck is in no suite"):
            pick("test", tests=[*TESTS, "health::stuck"])
