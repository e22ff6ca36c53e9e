//! The crate, as its users call it. It is one program, since each takes a second to link.

mod building;
mod callbacks;
mod running;
mod support;
mod tuning;
