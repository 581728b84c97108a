//! Work on many functions, on all threads.

use std::borrow::Borrow;

use cfgopt_support::map_by_size;

use crate::Function;

const CACHE_LINE_BYTES: usize = 64;

/// Keeps their order. It is for work that reads most of each function, which is first brought into the cache.
pub fn map_functions<F: Borrow<Function> + Send, R: Send>(
    functions: impl IntoIterator<Item = F>,
    map: impl Fn(F) -> R + Sync + Send,
) -> Vec<R> {
    let prefetch_and_map = |func: F| {
        func.borrow().prefetch();
        map(func)
    };
    map_by_size(functions.into_iter().collect(), |func| func.borrow().size(), prefetch_and_map)
}

impl Function {
    /// A walk of the graph waits for each cache miss in turn. Read from end to end, the arenas arrive
    /// many lines at once.
    pub fn prefetch(&self) {
        touch(self.blocks.values().as_slice(), |block| block.is_cold);
        touch(self.edges.values().as_slice(), |edge| edge.written);
        touch(&self.stmts, |stmt| stmt.pos.line);
        touch(self.vars.values().as_slice(), |var| var.origin);
    }
}

fn touch<T, Field>(items: &[T], read: impl Fn(&T) -> Field) {
    for item in items.iter().step_by((CACHE_LINE_BYTES / size_of::<T>()).max(1)) {
        std::hint::black_box(read(item));
    }
}
