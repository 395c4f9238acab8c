"""One operator with many groups. docs/benchmarks.md has the method."""
