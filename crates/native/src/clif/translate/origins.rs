//! What an access can do for nothing, and Cranelift leaves to an instruction of its own: extending what it
//! loads, and adding a literal to an address that also has an index.

use cfgopt_ir::{BinaryOp, Function, Inst, Operand, Table, UnaryOp, Var};
use cranelift_codegen::ir::Value;

/// Two such offsets and the frame's still fit an access.
const MAX_OFFSET: u64 = 1 << 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extension {
    Zeros,
    Sign,
}

impl Extension {
    fn by(op: UnaryOp) -> Option<Self> {
        match op {
            UnaryOp::ZeroExtend => Some(Self::Zeros),
            UnaryOp::AsInt => Some(Self::Sign),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Origin {
    /// One way in which the variable is extended.
    extension: Option<Extension>,
    /// Its value so extended to a word, if a load has given that.
    wide: Option<Value>,
    sum: Option<(Operand, i32)>,
}

pub(super) struct Origins(Table<Var, Origin>);

impl Origins {
    pub(super) fn of(func: &Function) -> Self {
        let mut origins = func.var_table(Origin::default());
        for stmt in func.all_stmts() {
            match stmt.inst {
                Inst::Unary { op, dest, arg }
                    if let Some((extension, var)) = Extension::by(op).zip(arg.var())
                        && func.scalar_of(dest).size() > func.scalar_of(arg).size() =>
                {
                    origins[var].extension.get_or_insert(extension);
                }
                Inst::Binary { op: BinaryOp::Add, dest, lhs, rhs }
                    if let Some(offset) = func.word_of(rhs).filter(|it| it.unsigned_abs() <= MAX_OFFSET) =>
                {
                    origins[dest].sum = Some((lhs, offset as i32));
                }
                _ => {}
            }
        }
        Self(origins)
    }

    pub(super) fn extension(&self, var: Var) -> Option<Extension> {
        self.0[var].extension
    }

    pub(super) fn note_load(&mut self, var: Var, wide: Value) {
        self.0[var].wide = Some(wide);
    }

    /// A word whose low bits are the result of `op` on `arg`.
    pub(super) fn extended(&self, op: UnaryOp, arg: Operand) -> Option<Value> {
        let origin = self.0[arg.var()?];
        origin.wide.filter(|_| origin.extension == Extension::by(op))
    }

    /// The address as another plus a literal.
    pub(super) fn sum(&self, address: Operand) -> Option<(Operand, i32)> {
        self.0[address.var()?].sum
    }
}
