//! The handles that a front end holds. Each knows its function, so that a mix-up is an error.

use crate::{Block, Const, Operand, Symbol, Var};

/// A variable of the function that is being built. It starts at 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    pub(super) owner: Symbol,
    pub(super) var: Var,
}

/// A place to jump to. Jumps may come before [`place`](crate::FunctionBuilder::place) says where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    pub(super) owner: Symbol,
    pub(super) block: Block,
}

/// An operand: a result, a literal, the address of a function or array, or a [`Variable`]. The
/// last is read when the value is used, not when it is made; [`copy`](crate::FunctionBuilder::copy) saves it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(pub(super) Repr);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Repr {
    Local(Symbol, Operand),
    Const(Const),
}

impl From<Variable> for Value {
    fn from(Variable { owner, var }: Variable) -> Self {
        Self(Repr::Local(owner, var.into()))
    }
}

macro_rules! literals {
    ($($from:ty => $constant:expr),+) => {$(
        impl From<$from> for Value {
            fn from(value: $from) -> Self {
                Self(Repr::Const($constant(value)))
            }
        }
    )+};
}

literals!(i64 => Const::Int, f64 => Const::float, bool => Const::Bool, char => Const::Char);
literals!(Symbol => Const::Symbol);
