//! Why the group rebalanced, and which settings cost it something.
//!
//! A broker tells nobody why a member is gone. So each member is followed while it is there (`roster`), its end is
//! judged by what its pod and its commits showed (`departures`), and a rebalance is put down to what differs from the
//! last one (`causes`).

mod advice;
mod causes;
mod departures;
mod history;
mod intent;
mod pace;
mod restarts;
mod roster;

pub use self::{history::Diagnosis, intent::Intent};
