//! The sets of lazy code motion (Knoop, Rüthing and Steffen, 1992), as the Dragon book's section 9.5 has
//! them.
//!
//! Each edge into a join counts as an empty block, and code is placed only at the start of a block. An
//! expression that can fault is not anticipated across an effect or around a loop, since computing it sooner
//! could lose output or end a run that never would have. Four bit-vector problems.

use cfgopt_ir::{Analysis, Block, DependsOn, Edge, Function, Inst, Raw, Table, Terminator};

use super::kills::{each_kill, each_kill_by, each_kill_on_entering};
use crate::{
    BitSet, Direction, Dominators, Expressions, Problem, SetProblem, Solution, is_speculable, solve,
};

pub struct CodeMotion {
    /// It gives the sets' bits their meaning.
    pub expressions: Expressions<false>,
    sets: Table<Block, Option<MotionSets>>,
    on_edge: Table<Edge, Option<Block>>,
}

/// The sets of one block. A pair has those at its start and end.
#[derive(Clone, Debug)]
pub struct MotionSets {
    /// What the block computes before it assigns any of the operands.
    pub uses: BitSet,
    pub kills: BitSet,
    pub anticipated: [BitSet; 2],
    /// What would be available if each expression were computed wherever it is anticipated.
    pub available: [BitSet; 2],
    pub earliest: BitSet,
    pub postponable: [BitSet; 2],
    pub latest: BitSet,
    pub used: [BitSet; 2],
}

impl MotionSets {
    /// What is computed into its temporary at the start of the block.
    pub fn inserted(&self) -> BitSet {
        let mut inserted = self.latest.clone();
        inserted.intersect_with(&self.used[1]);
        inserted
    }

    /// The uses that read the temporary instead.
    pub fn replaced(&self) -> BitSet {
        without(&self.uses, &without(&self.latest, &self.used[1]))
    }
}

impl CodeMotion {
    /// `None` for an unreachable block.
    pub fn of_block(&self, block: Block) -> Option<&MotionSets> {
        self.sets[block].as_ref()
    }

    /// `None` unless it is reachable and enters a join.
    pub fn of_edge(&self, edge: Edge) -> Option<&MotionSets> {
        self.of_block(self.on_edge[edge]?)
    }
}

impl Analysis for CodeMotion {
    const DEPENDS_ON: DependsOn = DependsOn::Code;

    fn compute(func: &Function) -> Self {
        let expressions = Expressions::<false>::new(func);
        let (mut model, mut on_edge) = (func.clone(), func.edge_table(None));
        // Nothing is anticipated at `EXIT`, so the edges to it need no blocks.
        for edge in func.edges().filter(|&edge| func.target(edge).is_real()) {
            if func.preds(func.target(edge)).len() > 1 {
                on_edge[edge] = Some(Raw(&mut model).interpose(edge));
            }
        }
        let (universe, dominators) = (expressions.bottom(), func.analysis::<Dominators>());
        let faulting = universe.iter().filter(|&bit| !is_speculable(func, expressions.member(bit))).collect();
        // The sets of an unreachable block then stay full, and take nothing from those that it leads to.
        let mut locals = model.block_table(Local::default());
        for &block in dominators.preorder() {
            locals[block] = Local::of(func, block, &expressions, &faulting);
            if func.succ_blocks(block).any(|next| dominators.rank(next) <= dominators.rank(block)) {
                locals[block].stops.union_with(&faulting);
            }
        }
        Self { sets: solve_all(&model, &locals, &universe), expressions, on_edge }
    }
}

#[derive(Clone, Default)]
struct Local {
    uses: BitSet,
    kills: BitSet,
    /// What cannot move up through the block: the kills, and what must not fault before it.
    stops: BitSet,
}

impl Local {
    fn of(func: &Function, block: Block, expressions: &Expressions<false>, faulting: &BitSet) -> Self {
        let (mut uses, mut kills, mut follows_effect) = (BitSet::default(), BitSet::default(), false);
        let adding_to = |kills: &mut BitSet, kill| _ = kills.union_with(expressions.group(kill));
        each_kill_on_entering(func, block, Direction::Forward, |kill| adding_to(&mut kills, kill));
        for stmt in func.stmts(block) {
            if let Some(bit) = expressions.bit(func, stmt.inst)
                && !(kills.contains(bit) || follows_effect && faulting.contains(bit))
            {
                uses.insert(bit);
            }
            each_kill(func, stmt.inst, |kill| adding_to(&mut kills, kill));
            follows_effect |= must_precede_faults(stmt.inst);
        }
        each_kill_on_entering(func, block, Direction::Backward, |kill| adding_to(&mut kills, kill));
        if let Some(result) = func.terminator(block).dest() {
            each_kill_by(func, result, |kill| adding_to(&mut kills, kill));
        }
        let mut stops = kills.clone();
        if follows_effect || matches!(func.terminator(block), Terminator::Invoke(_)) {
            stops.union_with(faulting);
        }
        Self { uses, kills, stops }
    }
}

/// Whether a run that faults later still shows that `inst` ran.
fn must_precede_faults(inst: Inst) -> bool {
    inst.is_volatile() || inst.has_effect() && !matches!(inst, Inst::Store { .. } | Inst::StoreVar { .. })
}

fn solve_all(
    model: &Function,
    locals: &Table<Block, Local>,
    all: &BitSet,
) -> Table<Block, Option<MotionSets>> {
    let mut anticipated = Flow::<false>::solve(model, Paths::All(all), &|block, set| {
        set.subtract(&locals[block].stops);
        set.union_with(&locals[block].uses);
    });
    // No code goes into `ENTRY`.
    anticipated.at_start[Block::ENTRY] = BitSet::default();
    let available = Flow::<true>::solve(model, Paths::All(all), &|block, set| {
        set.union_with(&anticipated.at_start[block]);
        set.subtract(&locals[block].kills);
    });
    let earliest =
        by_block(locals, |block| without(&anticipated.at_start[block], &available.at_start[block]));
    let postponable = Flow::<true>::solve(model, Paths::All(all), &|block, set| {
        set.union_with(&earliest[block]);
        set.subtract(&locals[block].uses);
    });
    let candidates = by_block(locals, |block| {
        let mut either = earliest[block].clone();
        either.union_with(&postponable.at_start[block]);
        either
    });
    let latest = by_block(locals, |block| {
        let mut can_wait = without(&candidates[block], &locals[block].uses);
        for next in model.succ_blocks(block) {
            can_wait.intersect_with(&candidates[next]);
        }
        without(&candidates[block], &can_wait)
    });
    let used = Flow::<false>::solve(model, Paths::Any, &|block, set| {
        set.union_with(&locals[block].uses);
        set.subtract(&latest[block]);
    });
    let dominators = model.analysis::<Dominators>();
    by_block(locals, |block| {
        let ends = |of: &Solution<BitSet>| [of.at_start[block].clone(), of.at_end[block].clone()];
        dominators.is_reachable(block).then(|| MotionSets {
            uses: locals[block].uses.clone(),
            kills: locals[block].kills.clone(),
            anticipated: ends(&anticipated),
            available: ends(&available),
            earliest: earliest[block].clone(),
            postponable: ends(&postponable),
            latest: latest[block].clone(),
            used: ends(&used),
        })
    })
}

fn by_block<V>(locals: &Table<Block, Local>, value: impl Fn(Block) -> V) -> Table<Block, V> {
    locals.iter().map(|(block, _)| value(block)).collect()
}

fn without(set: &BitSet, removed: &BitSet) -> BitSet {
    let mut rest = set.clone();
    rest.subtract(removed);
    rest
}

/// On which paths a fact must hold.
#[derive(Clone, Copy)]
enum Paths<'a> {
    /// With the set of all facts.
    All(&'a BitSet),
    Any,
}

/// A problem whose set is empty at the boundary.
struct Flow<'a, const FORWARD: bool> {
    paths: Paths<'a>,
    transfer: &'a dyn Fn(Block, &mut BitSet),
}

impl<'a, const FORWARD: bool> Flow<'a, FORWARD> {
    fn solve(
        func: &Function,
        paths: Paths<'a>,
        transfer: &'a dyn Fn(Block, &mut BitSet),
    ) -> Solution<BitSet> {
        solve(func, &Self { paths, transfer })
    }
}

impl<const FORWARD: bool> Problem for Flow<'_, FORWARD> {
    type State = BitSet;

    const DIRECTION: Direction = if FORWARD { Direction::Forward } else { Direction::Backward };

    fn bottom(&self) -> BitSet {
        if let Paths::All(all) = self.paths { all.clone() } else { BitSet::default() }
    }

    fn boundary(&self) -> BitSet {
        BitSet::default()
    }

    fn join(&self, set: &mut BitSet, other: &BitSet) -> bool {
        if let Paths::All(_) = self.paths { set.intersect_with(other) } else { set.union_with(other) }
    }

    fn transfer(&self, _: &Function, block: Block, set: &mut BitSet) {
        (self.transfer)(block, set);
    }
}
