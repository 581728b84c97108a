//! Three-address code. `docs/tac.md` is the reference.

mod read;
mod types;
mod write;

pub(crate) use read::is_value_keyword;
pub use read::{Outline, read};
pub use write::{DIALECT, Printer, Writer, write};
