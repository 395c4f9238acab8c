//! Nothing that the last release offered may disappear. `tests/released/*.txt` list it, one fact a line, and these
//! tests gather the same facts from what this build prints, renders and serves. `make record-released` runs them on the
//! release itself, to write the lists.

mod declared;
pub mod list;
mod running;
