//! The planner, driven through a small model of a kubelet and a coordinator.

mod additional_groups;
mod diagnosis;
mod faults;
mod members;
mod rollouts;
mod seats;
mod sizing;
mod takeover;
mod warm;
mod world;
