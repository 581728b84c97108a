//! Each analysis against its definition, on seeded random graphs.

mod calls;
mod control;
mod data;
mod growth;
mod motion;
mod registers;
mod search;
mod values;

use std::collections::BTreeSet;

use cfgopt_ir::{BinaryOp, Block, Call, Function, Inst, Operand, Pos, Raw, Terminator, Type, Var};
use fastrand::Rng;

/// Any graph at all: with unreachable blocks, parallel edges, self-loops and calls that unwind.
fn random_function(seed: u64) -> Function {
    let mut rng = Rng::with_seed(seed);
    let mut func = Function::fragment();
    let vars: Vec<Var> = (0..4).map(|_| func.new_temp(Type::INT)).collect();
    let count = rng.usize(
        1..if seed.is_multiple_of(10) {
            70
        } else if seed % 7 == 1 {
            20
        } else {
            12
        },
    );
    let mut blocks: Vec<Block> = (0..count).map(|_| func.new_block_before(Block::EXIT)).collect();
    func.jump(Block::ENTRY, blocks[0], &[]);
    blocks.push(Block::EXIT);
    let mut lines = (1..).map(|line| Pos { line, column: 1 });
    for index in 0..count {
        for _ in 0..rng.usize(..3) {
            let [dest, lhs, rhs] = [(); 3].map(|()| vars[rng.usize(..4)]);
            func.push(
                blocks[index],
                Inst::Binary { op: BinaryOp::Add, dest, lhs: lhs.into(), rhs: rhs.into() },
                lines.next().unwrap(),
            );
        }
        let target = |rng: &mut Rng| match seed % 7 {
            _ if rng.bool() => blocks[index + 1],
            // A wide join, and a deep nest.
            1 => blocks[count / 2],
            2 => blocks[index.saturating_sub(1)],
            _ => blocks[rng.usize(..=count)],
        };
        let targets: Vec<Block> = (0..rng.usize(1..4)).map(|_| target(&mut rng)).collect();
        let terminator = match targets.len() {
            1 => Terminator::Jump,
            2 => Terminator::Invoke(Call {
                dest: vars[rng.usize(..4)].into(),
                callee: vars[rng.usize(..4)].into(),
                args: Default::default(),
            }),
            _ => Terminator::Switch {
                value: vars[0].into(),
                cases: func.new_operands(&[Operand::ZERO, Operand::ONE]),
            },
        };
        func.terminate(blocks[index], terminator, lines.next().unwrap(), &targets);
    }
    Raw(&mut func).set_outputs(vec![vars[1]]);
    func
}

fn functions() -> impl Iterator<Item = Function> {
    (0..600).map(random_function)
}

/// Everything that `next` leads to from `starts`, those included.
fn closure<T: Ord + Copy>(starts: impl IntoIterator<Item = T>, next: impl Fn(T) -> Vec<T>) -> BTreeSet<T> {
    let (mut seen, mut pending) = (BTreeSet::new(), Vec::from_iter(starts));
    while let Some(item) = pending.pop() {
        if seen.insert(item) {
            pending.extend(next(item));
        }
    }
    seen
}

fn reached(func: &Function, from: Block, allowed: impl Fn(Block) -> bool) -> BTreeSet<Block> {
    closure(Some(from).filter(|&from| allowed(from)), |block| {
        func.succ_blocks(block).filter(|&succ| allowed(succ)).collect()
    })
}
