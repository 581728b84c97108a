//! Removes loops that have no effect, compute nothing for the code after them, and provably end.
//!
//! ```text
//!   goto L;  L: i = i + 1;  if i < n goto L;  done:   ⇒   goto done;  done:
//! ```
//!
//! A loop ends if every trip tests a counter that must reach its bound, wrap-around included. Inner
//! loops are judged first, so a whole nest goes at once. Needs SSA. Near-linear.

use cfgopt_analysis::{Loop, Loops};
use cfgopt_ir::{Block, Edge, Function, Symbols, Table, Terminator};

use crate::support::counters::Counters;
use crate::support::loops::has_loops;
use crate::support::{dead_code, remove_unreachable};
use crate::{At, Context, Needs, Pass, copyprop, preheaders};

pub(crate) fn pass() -> Pass {
    Pass::on_functions("delete-loops", "Remove loops that have no effect and provably end", run)
        .needs(Needs::Ssa)
        .only_if(has_loops)
        .after(preheaders::unlabelled())
        .after(copyprop::pass())
}

fn run(func: &mut Function, _: &Symbols, context: &mut Context<'_>) {
    let (counters, loops) = (Counters::of(func, context.target), func.analysis::<Loops>());
    let is_quiet = |&block: &Block| {
        matches!(func.terminator(block), Terminator::Jump | Terminator::Branch(_) | Terminator::Switch { .. })
            && !func.stmts(block).iter().any(|stmt| dead_code::must_stay(func, context.purity, stmt.inst))
    };
    let (mut readers, mut is_idle, mut bypasses) = (readers(&counters), loops.table(true), Vec::new());
    for each in loops.iter().rev() {
        let edges = loops.own_blocks(each).iter().flat_map(|&block| func.succs(block)).copied();
        let exits: Vec<Edge> = edges.filter(|&edge| loops.is_exit(func, edge)).collect();
        let has_no_effect = is_idle[each] && loops.own_blocks(each).iter().all(is_quiet);
        is_idle[each] = has_no_effect
            && counters
                .cycle(each)
                .is_some_and(|cycle| counters.tests(cycle).any(|test| counters.is_sure_to_fail(test)));
        let is_useless = has_no_effect && readers[each].are_inside(&loops, each);
        if is_useless && !is_idle[each] {
            context.declined(func, At::Block(loops.header(each)), None, |_| {
                "the loop stays although it has no effect: no counter proves that it ends".to_owned()
            });
        } else if is_useless && exits_agree(&counters, each, &exits) {
            bypasses.extend(counters.cycle(each).map(|cycle| (cycle.entry, exits[0])));
        }
        if let Some(outer) = loops.parent(each) {
            // An exit from two loops at once is not among the outer one's own.
            is_idle[outer] &=
                is_idle[each] && exits.iter().all(|&exit| loops.contains(outer, func.target(exit)));
            readers[outer] = readers[outer].and(readers[each]);
        }
    }
    for (entry, exit) in bypasses.into_iter().rev() {
        let (header, args) = (func.target(entry), func.args(exit).to_vec());
        if func.redirect(entry, func.target(exit), &args).is_ok() {
            context.changed(func, At::Block(header), "loops deleted", |_| {
                "removed the loop: it has no effect, nothing reads its values, and it ends".to_owned()
            });
        }
    }
    remove_unreachable(func, context);
}

/// The least and the greatest loop in which some values are read, where `None` is outside all.
#[derive(Clone, Copy)]
struct Readers {
    least: Option<Loop>,
    greatest: Option<Loop>,
}

impl Readers {
    fn only(reader: Option<Loop>) -> Self {
        Self { least: reader, greatest: reader }
    }

    fn and(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), greatest: self.greatest.max(other.greatest) }
    }

    fn are_inside(self, loops: &Loops, outer: Loop) -> bool {
        [self.least, self.greatest]
            .iter()
            .all(|reader| reader.is_some_and(|reader| loops.encloses(outer, reader)))
    }
}

/// For each loop, where the values of its own blocks are read.
fn readers(Counters { func, loops, defs, .. }: &Counters<'_>) -> Table<Loop, Readers> {
    let mut readers: Table<Loop, Readers> = loops.iter().map(|each| Readers::only(Some(each))).collect();
    for block in func.all_blocks() {
        func.each_block_operand(block, |operand| {
            if let Some(home) = loops.innermost(defs.block(operand)) {
                readers[home] = readers[home].and(Readers::only(loops.innermost(block)));
            }
        });
    }
    readers
}

/// Whether it makes no difference which exit is taken, or when.
fn exits_agree(counters: &Counters<'_>, of: Loop, exits: &[Edge]) -> bool {
    let way = |exit: Edge| (counters.func.target(exit), counters.func.args(exit));
    exits.iter().all(|&exit| way(exit) == way(exits[0]))
        && !way(exits[0]).1.iter().any(|&arg| counters.varies(of, arg))
}
