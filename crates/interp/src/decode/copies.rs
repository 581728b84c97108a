//! Takes copies and constants out of the instruction stream. Unoptimised code is mostly those.
//!
//! A statement that goes becomes a `nop`, so it still counts as a step. Only a literal leaves its
//! block, to keep the interpreter simple enough to judge the optimiser by.

use cfgopt_analysis::{DefUse, Node};
use cfgopt_ir::{EntityRef, Function, Inst, InstId, Operand, Raw, Set, Site};
use smallvec::SmallVec;

/// A function that runs as `original` does, and the statements whose result is read exactly once.
pub(super) fn forward(original: &Function) -> (Function, Set<InstId>) {
    let (mut func, def_use) = (original.clone(), original.analysis::<DefUse>());
    let mut reads = def_use.table(0_u32);
    for &input in def_use.nodes().flat_map(|node| def_use.inputs(node)) {
        reads[input] += 1;
    }
    let mut last_write = func.var_table(None::<Node>);

    for node in def_use.nodes().filter(|&node| !matches!(def_use.site(node), Site::Merge | Site::Initial)) {
        let (block, site) = (def_use.block(node), def_use.site(node));
        if let Site::Stmt(_) | Site::Terminator = site {
            let mut read = |&input: &Node| {
                let own = Operand::from(def_use.defines(input).expect("an input defines a variable"));
                let Site::Stmt(id) = def_use.site(input) else { return own };
                let Inst::Copy { src, .. } = original[id].inst else { return own };
                let is_intact =
                    |var| original.is_register(var) && last_write[var].is_none_or(|write| write < input);
                let is_above = def_use.block(input) == block && input < node;
                if !src.var().map_or(original.word_of(src).is_some(), |var| is_above && is_intact(var)) {
                    return own;
                }
                reads[input] -= 1;
                if let &[source] = def_use.inputs(input) {
                    reads[source] += 1;
                }
                src
            };
            let operands: SmallVec<[Operand; 4]> = def_use.inputs(node).iter().map(&mut read).collect();
            Raw(&mut func).rename(block, site, None, operands.into_iter());
        }
        if let Some(var) = def_use.defines(node) {
            last_write[var] = Some(node);
        }
    }

    let last = func.blocks().filter_map(|block| func.inst_ids(block).next_back()).max();
    let mut read_once = Set::new(last.map_or(0, |id| id.index() + 1));
    for node in def_use.nodes().rev().filter(|&node| def_use.defines(node).is_some()) {
        let Site::Stmt(id) = def_use.site(node) else { continue };
        if reads[node] == 1 {
            read_once.insert(id);
        } else if reads[node] == 0 && matches!(func[id].inst, Inst::Copy { .. }) {
            // If its own operand was forwarded too, that count stays too high, which is harmless.
            if let &[source] = def_use.inputs(node)
                && func[id].inst == original[id].inst
            {
                reads[source] -= 1;
            }
            func.replace(id, Inst::Nop);
        }
    }

    // `t = a + b; x = t` becomes `x = a + b`.
    for block in original.blocks() {
        for (first, second) in original.inst_ids(block).zip(original.inst_ids(block).skip(1)) {
            if let (
                computed @ (Inst::Binary { dest: temporary, .. }
                | Inst::Unary { dest: temporary, .. }
                | Inst::Load { dest: temporary, .. }),
                Inst::Copy { dest, src },
            ) = (func[first].inst, func[second].inst)
                && src == temporary.into()
                && read_once.contains(first)
            {
                func.replace(first, computed.with_dest(dest));
                func.replace(second, Inst::Nop);
                if !read_once.contains(second) {
                    read_once.remove(first);
                }
            }
        }
    }
    (func, read_once)
}
