//! The second phase: finds the definition for each use that its own block does not supply.
//!
//! For one variable at a time, the iterated dominance frontier of its definitions gives the blocks
//! that could need a merge. Only those that a use leads to become nodes, which prunes without
//! computing liveness.

use cfgopt_ir::{Block, Function, PackedOption, Site, Table, Var};
use cfgopt_support::budget;

use super::{DefUse, Exposed, Node, Scan};
use crate::{Dominators, Frontiers};

/// The steps that a variable may take for each of its definitions and uses, even once the budget is spent.
const STEPS_PER_MENTION: usize = budget(8, 1);

pub(super) fn resolve(scan: Scan<'_>, mut shared_steps: usize) -> DefUse {
    let Scan { func, mut graph, last_def, mut exposed, .. } = scan;
    let mut initial = Initial(func.var_table(None.into()));
    // Where every exposed use is of a parameter or an initial value, no dominator is needed.
    let has_choice = !func.is_ssa() && exposed.iter().any(|exposed| last_def[exposed.var].is_some());
    let dominators = has_choice.then(|| func.analysis::<Dominators>());

    // Most variables have at most one definition, which dominates their uses.
    exposed.retain(|&Exposed { var, block, input }| {
        let def = match (last_def[var].expand(), &dominators) {
            (None, _) => initial.node(&mut graph, var),
            (Some(def), None) => def,
            // No definition truly reaches unreachable code. The one above it is likeliest to have its type.
            (Some(def), Some(dominators)) if !dominators.is_reachable(block) => {
                Some(graph.inputs[input as usize])
                    .filter(|&above| graph.defines(above) == Some(var))
                    .unwrap_or(def)
            }
            (Some(def), Some(dominators)) => {
                if graph.nodes[def].earlier_def.is_some() || !precedes(func, &graph, dominators, def, block) {
                    return true;
                }
                def
            }
        };
        graph.inputs[input as usize] = def;
        false
    });
    let Some(dominators) = dominators.filter(|_| !exposed.is_empty()) else { return graph };

    exposed.sort_unstable_by_key(|exposed| exposed.var);
    let mut resolver = Resolver {
        func,
        graph,
        initial,
        dominators: &dominators,
        frontiers: Frontiers::new(func),
        var: exposed[0].var,
        defs: Vec::new(),
        scope: None,
        steps_left: 0,
        pool: None,
        marks: func.block_table(Mark::default()),
        marked: Vec::new(),
        calls: Vec::new(),
        regions: Vec::new(),
        open_regions: Vec::new(),
        unfilled: Vec::new(),
    };
    for uses in exposed.chunk_by(|a, b| a.var == b.var) {
        resolver.start(uses, last_def[uses[0].var].expand(), shared_steps);
        for &Exposed { block, input, .. } in uses {
            resolver.graph.inputs[input as usize] = resolver.pool.unwrap_or_else(|| resolver.at_start(block));
        }
        resolver.fill_merges();
        shared_steps = shared_steps.min(resolver.steps_left);
    }
    resolver.graph
}

/// Whether `def` has assigned its variable on every way to the start of `block`. Such a use costs none of the
/// budget, which SSA relies on for the temporaries that it adds.
#[inline]
fn precedes(func: &Function, graph: &DefUse, dominators: &Dominators, def: Node, block: Block) -> bool {
    let home = graph.block(def);
    if graph.site(def) != Site::Terminator {
        return home != block && dominators.dominates(home, block);
    }
    let returns_to = func.target(func.succs(home)[0]);
    func.preds(returns_to).len() == 1 && dominators.dominates(returns_to, block)
}

/// The nodes for initial values, made when first needed.
struct Initial(Table<Var, PackedOption<Node>>);

impl Initial {
    #[inline]
    fn node(&mut self, graph: &mut DefUse, var: Var) -> Node {
        let node =
            self.0[var].expand().unwrap_or_else(|| graph.add(Site::Initial, Block::ENTRY, Some(var), 0));
        self.0[var] = node.into();
        node
    }
}

/// What a block means for the current variable.
#[derive(Clone, Copy, Default)]
struct Mark {
    is_marked: bool,
    may_merge: bool,
    merge: PackedOption<Node>,
    last_def: PackedOption<Node>,
}

struct Resolver<'a> {
    func: &'a Function,
    graph: DefUse,
    initial: Initial,
    dominators: &'a Dominators,
    frontiers: Frontiers,
    var: Var,
    /// Its reachable definitions, the last first.
    defs: Vec<Node>,
    /// The deepest block that defines it and is above all its uses. Nothing outside that subtree matters.
    scope: Option<Block>,
    steps_left: usize,
    /// The merge of all its definitions, once it is out of steps.
    pool: Option<Node>,
    marks: Table<Block, Mark>,
    marked: Vec<Block>,
    /// The calls that assign the variable on their normal edge, sorted by block.
    calls: Vec<(Block, Node)>,
    /// From each rank in the dominator tree's preorder on, the nearest marked dominator.
    regions: Vec<(u32, Block)>,
    open_regions: Vec<Block>,
    /// Merge nodes whose inputs are still to be found.
    unfilled: Vec<Node>,
}

impl Resolver<'_> {
    /// Turns to the variable of `uses`, given its last definition.
    fn start(&mut self, uses: &[Exposed], last_def: Option<Node>, shared_steps: usize) {
        let Self { graph, dominators, .. } = self;
        let defs = std::iter::successors(last_def, |&def| graph.nodes[def].earlier_def.expand());
        self.defs.clear();
        self.defs.extend(defs.filter(|&def| dominators.is_reachable(graph.block(def))));
        let ranks = || uses.iter().map(|each| dominators.rank(each.block));
        let (first, last) = (ranks().min().unwrap_or(0), ranks().max().unwrap_or(0));
        let homes =
            self.defs.iter().filter(|&&def| graph.site(def) != Site::Terminator).map(|&def| graph.block(def));
        self.scope = homes
            .filter(|&home| dominators.rank(home) < first && last < dominators.subtree_end(home))
            .max_by_key(|&home| dominators.rank(home));
        (self.var, self.pool) = (uses[0].var, None);
        self.steps_left = shared_steps + STEPS_PER_MENTION * (uses.len() + self.defs.len());
        self.mark_definitions();
        self.mark_joins();
        self.map_regions();
    }

    fn mark_definitions(&mut self) {
        self.calls.clear();
        for block in self.marked.drain(..) {
            self.marks[block] = Mark::default();
        }
        let scope = self.scope.unwrap_or(Block::ENTRY);
        for &def in &self.defs {
            let block = self.graph.block(def);
            if !self.dominators.dominates(scope, block) {
                continue;
            }
            if self.graph.site(def) == Site::Terminator {
                self.calls.push((block, def));
                let returns_to = self.func.target(self.func.succs(block)[0]);
                mark(&mut self.marks, &mut self.marked, returns_to).may_merge = true;
            } else {
                let mark = mark(&mut self.marks, &mut self.marked, block);
                mark.last_def = mark.last_def.expand().or(Some(def)).into();
            }
        }
        self.calls.sort_unstable();
    }

    /// Marks the iterated dominance frontier of the marked blocks.
    fn mark_joins(&mut self) {
        let (scope, mut next) = (self.scope.unwrap_or(Block::ENTRY), 0);
        while let Some(&block) = self.marked.get(next)
            && self.pool.is_none()
        {
            let mut steps = 0;
            self.frontiers.visit_new(block, |join| {
                if join != scope && self.dominators.dominates(scope, join) {
                    steps += usize::from(!self.marks[join].may_merge);
                    mark(&mut self.marks, &mut self.marked, join).may_merge = true;
                }
            });
            self.spend(steps);
            next += 1;
        }
        self.frontiers.restart();
    }

    /// Returns the pool, if the variable is out of steps.
    fn spend(&mut self, steps: usize) -> Option<Node> {
        if steps > self.steps_left && self.pool.is_none() {
            let initial = self.scope.is_none().then(|| self.initial.node(&mut self.graph, self.var));
            self.graph.inputs.extend(self.defs.iter().copied().chain(initial));
            let count = self.defs.len() + usize::from(initial.is_some());
            self.pool = Some(self.graph.add(Site::Merge, Block::ENTRY, Some(self.var), count));
            self.graph.pooled.push(self.var);
        }
        self.steps_left = self.steps_left.saturating_sub(steps);
        self.pool
    }

    fn map_regions(&mut self) {
        let Self { dominators, marked, regions, open_regions: open, .. } = self;
        marked.sort_unstable_by_key(|&block| dominators.rank(block));
        regions.clear();
        regions.push((0, Block::ENTRY));
        for block in marked.iter().copied().map(Some).chain([None]) {
            while let Some(closed) =
                open.pop_if(|outer| block.is_none_or(|block| !dominators.dominates(*outer, block)))
            {
                regions.push((dominators.subtree_end(closed), open.last().copied().unwrap_or(Block::ENTRY)));
            }
            regions.extend(block.map(|block| (dominators.rank(block), block)));
            open.extend(block);
        }
    }

    fn at_start(&mut self, block: Block) -> Node {
        match self.dominators.idom(block) {
            Some(idom) if !self.marks[block].may_merge => self.at_end(idom),
            _ => self.merge(block),
        }
    }

    fn at_end(&mut self, block: Block) -> Node {
        let rank = self.dominators.rank(block);
        let (_, nearest) = self.regions[self.regions.partition_point(|&(start, _)| start <= rank) - 1];
        self.marks[nearest].last_def.expand().unwrap_or_else(|| self.merge(nearest))
    }

    /// The value that enters a block which may merge, or `ENTRY`.
    fn merge(&mut self, block: Block) -> Node {
        match (self.marks[block].merge.expand(), self.func.preds(block)) {
            (Some(merge), _) => merge,
            (None, []) => self.initial.node(&mut self.graph, self.var),
            (None, &[only]) if let Some(call) = self.call_on(only) => call,
            (None, preds) if let Some(pool) = self.spend(preds.len()) => pool,
            (None, preds) => {
                // An input from an unreachable block stays a reference to the merge itself.
                let merge = self.graph.nodes.next_key();
                self.graph.inputs.extend(std::iter::repeat_n(merge, preds.len()));
                self.graph.add(Site::Merge, block, Some(self.var), preds.len());
                self.marks[block].merge = merge.into();
                self.unfilled.push(merge);
                merge
            }
        }
    }

    fn call_on(&self, edge: cfgopt_ir::Edge) -> Option<Node> {
        let source = self.func.source(edge);
        let at = self.calls.binary_search_by_key(&source, |&(block, _)| block).ok()?;
        self.func.assigned_on(edge).map(|_| self.calls[at].1)
    }

    fn fill_merges(&mut self) {
        let func = self.func;
        while let Some(merge) = self.unfilled.pop() {
            let first_input = self.graph.nodes[merge].first_input as usize;
            for (input, &edge) in (first_input..).zip(func.preds(self.graph.block(merge))) {
                if self.dominators.is_reachable(func.source(edge)) {
                    self.graph.inputs[input] =
                        self.call_on(edge).unwrap_or_else(|| self.at_end(func.source(edge)));
                }
            }
        }
    }
}

#[inline]
fn mark<'a>(marks: &'a mut Table<Block, Mark>, marked: &mut Vec<Block>, block: Block) -> &'a mut Mark {
    if !std::mem::replace(&mut marks[block].is_marked, true) {
        marked.push(block);
    }
    &mut marks[block]
}
