"""The scaling benchmark. docs/benchmarks.md has its method."""
