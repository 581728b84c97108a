//! What each target can express and what that costs, and the legaliser that serves them all.
//!
//! Passes ask a [`Description`] and name no target. What a target lacks and the legaliser cannot spell out is
//! left as it is, for the target's writer to refuse.

mod bril;
pub mod c_library;
mod description;
mod fragment;
mod legalise;
pub mod shadows;
mod targets;

pub use bril::constants::variable_for;
pub use description::{Costs, Description, Lowering, Registers, Truth};
pub use fragment::{Shown, show_result};
pub use legalise::legalise;
pub use targets::Target;
