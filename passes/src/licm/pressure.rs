//! Keeps a cheap invariant in its loop if there is no register for it, since reloading it would cost as much.

use cfgopt_analysis::{Loop, Loops};
use cfgopt_ir::{BinaryOp, Function, Inst, Operand, Table, UnaryOp, Var};
use cfgopt_target::Registers;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Hoisted;

/// For what one trip computes and soon drops.
const SCRATCH_REGISTERS: usize = 2;

/// The integers that live all through a loop, besides its phis.
struct Demand {
    invariants: FxHashSet<Var>,
    room: usize,
}

/// Takes statements out of `hoisted`, and returns them. `home` is each variable's loop after all of them.
pub(super) fn relieve(
    func: &Function,
    loops: &Loops,
    home: &Table<Var, Option<Loop>>,
    registers: Registers,
    hoisted: &mut Vec<Hoisted>,
) -> Vec<Hoisted> {
    let (mut read_outside, mut demands) = (FxHashSet::default(), FxHashMap::default());
    for each in hoisted.iter() {
        func.each_operand(&each.stmt.inst, |operand| read_outside.extend(operand.var()));
    }
    let mut may_leave = |&Hoisted { stmt, block, .. }: &Hoisted| {
        let Some((inner, dest)) = loops.innermost(block).zip(stmt.inst.dest()) else { return true };
        if !is_cheap(stmt.inst) || read_outside.contains(&dest) {
            return true;
        }
        let demand = demands.entry(inner).or_insert_with(|| demand(func, loops, home, registers, inner));
        // Hoisting takes no further register if it frees an operand's.
        let mut frees_one = false;
        func.each_operand(&stmt.inst, |operand| {
            frees_one |= operand.var().is_some_and(|var| !demand.invariants.contains(&var));
        });
        frees_one || demand.invariants.len() <= demand.room || !demand.invariants.remove(&dest)
    };
    hoisted.extract_if(.., |each| !may_leave(each)).collect()
}

fn is_cheap(inst: Inst) -> bool {
    use BinaryOp::*;
    matches!(
        inst,
        Inst::Binary { op: Add | Sub | BitAnd | BitOr | BitXor | Shl | Shr | UShr, .. }
            | Inst::Unary { op: UnaryOp::AsInt | UnaryOp::ZeroExtend | UnaryOp::Neg | UnaryOp::BitNot, .. }
            | Inst::AddressOf { .. }
    )
}

fn demand(
    func: &Function,
    loops: &Loops,
    home: &Table<Var, Option<Loop>>,
    registers: Registers,
    of: Loop,
) -> Demand {
    let is_invariant = |var: Var| home[var].is_none_or(|home| !loops.encloses(of, home));
    let is_integer = |var: Var| !func.scalar_of(var).is_float();
    let (mut invariants, mut available) = (FxHashSet::default(), registers.general - SCRATCH_REGISTERS);
    let mut note = |operand: Operand| {
        invariants.extend(operand.var().filter(|&var| is_invariant(var) && is_integer(var)))
    };
    for &block in loops.own_blocks(of) {
        func.each_terminator_operand(block, &mut note);
        for stmt in func.stmts(block).iter().filter(|stmt| !stmt.inst.dest().is_some_and(is_invariant)) {
            func.each_operand(&stmt.inst, &mut note);
            if matches!(stmt.inst, Inst::Call(_)) {
                available = registers.preserved;
            }
        }
    }
    let phis = func.block_params(loops.header(of)).iter().filter(|&&phi| is_integer(phi)).count();
    Demand { invariants, room: available.saturating_sub(phis) }
}
