//! Analyses of cfgopt's IR. They read a function and never edit it.
//!
//! Ask for one with `func.analysis::<Dominators>()`: the function keeps the result until an edit
//! outdates it. Those whose whole result could be quadratic are made with `new`, and answer on demand.

pub mod alias;
mod bitset;
mod call_graph;
mod colouring;
mod components;
mod counts;
mod dag;
mod dataflow;
mod def_use;
mod dependences;
mod depth_first;
mod disjoint_sets;
mod dominators;
mod evaluate;
mod flags;
mod frequencies;
mod frontiers;
mod induction;
mod loops;
mod postdominators;
mod purity;
mod verify;

pub use bitset::BitSet;
pub use call_graph::{CallGraph, CallSite, Callee, Mentions};
use cfgopt_ir::{Claim, Function, Inst, Var};
pub use colouring::Colouring;
pub use components::Components;
pub use counts::Counts;
pub use dag::{DagNode, DagValue, dag};
pub use dataflow::{
    Available, AvailableAssignments, CodeMotion, Constancy, ConstantMap, Constants, Definition, Direction,
    Expressions, Holdings, Interference, LiveVariables, Liveness, MotionSets, NextUse, NextUses, Problem,
    Reaching, ReachingDefinitions, SetProblem, Solution, Solved, VeryBusy, may_change, next_uses,
    round_robin, solve, solve_round_robin,
};
pub use def_use::{DefUse, Node};
pub use dependences::{Access, AccessKind, Chains, ControlDeps, DataDeps, DependenceKind, Location, Place};
pub use depth_first::{DepthFirst, EdgeClass, Visit};
pub use disjoint_sets::DisjointSets;
pub use dominators::{DominatorAlgorithm, Dominators};
pub use evaluate::{evaluate, is_speculable};
pub use flags::{EdgeFlags, FlaggedEdges, Successor};
pub use frequencies::Frequencies;
pub use frontiers::Frontiers;
pub use induction::{InductionVariable, NotAnalysed, Polynomial, induction_variables};
pub use loops::{Loop, Loops};
pub use postdominators::Postdominators;
pub use purity::{Effects, Footprint, Purity};
pub use verify::verify;

/// The variable as a reader of the text sees it. A name that holds values of several types is
/// several variables in the IR, and assigning one overwrites the others.
fn textual_var(func: &Function, var: Var) -> Var {
    if func[var].name.claim == Claim::Derived || func[var].name != func[func[var].origin].name {
        var
    } else {
        func[var].origin
    }
}

/// The variable on the left of the printed statement.
fn assigned(inst: Inst) -> Option<Var> {
    if let Inst::StoreVar { cell, .. } = inst { Some(cell) } else { inst.dest() }
}
