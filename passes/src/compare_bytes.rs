//! Makes loads of a `memcmp` of a few bytes, where all that matters is whether they are equal.
//!
//! ```text
//!   r = memcmp(p, q, 4);  if r == 0 …   ⇒   a = load i32 p;  b = load i32 q;  r = a != b;  if r == 0 …
//! ```
//!
//! Only for programs that call C as it is declared, as LLVM IR does, and only after `purity`. Needs SSA.
//! Linear.

use cfgopt_ir::{BinaryOp, Cursor, Function, Inst, Operand, Symbols, Table, Terminator, Type, UnaryOp, Var};

use crate::support::use_counts;
use crate::{Context, Needs, Pass};

const MAX_BYTES: i64 = 32;

pub(crate) fn pass() -> Pass {
    Pass::on_functions("compare-bytes", "Load and compare the bytes of a short `memcmp`", run)
        .needs(Needs::Ssa)
}

struct Comparison {
    dest: Var,
    addresses: [Operand; 2],
    size: i64,
}

fn run(func: &mut Function, symbols: &Symbols, context: &mut Context<'_>) {
    let purity = context.purity;
    let comparison = |func: &Function, inst| {
        let Inst::Call(call) = inst else { return None };
        let &[first, second, size] = func.operands(call.args) else { return None };
        let (dest, size) = (call.dest.expand()?, func.word_of(size)?);
        let callee = func.symbol_of(call.callee).filter(|&callee| purity.is_plain_c(callee))?;
        let fits = matches!(symbols.name(callee), "memcmp" | "bcmp")
            && (1..=MAX_BYTES).contains(&size)
            && [dest.into(), first, second].map(|it| func.type_of(it)) == [Type::I32, Type::INT, Type::INT];
        fits.then_some(Comparison { dest, addresses: [first, second], size })
    };
    if !func.all_stmts().any(|stmt| comparison(func, stmt.inst).is_some()) {
        return;
    }
    let other_uses = uses_besides_tests_for_zero(func);
    let inst = |at: &mut Cursor<'_>, inst| match comparison(at.func, inst) {
        Some(found) if other_uses[found.dest] == 0 => {
            context.changed(at.func, at.pos, "comparisons spelt out", |say| {
                format!("made loads of {}: only whether it gives 0 matters", say.code(inst))
            });
            spell_out(at, &found);
        }
        _ => at.push(inst),
    };
    Cursor::rewrite(func, inst, |_| {});
}

fn uses_besides_tests_for_zero(func: &Function) -> Table<Var, u32> {
    let in_statements = func.all_stmts().filter_map(|stmt| match stmt.inst {
        Inst::Binary { op, lhs, rhs, .. } => Some((op, lhs, rhs)),
        _ => None,
    });
    let in_branches = func.blocks().filter_map(|block| match func.terminator(block) {
        Terminator::Branch(condition) => Some(condition.comparison()),
        _ => None,
    });
    let mut uses = use_counts(func);
    for (op, lhs, rhs) in in_statements.chain(in_branches) {
        if let (BinaryOp::Eq | BinaryOp::Ne, Some(var), Some(0)) = (op, lhs.var(), func.word_of(rhs)) {
            uses[var] -= 1;
        }
    }
    uses
}

fn spell_out(at: &mut Cursor<'_>, &Comparison { dest, addresses, size }: &Comparison) {
    let (mut done, mut differences) = (0, None);
    for ty in [Type::INT, Type::I32, Type::I16, Type::I8] {
        let width = i64::from(ty.representation().size());
        while done + width <= size {
            let offset = at.func.int(done);
            let [first, second] = addresses.map(|address| at.load(ty, address, offset));
            let mut bits = at.compute(BinaryOp::BitXor, first, second);
            if ty != Type::INT {
                bits = at.unary(UnaryOp::ZeroExtend, Type::INT, bits);
            }
            differences = Some(differences.map_or(bits, |so_far| at.compute(BinaryOp::BitOr, so_far, bits)));
            done += width;
        }
    }
    let differ = at.compute_with(BinaryOp::Ne, differences.expect("there is a byte"), 0);
    at.push(Inst::Unary { op: UnaryOp::AsInt, dest, arg: differ });
}
