//! Rollouts under load, of versions that are good or bad.

mod bench;
mod cases;
mod health;
mod play;
mod setting;
