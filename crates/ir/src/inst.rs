//! Instructions and terminators.

use cranelift_entity::packed_option::PackedOption;

use crate::operands::OperandLists;
use crate::{BinaryOp, Block, Builtin, Operand, Operands, Symbol, Text, UnaryOp, Var};

/// A place in the source text. Both numbers start at 1; the column counts bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pos {
    pub line: u32,
    pub column: u32,
}

impl Pos {
    /// The position of code that has no source.
    pub const NONE: Self = Self { line: 0, column: 0 };

    pub fn known_line(self) -> Option<u32> {
        (self.line != 0).then_some(self.line)
    }
}

/// An instruction and where it came from.
#[derive(Clone, Copy, Debug)]
pub struct Stmt {
    pub inst: Inst,
    pub pos: Pos,
}

/// What a `print` puts between its values. The default is a space between each two, and
/// [`Function::format`](crate::Function::format) makes the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Format(pub(crate) PackedOption<Text>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Call {
    pub dest: PackedOption<Var>,
    /// A constant for a direct call.
    pub callee: Operand,
    pub args: Operands,
}

/// What `&x` or `&&L` names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    Var(Var),
    Label(Block),
    /// A function or global array, written with an `&` that it does not need.
    Symbol(Symbol),
}

/// What the address of a load or store, `base + index`, counts. The access is as wide as its value, so a
/// narrow one takes the low bytes of a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Addressing {
    /// Cells, printed as `*p` at index 0.
    Pointer,
    /// Cells, printed as `p[0]` there.
    Index,
    Bytes,
    /// Bytes, and the access is an effect.
    Volatile,
}

impl Addressing {
    #[inline]
    pub fn counts_bytes(self) -> bool {
        matches!(self, Self::Bytes | Self::Volatile)
    }

    /// How many bytes lie between one address and the next.
    #[inline]
    pub fn scale(self) -> u32 {
        if self.counts_bytes() { 1 } else { 8 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)] // Keeps the fields in order, so that every `dest` is at one offset and reading it needs no jump.
pub enum Inst {
    Nop,
    Copy {
        dest: Var,
        src: Operand,
    },
    Unary {
        op: UnaryOp,
        dest: Var,
        arg: Operand,
    },
    Binary {
        op: BinaryOp,
        dest: Var,
        lhs: Operand,
        rhs: Operand,
    },
    AddressOf {
        dest: Var,
        target: Address,
    },
    Load {
        addressing: Addressing,
        dest: Var,
        base: Operand,
        index: Operand,
    },
    Store {
        addressing: Addressing,
        base: Operand,
        index: Operand,
        value: Operand,
    },
    /// Reads a global or addressed variable. In SSA no other instruction does.
    LoadVar {
        dest: Var,
        cell: Var,
    },
    /// Writes a global or addressed variable. In SSA no other instruction does.
    StoreVar {
        cell: Var,
        value: Operand,
    },
    Alloc {
        dest: Var,
        cells: Operand,
    },
    Free {
        pointer: Operand,
    },
    Call(Call),
    /// Receives the thrown value: first in a block that only unwind edges enter.
    Catch {
        dest: Var,
    },
    Read {
        dest: Var,
    },
    Print {
        format: Format,
        args: Operands,
    },
    Builtin {
        op: Builtin,
        dest: PackedOption<Var>,
        args: Operands,
    },
}

/// Expands to a match that yields the destination of an instruction, by reference.
macro_rules! dest_of {
    ($inst:expr, $dest:ident => $plain:expr, $call:ident => $optional:expr, $none:expr) => {
        match $inst {
            Inst::Copy { dest: $dest, .. }
            | Inst::Unary { dest: $dest, .. }
            | Inst::Binary { dest: $dest, .. }
            | Inst::AddressOf { dest: $dest, .. }
            | Inst::Load { dest: $dest, .. }
            | Inst::LoadVar { dest: $dest, .. }
            | Inst::Alloc { dest: $dest, .. }
            | Inst::Catch { dest: $dest }
            | Inst::Read { dest: $dest } => $plain,
            Inst::Call(Call { dest: $call, .. }) | Inst::Builtin { dest: $call, .. } => $optional,
            Inst::Nop
            | Inst::Store { .. }
            | Inst::StoreVar { .. }
            | Inst::Free { .. }
            | Inst::Print { .. } => $none,
        }
    };
}

/// Expands to a match that runs `$one!` on each inline operand and `$list!` on each list, in
/// reading order, so that shared and mutable visits cannot disagree.
macro_rules! operands_of {
    (Inst, $inst:expr, $one:ident, $list:ident) => {
        match $inst {
            Inst::Copy { src: a, .. }
            | Inst::Unary { arg: a, .. }
            | Inst::StoreVar { value: a, .. }
            | Inst::Alloc { cells: a, .. }
            | Inst::Free { pointer: a } => $one!(a),
            Inst::Binary { lhs: a, rhs: b, .. } | Inst::Load { base: a, index: b, .. } => {
                $one!(a);
                $one!(b);
            }
            Inst::Store { base, index, value, .. } => {
                $one!(base);
                $one!(index);
                $one!(value);
            }
            Inst::Call(Call { callee, args, .. }) => {
                $one!(callee);
                $list!(args);
            }
            Inst::Print { args, .. } | Inst::Builtin { args, .. } => $list!(args),
            Inst::Nop
            | Inst::AddressOf { .. }
            | Inst::LoadVar { .. }
            | Inst::Catch { .. }
            | Inst::Read { .. } => {}
        }
    };
    (Terminator, $terminator:expr, $one:ident, $list:ident) => {
        match $terminator {
            Terminator::Branch(Condition::NonZero(a))
            | Terminator::Switch { value: a, .. }
            | Terminator::ComputedJump(a)
            | Terminator::Return(Some(a))
            | Terminator::Throw(a) => $one!(a),
            Terminator::Branch(Condition::Compare(_, a, b)) => {
                $one!(a);
                $one!(b);
            }
            Terminator::Invoke(Call { callee, args, .. }) => {
                $one!(callee);
                $list!(args);
            }
            Terminator::Jump
            | Terminator::Return(None)
            | Terminator::Halt
            | Terminator::Unreachable
            | Terminator::Open => {}
        }
    };
}

macro_rules! operand_visitors {
    ($owner:ident) => {
        impl $owner {
            #[inline(always)]
            pub(crate) fn each_operand(&self, lists: &OperandLists, mut visit: impl FnMut(Operand)) {
                macro_rules! one {
                    ($operand:ident) => {
                        visit(*$operand)
                    };
                }
                macro_rules! list {
                    ($list:ident) => {
                        for &operand in lists.get(*$list) {
                            visit(operand);
                        }
                    };
                }
                operands_of!($owner, self, one, list)
            }

            #[inline(always)]
            pub(crate) fn each_operand_mut(
                &mut self,
                lists: &mut OperandLists,
                mut visit: impl FnMut(&mut Operand),
            ) {
                macro_rules! one {
                    ($operand:ident) => {
                        visit($operand)
                    };
                }
                macro_rules! list {
                    ($list:ident) => {
                        lists.update($list, &mut visit)
                    };
                }
                operands_of!($owner, self, one, list)
            }
        }
    };
}

operand_visitors!(Inst);
operand_visitors!(Terminator);

impl Inst {
    /// The variable that the instruction assigns.
    #[inline]
    pub fn dest(&self) -> Option<Var> {
        dest_of!(self, dest => Some(*dest), optional => optional.expand(), None)
    }

    /// The same instruction assigning `var`. One that can have no result is unchanged.
    #[inline]
    #[must_use]
    pub fn with_dest(mut self, var: Var) -> Self {
        dest_of!(&mut self, dest => *dest = var, optional => *optional = var.into(), ());
        self
    }

    /// Whether the result is always 0 or 1.
    #[inline]
    pub fn gives_truth(&self) -> bool {
        match self {
            Self::Unary { op, .. } => *op == UnaryOp::Not,
            Self::Binary { op, .. } => op.gives_truth(),
            _ => false,
        }
    }

    /// Whether what it computes depends on the type of its destination, which its text therefore names.
    #[inline]
    pub fn states_type(&self) -> bool {
        match self {
            Self::Unary { op, .. } => op.converts(),
            Self::Load { addressing, .. } => addressing.counts_bytes(),
            _ => matches!(self, Self::Builtin { op: Builtin::VaArg, .. }),
        }
    }

    /// Whether something outside the program may see or change the memory that it touches.
    #[inline]
    pub fn is_volatile(&self) -> bool {
        matches!(
            self,
            Self::Load { addressing: Addressing::Volatile, .. }
                | Self::Store { addressing: Addressing::Volatile, .. }
                | Self::Builtin { op: Builtin::Cas | Builtin::Fence | Builtin::Opaque, .. }
        )
    }

    /// Whether it may change what a load gives, other than by assigning a variable.
    #[inline]
    pub fn may_write_memory(&self) -> bool {
        self.has_effect() && !matches!(self, Self::StoreVar { .. } | Self::Read { .. } | Self::Print { .. })
    }

    /// Whether the instruction matters even if nothing reads its result. One that can only fault
    /// does not, and for calls the answer ignores what is known about the callee.
    #[inline]
    pub fn has_effect(&self) -> bool {
        matches!(
            self,
            Self::Store { .. }
                | Self::StoreVar { .. }
                | Self::Free { .. }
                | Self::Call(_)
                | Self::Read { .. }
                | Self::Print { .. }
                | Self::Load { addressing: Addressing::Volatile, .. }
        ) || matches!(self, Self::Builtin { op, .. } if op.has_effect())
    }
}

/// What a branch tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    NonZero(Operand),
    Compare(BinaryOp, Operand, Operand),
}

impl Condition {
    /// The test as a comparison.
    #[inline]
    pub fn comparison(self) -> (BinaryOp, Operand, Operand) {
        match self {
            Self::NonZero(value) => (BinaryOp::Ne, value, Operand::ZERO),
            Self::Compare(op, lhs, rhs) => (op, lhs, rhs),
        }
    }
}

/// How a block ends. Its targets are the block's outgoing edges, in the order given here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Terminator {
    /// One edge. An edge to `EXIT`, here or in a branch, runs off the end of the function.
    Jump,
    /// The true edge, then the false edge.
    Branch(Condition),
    /// An edge for each of the distinct integer constants in `cases`, then the default edge.
    Switch {
        value: Operand,
        cases: Operands,
    },
    /// An edge to each label that the address may hold.
    ComputedJump(Operand),
    /// A call that can unwind: the normal edge, on which alone the result is assigned, then the
    /// unwind edge.
    Invoke(Call),
    /// One edge, to `EXIT`; likewise for `Throw`, `Halt` and `Unreachable`.
    Return(Option<Operand>),
    Throw(Operand),
    Halt,
    /// Reaching it is a fault.
    Unreachable,
    /// No edges: `EXIT`, and a block that is still being built.
    Open,
}

impl Terminator {
    /// The variable that is assigned on the first outgoing edge.
    #[inline]
    pub fn dest(&self) -> Option<Var> {
        match self {
            Self::Invoke(call) => call.dest.expand(),
            _ => None,
        }
    }

    /// Whether it ends a fragment without its outputs being shown.
    #[inline]
    pub fn skips_outputs(&self) -> bool {
        matches!(self, Self::Return(_) | Self::Throw(_) | Self::Unreachable)
    }

    /// Whether the terminator leaves the function by itself.
    #[inline]
    pub fn leaves(&self) -> bool {
        matches!(self, Self::Return(_) | Self::Throw(_) | Self::Halt | Self::Unreachable)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_instruction_is_16_bytes() {
        assert_eq!(size_of::<Inst>(), 16);
        assert_eq!(size_of::<Terminator>(), 16);
        assert_eq!(size_of::<Operand>(), 4);
    }
}
