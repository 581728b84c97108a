//! The reads and writes of each statement, linked to the accesses just before them.
//!
//! They are restated as copies in a stand-in function, where every variable and memory itself is a
//! register, so that [`DefUse`] does the linking. Linear in the merges that it finds.

use cfgopt_ir::{Block, Edge, Function, Inst, Operand, Pos, Raw, Site, Stmt, Table, Terminator, Type, Var};
use cfgopt_support::budget;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{DefUse, Dominators, Node, textual_var};

const MAX_WAYS_IN: usize = budget(8, 2);

/// A statement, phi or terminator. `ENTRY` stands for what the caller gives, and `EXIT` for what
/// is observed at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub block: Block,
    pub site: Site,
}

impl Place {
    pub const ENTRY: Self = Self { block: Block::ENTRY, site: Site::Initial };
    pub const EXIT: Self = Self { block: Block::EXIT, site: Site::Outputs };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Location {
    Var(Var),
    /// Everything that a pointer or a callee can reach, taken as one.
    Memory,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Read,
    Write,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub place: Place,
    pub location: Location,
    pub kind: AccessKind,
}

/// Which accesses are linked to which earlier ones.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Links {
    ReadsToWrites,
    AllToWrites,
    AllToAll,
}

#[derive(Debug)]
pub(super) struct Accesses {
    pub(super) graph: DefUse,
    /// `None` for a merge, and for a node that has no bearing on any access.
    pub(super) of_node: Table<Node, Option<Access>>,
    pub(super) at_place: FxHashMap<Place, SmallVec<[Node; 4]>>,
}

impl Accesses {
    pub(super) fn new(func: &Function, links: Links) -> Self {
        let mut model = func.clone();
        let by_block = list(func, &mut model);
        let stand_ins: Table<Var, Var> = func.vars().map(|_| model.new_temp(Type::INT)).collect();
        let (memory, unread) = (model.new_temp(Type::INT), model.new_temp(Type::INT));
        let stand_in = |location| if let Location::Var(var) = location { stand_ins[var] } else { memory };
        let mut locations = model.var_table(None);
        let mut of_inst = Vec::new();
        for block in model.all_blocks().collect::<Vec<_>>() {
            let copy = |access: &Access| {
                let var = stand_in(access.location);
                locations[var] = Some(access.location);
                let (dest, src) = match (access.kind, links) {
                    (AccessKind::Write, Links::ReadsToWrites) => (var, Operand::ZERO),
                    (AccessKind::Write, _) | (_, Links::AllToAll) => (var, var.into()),
                    (AccessKind::Read, _) => (unread, var.into()),
                };
                let inst = Inst::Copy { dest, src };
                Stmt { inst, pos: Pos::NONE }
            };
            model.set_stmts(block, &by_block[block].iter().map(copy).collect::<Vec<_>>());
            of_inst.extend(by_block[block].iter().copied());
        }

        narrow_joins(&mut model);
        let graph = DefUse::exact(&model);
        let mut of_inst = of_inst.into_iter();
        let access_of = |node| match graph.site(node) {
            Site::Stmt(_) => of_inst.next(),
            Site::Initial => Some(Access {
                place: Place::ENTRY,
                location: locations[graph.defines(node)?]?,
                kind: AccessKind::Write,
            }),
            _ => None,
        };
        let of_node: Table<Node, _> = graph.nodes().map(access_of).collect();
        let mut at_place = FxHashMap::<_, SmallVec<_>>::default();
        for (node, access) in of_node.iter().filter_map(|(node, access)| Some((node, (*access)?))) {
            at_place.entry(access.place).or_default().push(node);
        }
        Self { graph, of_node, at_place }
    }

    pub(super) fn at(&self, place: Place) -> impl Iterator<Item = (Node, Access)> {
        let nodes = self.at_place.get(&place).into_iter().flatten();
        nodes.filter_map(|&node| Some((node, self.of_node[node]?)))
    }
}

/// Makes a tree of each wide join. Otherwise every variable that merges there has an input for every way in.
fn narrow_joins(model: &mut Function) {
    let dominators = model.analysis::<Dominators>();
    let is_wide = |&block: &Block| model.preds(block).len() > MAX_WAYS_IN;
    for join in model.all_blocks().filter(is_wide).collect::<Vec<_>>() {
        model.retain_params(join, |_, _| false);
        let mut edges = model.preds(join).to_vec();
        // Neighbours in this order mostly bring the same definitions.
        edges.sort_by_key(|&edge| dominators.rank(model.source(edge)));
        while edges.len() > MAX_WAYS_IN {
            edges = edges.chunks(MAX_WAYS_IN).map(|group| join_early(model, group)).collect();
        }
    }
}

/// Leads edges that have one target through a new block, and returns its edge.
fn join_early(model: &mut Function, edges: &[Edge]) -> Edge {
    let blocks: Vec<Block> = edges.iter().map(|&edge| Raw(model).interpose(edge)).collect();
    for &other in &blocks[1..] {
        model.jump(other, blocks[0], &[]);
    }
    model.succs(blocks[0])[0]
}

/// The accesses of the reachable code, by the block of `model` in which they happen. What happens
/// on an edge gets a block of its own there.
fn list(func: &Function, model: &mut Function) -> Table<Block, Vec<Access>> {
    let dominators = func.analysis::<Dominators>();
    let is_indirect = |inst: Inst| {
        matches!(inst, Inst::Load { .. } | Inst::Store { .. } | Inst::Call(_) | Inst::Builtin { .. })
    };
    let uses_memory = func.all_stmts().any(|stmt| is_indirect(stmt.inst))
        || func.blocks().any(|block| matches!(func.terminator(block), Terminator::Invoke(_)));
    let mut lister = Lister { func, uses_memory, accesses: Vec::new(), place: Place::ENTRY, first: 0 };
    let mut by_block = func.block_table(Vec::new());
    let reachable = || func.all_blocks().filter(|&block| dominators.is_reachable(block));
    for block in reachable() {
        lister.block(block);
        by_block[block] = std::mem::take(&mut lister.accesses);
    }
    for &edge in reachable().flat_map(|block| func.succs(block)) {
        let (source, target) = (func.source(edge), func.target(edge));
        if let Some(result) = func.assigned_on(edge) {
            lister.start(Place { block: source, site: Site::Terminator });
            lister.variable(result, AccessKind::Write);
        }
        for (&arg, index) in func.args(edge).iter().zip(0..) {
            lister.start(Place { block: target, site: Site::Param(index) });
            lister.read(arg);
        }
        if !lister.accesses.is_empty() {
            let middle = Raw(model).interpose(edge);
            by_block.grow(model.block_capacity(), Vec::new());
            by_block[middle] = std::mem::take(&mut lister.accesses);
        }
    }
    by_block
}

struct Lister<'a> {
    func: &'a Function,
    /// If not, globals and addressed variables are like any others.
    uses_memory: bool,
    accesses: Vec<Access>,
    place: Place,
    /// The index of the first access at `place`.
    first: usize,
}

impl Lister<'_> {
    fn block(&mut self, block: Block) {
        let func = self.func;
        for (&param, index) in func.block_params(block).iter().zip(0..) {
            self.start(Place { block, site: Site::Param(index) });
            self.variable(param, AccessKind::Write);
        }
        for id in func.inst_ids(block) {
            self.start(Place { block, site: Site::Stmt(id) });
            self.inst(func[id].inst);
        }
        if block == Block::EXIT {
            self.start(Place::EXIT);
            for &output in func.outputs() {
                self.read(output.into());
            }
            return;
        }
        self.start(Place { block, site: Site::Terminator });
        match func.terminator(block) {
            Terminator::Invoke(call) => self.inst(Inst::Call(cfgopt_ir::Call { dest: None.into(), ..call })),
            _ => func.each_terminator_operand(block, |operand| self.read(operand)),
        }
    }

    fn inst(&mut self, inst: Inst) {
        let func = self.func;
        func.each_operand(&inst, |operand| self.read(operand));
        match inst {
            Inst::LoadVar { cell, .. } => self.read(cell.into()),
            Inst::StoreVar { cell, .. } => self.variable(cell, AccessKind::Write),
            Inst::Load { .. } if !inst.has_effect() => self.add(Location::Memory, AccessKind::Read),
            Inst::Store { .. } | Inst::Free { .. } => self.add(Location::Memory, AccessKind::Write),
            _ if inst.may_write_memory() => {
                self.add(Location::Memory, AccessKind::Read);
                self.add(Location::Memory, AccessKind::Write);
            }
            _ => {}
        }
        if let Some(dest) = inst.dest() {
            self.variable(dest, AccessKind::Write);
        }
    }

    fn start(&mut self, place: Place) {
        (self.place, self.first) = (place, self.accesses.len());
    }

    fn read(&mut self, operand: Operand) {
        if let Some(var) = operand.var() {
            self.variable(var, AccessKind::Read);
        }
    }

    fn variable(&mut self, var: Var, kind: AccessKind) {
        self.add(Location::Var(textual_var(self.func, var)), kind);
        if self.uses_memory && !self.func.is_register(var) {
            self.add(Location::Memory, kind);
        }
    }

    fn add(&mut self, location: Location, kind: AccessKind) {
        // Only recent ones are compared, so that a call with thousands of arguments stays linear.
        let access = Access { place: self.place, location, kind };
        if !self.accesses[self.first..].iter().rev().take(16).any(|&earlier| earlier == access) {
            self.accesses.push(access);
        }
    }
}
