//! End-to-end tests. They run inside the lab, in parallel: `make e2e`, or see docs/lab.md.

mod chart;
mod harness;
mod lab;
