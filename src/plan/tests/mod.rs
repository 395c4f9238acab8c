//! The planner, driven through a small model of a kubelet and a coordinator.

mod faults;
mod members;
mod rollouts;
mod seats;
mod sizing;
mod warm;
mod world;
