"""Prints the arguments with which the end-to-end test program runs one suite of suites.toml.

Its input is the program's `--list`, then the line `ignored:`, and then its `--list --ignored`.
"""

import argparse
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path


class SelectionError(Exception):
    pass


@dataclass(frozen=True)
class Suite:
    lab: str
    threads: int
    tests: frozenset[str]
    include_ignored: bool


def names(listing: str) -> set[str]:
    return {line.removesuffix(": test") for line in listing.splitlines() if line.endswith(": test")}


def read_suites(text: str, listing: str) -> dict[str, Suite]:
    """Resolves each suite to its tests. Fails if the file and the tests disagree anywhere."""
    every, _, ignored = map(names, listing.partition("\nignored:\n"))
    suites: dict[str, Suite] = {}
    faults: list[str] = []

    def matching(suite: str, prefixes: list[str], candidates: set[str]) -> set[str]:
        found = {prefix: {test for test in candidates if test.startswith(prefix)} for prefix in prefixes}
        faults.extend(f"[{suite}] names {prefix}, which matches no test" for prefix in prefixes if not found[prefix])
        return set().union(*found.values())

    for name, entry in tomllib.loads(text).items():
        include_ignored = entry.get("include_ignored", False)
        if "within" in entry:
            tests = set(suites[entry["within"]].tests)
        else:
            tests = matching(name, entry["tests"], every if include_ignored else every - ignored)
        tests -= matching(name, entry.get("except", []), tests)
        suites[name] = Suite(entry["lab"], entry["threads"], frozenset(tests), include_ignored)
    faults.extend(f"{test} is in no suite" for test in sorted(every.difference(*(it.tests for it in suites.values()))))
    if faults:
        raise SelectionError("\n  ".join(["tests/suites/suites.toml does not match the tests:", *faults]))
    return suites


def arguments(suites: dict[str, Suite], name: str, filters: list[str], threads: int | None) -> list[str]:
    suite = suites[name]
    tests, usual_threads = set(suite.tests), suite.threads
    if filters:
        same_lab = [it for it in suites.values() if it.lab == suite.lab]
        tests = set()
        for word in filters:
            found = {test for it in same_lab for test in it.tests if word in test}
            if not found:
                others = [f"make {other}" for other, it in suites.items() if any(word in test for test in it.tests)]
                hint = f"; try {' or '.join(others)}" if others else ""
                raise SelectionError(f"FILTER={word} matches no test that the lab of make {name} can run{hint}")
            tests |= found
        # A test that only a slower suite has may not bear more neighbours than it has there.
        usual_threads = min(usual_threads, *(max(it.threads for it in same_lab if test in it.tests) for test in tests))
    if not tests:
        raise SelectionError(f"the suite {name} has no tests")
    flags = ["--include-ignored"] if suite.include_ignored else []
    return [*flags, f"--test-threads={threads or usual_threads}", "--exact", *sorted(tests)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite")
    parser.add_argument("filters", nargs="*", help="run the tests whose names hold one of these")
    parser.add_argument("--threads", type=int)
    given = parser.parse_args()
    try:
        suites = read_suites(Path(__file__).with_name("suites.toml").read_text(), sys.stdin.read())
        print(*arguments(suites, given.suite, given.filters, given.threads))
    except SelectionError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
