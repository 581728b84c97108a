//! Which functions mention which, by calling them or by taking their address.

use cfgopt_ir::{Address, Function, Inst, Module, Symbol, Table, map_in_parallel};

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

fn edges(module: &Module) -> (Table<Symbol, Option<usize>>, Vec<Vec<usize>>) {
    let mut index = Table::new(module.symbols.count(), None);
    module
        .functions
        .iter()
        .enumerate()
        .for_each(|(place, func)| func.symbol().into_iter().for_each(|symbol| index[symbol] = Some(place)));
    let mentioned_by = |func: &Function| {
        let mut mentioned = Vec::new();
        for block in func.all_blocks() {
            func.each_block_operand(block, |operand| {
                mentioned.extend(func.symbol_of(operand).and_then(|symbol| index[symbol]))
            });
            mentioned.extend(func.stmts(block).iter().filter_map(|stmt| match stmt.inst {
                Inst::AddressOf { target: Address::Symbol(symbol), .. } => index[symbol],
                _ => None,
            }));
        }
        mentioned
    };
    let edges = map_in_parallel(module.functions.iter().collect(), module.size(), mentioned_by);
    (index, edges)
}

/// Whether each function can be reached from where a run starts, if the module has such a place.
pub(super) fn used_from_start(module: &Module) -> Option<Vec<bool>> {
    let is_start = |func: &Function| func.is_fragment() || func.name() == "main";
    let mut pending: Vec<usize> =
        (0..module.functions.len()).filter(|&place| is_start(&module.functions[place])).collect();
    pending.first()?;
    let (_, edges) = edges(module);
    let mut is_used = vec![false; edges.len()];
    while let Some(place) = pending.pop() {
        if !std::mem::replace(&mut is_used[place], true) {
            pending.extend(&edges[place]);
        }
    }
    Some(is_used)
}

impl CallGraph {
    /// Finds the cycles by Tarjan's algorithm, which also emits callees first.
    pub(super) fn of(module: &Module) -> Self {
        const UNSEEN: usize = 0;
        const DONE: usize = usize::MAX;
        let (index, edges) = edges(module);
        let mut mentions: Vec<usize> =
            module.functions.iter().map(|func| usize::from(func.name() == "main")).collect();
        edges.iter().flatten().for_each(|&callee| mentions[callee] += 1);
        let (mut bottom_up, mut is_recursive) = (Vec::new(), vec![false; edges.len()]);
        // The least height of `open` that each function is known to reach.
        let (mut low, mut open) = (vec![UNSEEN; edges.len()], Vec::new());
        let mut path: Vec<(usize, usize, std::slice::Iter<'_, usize>)> = Vec::new();
        for root in 0..edges.len() {
            let mut next = Some(root).filter(|&root| low[root] == UNSEEN);
            loop {
                if let Some(place) = next.take() {
                    open.push(place);
                    low[place] = open.len();
                    path.push((place, open.len(), edges[place].iter()));
                }
                let Some((place, height, callees)) = path.last_mut() else { break };
                let (place, height) = (*place, *height);
                next = callees.copied().find(|&callee| low[callee] == UNSEEN);
                if next.is_none() {
                    path.pop();
                    low[place] = edges[place].iter().map(|&callee| low[callee]).fold(height, usize::min);
                    if low[place] == height {
                        let is_cycle = open.len() > height || edges[place].contains(&place);
                        for member in open.drain(height - 1..) {
                            (low[member], is_recursive[member]) = (DONE, is_cycle);
                            bottom_up.push(member);
                        }
                    }
                }
            }
        }
        Self {
            index,
            bottom_up,
            is_recursive,
            mentions,
            revisions: module.functions.iter().map(Function::revision).collect(),
        }
    }
}
