//! Work that could grow with the square of a function's size, and must not.

use cfgopt_analysis::{Constants, LiveVariables, ReachingDefinitions, SetProblem, solve};
use cfgopt_ir::{BinaryOp, Block, Condition, Function, Inst, Operand, Pos, Terminator, Type};

/// Counted loops, each inside the one before.
fn nest(depth: usize) -> Function {
    let mut func = Function::fragment();
    let (mut before, mut after) = (func.new_block_before(Block::EXIT), Block::EXIT);
    func.jump(Block::ENTRY, before, &[]);
    for _ in 0..depth {
        let [header, body, latch] = [(); 3].map(|()| func.new_block_before(after));
        let counter = func.new_temp(Type::INT);
        func.push(before, Inst::Copy { dest: counter, src: Operand::ZERO }, Pos::NONE);
        func.jump(before, header, &[]);
        func.terminate(
            header,
            Terminator::Branch(Condition::NonZero(counter.into())),
            Pos::NONE,
            &[after, body],
        );
        let step = Inst::Binary { op: BinaryOp::Add, dest: counter, lhs: counter.into(), rhs: Operand::ONE };
        func.push(latch, step, Pos::NONE);
        func.jump(latch, header, &[]);
        (before, after) = (body, latch);
    }
    func.jump(before, after, &[]);
    func
}

#[test]
fn the_solver_visits_each_block_of_a_deep_nest_a_few_times() {
    let func = &nest(300);
    let visits = [
        solve(func, &Constants::new(func)).visits,
        solve(func, &LiveVariables::new(func)).visits,
        solve(func, &ReachingDefinitions::new(func)).visits,
    ];
    assert!(visits.iter().all(|&visits| visits < 12 * func.block_count()), "{visits:?}");
}
