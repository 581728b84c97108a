//! Reaching definitions, as in textbooks: every assignment, whether or not its variable is live.
//!
//! Parameters and inputs are not definitions, and nor are stores through pointers, which kill
//! nothing. The definitions of one variable have consecutive bits, so a kill clears a range.

use std::ops::Range;

use cfgopt_ir::{Analysis, Block, Claim, DependsOn, Edge, Function, Inst, Pos, Table, Var};

use crate::{BitSet, Direction, Problem, Solution, solve};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Definition {
    pub var: Var,
    pub pos: Pos,
    /// Its index among all definitions, in layout order.
    pub number: usize,
}

#[derive(Clone, Debug)]
pub struct Reaching {
    definitions: Vec<Definition>,
    pub solution: Solution<BitSet>,
}

impl Analysis for Reaching {
    const DEPENDS_ON: DependsOn = DependsOn::Code;

    fn compute(func: &Function) -> Self {
        let problem = ReachingDefinitions::new(func);
        Self { solution: solve(func, &problem), definitions: problem.definitions }
    }
}

impl Reaching {
    pub fn reach_in(&self, block: Block) -> impl Iterator<Item = Definition> {
        self.solution.at_start[block].iter().map(|bit| self.definitions[bit])
    }

    pub fn reach_out(&self, block: Block) -> impl Iterator<Item = Definition> {
        self.solution.at_end[block].iter().map(|bit| self.definitions[bit])
    }
}

struct ReachingDefinitions {
    definitions: Vec<Definition>,
    /// By definition number: its bit, and the bits that it kills.
    effects: Vec<(usize, Range<usize>)>,
    /// The numbers of the definitions within each block. A call that can unwind has the next one.
    numbers: Table<Block, Range<usize>>,
}

impl ReachingDefinitions {
    fn new(func: &Function) -> Self {
        let mut definitions = Vec::new();
        let mut numbers = func.block_table(0..0);
        for block in func.all_blocks() {
            let first = definitions.len();
            let phis = func.block_params(block).iter().map(|&param| (param, func.block_pos(block)));
            let stmts = func.stmts(block).iter().filter_map(|stmt| match stmt.inst {
                Inst::StoreVar { cell, .. } => Some((cell, stmt.pos)),
                inst => inst.dest().map(|dest| (dest, stmt.pos)),
            });
            let call = func.terminator(block).dest().map(|dest| (dest, func.terminator_pos(block)));
            let all = phis.chain(stmts).chain(call).zip(first..);
            definitions.extend(all.map(|((var, pos), number)| Definition { var, pos, number }));
            numbers[block] = first..definitions.len() - usize::from(call.is_some());
        }

        // A name that holds values of several types is several variables, which kill each other.
        let name_of = |definition: &Definition| match func[definition.var] {
            data if matches!(data.name.claim, Claim::Derived | Claim::Shadow) => definition.var,
            data => data.origin,
        };
        definitions.sort_by_key(name_of);
        let mut effects = vec![(0, 0..0); definitions.len()];
        let mut first = 0;
        for rivals in definitions.chunk_by(|a, b| name_of(a) == name_of(b)) {
            let bits = first..first + rivals.len();
            bits.clone()
                .zip(rivals)
                .for_each(|(bit, definition)| effects[definition.number] = (bit, bits.clone()));
            first = bits.end;
        }
        Self { definitions, effects, numbers }
    }

    fn define(&self, number: usize, reaching: &mut BitSet) {
        let (bit, killed) = self.effects[number].clone();
        reaching.remove_range(killed);
        reaching.insert(bit);
    }
}

impl Problem for ReachingDefinitions {
    type State = BitSet;

    const DIRECTION: Direction = Direction::Forward;

    fn bottom(&self) -> BitSet {
        BitSet::default()
    }

    fn join(&self, reaching: &mut BitSet, other: &BitSet) -> bool {
        reaching.union_with(other)
    }

    fn transfer(&self, _: &Function, block: Block, reaching: &mut BitSet) {
        self.numbers[block].clone().for_each(|number| self.define(number, reaching));
    }

    fn transfer_edge(&self, func: &Function, edge: Edge, reaching: &mut BitSet) {
        if func.assigned_on(edge).is_some() {
            self.define(self.numbers[func.source(edge)].end, reaching);
        }
    }
}
