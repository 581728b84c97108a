//! Restates each switch as a binary search among single cases and tables.
//!
//! Afterwards a switch is on an `i32`, and has the cases from 0 to the last, as `br_table` does.

use cfgopt_ir::{BinaryOp, Block, Condition, Cursor, Function, Operand, Terminator, Type, UnaryOp};
use cfgopt_support::budget;

use crate::cases::{MAX_CHAIN, groups};

/// The most that V8 takes in a `br_table` is 65,520.
const MAX_ENTRIES: u64 = budget(65_000, 5) as u64;

type Case = (i64, Block);

pub(super) fn make_tables(func: &mut Function) {
    for block in func.blocks().collect::<Vec<_>>() {
        let Terminator::Switch { value, cases } = func.terminator(block) else { continue };
        let default = func.succ_blocks(block).next_back().expect("a switch has a default");
        let words = func.operands(cases).iter().map(|&case| func.word_of(case).expect("a case is a literal"));
        let mut cases: Vec<Case> = words.zip(func.succ_blocks(block)).collect();
        cases.retain(|&(_, target)| target != default);
        cases.sort_unstable();
        let mut parts = Vec::new();
        for group in groups(&cases) {
            let part = |case: &Case| case.0.abs_diff(group[0].0) / MAX_ENTRIES;
            parts.extend(group.chunk_by(|a, b| part(a) == part(b)));
        }
        search(&mut Cursor { pos: func.terminator_pos(block), func, block }, value, &parts, default);
    }
}

fn search(at: &mut Cursor<'_>, value: Operand, groups: &[&[Case]], default: Block) {
    let is_chain = groups.len() <= MAX_CHAIN && groups.iter().all(|group| group.len() == 1);
    match groups {
        [] => at.terminate(Terminator::Jump, &[default]),
        [[(case, target)]] => branch(at, BinaryOp::Eq, value, *case, [*target, default]),
        [[(case, target)], rest @ ..] if is_chain => {
            leave_if(at, BinaryOp::Eq, value, *case, *target);
            search(at, value, rest, default);
        }
        [cases] => table(at, value, cases, default),
        _ => {
            let ((low, high), below) = (groups.split_at(groups.len() / 2), at.func.new_block_after(at.block));
            leave_if(at, BinaryOp::Lt, value, high[0][0].0, below);
            search(at, value, high, default);
            at.block = below;
            search(at, value, low, default);
        }
    }
}

fn branch(at: &mut Cursor<'_>, op: BinaryOp, value: Operand, literal: i64, targets: [Block; 2]) {
    let literal = at.func.int_as(literal, at.func.scalar_of(value));
    at.terminate(Terminator::Branch(Condition::Compare(op, value, literal)), &targets);
}

/// Otherwise control goes on in a new block.
fn leave_if(at: &mut Cursor<'_>, op: BinaryOp, value: Operand, literal: i64, target: Block) {
    let next = at.func.new_block_after(at.block);
    branch(at, op, value, literal, [target, next]);
    at.block = next;
}

fn table(at: &mut Cursor<'_>, mut index: Operand, cases: &[Case], default: Block) {
    let (first, mut targets) = (cases[0].0, Vec::new());
    for &(case, target) in cases {
        targets.resize(case.abs_diff(first) as usize, default);
        targets.push(target);
    }
    let is_narrow = at.func.scalar_of(index).is_narrow();
    if is_narrow {
        index = at.unary(UnaryOp::AsInt, Type::I32, index);
    }
    if first != 0 {
        index = at.compute_with(BinaryOp::Sub, index, first);
    }
    if !is_narrow {
        leave_if(at, BinaryOp::UGe, index, targets.len() as i64, default);
        index = at.unary(UnaryOp::AsInt, Type::I32, index);
    }
    let number = |case: usize| at.func.int_as(case as i64, Type::I32.representation());
    let cases: Vec<Operand> = (0..targets.len()).map(number).collect();
    let cases = at.func.new_operands(&cases);
    targets.push(default);
    at.terminate(Terminator::Switch { value: index, cases }, &targets);
}
