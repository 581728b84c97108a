//! Hoists each invariant computation to the preheader of the outermost loop in which it is invariant.
//!
//! ```text
//!   L: t = a * b;  x = x + t;  if x < n goto L   ⇒   t = a * b;  L: x = x + t;  if x < n goto L
//! ```
//!
//! What can fault (a load, a division, a pure call) moves only if the loop was sure to run it before
//! any output, and then only out of its innermost loop. What is cheap stays in a loop that has no
//! register for it. Adds preheaders. Needs SSA. Near-linear: a statement moves once, however deep the nest.

mod misses;
mod pressure;

use cfgopt_analysis::{Dominators, Effects, Frequencies, Loop, Loops, Purity};
use cfgopt_ir::{Block, Builtin, Function, Inst, InstId, Stmt, Symbols, Table, Terminator, Var};

use crate::support::alias::{Access, Aliases, LoopWrites};
use crate::support::is_speculable;
use crate::support::loops::{has_loops, loop_entry, only_back_edge};
use crate::{At, Context, Needs, Pass, preheaders, rotate};

/// How many levels of a nest are searched for a place, before a statement is left where it is.
const MAX_LEVELS: usize = 16;

pub(crate) fn pass() -> Pass {
    Pass::on_functions("licm", "Hoist loop-invariant computations and loads", run)
        .needs(Needs::Ssa)
        .only_if(has_loops)
        .after(preheaders::unlabelled())
        // Behind its guard, a loop that makes no trip pays nothing for what is hoisted.
        .after(rotate::pass().only_for(|target| target.costs.counts_instructions))
        .after(preheaders::unlabelled().only_for(|target| target.costs.counts_instructions))
}

fn run(func: &mut Function, symbols: &Symbols, context: &mut Context<'_>) {
    let (loops, dominators, purity) =
        (func.analysis::<Loops>(), func.analysis::<Dominators>(), context.purity);
    let (aliases, frequencies) = (func.analysis::<Aliases>(), func.analysis::<Frequencies>());
    let mut nest = Nest {
        writes: LoopWrites::of(func, purity, &loops, &aliases),
        aliases: &aliases,
        symbols,
        purity,
        home: func.var_table(None),
        by_depth: Vec::new(),
        loops: &loops,
        preheaders: loops.table(None),
    };
    for each in loops.iter() {
        nest.by_depth.resize(nest.by_depth.len().max(loops.depth(each) as usize), Vec::new());
        nest.by_depth[loops.depth(each) as usize - 1].push(each);
        nest.preheaders[each] = loop_entry(func, &loops, each).map(|entry| func.source(entry));
        for &block in loops.own_blocks(each) {
            func.each_block_dest(block, |dest| nest.home[dest] = Some(each));
        }
    }
    let last_certain: Table<Loop, Block> =
        loops.iter().map(|each| last_certain_block(func, purity, &loops, &dominators, each)).collect();

    let mut hoisted: Vec<Hoisted> = Vec::new();
    for &block in dominators.preorder() {
        let Some(inner) = loops.innermost(block) else { continue };
        let mut is_certain = dominators.dominates(block, last_certain[inner]);
        // Where instructions are counted, a run that never takes this arm must not pay for it.
        let is_a_gamble = context.target.costs.counts_instructions
            && !only_back_edge(func, &loops, inner)
                .is_some_and(|back| dominators.dominates(block, func.source(back)))
            && block != loops.header(inner);
        for id in func.inst_ids(block) {
            let stmt = func[id];
            is_certain &= !is_observable(func, purity, stmt.inst);
            let Some(dest) = stmt.inst.dest() else { continue };
            let is_worthwhile = |preheader: Block| {
                is_certain || !is_a_gamble && frequencies.blocks[preheader] * 2.0 <= frequencies.blocks[block]
            };
            let destination = nest.destination(func, stmt.inst, inner, is_certain);
            if let Some((left, preheader)) = destination.filter(|&(_, to)| is_worthwhile(to)) {
                nest.home[dest] = loops.parent(left);
                hoisted.push(Hoisted { id, stmt, block, preheader });
            } else if context.explains() {
                nest.tell_miss(func, id, inner, destination.is_some(), context);
            }
        }
    }
    if let Some(registers) = context.target.costs.registers {
        for Hoisted { stmt, .. } in pressure::relieve(func, &loops, &nest.home, registers, &mut hoisted) {
            context.declined(func, stmt.pos, "left for want of registers", |say| {
                format!(
                    "{} stays in the loop: it is cheap, and no register is free for it",
                    say.code(stmt.inst)
                )
            });
        }
    }
    for &Hoisted { stmt, preheader, .. } in &hoisted {
        context.changed(func, stmt.pos, "instructions hoisted", |say| {
            let header = At::Block(func.target(func.succs(preheader)[0]));
            let (code, line) = (say.code(stmt.inst), say.line(header));
            format!("moved {code} ahead of the loop on {line}: its value is the same on every trip")
        });
    }
    for of_block in hoisted.chunk_by(|a, b| a.block == b.block) {
        let mut moved = of_block.iter().map(|each| each.id).peekable();
        func.retain(of_block[0].block, |id, _| moved.next_if_eq(&id).is_none());
    }

    for Hoisted { stmt, preheader, .. } in hoisted {
        func.push(preheader, stmt.inst, stmt.pos);
    }
}

struct Hoisted {
    id: InstId,
    stmt: Stmt,
    block: Block,
    preheader: Block,
}

/// Whether a fault may not be moved ahead of `inst`.
pub(crate) fn is_observable(func: &Function, purity: &Purity, inst: Inst) -> bool {
    matches!(inst, Inst::Print { .. } | Inst::Read { .. })
        || inst.is_volatile()
        || matches!(inst, Inst::Call(call) if purity.of_call(func, call) > Effects::Reads)
}

/// The deepest block that every first trip reaches with nothing observable in the blocks before it.
pub(crate) fn last_certain_block(
    func: &Function,
    purity: &Purity,
    loops: &Loops,
    dominators: &Dominators,
    of: Loop,
) -> Block {
    let is_quiet = |&block: &Block| {
        !matches!(func.terminator(block), Terminator::Invoke(_))
            && !func.stmts(block).iter().any(|stmt| is_observable(func, purity, stmt.inst))
    };
    if !loops.is_innermost(of) || !loops.blocks(of).iter().all(is_quiet) {
        return loops.header(of);
    }
    let ends_trip = |&block: &Block| {
        func.succ_blocks(block).any(|succ| succ == loops.header(of) || !loops.contains(of, succ))
    };
    loops
        .blocks(of)
        .iter()
        .copied()
        .filter(ends_trip)
        .reduce(|a, b| dominators.common(a, b))
        .unwrap_or(loops.header(of))
}

struct Nest<'a> {
    loops: &'a Loops,
    aliases: &'a Aliases,
    symbols: &'a Symbols,
    purity: &'a Purity,
    writes: LoopWrites<'a>,
    /// The innermost loop around each variable's definition, after any hoisting.
    home: Table<Var, Option<Loop>>,
    /// The loops of each depth, in order.
    by_depth: Vec<Vec<Loop>>,
    preheaders: Table<Loop, Option<Block>>,
}

impl Nest<'_> {
    /// The outermost loop that `inst` can leave, and its preheader.
    fn destination(
        &self,
        func: &Function,
        inst: Inst,
        inner: Loop,
        is_certain: bool,
    ) -> Option<(Loop, Block)> {
        let access = self.aliases.access(func, self.purity, inst);
        let (loaded, can_fault) = match (access, inst) {
            (Some(Access::Load(place, _)), _) => {
                (Some(place), !Aliases::is_always_valid(func, self.symbols, place))
            }
            (Some(Access::Call(Effects::Pure)), _) => (None, true),
            (
                None,
                Inst::Unary { .. }
                | Inst::Binary { .. }
                | Inst::AddressOf { .. }
                | Inst::Builtin { op: Builtin::Select, .. },
            ) => (None, !is_speculable(func, inst)),
            _ => return None,
        };
        let depth = self.loops.depth(inner);
        let mut varies_to = if can_fault { depth - u32::from(is_certain) } else { 0 };
        func.each_operand(&inst, |operand| {
            varies_to = varies_to.max(operand.var().map_or(0, |var| self.shared_depth(var, inner)))
        });
        (varies_to..depth).take(MAX_LEVELS).find_map(|level| {
            let peers = &self.by_depth[level as usize];
            let outer = peers[peers.partition_point(|&peer| peer <= inner) - 1];
            let is_written =
                loaded.is_some_and(|place| self.writes.may_write(func, self.aliases, outer, place));
            self.preheaders[outer].filter(|_| !is_written).map(|preheader| (outer, preheader))
        })
    }

    /// The depth of the innermost loop around both `inner` and the definition of `var`.
    fn shared_depth(&self, var: Var, inner: Loop) -> u32 {
        let mut around = std::iter::successors(self.home[var], |&each| self.loops.parent(each)).enumerate();
        let shared =
            around.find(|&(climbed, each)| climbed == MAX_LEVELS || self.loops.encloses(each, inner));
        shared.map_or(0, |(_, each)| self.loops.depth(each))
    }
}
