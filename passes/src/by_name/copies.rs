//! Has the uses of `x` read `y` where the copy `x = y` is available.

use cfgopt_analysis::{AvailableAssignments, DefUse, Dominators, Holdings};
use cfgopt_formats::is_temporary;
use cfgopt_ir::{Block, Function, Inst, InstId, Operand, Site, Var};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Scope, to_fixed_point};
use crate::{At, Context, Wording};

/// Follows the copies to the variables that `is_wanted` accepts. Each round halves a chain of them.
pub(super) fn propagate(
    func: &mut Function,
    scope: Scope,
    is_wanted: impl Fn(Var) -> bool,
    context: &Context<'_>,
) {
    to_fixed_point(func, context, |func| {
        let plan = Plan::of(func, scope, &is_wanted, context);
        let has_work = !plan.sources.is_empty();
        plan.apply(func);
        has_work
    });
}

/// Does away with the copies to the temporaries among `vars`, as far as their uses can read the source. A
/// textbook leaves the copies to the user's own variables for a step of their own.
pub(super) fn bypass_temporaries(func: &mut Function, scope: Scope, vars: &[Var], context: &Context<'_>) {
    let is_temporary = |&var: &Var| func[var].name.is_none() || is_temporary(func.var_name(var));
    let temporaries: FxHashSet<Var> = vars.iter().copied().filter(is_temporary).collect();
    if temporaries.is_empty() {
        return;
    }
    propagate(func, scope, |var| temporaries.contains(&var), context);

    let def_use = func.analysis::<DefUse>();
    let mut is_read = def_use.table(false);
    for &input in def_use.nodes().flat_map(|node| def_use.inputs(node)) {
        is_read[input] = true;
    }
    let mut unread = FxHashSet::default();
    for node in def_use.nodes().filter(|&node| !is_read[node]) {
        if let (Site::Stmt(id), Some(dest)) = (def_use.site(node), def_use.defines(node))
            && matches!(func[id].inst, Inst::Copy { .. })
            && temporaries.contains(&dest)
        {
            context.changed(func, id, "copies removed", |say| {
                format!("removed {}: {} is no longer read", say.code(func[id].inst), say.value(dest))
            });
            unread.insert(id);
        }
    }
    remove(func, &unread);
}

fn remove(func: &mut Function, stmts: &FxHashSet<InstId>) {
    for block in func.blocks().collect::<Vec<_>>() {
        func.retain(block, |id, _| !stmts.contains(&id));
    }
}

/// A statement, or with `None` the terminator of a block.
pub(super) type Reader = (Block, Option<InstId>);

pub(super) fn variables_read(func: &Function, (block, id): Reader) -> Vec<Var> {
    let mut vars = Vec::new();
    let add = |operand: Operand| vars.extend(operand.var());
    match id {
        Some(id) => func.each_operand(&func[id].inst, add),
        None => func.each_terminator_operand(block, add),
    }
    vars.sort_unstable();
    vars.dedup();
    vars
}

pub(super) fn readers(func: &Function, block: Block) -> impl Iterator<Item = Reader> + use<> {
    func.inst_ids(block).map(Some).chain([None]).map(move |id| (block, id))
}

pub(super) fn place((block, id): Reader) -> At {
    id.map_or(At::End(block), At::Stmt)
}

pub(super) fn wording(say: &Wording<'_>, func: &Function, (block, id): Reader) -> String {
    id.map_or_else(|| say.end(block), |id| say.code(func[id].inst))
}

/// One round.
#[derive(Default)]
struct Plan {
    /// What a reader reads in place of each variable.
    sources: FxHashMap<Reader, FxHashMap<Var, Var>>,
    /// The copies that would become `y = y`.
    idle: FxHashSet<InstId>,
}

impl Plan {
    fn of(func: &Function, scope: Scope, is_wanted: impl Fn(Var) -> bool, context: &Context<'_>) -> Self {
        let (available, dominators) =
            (func.analysis::<AvailableAssignments>(), func.analysis::<Dominators>());
        let mut plan = Self::default();
        for block in func.blocks().filter(|&block| scope == Scope::Block || dominators.is_reachable(block)) {
            let mut holdings =
                if scope == Scope::Block { available.none(func) } else { available.at_start(func, block) };
            for reader in readers(func, block) {
                for var in variables_read(func, reader).into_iter().filter(|&var| is_wanted(var)) {
                    if let Some(source) = source_of(func, &holdings, var) {
                        plan.add(func, reader, var, source, context);
                    }
                }
                if let Some(id) = reader.1 {
                    holdings.step(func[id].inst);
                }
            }
        }
        plan
    }

    fn add(&mut self, func: &Function, reader: Reader, var: Var, source: Var, context: &Context<'_>) {
        let idle = reader.1.filter(|&id| func[id].inst == Inst::Copy { dest: source, src: var.into() });
        context.changed(func, place(reader), "uses replaced", |say| {
            let (code, var, source) = (wording(say, func, reader), say.value(var), say.value(source));
            match idle {
                Some(_) => format!("removed {code}: {var} is still a copy of {source}"),
                None => format!("read {source} for {var} in {code}: {var} is still a copy of it"),
            }
        });
        self.idle.extend(idle);
        self.sources.entry(reader).or_default().insert(var, source);
    }

    fn apply(self, func: &mut Function) {
        for ((block, id), sources) in self.sources {
            let map = |operand: Operand| {
                operand.var().and_then(|var| sources.get(&var)).map_or(operand, |&var| var.into())
            };
            match id {
                Some(id) => func.map_operands(id, map),
                None => func.map_terminator_operands(block, map),
            }
        }
        remove(func, &self.idle);
    }
}

fn source_of(func: &Function, holdings: &Holdings<'_>, var: Var) -> Option<Var> {
    let Inst::Copy { src, .. } = holdings.held_by(var)? else { return None };
    src.var().filter(|&source| func[source].ty == func[var].ty)
}
