//! A switch on an entry of a constant table becomes one on the index. That is how an interpreter with
//! computed jumps dispatches, with a load at the end of each handler and one switch for them all.

use cfgopt_ir::{
    Addressing, BinaryOp, Block, Cursor, Declaration, Edge, Function, Inst, Item, Operand, Symbol, Symbols,
};
use cfgopt_ir::{Terminator, Type, UnaryOp};
use rustc_hash::FxHashMap;

use crate::support::Defs;
use crate::support::exits::{Exit, leave};

/// A table may have so many entries for each case.
const MAX_ENTRIES_PER_CASE: usize = 4;

/// `None` if the block stays as it is.
pub(super) fn switch_on_index(
    func: &mut Function,
    symbols: &Symbols,
    defs: &Defs,
    block: Block,
) -> Option<()> {
    let Terminator::Switch { value, cases } = func.terminator(block) else { return None };
    let param = func.block_params(block).iter().position(|&param| value == param.into());
    let arriving = |edge: Edge| param.map_or(value, |param| func.args(edge)[param]);
    let (table, first_index) = entry(func, defs, arriving(*func.preds(block).first()?))?;
    let mut indexes = FxHashMap::default();
    for &edge in func.preds(block) {
        let (own_table, index) = entry(func, defs, arriving(edge))?;
        indexes.insert(
            edge,
            (own_table == table && func.type_of(index) == func.type_of(first_index)).then_some(index)?,
        );
    }

    let (Declaration::Data(data), (&default, edges)) = (&symbols[table], func.succs(block).split_last()?)
    else {
        return None;
    };
    let count = data.items.len();
    if !data.is_const || count > MAX_ENTRIES_PER_CASE * edges.len() {
        return None;
    }
    let by_word: FxHashMap<_, _> =
        func.operands(cases).iter().map(|&case| func.word_of(case)).zip(edges).collect();
    let edge_for = |item: &Item| match item {
        Item::Value(literal) if literal.ty() == func.type_of(value) => {
            Some(**by_word.get(&literal.word().ok()).unwrap_or(&&default))
        }
        _ => None,
    };
    let edges = data.items.iter().map(edge_for).chain([Some(default)]);
    let exits: Vec<Exit> = edges.map(|edge| Some(Exit::of(func, edge?))).collect::<Option<_>>()?;
    // A new parameter would need an argument on these too.
    if exits.iter().any(|exit| exit.block == block) {
        return None;
    }

    let mut value = match param {
        Some(_) => {
            let index = func.new_temp(func.type_of(first_index));
            func.add_param(block, index, |edge| indexes[&edge]);
            index.into()
        }
        None => first_index,
    };
    // An index that was extended with its sign is the same, or else outside the table, where the load faults.
    if func.scalar_of(value).size() < 4 {
        let mut at = Cursor { pos: func.terminator_pos(block), func, block };
        value = at.unary(UnaryOp::ZeroExtend, Type::I32, value);
    }
    let cases: Vec<Operand> = (0..count as i64).map(|index| func.int(index)).collect();
    let switch = Terminator::Switch { value, cases: func.new_operands(&cases) };
    leave(func, block, switch, &exits.iter().collect::<Vec<_>>());
    Some(())
}

/// The table and the index, before any extension, if `value` is loaded from an array of its own type.
fn entry(func: &Function, defs: &Defs, value: Operand) -> Option<(Symbol, Operand)> {
    let Inst::Load { addressing: Addressing::Bytes, base, index: offset, .. } = defs.inst(func, value)?
    else {
        return None;
    };
    let index = match (i64::from(func.scalar_of(value).size()), defs.inst(func, offset)) {
        (1, _) => offset,
        (size, Some(Inst::Binary { op: BinaryOp::Mul, lhs, rhs, .. })) if func.word_of(rhs) == Some(size) => {
            lhs
        }
        _ => return None,
    };
    // The product of a wider index could wrap back into the table.
    let Inst::Unary { op: UnaryOp::ZeroExtend | UnaryOp::AsInt, arg, .. } = defs.inst(func, index)? else {
        return None;
    };
    func.symbol_of(base).zip(func.scalar_of(arg).is_narrow().then_some(arg))
}
