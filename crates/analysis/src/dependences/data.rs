//! Data dependences between statements, listed on demand. Those that follow from others on the
//! same location are left out: a statement depends only on the last writes and the reads since.

use cfgopt_ir::{Analysis, DependsOn, Function};
use rustc_hash::FxHashSet;

use super::accesses::{Accesses, Links};
use crate::{Access, AccessKind, Chains, Node, Place};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DependenceKind {
    /// A read after a write.
    Flow,
    /// A write after a read.
    Anti,
    /// A write after a write.
    Output,
}

#[derive(Debug)]
pub struct DataDeps {
    chains: Chains,
    sequence: Accesses,
}

impl Analysis for DataDeps {
    const DEPENDS_ON: DependsOn = DependsOn::Code;

    fn compute(func: &Function) -> Self {
        Self { chains: Chains::new(func, Links::AllToWrites), sequence: Accesses::new(func, Links::AllToAll) }
    }
}

impl DataDeps {
    /// The accesses that must come before those of `place`. Values from the caller are not among them.
    pub fn of(&self, place: Place, kind: DependenceKind) -> impl Iterator<Item = Access> {
        let (accesses, own) = match kind {
            DependenceKind::Flow => (&self.chains.accesses, AccessKind::Read),
            DependenceKind::Anti => (&self.sequence, AccessKind::Write),
            DependenceKind::Output => (&self.chains.accesses, AccessKind::Write),
        };
        let earlier = move |(node, _)| {
            // A statement reads before it writes, which orders it after nothing.
            let (found, left_out) = match kind {
                DependenceKind::Anti => (self.reads_before(node), place),
                _ => (self.chains.writes_before(node), Place::ENTRY),
            };
            found.into_iter().filter(move |access| access.place != left_out)
        };
        accesses.at(place).filter(move |(_, access)| access.kind == own).flat_map(earlier)
    }

    fn reads_before(&self, write: Node) -> Vec<Access> {
        let Accesses { graph, of_node, .. } = &self.sequence;
        let (mut pending, mut seen) = (graph.inputs(write).to_vec(), FxHashSet::default());
        let mut reads = Vec::new();
        while let Some(node) = pending.pop() {
            if of_node[node].is_none_or(|access| access.kind == AccessKind::Read) && seen.insert(node) {
                pending.extend(graph.inputs(node));
                reads.extend(of_node[node]);
            }
        }
        reads
    }
}
