//! The dense form that the machine runs.

use std::ops::Range;

use cfgopt_ir::{BinaryOp, Pos, Scalar, UnaryOp};
use rustc_hash::FxHashMap;

use crate::FaultKind;
use crate::heap::Origin;

/// A word of the current frame. Constants have one too, so an operand needs no test of its kind.
pub(crate) type Reg = u32;
/// An index into [`Program::ops`].
pub(crate) type Pc = u32;

/// Functions and labels have addresses that no object has.
pub(crate) const FIRST_FUNCTION_ADDRESS: i64 = 1 << 32;
pub(crate) const FIRST_LABEL_ADDRESS: i64 = 1 << 36;

/// Calls `$then!` with the operators that have an op of their own, so that each costs one
/// dispatch, and the comparisons that have a jump of their own.
macro_rules! with_operators {
    ($then:ident) => {
        $then! {
            [Add Sub Mul Div Rem FloorDiv BitAnd BitOr BitXor Shl Shr And Or Lt Le Gt Ge Eq Ne
                FAdd FSub FMul FDiv FLt FLe FGt FGe FEq FNe]
            [IfLt: Lt, IfLe: Le, IfGt: Gt, IfGe: Ge, IfEq: Eq, IfNe: Ne,
                IfFLt: FLt, IfFLe: FLe, IfFGt: FGt, IfFGe: FGe, IfFEq: FEq, IfFNe: FNe]
        }
    };
}
pub(crate) use with_operators;

macro_rules! define_op {
    ([$($binary:ident)*] [$($jump:ident: $comparison:ident),*]) => {
        #[derive(Clone, Copy, Debug)]
        pub(crate) enum Op {
            $($binary { dest: Reg, lhs: Reg, rhs: Reg },)*
            /// Jumps if the comparison's truth is `when`.
            $($jump { when: bool, lhs: Reg, rhs: Reg, target: Pc },)*
            Unary { op: UnaryOp, dest: Reg, arg: Reg },
            /// A subtraction whose operands could both be addresses.
            Distance { dest: Reg, lhs: Reg, rhs: Reg },
            MulAdd { dest: Reg, lhs: u16, rhs: u16, addend: u16 },
            Copy { dest: Reg, src: Reg },
            Const { dest: Reg, word: i64 },
            Load { dest: Reg, base: Reg, index: Reg },
            Store { base: Reg, index: Reg, value: Reg },
            Jump { target: Pc },
            If { when: bool, value: Reg, target: Pc },
            /// `args` starts a list in [`Program::lists`].
            Call { callee: u32, args: u32, dest: Reg },
            CallIndirect { callee: Reg, args: u32, dest: Reg },
            Return { value: Reg },
            /// Counts the instructions up to the next call or jump.
            Tick { steps: u32 },
            Count { counter: u32 },
            Rare(Rare),
        }

        impl Op {
            pub(crate) fn binary(op: BinaryOp, dest: Reg, lhs: Reg, rhs: Reg) -> Self {
                match op {
                    $(BinaryOp::$binary => Self::$binary { dest, lhs, rhs }, _ => todo!(),)*
                }
            }

            pub(crate) fn compare_and_jump(op: BinaryOp, when: bool, lhs: Reg, rhs: Reg, target: Pc) -> Self {
                match op {
                    $(BinaryOp::$comparison => Self::$jump { when, lhs, rhs, target },)*
                    _ => unreachable!("{op:?} is no comparison"),
                }
            }

            /// For a comparison and jump: the opposite one to `new_target`, and the old target.
            pub(crate) fn inverted(self, new_target: Pc) -> Option<(Self, Pc)> {
                match self {
                    $(Self::$jump { when, lhs, rhs, target } => {
                        Some((Self::$jump { when: !when, lhs, rhs, target: new_target }, target))
                    })*
                    _ => None,
                }
            }

            pub(crate) fn target_mut(&mut self) -> Option<&mut Pc> {
                match self {
                    $(Self::$jump { target, .. })|* => Some(target),
                    Self::Jump { target } | Self::If { target, .. } => Some(target),
                    _ => None,
                }
            }
        }
    };
}
with_operators!(define_op);

/// The ops that the machine handles outside its tight loop. Each `u32` but `count` is an index
/// into a table of the [`Program`]. A local is an object that lives until its function returns.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Rare {
    Alloc { dest: Reg, cells: Reg },
    Free { pointer: Reg },
    NewLocal { dest: Reg, origin: Origin },
    ReleaseLocals { count: u32 },
    Switch { value: Reg, table: u32 },
    Throw { value: Reg, ty: Scalar },
    Catch { dest: Reg },
    Read { dest: Reg, ty: Scalar },
    Print { values: u32 },
    Halt,
    EndFragment { result: u32 },
    Fault { kind: u32 },
}

/// A frame holds the parameters, then the words that have a first value, then the rest.
#[derive(Clone, Debug, Default)]
pub(crate) struct Routine {
    pub(crate) entry: Pc,
    pub(crate) params: u32,
    pub(crate) frame_words: u32,
    /// The first values, in [`Program::initial_words`].
    pub(crate) initial: Range<u32>,
    /// How many objects it makes with `NewLocal`.
    pub(crate) locals: u32,
}

/// Sorted by value.
#[derive(Clone, Debug)]
pub(crate) struct SwitchTable {
    pub(crate) cases: Vec<(i64, Pc)>,
    pub(crate) default: Pc,
}

/// A value to print, and the text that goes before it.
pub(crate) struct Shown {
    pub(crate) prefix: String,
    pub(crate) reg: Reg,
    pub(crate) ty: Scalar,
}

#[derive(Default)]
pub(crate) struct Program {
    pub(crate) ops: Vec<Op>,
    pub(crate) positions: Vec<Pos>,
    /// One for each function, in the module's order, which is that of their code.
    pub(crate) routines: Vec<Routine>,
    /// The names of the routines, and then of the external functions.
    pub(crate) names: Vec<String>,
    pub(crate) initial_words: Vec<i64>,
    /// Lists of registers, each after its length.
    pub(crate) lists: Vec<Reg>,
    pub(crate) switches: Vec<SwitchTable>,
    /// The values of each `print`, and the lines of each result of a fragment.
    pub(crate) shown: Vec<Vec<Shown>>,
    pub(crate) faults: Vec<FaultKind>,
    /// For the op after each call that can unwind, where unwinding leads.
    pub(crate) handlers: FxHashMap<Pc, Pc>,
    pub(crate) counters: usize,
}

#[cfg(test)]
#[test]
fn an_op_is_16_bytes() {
    assert_eq!(size_of::<Op>(), 16);
}
