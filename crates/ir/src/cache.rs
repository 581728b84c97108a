//! Analysis results that a function keeps until an edit outdates them.

use std::any::{Any, TypeId};
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use crate::Function;

/// Which edits outdate an analysis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DependsOn {
    /// Only changes to blocks and edges.
    Graph,
    /// Any change.
    Code,
}

/// Something computed from one function. Ask for it with [`Function::analysis`].
pub trait Analysis: Any + Send + Sync {
    const DEPENDS_ON: DependsOn;

    fn compute(func: &Function) -> Self;
}

/// Counts a function's edits. Every method that changes the function advances it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Revision {
    pub(crate) graph: u64,
    pub(crate) code: u64,
    /// How many of those edits have left each statement as it was, or removed it.
    sparing: u64,
}

impl Revision {
    fn of(self, dependency: DependsOn) -> u64 {
        match dependency {
            DependsOn::Graph => self.graph,
            DependsOn::Code => self.code,
        }
    }
}

#[derive(Default)]
pub(crate) struct Cache(Mutex<Vec<Entry>>);

struct Entry {
    kind: TypeId,
    revision: u64,
    result: Arc<dyn Any + Send + Sync>,
}

impl Clone for Cache {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl fmt::Debug for Cache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Cache")
    }
}

impl Function {
    /// The analysis of the function as it is now, computed only if an edit has outdated it.
    ///
    /// The result is a snapshot: it may be held across edits, and goes on describing the past.
    pub fn analysis<A: Analysis>(&self) -> Arc<A> {
        let revision = self.revision.of(A::DEPENDS_ON);
        let entries = || self.cache.0.lock().unwrap_or_else(PoisonError::into_inner);
        {
            let mut entries = entries();
            if let Some(index) = entries.iter().position(|entry| entry.kind == TypeId::of::<A>()) {
                if entries[index].revision == revision {
                    return Arc::clone(&entries[index].result).downcast().expect("found by its type");
                }
                entries.swap_remove(index);
            }
        }
        // The lock is free here, because one analysis may ask for another.
        let result = Arc::new(A::compute(self));
        entries().push(Entry { kind: TypeId::of::<A>(), revision, result: result.clone() });
        result
    }

    /// Frees the cached analyses.
    pub fn forget_analyses(&self) {
        *self.cache.0.lock().unwrap_or_else(PoisonError::into_inner) = Vec::new();
    }

    /// A number that changes with every edit.
    pub fn revision(&self) -> u64 {
        self.revision.code
    }

    /// A number that changes whenever a statement or variable is added or altered.
    pub fn stmt_revision(&self) -> u64 {
        self.revision.code - self.revision.sparing
    }

    #[inline]
    pub(crate) fn touch_code(&mut self) {
        self.revision.code += 1;
    }

    /// For an edit that at most moves or removes statements.
    #[inline]
    pub(crate) fn touch_around_stmts(&mut self) {
        self.revision.code += 1;
        self.revision.sparing += 1;
    }

    #[inline]
    pub(crate) fn touch_graph(&mut self) {
        self.touch_around_stmts();
        self.revision.graph += 1;
    }
}
