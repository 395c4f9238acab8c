//! Loads that change, to judge sizing beside KEDA and a perfect schedule.
//! `docs/benchmarks.md` has the method.

mod bench;
mod cases;
mod cheapest;
mod controls;
mod group;
mod keda;
mod keyed;
mod overshoot;
mod placement;
mod work;
