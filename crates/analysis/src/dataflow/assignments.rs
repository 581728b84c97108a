//! Available assignments: `x = e` where every path has run it, and has changed neither `x` nor `e` since.
//!
//! So `x` holds the value of `e`. The right side is an expression or a variable, which makes these the
//! available copies too.

use cfgopt_ir::{Analysis, Block, DependsOn, Edge, Function, Inst, Table, Type, Var};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::expressions::expression_assigning;
use super::kills::{Groups, Kill, each_group, each_group_reading, each_kill, each_kill_by};
use super::kills::{each_kill_on_entering, may_change};
use crate::{BitSet, Direction, Problem, solve};

pub struct AvailableAssignments {
    problem: Assignments,
    at_start: Table<Block, BitSet>,
}

impl Analysis for AvailableAssignments {
    const DEPENDS_ON: DependsOn = DependsOn::Code;

    fn compute(func: &Function) -> Self {
        let problem = Assignments::new(func);
        Self { at_start: solve(func, &problem).at_start, problem }
    }
}

impl AvailableAssignments {
    /// What holds before the first statement of a block. In an unreachable one it may be anything.
    pub fn at_start<'a>(&'a self, func: &'a Function, block: Block) -> Holdings<'a> {
        let mut holdings = Holdings { set: self.at_start[block].clone(), ..self.none(func) };
        each_kill_on_entering(func, block, Direction::Forward, self.problem.killer(&mut holdings.set));
        holdings
    }

    /// The start of a walk that sees only one block.
    pub fn none<'a>(&'a self, func: &'a Function) -> Holdings<'a> {
        Holdings { func, problem: &self.problem, set: BitSet::default() }
    }
}

/// What the variables are known to hold at one point.
#[derive(Clone)]
pub struct Holdings<'a> {
    func: &'a Function,
    problem: &'a Assignments,
    set: BitSet,
}

impl Holdings<'_> {
    /// Moves past the next statement.
    pub fn step(&mut self, inst: Inst) {
        self.problem.step(self.func, inst, &mut self.set);
    }

    /// The assignment whose right side `var` holds.
    pub fn held_by(&self, var: Var) -> Option<Inst> {
        Some(self.problem.all[self.problem.of_var[var].first_shared(&self.set)?])
    }

    /// A variable that holds the right side of `inst` and has its type. Its destination is the first choice,
    /// and then the one that stands highest in the text.
    pub fn holder(&self, inst: Inst) -> Option<Var> {
        let own = assignment(inst).and_then(|own| self.problem.all.get_index_of(&own));
        let any = || self.problem.of_value.get(&value(self.func, inst)?)?.first_shared(&self.set);
        self.problem.all[own.filter(|&bit| self.set.contains(bit)).or_else(any)?].dest()
    }
}

struct Assignments {
    all: IndexSet<Inst, FxBuildHasher>,
    universe: BitSet,
    groups: Groups,
    of_var: Table<Var, BitSet>,
    of_value: FxHashMap<(Inst, Type), BitSet>,
}

fn assignment(inst: Inst) -> Option<Inst> {
    match inst {
        Inst::Copy { src, .. } => src.var().map(|_| inst),
        _ => expression_assigning(inst.dest()?, inst),
    }
}

fn value(func: &Function, inst: Inst) -> Option<(Inst, Type)> {
    Some((expression_assigning(Var::from_u32(0), inst)?, func[inst.dest()?].ty))
}

impl Assignments {
    fn new(func: &Function) -> Self {
        let written = func.all_stmts().filter_map(|stmt| assignment(stmt.inst));
        let all: IndexSet<Inst, _> = written.filter(|&inst| !may_change(func, inst, inst)).collect();
        let (mut groups, mut of_var) = (Groups::new(func), func.var_table(BitSet::default()));
        let mut of_value = FxHashMap::<_, BitSet>::default();
        for (bit, &inst) in all.iter().enumerate() {
            let dest = inst.dest().expect("it is an assignment");
            each_group(func, inst, |group| groups.add(group, bit));
            each_group_reading(func, dest, |group| groups.add(group, bit));
            of_var[dest].insert(bit);
            if let Some(value) = value(func, inst) {
                of_value.entry(value).or_default().insert(bit);
            }
        }
        Self { universe: (0..all.len()).collect(), all, groups, of_var, of_value }
    }

    fn killer(&self, set: &mut BitSet) -> impl FnMut(Kill) {
        |kill| set.subtract(self.groups.get(kill))
    }

    fn step(&self, func: &Function, inst: Inst, set: &mut BitSet) {
        each_kill(func, inst, self.killer(set));
        if let Some(bit) = assignment(inst).and_then(|own| self.all.get_index_of(&own)) {
            set.insert(bit);
        }
    }
}

impl Problem for Assignments {
    type State = BitSet;

    const DIRECTION: Direction = Direction::Forward;

    fn bottom(&self) -> BitSet {
        self.universe.clone()
    }

    fn boundary(&self) -> BitSet {
        BitSet::default()
    }

    fn join(&self, set: &mut BitSet, other: &BitSet) -> bool {
        set.intersect_with(other)
    }

    fn transfer(&self, func: &Function, block: Block, set: &mut BitSet) {
        each_kill_on_entering(func, block, Direction::Forward, self.killer(set));
        for stmt in func.stmts(block) {
            self.step(func, stmt.inst, set);
        }
        each_kill_on_entering(func, block, Direction::Backward, self.killer(set));
    }

    fn transfer_edge(&self, func: &Function, edge: Edge, set: &mut BitSet) {
        if let Some(result) = func.assigned_on(edge) {
            each_kill_by(func, result, self.killer(set));
        }
    }
}
