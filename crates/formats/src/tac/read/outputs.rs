//! Which variables a fragment leaves behind as its result.

use cfgopt_ir::{Block, Function, Inst, Terminator, Var};

use super::lower::Lowering;
use super::outline::LiveOut;
use super::spellings::is_temporary;
use crate::Diagnostic;

/// Whether a fragment would have outputs if no `live-out` line named them.
pub(in crate::tac) fn has_implicit_outputs(func: &Function) -> bool {
    let ends_silently = |block: Block| {
        !matches!(func.terminator(block), Terminator::Return(_) | Terminator::Throw(_))
            && func.succ_blocks(block).any(|succ| succ == Block::EXIT)
    };
    !func.all_stmts().any(|stmt| matches!(stmt.inst, Inst::Print { .. }))
        && func.reverse_postorder().into_iter().any(ends_silently)
}

pub(super) fn split_names(list: &str) -> impl Iterator<Item = &str> {
    list.split(|c: char| c == ',' || c.is_whitespace()).filter(|name| !name.is_empty())
}

impl<'a> Lowering<'a> {
    /// The outputs that were asked for by name, if any were.
    pub(super) fn named_outputs(&mut self, live_out: &LiveOut<'a>) -> Option<Vec<Var>> {
        let names: Vec<&str> = match *live_out {
            LiveOut::Inferred => return None,
            LiveOut::Comment(list) => split_names(list).collect(),
            LiveOut::Option(names) => {
                for name in names.iter().filter(|name| !self.scope.knows(&self.flow.func, name)) {
                    let message = format!("`--live-out` names `{name}`, which the fragment does not mention");
                    self.flow.errors.push(
                        Diagnostic::new(self.flow.func.pos, message)
                            .suggest(name, self.flow.func.vars().map(|var| self.flow.func.var_name(var))),
                    );
                }
                names.iter().map(String::as_str).collect()
            }
        };
        let outputs: indexmap::IndexSet<Var> =
            names.into_iter().filter_map(|name| self.scope.named(&mut self.flow.func, name).var()).collect();
        Some(outputs.into_iter().collect())
    }

    /// Everything assigned but temporaries; failing that, the temporaries that nothing reads.
    pub(super) fn inferred_outputs(&self) -> Vec<Var> {
        let func = &self.flow.func;
        if !has_implicit_outputs(func) {
            return Vec::new();
        }
        let assigned = || func.vars().filter(|&var| self.scope.is_assigned(var));
        let outputs: Vec<Var> = assigned().filter(|&var| !is_temporary(func.var_name(var))).collect();
        if !outputs.is_empty() {
            return outputs;
        }
        // A reused temporary counts if its last value is never read.
        let mut is_unread = func.var_table(false);
        let def_use = func.analysis::<cfgopt_analysis::DefUse>();
        let mut is_read = def_use.table(false);
        def_use.nodes().flat_map(|node| def_use.inputs(node)).for_each(|&input| is_read[input] = true);
        for (var, node) in def_use.nodes().filter_map(|node| Some((def_use.defines(node)?, node))) {
            is_unread[var] |= !is_read[node];
        }
        assigned().filter(|&var| is_unread[var]).collect()
    }
}
