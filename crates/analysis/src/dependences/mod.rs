//! What must happen before what: control dependences, def-use chains and data dependences.

mod accesses;
mod chains;
mod control;
mod data;

pub use accesses::{Access, AccessKind, Location, Place};
pub use chains::Chains;
pub use control::ControlDeps;
pub use data::{DataDeps, DependenceKind};
