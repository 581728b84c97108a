//! Which functions mention which, by calling them or by taking their address.

use cfgopt_analysis::{self as analysis, Components, Mentions};
use cfgopt_ir::{Function, Module, Symbol, Table};

pub(super) struct CallGraph {
    /// The place in the module of each function that has a body.
    pub(super) index: Table<Symbol, Option<usize>>,
    /// Callees before callers, except within a cycle.
    pub(super) bottom_up: Vec<usize>,
    pub(super) is_recursive: Vec<bool>,
    pub(super) mentions: Vec<usize>,
    /// Those of the functions when the graph was made.
    pub(super) revisions: Vec<u64>,
}

fn mentioned(mentions: &Mentions<'_>) -> impl Iterator<Item = usize> {
    mentions.all().filter_map(analysis::Callee::index)
}

/// Whether each function can be reached from where a run starts, if the module has such a place.
pub(super) fn used_from_start(module: &Module) -> Option<Vec<bool>> {
    let is_start = |func: &Function| func.is_fragment() || func.name() == "main";
    let starts: Vec<usize> =
        (0..module.functions.len()).filter(|&place| is_start(&module.functions[place])).collect();
    (!starts.is_empty()).then(|| analysis::CallGraph::of(module).used_from(starts))
}

impl CallGraph {
    pub(super) fn of(module: &Module) -> Self {
        let graph = analysis::CallGraph::of(module);
        let (count, edges) = (module.functions.len(), |place: usize| mentioned(&graph.mentions[place]));
        let mut mentions: Vec<usize> =
            module.functions.iter().map(|func| usize::from(func.name() == "main")).collect();
        (0..count).flat_map(edges).for_each(|callee| mentions[callee] += 1);
        let components = Components::of(count, edges);
        Self {
            bottom_up: components.iter().flatten().copied().collect(),
            is_recursive: (0..count).map(|place| components.is_on_cycle(place, edges(place))).collect(),
            index: graph.index,
            mentions,
            revisions: module.functions.iter().map(Function::revision).collect(),
        }
    }
}
