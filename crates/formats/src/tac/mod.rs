//! Three-address code. `docs/tac.md` is the reference.

mod read;
mod types;
mod write;

pub(crate) use read::{Keyword, is_temporary, is_value_keyword, keyword};
pub use read::{Outline, read};
pub(crate) use write::DIALECT;
pub use write::{Line, Shows, Writer, computation_text, operand_text, write};
