"""Rolls and resizes of Evenkeel, a Deployment and a StatefulSet, side by side. docs/benchmarks.md has the method."""
