//! Sign analysis: a forward dataflow problem on a lattice of its own.
//!
//! Run it with `cargo run --example signs`. Like the textbook's, it assumes that nothing overflows.

use std::collections::{BTreeMap, BTreeSet};

use cfgopt::Language;
use cfgopt::analysis::{Direction, Problem, solve};
use cfgopt::ir::{BinaryOp, Block, Function, Inst, Operand, Var};

/// The signs that a value may have, out of -1, 0 and 1.
type Signs = BTreeSet<i64>;

struct SignAnalysis(Vec<Var>);

impl Problem for SignAnalysis {
    /// A variable that is missing has no value yet.
    type State = BTreeMap<Var, Signs>;

    const DIRECTION: Direction = Direction::Forward;

    fn bottom(&self) -> Self::State {
        BTreeMap::new()
    }

    fn boundary(&self) -> Self::State {
        self.0.iter().map(|&param| (param, [-1, 0, 1].into())).collect()
    }

    fn join(&self, state: &mut Self::State, other: &Self::State) -> bool {
        let before = state.clone();
        other.iter().for_each(|(&var, signs)| state.entry(var).or_default().extend(signs));
        *state != before
    }

    fn transfer(&self, func: &Function, block: Block, state: &mut Self::State) {
        for stmt in func.stmts(block) {
            let of = |operand: Operand| match operand.var() {
                Some(var) => state.get(&var).cloned().unwrap_or_default(),
                None => func.word_of(operand).map_or([1].into(), |value| [value.signum()].into()),
            };
            let signs = match stmt.inst {
                Inst::Copy { src, .. } => of(src),
                Inst::Binary { op, lhs, rhs, .. } => combine(op, &of(lhs), &of(rhs)),
                _ => [-1, 0, 1].into(),
            };
            state.extend(stmt.inst.dest().map(|dest| (dest, signs)));
        }
    }
}

fn combine(op: BinaryOp, lhs: &Signs, rhs: &Signs) -> Signs {
    let of_pair = |(a, b): (i64, i64)| match op {
        BinaryOp::Mul => a * b..=a * b,
        BinaryOp::Add if a * b >= 0 => (a + b).signum()..=(a + b).signum(),
        _ => -1..=1,
    };
    lhs.iter().flat_map(|&a| rhs.iter().map(move |&b| (a, b))).flat_map(of_pair).collect()
}

const PROGRAM: &str = "
func main(n) {
    sum = 0
    step = 1
    scale = -2
top:
    sum = sum + step
    step = step + 1
    if step < n goto top
    result = sum * scale
    return result
}";

fn signs_at_exit() -> Result<Vec<String>, Box<dyn std::error::Error>> {
    let module = Language::Tac.read(PROGRAM, &Default::default())?;
    let func = &module.functions[0];
    let solution = solve(func, &SignAnalysis(func.params().to_vec()));
    let spelt =
        |signs: &Signs| signs.iter().map(|&sign| ['-', '0', '+'][(sign + 1) as usize]).collect::<String>();
    Ok(solution.at_start[Block::EXIT]
        .iter()
        .map(|(&var, signs)| format!("{}: {}", func.var_name(var), spelt(signs)))
        .collect())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("{}", signs_at_exit()?.join("\n"));
    Ok(())
}

#[test]
fn the_result_is_negative() {
    assert_eq!(signs_at_exit().unwrap(), ["n: -0+", "sum: +", "step: +", "scale: -", "result: -"]);
}
