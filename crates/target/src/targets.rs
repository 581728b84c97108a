//! The description of each target.

use cfgopt_ir::BinaryOp::{And, Div, FNe, FloorDiv, Ne, Or, Rem, Shl, Shr};
use cfgopt_ir::BinaryOp::{Max, Min, MulHigh, UMax, UMin, UMulHigh};
use cfgopt_ir::UnaryOp::{Abs, BitNot, FNeg, Neg, Not, SwapBytes};
use cfgopt_ir::{Module, map_functions};

use crate::{Costs, Description, Lowering, Registers, Truth, bril, legalise};

/// What the result is meant for, which decides what is cheap and what is possible.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Target {
    #[default]
    Tac,
    Bril,
    Nju,
    /// Machine code, by Cranelift or LLVM.
    Native,
    /// WebAssembly.
    Wasm,
}

impl Target {
    pub const ALL: [Self; 5] = [Self::Tac, Self::Bril, Self::Nju, Self::Native, Self::Wasm];

    pub fn description(self) -> &'static Description {
        match self {
            Self::Tac => &TAC,
            Self::Bril => &BRIL,
            Self::Nju => &NJU,
            Self::Native => &NATIVE,
            Self::Wasm => &WASM,
        }
    }
}

const TAC: Description = Description {
    lacks_unary: &[],
    lacks_binary: &[],
    // Its readers may know only the textbook's.
    has_machine_operators: false,
    has_short_arithmetic: true,
    truth: Truth::Number,
    has_indexing: true,
    has_switch: true,
    has_phis: true,
    has_literal_operands: true,
    has_pointer_literals: true,
    has_zeros: true,
    allocates_by_text: false,
    exact_integers: i64::MIN..=i64::MAX,
    exact_literals: i64::MIN..=i64::MAX,
    // People read the result, and a jump saved is not worth a second copy of a statement to them.
    costs: Costs {
        multiplication: 1.75,
        call: 1,
        counts_instructions: false,
        keeps_names: true,
        keeps_two_versions: false,
        growth: 1,
        unrolled_size: 0,
        free_scales: &[],
        registers: None,
    },
    lowering: None,
};

static BRIL: Description = Description {
    lacks_unary: &[Neg, FNeg, BitNot],
    lacks_binary: &[Rem, FloorDiv, Shl, Shr, Ne, FNe],
    truth: Truth::Bool,
    has_indexing: false,
    has_switch: false,
    has_literal_operands: false,
    has_pointer_literals: false,
    has_zeros: false,
    // One of Bril's interpreters reads integers as doubles.
    exact_literals: -(1 << 53)..=1 << 53,
    costs: Costs {
        multiplication: 1.0,
        counts_instructions: true,
        keeps_names: false,
        keeps_two_versions: true,
        growth: 6,
        unrolled_size: 160,
        ..TAC.costs
    },
    lowering: Some(Lowering {
        name: "lower-bril",
        summary: "Restate the code in Bril's terms; added whenever Bril is written",
        run: |module| bril::lower(module, &BRIL),
    }),
    ..TAC
};

static NJU: Description = Description {
    lacks_unary: &[Neg, BitNot, Not],
    lacks_binary: &[Div, Rem, Shl, Shr],
    truth: Truth::BranchOnly,
    has_indexing: false,
    has_switch: false,
    has_phis: false,
    has_zeros: false,
    // The course's simulator has 1 MiB, and reserves every `DEC` when it loads the file.
    allocates_by_text: true,
    // One simulator wraps at 32 bits, and the other never does.
    exact_integers: i32::MIN as i64..=i32::MAX as i64,
    exact_literals: i32::MIN as i64..=i32::MAX as i64,
    // The course counts the instructions executed.
    costs: Costs { keeps_names: false, ..TAC.costs },
    lowering: Some(Lowering {
        name: "lower-nju",
        summary: "Restate the code in the terms of the Nanjing IR; added whenever that is written",
        run: |module| legalise_each(module, &NJU),
    }),
    ..TAC
};

/// Its lowering needs the runtime, and so is the first step of the native back end.
const NATIVE: Description = Description {
    lacks_unary: &[Not],
    lacks_binary: &[FloorDiv, And, Or],
    has_machine_operators: true,
    costs: Costs {
        // A call also saves and restores registers.
        call: 2,
        keeps_names: false,
        keeps_two_versions: true,
        unrolled_size: 48,
        // These two are x86-64's, which has the fewest registers.
        free_scales: &[1, 2, 4, 8],
        registers: Some(Registers { general: 14, preserved: 5 }),
        ..TAC.costs
    },
    ..TAC
};

/// An engine makes machine code of it, so much is as for that.
static WASM: Description = Description {
    lacks_unary: &[Not, Neg, BitNot, Abs, SwapBytes],
    lacks_binary: &[FloorDiv, And, Or, Min, Max, UMin, UMax, MulHigh, UMulHigh],
    has_short_arithmetic: false,
    costs: Costs { free_scales: &[], ..NATIVE.costs },
    ..NATIVE
};

fn legalise_each(module: &mut Module, target: &Description) {
    let promises = module.conventions.promises;
    map_functions(&mut module.functions, |func| legalise(func, &module.symbols, promises, target));
}
