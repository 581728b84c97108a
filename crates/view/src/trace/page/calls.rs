//! Says where the code of a removed function went.

use cfgopt_analysis::CallGraph;
use cfgopt_ir::{Module, Symbol};
use indexmap::{IndexMap, IndexSet};

use crate::subject::title;

/// Each function's title, and the functions that call it by name.
#[derive(Default)]
pub(super) struct Callers(IndexMap<Option<Symbol>, (String, Vec<usize>)>);

impl Callers {
    pub(super) fn of(module: &Module) -> Self {
        let mut all: IndexMap<_, _> =
            module.functions.iter().map(|func| (func.symbol(), (title(func), Vec::new()))).collect();
        for (caller, mentions) in CallGraph::of(module).mentions.iter().enumerate() {
            for callee in mentions.calls.iter().filter_map(|call| call.callee?.index()) {
                all[callee].1.push(caller);
            }
        }
        Self(all)
    }

    /// The functions that are still there `later`, and that called `removed` directly or through others that
    /// are gone. They no longer call it, so they have its code.
    pub(super) fn hosts(&self, removed: Option<Symbol>, later: &Self) -> Vec<String> {
        let mut reached: IndexSet<usize> = self.0.get_index_of(&removed).into_iter().collect();
        let (mut next, mut hosts) = (0, Vec::new());
        while let Some((symbol, (title, callers))) =
            reached.get_index(next).and_then(|&at| self.0.get_index(at))
        {
            if later.0.contains_key(symbol) {
                hosts.push(title.clone());
            } else {
                reached.extend(callers);
            }
            next += 1;
        }
        hosts
    }
}
