//! Def-use and use-def chains, as in textbooks: for every variable, in or out of SSA.
//!
//! All chains together can be quadratic, so they are kept as one shared bit set for each point
//! where definitions meet, and listed on demand. Unreachable code has none.

use cfgopt_ir::{Analysis, DependsOn, EntityRef, Function, Site};

use super::accesses::{Accesses, Links};
use crate::{Access, AccessKind, BitSet, Components, Location, Node, Place};

#[derive(Debug)]
pub struct Chains {
    pub(super) accesses: Accesses,
    definitions: Closure,
    uses: Closure,
}

impl Analysis for Chains {
    const DEPENDS_ON: DependsOn = DependsOn::Code;

    fn compute(func: &Function) -> Self {
        Self::new(func, Links::ReadsToWrites)
    }
}

impl Chains {
    pub(super) fn new(func: &Function, links: Links) -> Self {
        let accesses = Accesses::new(func, links);
        let graph = &accesses.graph;
        let is_read = |node| accesses.of_node[node].is_some_and(|access| access.kind == AccessKind::Read);
        let inputs: Vec<Vec<Node>> = graph.nodes().map(|node| graph.inputs(node).to_vec()).collect();
        let mut readers = vec![Vec::new(); inputs.len()];
        for node in graph.nodes().filter(|&node| graph.site(node) == Site::Merge || is_read(node)) {
            for input in graph.inputs(node) {
                readers[input.index()].push(node);
            }
        }
        let (definitions, uses) = (Closure::new(&accesses, inputs), Closure::new(&accesses, readers));
        Self { accesses, definitions, uses }
    }
    /// For each variable that `place` reads, the definitions that it may see.
    pub fn definitions(&self, place: Place) -> impl Iterator<Item = Access> {
        self.of_variables(place, AccessKind::Read).flat_map(|node| self.writes_before(node))
    }

    /// The reads that may see what `place` assigns.
    pub fn uses(&self, place: Place) -> impl Iterator<Item = Access> {
        self.of_variables(place, AccessKind::Write).flat_map(|node| self.uses.from(&self.accesses, node))
    }

    pub(super) fn writes_before(&self, node: Node) -> Vec<Access> {
        self.definitions.from(&self.accesses, node)
    }

    fn of_variables(&self, place: Place, kind: AccessKind) -> impl Iterator<Item = Node> {
        let is_wanted = move |access: &Access| access.kind == kind && access.location != Location::Memory;
        self.accesses.at(place).filter(move |(_, access)| is_wanted(access)).map(|(node, _)| node)
    }
}

/// The accesses that each node leads to, directly or through merges.
#[derive(Debug)]
struct Closure {
    next: Vec<Vec<Node>>,
    /// The accesses in bit order, which keeps those of one location together.
    members: Vec<Node>,
    /// By node: an access's own bit, or all the bits behind a merge.
    behind: Vec<Behind>,
}

#[derive(Clone, Debug)]
enum Behind {
    Nothing,
    Access(usize),
    Merge(BitSet),
}

impl Closure {
    fn new(accesses: &Accesses, next: Vec<Vec<Node>>) -> Self {
        let graph = &accesses.graph;
        let mut members: Vec<Node> = graph.nodes().filter(|&node| accesses.of_node[node].is_some()).collect();
        members.sort_by_key(|&node| accesses.of_node[node].map(|access| access.location));
        let mut behind = vec![Behind::Nothing; next.len()];
        for (bit, node) in members.iter().enumerate() {
            behind[node.index()] = Behind::Access(bit);
        }
        let mut closure = Self { next, members, behind };

        let is_merge = |index| graph.site(Node::new(index)) == Site::Merge;
        let through_merges = |index: usize| {
            closure.next[index].iter().map(|node| node.index()).filter(move |_| is_merge(index))
        };
        let cycles = Components::of(closure.next.len(), through_merges);
        for cycle in cycles.iter().filter(|cycle| is_merge(cycle[0])) {
            let bits = closure.gather(cycle.iter().flat_map(|&merge| &closure.next[merge]));
            for &merge in cycle {
                closure.behind[merge] = Behind::Merge(bits.clone());
            }
        }
        closure
    }

    fn gather<'a>(&self, nodes: impl Iterator<Item = &'a Node>) -> BitSet {
        let mut bits = BitSet::default();
        for node in nodes {
            match &self.behind[node.index()] {
                Behind::Nothing => {}
                Behind::Access(bit) => bits.insert(*bit),
                Behind::Merge(more) => _ = bits.union_with(more),
            }
        }
        bits
    }

    fn from(&self, accesses: &Accesses, node: Node) -> Vec<Access> {
        let bits = self.gather(self.next[node.index()].iter());
        bits.iter().filter_map(|bit| accesses.of_node[self.members[bit]]).collect()
    }
}
