//! Spreads per-function work over threads, where that pays.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

/// Starting the threads takes as long as reading about this many statements.
const WORTH_THREADS: usize = 4000;

/// Maps `items`, keeping their order. `statements` is roughly how much code they hold in all;
/// little work stays on the calling thread, so that a small file never starts a pool.
pub fn map_in_parallel<T: Send, R: Send>(
    items: Vec<T>,
    statements: usize,
    map: impl Fn(T) -> R + Sync + Send,
) -> Vec<R> {
    if items.len() < 2 || statements < WORTH_THREADS {
        return items.into_iter().map(map).collect();
    }
    // Functions differ in size by orders of magnitude, so idle threads must find short runs to steal.
    let run = (items.len() / (64 * rayon::current_num_threads())).max(1);
    items.into_par_iter().with_max_len(run).map(map).collect()
}

/// The same, but the first `None` stops all the other work.
pub fn try_map_in_parallel<T: Send, R: Send>(
    items: Vec<T>,
    statements: usize,
    map: impl Fn(T) -> Option<R> + Sync + Send,
) -> Option<Vec<R>> {
    let has_failed = AtomicBool::new(false);
    let results = map_in_parallel(items, statements, |item| {
        let result = if has_failed.load(Relaxed) { None } else { map(item) };
        has_failed.fetch_or(result.is_none(), Relaxed);
        result
    });
    results.into_iter().collect()
}
