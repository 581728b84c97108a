//! Algebraic identities, and reassociation of integers. The rules are the tables `textbook.rules` and
//! `machine.rules`. Each holds under wrap-around at every width, and none reorders float arithmetic.
//!
//! A rule applies only if it leaves no more work than it finds, and no lifetime grows for nothing.
//! Needs SSA. Linear.

#[cfg(test)]
mod exhaustive;
mod folder;
mod index;
mod matcher;
mod plan;
mod syntax;

use std::sync::LazyLock;

use cfgopt_analysis::Dominators;
use cfgopt_ir::{Function, Inst, Stmt, Symbols, Terminator};

use self::folder::{Folder, Ground};
use self::index::Rules;
use crate::support::{
    Substitution, edge_taken, is_for_machine, remove_unreachable, take_always, tell_decided, tell_propagated,
};
use crate::{At, Context, Needs, Pass};

/// How many rules may apply to one statement in a row.
const MAX_REWRITES: usize = 4;
const APPLIED: &str = "rules applied";

const TABLES: [&str; 2] = [include_str!("textbook.rules"), include_str!("machine.rules")];
static TEXTBOOK: LazyLock<Rules> = LazyLock::new(|| Rules::new(syntax::parse(TABLES[0])));
static ALL: LazyLock<Rules> = LazyLock::new(|| Rules::new(TABLES.into_iter().flat_map(syntax::parse)));

pub(crate) fn pass() -> Pass {
    Pass::on_functions("fold", "Apply algebraic identities and reassociate integers", run).needs(Needs::Ssa)
}

fn run(func: &mut Function, symbols: &Symbols, context: &mut Context<'_>) {
    remove_unreachable(func, context);
    let dominators = func.analysis::<Dominators>();
    let is_for_machine = is_for_machine(func, context.target);
    let rules = if is_for_machine { &*ALL } else { &*TEXTBOOK };
    let mut substitution = Substitution::default();
    let mut folder = Folder::new(func, symbols, context.target, rules, is_for_machine);
    let (mut decided, mut added) = (Vec::new(), Vec::new());
    for &block in dominators.preorder() {
        for (index, id) in folder.func.inst_ids(block).enumerate() {
            substitution.visit(folder.func, id);
            for _ in 0..MAX_REWRITES {
                let Some(simpler) = folder.simplify(folder.func[id].inst) else { break };
                context.changed(folder.func, id, APPLIED, |say| {
                    let (old, ground) = (say.code(folder.func[id].inst), folder.ground.text());
                    match folder.added.is_empty() {
                        true => format!("simplified {old} to {}: {ground}", say.code(simpler)),
                        false => format!("simplified {old}: {ground}"),
                    }
                });
                folder.func.replace(id, simpler);
            }
            let Stmt { inst, pos } = folder.func[id];
            if !folder.added.is_empty() {
                added.extend(folder.added.drain(..).map(|inst| (index, Stmt { inst, pos })));
            }
            match inst {
                Inst::Copy { dest, src }
                    if context.target.may_stand_for(folder.func, src, dest)
                        && !folder.func.is_undefined(src) =>
                {
                    tell_propagated(folder.func, inst, None, context);
                    folder.pass_uses(dest, src);
                    substitution.replace(dest, src);
                }
                _ => folder.define(inst),
            }
        }
        substitution.leave_block(folder.func, block);
        for _ in 0..MAX_REWRITES {
            let Some(simpler) = folder.simplify_branch(block) else { break };
            context.changed(folder.func, At::End(block), APPLIED, |say| {
                format!("simplified {}: {}", say.end(block), folder.ground.text())
            });
            folder.func.replace_terminator(block, Terminator::Branch(simpler));
        }
        if !added.is_empty() || !folder.added.is_empty() {
            let (end, pos) = (folder.func.stmts(block).len(), folder.func.terminator_pos(block));
            added.extend(folder.added.drain(..).map(|inst| (end, Stmt { inst, pos })));
            let stmts = merged(folder.func.stmts(block), added.drain(..));
            folder.func.set_stmts(block, &stmts);
        }
        decided.extend(edge_taken(folder.func, block, |operand| folder.func.word_of(operand)));
    }
    for &edge in &decided {
        tell_decided(func, edge, APPLIED, context, |_| Ground::Constants.text());
    }
    substitution.end_walk(func);
    take_always(func, &decided, context);
}

/// Each added statement goes before the one whose index it has.
fn merged(stmts: &[Stmt], added: impl Iterator<Item = (usize, Stmt)>) -> Vec<Stmt> {
    let (mut all, mut copied) = (Vec::new(), 0);
    for (index, stmt) in added {
        all.extend(&stmts[copied..index]);
        all.push(stmt);
        copied = index;
    }
    all.extend(&stmts[copied..]);
    all
}
