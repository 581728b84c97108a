//! Analyses of cfgopt's IR. They read a function and never edit it.
//!
//! Ask for one with `func.analysis::<Dominators>()`: the function keeps the result until an edit
//! outdates it.

mod bitset;
mod dataflow;
mod def_use;
mod disjoint_sets;
mod dominators;
mod flags;
mod frequencies;
mod frontiers;
mod liveness;
mod loops;
mod postdominators;
mod reaching;
mod verify;

pub use bitset::BitSet;
pub use dataflow::{Direction, Problem, Solution, solve};
pub use def_use::{DefUse, Node};
pub use disjoint_sets::DisjointSets;
pub use dominators::Dominators;
pub use flags::EdgeFlags;
pub use frequencies::Frequencies;
pub use frontiers::Frontiers;
pub use liveness::Liveness;
pub use loops::{Loop, Loops};
pub use postdominators::Postdominators;
pub use reaching::{Definition, Reaching};
pub use verify::verify;
