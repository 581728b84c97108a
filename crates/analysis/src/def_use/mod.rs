//! Which definition each use of a register variable sees: pruned SSA, without rewriting anything.
//!
//! Every statement, terminator and phi is a node, and its inputs are the nodes that define what it
//! reads. Where several definitions meet and the variable is live, a merge node stands for them,
//! so the size follows the code and not blocks × variables.
//!
//! Near-linear, since merges have a budget. A variable that is past it gets one merge of all its definitions.

mod merges;

use cfgopt_ir::{
    Analysis, Block, DependsOn, EntityRef, Function, Input, Operand, PackedOption, PrimaryMap, Set, Site,
    Storage, Table, Var, entity_impl,
};
use cfgopt_support::budget;

/// Something that reads or defines variables.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(u32);
entity_impl!(Node, "node");

#[derive(Clone, Copy, Debug)]
struct NodeData {
    site: Site,
    block: Block,
    defines: PackedOption<Var>,
    /// The previous node in layout order that defines the same variable.
    earlier_def: PackedOption<Node>,
    first_input: u32,
    input_count: u32,
}

#[derive(Clone, Debug)]
pub struct DefUse {
    nodes: PrimaryMap<Node, NodeData>,
    inputs: Vec<Node>,
    pooled: Vec<Var>,
}

/// The steps that finding merges may take, beyond each variable's own allowance.
const STEPS_PER_STATEMENT: usize = budget(4, 0);
const FREE_STEPS: usize = budget(1 << 16, 0);

impl Analysis for DefUse {
    const DEPENDS_ON: DependsOn = DependsOn::Code;

    fn compute(func: &Function) -> Self {
        Self::within(func, None, STEPS_PER_STATEMENT, FREE_STEPS)
    }
}

impl DefUse {
    /// With no budget, and so at worst quadratic.
    pub fn exact(func: &Function) -> Self {
        Self::within(func, None, 0, usize::MAX / 2)
    }

    /// Only of these register variables. What mentions none of them has no node, and a phi has no inputs.
    pub fn of_only(func: &Function, vars: &Set<Var>) -> Self {
        Self::within(func, Some(vars), STEPS_PER_STATEMENT, FREE_STEPS)
    }

    #[inline(always)]
    fn within(
        func: &Function,
        only: Option<&Set<Var>>,
        steps_per_statement: usize,
        free_steps: usize,
    ) -> Self {
        let expected = func.size() + 4;
        let nodes = PrimaryMap::with_capacity(expected + expected / 4);
        let mut scan = Scan {
            func,
            only,
            graph: Self { nodes, inputs: Vec::with_capacity(2 * expected), pooled: Vec::new() },
            last_def: func.var_table(None.into()),
            exposed: Vec::with_capacity(expected / 2),
            block_start: Node::new(0),
            first_input: 0,
        };
        for block in func.all_blocks() {
            scan.block(block);
        }
        if only.is_none() {
            scan.link_params();
        }
        merges::resolve(scan, free_steps + steps_per_statement * expected)
    }

    /// The variables that are past the budget. A use may seem to see definitions that cannot reach it,
    /// through a merge in `ENTRY`.
    pub fn pooled(&self) -> &[Var] {
        &self.pooled
    }
    /// The nodes of the code in layout order, and then the merges and initial values.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = Node> + ExactSizeIterator + use<> {
        self.nodes.keys()
    }

    pub fn table<V: Clone>(&self, value: V) -> Table<Node, V> {
        Table::new(self.nodes.len(), value)
    }

    #[inline]
    pub fn site(&self, node: Node) -> Site {
        self.nodes[node].site
    }

    #[inline]
    pub fn block(&self, node: Node) -> Block {
        self.nodes[node].block
    }

    /// The register variable that the node gives a value.
    #[inline]
    pub fn defines(&self, node: Node) -> Option<Var> {
        self.nodes[node].defines.expand()
    }

    /// What the node reads: a definition for each register operand, from left to right. A parameter
    /// has its `Arg` nodes and a merge its definitions, both in the order of the predecessors.
    #[inline]
    pub fn inputs(&self, node: Node) -> &[Node] {
        let NodeData { first_input, input_count, .. } = self.nodes[node];
        &self.inputs[first_input as usize..(first_input + input_count) as usize]
    }

    /// The variables that may be read before they are assigned, parameters included.
    pub fn live_on_entry(&self) -> impl Iterator<Item = Var> {
        self.nodes.values().filter(|data| data.site == Site::Initial).filter_map(|data| data.defines.expand())
    }

    /// The variables whose first value matters, other than parameters and globals.
    pub fn inputs_of(&self, func: &Function) -> Vec<Input> {
        let mut assigned = func.var_set();
        for block in func.all_blocks() {
            func.each_block_dest(block, |dest| assigned.extend([func[dest].origin]));
        }
        let addressed = func.vars().filter(|&var| func[var].storage == Storage::Addressed);
        let mut vars: Vec<Var> =
            self.live_on_entry().chain(addressed).filter(|var| !func.params().contains(var)).collect();
        vars.sort_unstable();
        vars.into_iter()
            .map(|var| Input { var, is_required: func.is_register(var) && !assigned.contains(var) })
            .collect()
    }

    /// Adds a node whose inputs are the last `input_count` ones.
    #[inline]
    fn add(&mut self, site: Site, block: Block, defines: Option<Var>, input_count: usize) -> Node {
        let first_input = (self.inputs.len() - input_count) as u32;
        self.nodes.push(NodeData {
            site,
            block,
            defines: defines.into(),
            earlier_def: None.into(),
            first_input,
            input_count: input_count as u32,
        })
    }
}

/// A use that no definition in its own block precedes.
#[derive(Clone, Copy)]
struct Exposed {
    var: Var,
    block: Block,
    input: u32,
}

/// The first phase: one walk that settles everything within a block.
struct Scan<'a> {
    func: &'a Function,
    only: Option<&'a Set<Var>>,
    graph: DefUse,
    last_def: Table<Var, PackedOption<Node>>,
    exposed: Vec<Exposed>,
    block_start: Node,
    first_input: usize,
}

impl Scan<'_> {
    #[inline(always)]
    fn is_followed(&self, var: Var) -> bool {
        self.only.map_or_else(|| self.func.is_register(var), |only| only.contains(var))
    }

    #[inline(always)]
    fn block(&mut self, block: Block) {
        let func = self.func;
        self.block_start = self.graph.nodes.next_key();
        for (index, &param) in func.block_params(block).iter().enumerate() {
            self.node(Site::Param(index as u32), block, Some(param));
        }
        for (id, stmt) in func.inst_ids(block).zip(func.stmts(block)) {
            func.each_operand(
                &stmt.inst,
                #[inline(always)]
                |operand| self.read(operand, block),
            );
            self.node(Site::Stmt(id), block, stmt.inst.dest());
        }
        if block == Block::EXIT {
            for &output in func.outputs() {
                self.read(output.into(), block);
            }
            return self.node(Site::Outputs, block, None);
        }
        let result = func.terminator(block).dest();
        let before_call = result.map(|result| self.last_def[result]);
        func.each_terminator_operand(
            block,
            #[inline(always)]
            |operand| self.read(operand, block),
        );
        self.node(Site::Terminator, block, result);
        for (slot, &edge) in func.succs(block).iter().enumerate() {
            // The unwind edge does not see the call's result.
            let hidden = result.zip(before_call).filter(|_| slot > 0);
            let hidden =
                hidden.map(|(result, old)| (result, std::mem::replace(&mut self.last_def[result], old)));
            for (index, &arg) in func.args(edge).iter().enumerate() {
                self.read(arg, block);
                self.node(Site::Arg(edge, index as u32), block, None);
            }
            if let Some((result, call)) = hidden {
                self.last_def[result] = call;
            }
        }
    }

    /// Its inputs are what has been [read](Self::read) since the last one.
    #[inline(always)]
    fn node(&mut self, site: Site, block: Block, dest: Option<Var>) {
        let first_input = std::mem::replace(&mut self.first_input, self.graph.inputs.len());
        let dest = dest.filter(|&dest| self.is_followed(dest));
        if self.only.is_some() && dest.is_none() && self.graph.inputs.len() == first_input {
            return;
        }
        let node = self.graph.add(site, block, dest, self.graph.inputs.len() - first_input);
        if let Some(dest) = dest {
            self.graph.nodes[node].earlier_def = std::mem::replace(&mut self.last_def[dest], node.into());
        }
    }

    #[inline(always)]
    fn read(&mut self, operand: Operand, block: Block) {
        let Some(var) = operand.var() else { return };
        match self.last_def[var].expand() {
            Some(def) if def >= self.block_start => self.graph.inputs.push(def),
            _ if !self.is_followed(var) => {}
            earlier => {
                self.exposed.push(Exposed { var, block, input: self.graph.inputs.len() as u32 });
                // The second phase replaces this.
                self.graph.inputs.push(earlier.unwrap_or(self.block_start));
            }
        }
    }

    fn link_params(&mut self) {
        let (func, graph) = (self.func, &mut self.graph);
        if func.all_blocks().all(|block| func.block_params(block).is_empty()) {
            return;
        }
        let mut first_arg = func.edge_table(0);
        for (node, data) in &graph.nodes {
            if let Site::Arg(edge, 0) = data.site {
                first_arg[edge] = node.as_u32();
            }
        }
        for data in graph.nodes.values_mut() {
            if let Site::Param(index) = data.site {
                let preds = func.preds(data.block);
                (data.first_input, data.input_count) = (graph.inputs.len() as u32, preds.len() as u32);
                graph.inputs.extend(preds.iter().map(|&edge| Node::from_u32(first_arg[edge] + index)));
            }
        }
    }
}
