//! The rewriting that lets one computation serve several statements.
//!
//! ```text
//!   x = a + b  … y = a + b   ⇒   t = a + b; x = t  … y = t
//! ```

use cfgopt_ir::{Block, Claim, Function, Inst, InstId, Stmt, Type, Var};
use rustc_hash::FxHashMap;

use crate::Context;

#[derive(Clone, Copy)]
enum Role {
    /// It computes into this temporary, and copies that.
    Saves(Var),
    /// It copies this variable.
    Reuses(Var),
}

#[derive(Default)]
pub(super) struct Sharing {
    roles: FxHashMap<InstId, Role>,
    /// The highest `N` of any variable `tN`, once that is needed.
    last_number: Option<u64>,
}

impl Sharing {
    /// It has a name from the start, for explanations to use, which continues the user's `t1`, `t2`, ….
    pub(super) fn temporary(&mut self, func: &mut Function, ty: Type) -> Var {
        let number = |var| func.var_name(var).strip_prefix('t')?.parse::<u64>().ok();
        let last = self.last_number.unwrap_or_else(|| func.vars().filter_map(number).max().unwrap_or(0));
        let next = self.last_number.insert(last.wrapping_add(1));
        let name = func.new_name(&format!("t{next}"), Claim::Preferred);
        func.new_var(name, ty)
    }

    pub(super) fn save(&mut self, func: &Function, id: InstId, temporary: Var, context: &Context<'_>) {
        context.changed(func, id, "values saved", |say| {
            format!(
                "saved {} in {}: a later statement reuses it",
                say.expression(func[id].inst),
                say.value(temporary)
            )
        });
        self.roles.insert(id, Role::Saves(temporary));
    }

    pub(super) fn reuse(&mut self, func: &Function, id: InstId, holder: Var, context: &Context<'_>) {
        let inst = func[id].inst;
        context.changed(func, id, "computations replaced", |say| {
            let change = match inst.dest().filter(|&dest| dest != holder) {
                Some(dest) => format!("replaced {} by {}", say.code(inst), say.code(copy(dest, holder))),
                None => format!("removed {}", say.code(inst)),
            };
            format!("{change}: on every path here, {} holds {}", say.value(holder), say.expression(inst))
        });
        self.roles.insert(id, Role::Reuses(holder));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.roles.is_empty()
    }

    /// Returns the destinations of the copies that it has made.
    pub(super) fn apply(self, func: &mut Function) -> Vec<Var> {
        let has_role = |&block: &Block| func.inst_ids(block).any(|id| self.roles.contains_key(&id));
        let mut copied_to = Vec::new();
        for block in func.blocks().filter(has_role).collect::<Vec<_>>() {
            let mut stmts = Vec::new();
            for id in func.inst_ids(block) {
                let Stmt { inst, pos } = func[id];
                let Some((&role, dest)) = self.roles.get(&id).zip(inst.dest()) else {
                    stmts.push(func[id]);
                    continue;
                };
                if let Role::Saves(temporary) = role {
                    stmts.push(Stmt { inst: inst.with_dest(temporary), pos });
                }
                let (Role::Saves(holder) | Role::Reuses(holder)) = role;
                if holder != dest {
                    stmts.push(Stmt { inst: copy(dest, holder), pos });
                    copied_to.push(dest);
                }
            }
            func.set_stmts(block, &stmts);
        }
        copied_to
    }
}

fn copy(dest: Var, src: Var) -> Inst {
    Inst::Copy { dest, src: src.into() }
}

/// The type of each expression, by its bit. One that is assigned to variables of several types has none,
/// since no one temporary could serve them.
pub(super) fn expression_types(
    func: &Function,
    bit: impl Fn(Inst) -> Option<usize>,
) -> FxHashMap<usize, Type> {
    let typed = || func.all_stmts().filter_map(|stmt| Some((bit(stmt.inst)?, func[stmt.inst.dest()?].ty)));
    let mut types: FxHashMap<usize, Type> = typed().collect();
    for (bit, ty) in typed() {
        if types.get(&bit) != Some(&ty) {
            types.remove(&bit);
        }
    }
    types
}
