//! The relay in real pods. `examples` needs all the images of `lab/lab build-stock`, and the rest only Python's.

mod busy;
mod examples;
mod life;
mod secured;
