//! Small helpers that several crates of cfgopt share, and that know nothing of programs.

mod budget;
mod parallel;
mod suggest;

pub use budget::budget;
pub use parallel::{map_by_size, map_in_parallel, try_map_by_size};
pub use suggest::nearest;
