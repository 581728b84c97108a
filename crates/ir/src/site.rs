//! The places in a block where variables are read or get their value.

use crate::{Edge, InstId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Site {
    /// The value that a variable or parameter has on entry.
    Initial,
    /// The block parameter with this index.
    Param(u32),
    /// Several assignments meet at the top of the block, with no phi to say so.
    Merge,
    Stmt(InstId),
    Terminator,
    /// The argument with this index on an outgoing edge.
    Arg(Edge, u32),
    /// The function's outputs are observed.
    Outputs,
}
