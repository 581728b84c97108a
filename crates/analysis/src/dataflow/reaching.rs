//! Reaching definitions, as in textbooks: every assignment, whether or not its variable is live.
//!
//! Parameters and inputs are not definitions, and nor are stores through pointers, which kill
//! nothing. The definitions of one variable have consecutive bits, so a kill clears a range.

use std::collections::BTreeMap;
use std::ops::Range;

use cfgopt_ir::{Block, Edge, Function, Pos, Site, Table, Var};

use crate::{BitSet, Direction, Place, Problem, SetProblem, Solved};

pub type Reaching = Solved<ReachingDefinitions>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Definition {
    pub var: Var,
    pub pos: Pos,
    pub place: Place,
    /// Its index among all definitions, in layout order.
    pub number: usize,
}

#[derive(Clone, Debug)]
pub struct ReachingDefinitions {
    definitions: Vec<Definition>,
    /// By definition number: its bit, and the bits that it kills.
    effects: Vec<(usize, Range<usize>)>,
    /// The numbers of the definitions within each block. A call that can unwind has the next one.
    numbers: Table<Block, Range<usize>>,
}

impl SetProblem for ReachingDefinitions {
    type Member = Definition;

    fn new(func: &Function) -> Self {
        let mut definitions = Vec::new();
        let mut numbers = func.block_table(0..0);
        for block in func.all_blocks() {
            let first = definitions.len();
            let mut define = |var, pos, site| {
                let number = definitions.len();
                definitions.push(Definition { var, pos, place: Place { block, site }, number });
            };
            for (&param, index) in func.block_params(block).iter().zip(0..) {
                define(param, func.block_pos(block), Site::Param(index));
            }
            for id in func.inst_ids(block) {
                if let Some(var) = crate::assigned(func[id].inst) {
                    define(var, func[id].pos, Site::Stmt(id));
                }
            }
            let call = func.terminator(block).dest();
            if let Some(result) = call {
                define(result, func.terminator_pos(block), Site::Terminator);
            }
            numbers[block] = first..definitions.len() - usize::from(call.is_some());
        }

        let name_of = |definition: &Definition| crate::textual_var(func, definition.var);
        definitions.sort_by_key(name_of);
        let mut effects = vec![(0, 0..0); definitions.len()];
        let mut first = 0;
        for rivals in definitions.chunk_by(|a, b| name_of(a) == name_of(b)) {
            let bits = first..first + rivals.len();
            for (bit, definition) in bits.clone().zip(rivals) {
                effects[definition.number] = (bit, bits.clone());
            }
            first = bits.end;
        }
        Self { definitions, effects, numbers }
    }

    fn member(&self, bit: usize) -> Definition {
        self.definitions[bit]
    }

    fn killed(&self, _: &Function, block: Block) -> Vec<Definition> {
        // For each variable, the last definition in the block is the one that survives.
        let effects = self.numbers[block].clone().map(|number| self.effects[number].clone());
        let last: BTreeMap<_, _> = effects.map(|(bit, rivals)| ((rivals.start, rivals.end), bit)).collect();
        let others =
            last.into_iter().flat_map(|((start, end), own)| (start..end).filter(move |&bit| bit != own));
        others.map(|bit| self.definitions[bit]).collect()
    }
}

impl ReachingDefinitions {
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
        for number in self.numbers[block].clone() {
            self.define(number, reaching);
        }
    }

    fn transfer_edge(&self, func: &Function, edge: Edge, reaching: &mut BitSet) {
        if func.assigned_on(edge).is_some() {
            self.define(self.numbers[func.source(edge)].end, reaching);
        }
    }
}
