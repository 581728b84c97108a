//! The dense form that the machine runs.

use std::ops::Range;

use cfgopt_ir::{Addressing, BinaryOp, Pos, Scalar, Type, UnaryOp};
use rustc_hash::FxHashMap;

use crate::heap::{Origin, to_index};
use crate::{FaultKind, libc};

/// A word of the current frame. Constants have one too, so an operand needs no test of its kind.
pub(crate) type Reg = u32;
/// An index into [`Program::ops`].
pub(crate) type Pc = u32;

/// Functions and labels have addresses that no object has.
pub(crate) const FIRST_FUNCTION_ADDRESS: i64 = 1 << 32;
pub(crate) const FIRST_EXTERNAL_ADDRESS: i64 = 1 << 34;
pub(crate) const FIRST_LABEL_ADDRESS: i64 = 1 << 36;

/// The one register of [`Program::task_routine`].
pub(crate) const TASK_RESULT: Reg = 0;

/// As much of a type as an operation depends on, in one byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Width {
    I8,
    I16,
    I32,
    F32,
    /// Any type of 64 bits.
    Int,
}

impl Width {
    pub(crate) fn of(scalar: Scalar) -> Self {
        match scalar {
            Scalar::I8 => Self::I8,
            Scalar::I16 => Self::I16,
            Scalar::I32 => Self::I32,
            Scalar::F32 => Self::F32,
            _ => Self::Int,
        }
    }

    #[inline]
    pub(crate) fn scalar(self) -> Scalar {
        match self {
            Self::I8 => Scalar::I8,
            Self::I16 => Scalar::I16,
            Self::I32 => Scalar::I32,
            Self::F32 => Scalar::F32,
            Self::Int => Scalar::Int,
        }
    }

    /// A value of this width, from a word that may be of another.
    #[inline]
    pub(crate) fn canonical(self, word: i64) -> i64 {
        self.scalar().word_from(self.scalar().bytes_of(word))
    }
}

/// Calls `$then!` with the operations that have an op of their own, so that each costs one dispatch:
/// the binary operators that are the same at any width, the other ones, the unary ones, the comparisons
/// that have a jump, and the accesses to bytes.
macro_rules! with_operators {
    ($then:ident) => {
        $then! {
            [Rem BitAnd BitOr BitXor And Or Lt Le Gt Ge Eq Ne ULt ULe UGt UGe FLt FLe FGt FGe FEq FNe]
            [Add: Add Int, Sub: Sub Int, Mul: Mul Int, Div: Div Int, FloorDiv: FloorDiv Int,
                Shl: Shl Int, Shr: Shr Int, UShr: UShr Int, UDiv: UDiv Int, URem: URem Int,
                FAdd: FAdd Int, FSub: FSub Int, FMul: FMul Int, FDiv: FDiv Int,
                Add32: Add I32, Sub32: Sub I32, Mul32: Mul I32, Div32: Div I32,
                Shl32: Shl I32, Shr32: Shr I32, UShr32: UShr I32, UDiv32: UDiv I32, URem32: URem I32,
                RotateLeft32: RotateLeft I32, RotateRight32: RotateRight I32,
                FAdd32: FAdd F32, FSub32: FSub F32, FMul32: FMul F32, FDiv32: FDiv F32]
            [Neg: Neg Int Int, FNeg: FNeg Int Int, Not: Not Int Int, BitNot: BitNot Int Int,
                IntToFloat: IntToFloat Int Int, FloatToInt: FloatToInt Int Int, Sqrt: Sqrt Int Int,
                Wrap8: AsInt Int I8, Wrap16: AsInt Int I16, Wrap32: AsInt Int I32,
                Unsigned8: ZeroExtend I8 Int, Unsigned16: ZeroExtend I16 Int, Unsigned32: ZeroExtend I32 Int]
            [IfLt: Lt, IfLe: Le, IfGt: Gt, IfGe: Ge, IfEq: Eq, IfNe: Ne,
                IfULt: ULt, IfULe: ULe, IfUGt: UGt, IfUGe: UGe,
                IfFLt: FLt, IfFLe: FLe, IfFGt: FGt, IfFGe: FGe, IfFEq: FEq, IfFNe: FNe]
            [Load8 Store8: I8, Load16 Store16: I16, Load32 Store32: I32, Load64 Store64: Int,
                LoadF32 StoreF32: F32]
        }
    };
}
pub(crate) use with_operators;

macro_rules! define_op {
    (
        [$($any_width:ident)*]
        [$($binary:ident: $operator:ident $width:ident),*]
        [$($unary:ident: $conversion:ident $from:ident $to:ident),*]
        [$($jump:ident: $comparison:ident),*]
        [$($load:ident $store:ident: $moved:ident),*]
    ) => {
        #[derive(Clone, Copy, Debug)]
        pub(crate) enum Op {
            $($any_width { dest: Reg, lhs: Reg, rhs: Reg },)*
            $($binary { dest: Reg, lhs: Reg, rhs: Reg },)*
            $($unary { dest: Reg, arg: Reg },)*
            $($load { dest: Reg, base: Reg, index: Reg },)*
            $($store { base: Reg, index: Reg, value: Reg },)*
            /// Jumps if the comparison's truth is `when`.
            $($jump { when: bool, lhs: Reg, rhs: Reg, target: Pc },)*
            Unary { op: UnaryOp, from: Width, to: Width, dest: Reg, arg: Reg },
            Binary { op: BinaryOp, width: Width, dest: Reg, lhs: Reg, rhs: Reg },
            /// `choices` starts a list of two in [`Program::lists`].
            Select { dest: Reg, test: Reg, choices: u32 },
            /// A subtraction whose operands could both be addresses.
            Distance { dest: Reg, lhs: Reg, rhs: Reg },
            MulAdd { dest: Reg, lhs: u16, rhs: u16, addend: u16 },
            Copy { dest: Reg, src: Reg },
            Const { dest: Reg, word: i64 },
            /// These four address cells.
            Load { dest: Reg, base: Reg, index: Reg },
            Store { base: Reg, index: Reg, value: Reg },
            LoadNarrow { width: Width, dest: Reg, base: Reg, index: Reg },
            StoreNarrow { width: Width, base: Reg, index: Reg, value: Reg },
            Switch { value: Reg, table: u32 },
            Jump { target: Pc },
            If { when: bool, value: Reg, target: Pc },
            /// `args` starts a list in [`Program::lists`].
            Call { callee: u32, args: u32, dest: Reg },
            CallIndirect { callee: Reg, site: u32, dest: Reg },
            Return { value: Reg },
            /// Counts the instructions up to the next call or jump.
            Tick { steps: u32 },
            Count { counter: u32 },
            Rare(Rare),
        }

        impl Op {
            pub(crate) fn binary(op: BinaryOp, width: Width, dest: Reg, lhs: Reg, rhs: Reg) -> Self {
                match (op, width) {
                    $((BinaryOp::$any_width, _) => Self::$any_width { dest, lhs, rhs },)*
                    $((BinaryOp::$operator, Width::$width) => Self::$binary { dest, lhs, rhs },)*
                    _ => Self::Binary { op, width, dest, lhs, rhs },
                }
            }

            pub(crate) fn unary(op: UnaryOp, from: Width, to: Width, dest: Reg, arg: Reg) -> Self {
                // Where a width makes no difference, the op for 64 bits serves.
                let (from, to) = match op {
                    UnaryOp::Not | UnaryOp::BitNot | UnaryOp::FNeg => (Width::Int, Width::Int),
                    UnaryOp::AsInt | UnaryOp::IntToFloat => (Width::Int, to),
                    UnaryOp::ZeroExtend => (from, Width::Int),
                    _ => (from, to),
                };
                match (op, from, to) {
                    $((UnaryOp::$conversion, Width::$from, Width::$to) => Self::$unary { dest, arg },)*
                    _ => Self::Unary { op, from, to, dest, arg },
                }
            }

            pub(crate) fn load(unit: Addressing, width: Width, dest: Reg, base: Reg, index: Reg) -> Self {
                match (unit.counts_bytes(), width) {
                    $((true, Width::$moved) => Self::$load { dest, base, index },)*
                    (false, Width::Int) => Self::Load { dest, base, index },
                    (false, _) => Self::LoadNarrow { width, dest, base, index },
                }
            }

            pub(crate) fn store(unit: Addressing, width: Width, base: Reg, index: Reg, value: Reg) -> Self {
                match (unit.counts_bytes(), width) {
                    $((true, Width::$moved) => Self::$store { base, index, value },)*
                    (false, Width::Int) => Self::Store { base, index, value },
                    (false, _) => Self::StoreNarrow { width, base, index, value },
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

/// The ops that the machine handles outside its tight loop. Each `u32` but `count` and `cells` is an index
/// into a table of the [`Program`]. A local is an object of cells that lives until its function returns.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Rare {
    Alloc { dest: Reg, cells: Reg },
    Free { pointer: Reg },
    NewLocal { dest: Reg, origin: Origin, cells: u32 },
    ReleaseLocals { count: u32 },
    Throw { value: Reg, ty: Scalar },
    Catch { dest: Reg },
    Read { dest: Reg, ty: Scalar },
    Print { values: u32 },
    Halt,
    EndFragment { result: u32 },
    Fault { kind: u32 },
    Call { site: u32 },
    // Takes the next step of the innermost task, and skips an op if that was its last.
    Continue,
    CellBytes { dest: Reg, arg: Reg },
    StrBytes { dest: Reg, arg: Reg },
    Slot { dest: Reg, slot: u32 },
    Alloca { dest: Reg, size: Reg },
    AllocaRelease { address: Reg },
    EndFrame,
    MemCopy { operands: u32 },
    MemFill { operands: u32 },
    Cas { width: Width, dest: Reg, operands: u32 },
    VaStart { list: Reg, area: Reg },
    VaArg { width: Width, dest: Reg, list: Reg },
    // A struct passes from one of the first two to the third, which copies it into a slot.
    VaStruct { list: Reg, ty: Scalar },
    HoldStruct { address: Reg, ty: Scalar },
    TakeStruct { dest: Reg, slot: u32 },
}

/// A frame holds the parameters, then the words that have a first value, then the rest. The first of
/// those words in a variadic routine is the address of its other arguments.
#[derive(Clone, Debug, Default)]
pub(crate) struct Routine {
    pub(crate) entry: Pc,
    pub(crate) params: u32,
    pub(crate) frame_words: u32,
    /// The first values, in [`Program::initial_words`].
    pub(crate) initial: Range<u32>,
    /// The same, padded, if they and the parameters are few.
    pub(crate) quick_start: Option<[i64; QUICK_WORDS]>,
    /// That of the calls whose arguments need only be copied. A variadic routine has none.
    pub(crate) shape: Option<Shape>,
    /// How many objects it makes with `NewLocal`.
    pub(crate) locals: u32,
    /// It reads no parameter after this many.
    pub(crate) params_read: u32,
    pub(crate) param_types: Box<[Type]>,
    pub(crate) is_variadic: bool,
    pub(crate) calls_setjmp: bool,
    pub(crate) name: String,
}

pub(crate) const QUICK_PARAMS: usize = 4;
pub(crate) const QUICK_WORDS: usize = 8;

/// A number for a list of [`Width`]s.
pub(crate) type Shape = std::num::NonZeroU32;

/// A call that is not known to fit its callee.
pub(crate) struct CallSite {
    pub(crate) callee: Reg,
    /// Starts a list in [`Program::lists`].
    pub(crate) args: u32,
    pub(crate) types: Box<[Type]>,
    pub(crate) shape: Shape,
    pub(crate) dest: Reg,
    pub(crate) result: Option<Type>,
}

/// A function that is defined elsewhere.
pub(crate) struct External {
    pub(crate) name: String,
    pub(crate) function: Option<libc::Function>,
}

/// An object of bytes that one op makes in its frame.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub(crate) size: u32,
    pub(crate) align: u32,
    /// Holds where the machine lists the object that the op made last.
    pub(crate) index: Reg,
}

#[derive(Clone, Debug)]
pub(crate) struct SwitchTable {
    /// Sorted by value.
    cases: Vec<(i64, Pc)>,
    default: Pc,
    /// The target for each value from the first case to the last, if those lie close together.
    dense: Vec<Pc>,
}

impl SwitchTable {
    const MAX_ENTRIES_PER_CASE: u64 = 16;

    pub(crate) fn new(mut cases: Vec<(i64, Pc)>, default: Pc) -> Self {
        cases.sort_unstable();
        let mut dense = Vec::new();
        if let (Some(&(first, _)), Some(&(last, _))) = (cases.first(), cases.last())
            && last.abs_diff(first) < Self::MAX_ENTRIES_PER_CASE * cases.len() as u64
        {
            dense.resize((last - first) as usize + 1, default);
            for &(value, target) in &cases {
                dense[(value - first) as usize] = target;
            }
        }
        Self { cases, default, dense }
    }

    pub(crate) fn targets_mut(&mut self) -> impl Iterator<Item = &mut Pc> {
        self.cases.iter_mut().map(|(_, target)| target).chain(&mut self.dense).chain([&mut self.default])
    }

    #[inline(never)]
    pub(crate) fn target(&self, value: i64) -> Pc {
        if self.dense.is_empty() {
            let found = self.cases.binary_search_by_key(&value, |&(case, _)| case);
            return found.map_or(self.default, |index| self.cases[index].1);
        }
        self.dense.get(to_index(value.wrapping_sub(self.cases[0].0))).copied().unwrap_or(self.default)
    }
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
    /// What the frame of a [`libc::Task`] runs. Its code comes last.
    pub(crate) task_routine: Routine,
    pub(crate) externals: Vec<External>,
    /// The routines that run before the start.
    pub(crate) constructors: Vec<usize>,
    pub(crate) sites: Vec<CallSite>,
    pub(crate) slots: Vec<Slot>,
    pub(crate) initial_words: Vec<i64>,
    /// Lists of registers, whose lengths their users know.
    pub(crate) lists: Vec<Reg>,
    pub(crate) switches: Vec<SwitchTable>,
    /// The values of each `print`, and the lines of each result of a fragment.
    pub(crate) shown: Vec<Vec<Shown>>,
    pub(crate) faults: Vec<FaultKind>,
    /// For the op after each call that can unwind, where unwinding leads.
    pub(crate) handlers: FxHashMap<Pc, Pc>,
    pub(crate) counters: usize,
}

impl Program {
    #[inline(always)]
    pub(crate) fn initial(&self, routine: &Routine) -> &[i64] {
        &self.initial_words[routine.initial.start as usize..routine.initial.end as usize]
    }

    pub(crate) fn routine_at(&self, pc: usize) -> usize {
        self.routines.partition_point(|routine| routine.entry as usize <= pc) - 1
    }

    #[inline(always)]
    pub(crate) fn routine(&self, address: i64) -> Option<&Routine> {
        self.routines.get(to_index(address.wrapping_sub(FIRST_FUNCTION_ADDRESS)))
    }

    pub(crate) fn external(&self, address: i64) -> Option<&External> {
        self.externals.get(to_index(address.wrapping_sub(FIRST_EXTERNAL_ADDRESS)))
    }
}

#[cfg(test)]
#[test]
fn an_op_is_16_bytes() {
    assert_eq!(size_of::<Op>(), 16);
}
