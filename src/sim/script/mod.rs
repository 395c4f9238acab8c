//! What happens in a run, all drawn from its seed.

mod edits;
mod faults;
mod setting;
mod stages;
mod state;

pub use self::{setting::setting, state::Script};
