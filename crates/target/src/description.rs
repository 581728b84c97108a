//! All that the optimiser and the legaliser know about a target.

use std::ops::RangeInclusive;

use cfgopt_ir::{BinaryOp, Const, Function, Module, Operand, Type, UnaryOp, Var};

pub struct Description {
    /// The operators that the legaliser has to spell out.
    pub lacks_unary: &'static [UnaryOp],
    pub lacks_binary: &'static [BinaryOp],
    /// Whether passes may bring in what only machines have, such as `select`, `min` and `memfill`.
    pub has_machine_operators: bool,
    /// Whether it computes with `i8` and `i16`. Otherwise it can only compare, convert and combine their
    /// bits.
    pub has_short_arithmetic: bool,
    pub truth: Truth,
    /// Whether a load or store can add an index to its address.
    pub has_indexing: bool,
    pub has_switch: bool,
    pub has_phis: bool,
    /// Whether a literal can be an operand. Otherwise it takes an instruction to put it in a variable.
    pub has_literal_operands: bool,
    pub has_pointer_literals: bool,
    /// Whether variables, cells and missing results are 0 without being told.
    pub has_zeros: bool,
    /// Whether each `alloc` in the text takes memory from the start, so that copying one is never free.
    pub allocates_by_text: bool,
    /// The integers that every implementation computes with alike.
    pub exact_integers: RangeInclusive<i64>,
    /// Those that every implementation reads alike, as literals.
    pub exact_literals: RangeInclusive<i64>,
    pub costs: Costs,
    /// The last step of every pipeline for the target.
    pub lowering: Option<Lowering>,
}

/// What a comparison gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Truth {
    /// 0 or 1, and any integer can be tested.
    Number,
    /// A `bool`, which is no number and is all that a branch can test. Memory is typed too.
    Bool,
    /// Nothing: there are comparisons only in branches.
    BranchOnly,
}

/// Prices, where an addition is 1.
pub struct Costs {
    pub multiplication: f32,
    /// A call and its return. Inlining copies that many times its budget.
    pub call: usize,
    /// Whether the instructions executed are all that counts. Then every jump is worth saving, and even a
    /// loop of one trip should lose nothing.
    pub counts_instructions: bool,
    /// Whether a copy is worth keeping so that two of the user's variables keep their own names.
    pub keeps_names: bool,
    /// Whether a loop may be kept for the rare case beside a faster form for the common one.
    pub keeps_two_versions: bool,
    /// How many times their budgets unrolling, unswitching and tail duplication copy.
    pub growth: usize,
    /// The most statements that partial unrolling makes of a loop.
    pub unrolled_size: usize,
    /// The factors that an address can apply to its index for nothing.
    pub free_scales: &'static [i64],
    /// `None` if variables cost nothing, however many there are.
    pub registers: Option<Registers>,
}

/// How many values a loop can keep at hand.
#[derive(Clone, Copy)]
pub struct Registers {
    pub general: usize,
    /// Those of them that a call leaves alone.
    pub preserved: usize,
}

pub struct Lowering {
    pub name: &'static str,
    pub summary: &'static str,
    pub run: fn(&mut Module),
}

impl Description {
    /// The literal of type `ty` for `word`, if it may be written.
    #[inline]
    pub fn literal(&self, func: &mut Function, word: i64, ty: Type) -> Option<Operand> {
        let constant = Const::from_word(word, ty)?;
        let is_writable = match constant {
            _ if ty.representation().is_float() => f64::from_bits(word as u64).is_finite(),
            Const::Int(_) => {
                self.exact_literals.contains(&word) && (self.has_pointer_literals || !ty.is_pointer())
            }
            _ => true,
        };
        is_writable.then(|| func.constant(constant))
    }

    /// Whether the uses of `var` may read `value` instead.
    #[inline]
    pub fn may_stand_for(&self, func: &Function, value: Operand, var: Var) -> bool {
        let ty = func[var].ty;
        !value.is_const() || ty.layout().is_none() && (self.has_pointer_literals || !ty.is_pointer())
    }

    /// Whether integers are sure to wrap at their width.
    #[inline]
    pub fn wraps(&self) -> bool {
        self.exact_integers == (i64::MIN..=i64::MAX)
    }

    /// `word`, if a pass may draw conclusions from it.
    #[inline]
    pub fn exact(&self, word: i64) -> Option<i64> {
        self.exact_integers.contains(&word).then_some(word)
    }
}
