//! The whole controller against a mock API server, in paused time, for the faults that a real one cannot be made to show.

mod budget;
mod kubelets;
mod lease;
mod lost_replies;
mod mock;
mod refusals;
mod revisions;
mod secrets;
mod seed;
mod status_writes;
mod watches;
mod workload;
