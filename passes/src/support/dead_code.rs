//! Marks and sweeps the statements whose results are never needed.

use cfgopt_analysis::{DefUse, Effects, Node, Purity};
use cfgopt_ir::{Block, Function, Inst, Set, Site, Table, Var};

use super::marks::Marks;
use crate::{At, Context, Wording};

/// Removes whatever no effect, terminator or output needs.
pub(crate) fn remove(func: &mut Function, context: &mut Context<'_>) {
    let dead = if func.is_ssa() {
        Marks::of(func, context.purity, |_, _| true).into_dead()
    } else {
        dead_outside_ssa(func, context.purity)
    };
    sweep(func, &dead, context);
}

/// Here a use may see several definitions, so it takes [`DefUse`] to find them.
fn dead_outside_ssa(func: &Function, purity: &Purity) -> Vec<(Block, Site)> {
    let def_use = func.analysis::<DefUse>();
    let mut is_needed = def_use.table(false);
    let mut pending = Vec::new();
    // Most uses follow their definition, so one backward sweep finds nearly everything.
    for node in def_use.nodes().rev() {
        is_needed[node] = is_needed[node]
            || match def_use.site(node) {
                Site::Stmt(id) => must_stay(func, purity, func[id].inst),
                Site::Terminator | Site::Outputs => true,
                _ => false,
            };
        let mut next = is_needed[node].then_some(node);
        while let Some(needed) = next {
            for &input in def_use.inputs(needed) {
                if input > node && !is_needed[input] {
                    pending.push(input);
                }
                is_needed[input] = true;
            }
            next = pending.pop();
        }
    }
    let dead = def_use.nodes().filter(|&node| !is_needed[node]);
    let dead = dead.map(|node| (def_use.block(node), def_use.site(node)));
    dead.filter(|(_, site)| matches!(site, Site::Param(_) | Site::Stmt(_))).collect()
}

/// Removes these phis and statements, which are in layout order.
pub(crate) fn sweep(func: &mut Function, dead: &[(Block, Site)], context: &mut Context<'_>) {
    if context.is_heard() {
        tell(func, dead, context);
    }
    for of_block in dead.chunk_by(|a, b| a.0 == b.0) {
        let (block, mut sites) = (of_block[0].0, of_block.iter().map(|&(_, site)| site).peekable());
        func.retain_params(block, |index, _| sites.next_if_eq(&Site::Param(index as u32)).is_none());
        func.retain(block, |id, _| sites.next_if_eq(&Site::Stmt(id)).is_none());
    }
}

/// Tells what goes, and what stays although no code reads it.
fn tell(func: &Function, dead: &[(Block, Site)], context: &Context<'_>) {
    if !context.explains() {
        let phis = dead.iter().filter(|(_, site)| matches!(site, Site::Param(_))).count();
        context.count("instructions removed", dead.len() - phis);
        return context.count("phis removed", phis);
    }
    let def_use = &func.analysis::<DefUse>();
    let (reads, mut dead) = (Reads::of(func, def_use), dead.iter().peekable());
    for node in def_use.nodes() {
        let is_dead = dead.next_if_eq(&&(def_use.block(node), def_use.site(node))).is_some();
        let id = match def_use.site(node) {
            Site::Stmt(id) => id,
            Site::Param(index) if is_dead => {
                let block = def_use.block(node);
                context.changed(func, At::Phi(block), "phis removed", |say| {
                    let phi = say.definition(func.block_params(block)[index as usize]);
                    format!("removed {phi}: nothing needs it")
                });
                continue;
            }
            _ => continue,
        };
        let (inst, is_read) = (func[id].inst, reads.values[node]);
        let unread = |say: &Wording<'_>, dest: Var| {
            if func[dest].name.is_none() {
                "its value".to_owned()
            } else if reads.variables.contains(func[dest].origin) {
                format!("this value of {}", say.value(dest))
            } else {
                say.value(dest)
            }
        };
        if is_dead {
            context.changed(func, id, "instructions removed", |say| {
                let reason = match inst.dest() {
                    None => "it has no effect".to_owned(),
                    Some(_) if is_read => "only dead code reads its value".to_owned(),
                    Some(dest) => format!("{} is never read", unread(say, dest)),
                };
                format!("removed {}: {reason}", say.code(inst))
            });
        } else if let Some(dest) = inst.dest().filter(|_| !is_read) {
            let reason = match inst {
                Inst::Call(_) if must_stay(func, context.purity, inst) => "the call may have other effects",
                _ if inst.has_effect() => "it has an effect",
                _ if func.is_register(dest) => "it is an output of the fragment, unless `--live-out` says no",
                _ if reads.variables.contains(dest) => continue,
                _ => "a callee or a pointer may reach it",
            };
            context.declined(func, id, None, |say| {
                format!("{} stays although {} is never read: {reason}", say.code(inst), unread(say, dest))
            });
        }
    }
}

/// What some statement or terminator reads, be that dead or alive.
struct Reads {
    values: Table<Node, bool>,
    /// The source's own, in any version.
    variables: Set<Var>,
}

impl Reads {
    fn of(func: &Function, def_use: &DefUse) -> Self {
        let (mut values, mut variables) = (def_use.table(false), func.var_set());
        let is_code = |&node: &Node| matches!(def_use.site(node), Site::Stmt(_) | Site::Terminator);
        let mut pending: Vec<Node> = def_use.nodes().filter(is_code).collect();
        while let Some(node) = pending.pop() {
            for &input in def_use.inputs(node) {
                if !std::mem::replace(&mut values[input], true) && !is_code(&input) {
                    pending.push(input);
                }
            }
        }
        for block in func.blocks() {
            func.each_block_operand(block, |operand| {
                variables.extend(operand.var().map(|var| func[var].origin));
            });
        }
        Self { values, variables }
    }
}

/// Whether the instruction matters even if nothing reads its result.
#[inline]
pub(crate) fn must_stay(func: &Function, purity: &Purity, inst: Inst) -> bool {
    inst.dest().is_some_and(|dest| !func.is_register(dest))
        || match inst {
            Inst::Call(call) => purity.of_call(func, call) > Effects::Reads,
            _ => inst.has_effect(),
        }
}
