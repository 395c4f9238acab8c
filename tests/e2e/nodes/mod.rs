//! Pods that someone else stops, nodes that are lost, and pods that find no room.

mod app;
mod holds;
mod lost;
mod neighbours;
mod network;
mod room;
