//! Three-address code. `docs/tac.md` is the reference.

mod read;
mod types;
mod write;

pub use read::{Outline, read};
pub(crate) use read::{is_temporary, is_value_keyword};
pub use write::{DIALECT, Line, Shows, Writer, computation_text, operand_text, write};
