//! Spreads per-function work over threads, where that pays.

use std::cmp::Reverse;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

/// A browser gives none, and need not download the code for them.
const HAS_THREADS: bool = !cfg!(target_family = "wasm");
/// Starting the threads takes as long as reading about this many statements.
const WORTH_THREADS: usize = 4000;
/// Threads finish together to within one batch.
const BATCHES_PER_THREAD: usize = 128;

/// Neighbouring items, which one thread takes together.
struct Batch<T> {
    statements: usize,
    items: Vec<T>,
}

/// Maps `items`, keeping their order. `size` is roughly how many statements one holds. The largest start
/// first, so that none is left running alone. Little work stays on the calling thread, so that a small file
/// never starts a pool.
pub fn map_by_size<T: Send, R: Send>(
    items: Vec<T>,
    size: impl Fn(&T) -> usize,
    map: impl Fn(T) -> R + Sync + Send,
) -> Vec<R> {
    let total: usize = items.iter().map(&size).sum();
    if !HAS_THREADS || items.len() < 2 || total < WORTH_THREADS {
        return items.into_iter().map(map).collect();
    }
    let (count, enough) = (items.len(), total / (BATCHES_PER_THREAD * rayon::current_num_threads()));
    let mut batches: Vec<Batch<T>> = Vec::new();
    for item in items {
        let statements = size(&item);
        match batches.last_mut() {
            Some(last) if last.statements + statements <= enough => {
                last.statements += statements;
                last.items.push(item);
            }
            _ => batches.push(Batch { statements, items: vec![item] }),
        }
    }
    // Results go straight to their places, since they may be many and large.
    let mut results: Vec<Option<R>> = std::iter::repeat_with(|| None).take(count).collect();
    let mut rest = &mut results[..];
    let with_places =
        |batch: Batch<T>| (rest.split_off_mut(..batch.items.len()).expect("each has one"), batch);
    let mut batches: Vec<_> = batches.into_iter().map(with_places).collect();
    batches.sort_by_key(|(_, batch)| Reverse(batch.statements));
    batches.into_iter().par_bridge().for_each(|(places, batch)| {
        for (place, item) in places.iter_mut().zip(batch.items) {
            *place = Some(map(item));
        }
    });
    results.into_iter().map(|result| result.expect("every batch has run")).collect()
}

/// The same for items of unknown sizes, which hold about so many `statements` in all.
pub fn map_in_parallel<T: Send, R: Send>(
    items: Vec<T>,
    statements: usize,
    map: impl Fn(T) -> R + Sync + Send,
) -> Vec<R> {
    let average = statements / items.len().max(1);
    map_by_size(items, |_| average, map)
}

/// Like [`map_by_size`], but the first `None` stops all the other work.
pub fn try_map_by_size<T: Send, R: Send>(
    items: Vec<T>,
    size: impl Fn(&T) -> usize,
    map: impl Fn(T) -> Option<R> + Sync + Send,
) -> Option<Vec<R>> {
    let has_failed = AtomicBool::new(false);
    let results = map_by_size(items, size, |item| {
        let result = if has_failed.load(Relaxed) { None } else { map(item) };
        if result.is_none() {
            has_failed.store(true, Relaxed);
        }
        result
    });
    results.into_iter().collect()
}

#[cfg(test)]
#[test]
fn results_keep_their_order_whatever_the_sizes() {
    let sizes: Vec<usize> = (0..5000).map(|index| if index % 97 == 0 { index } else { index % 3 }).collect();
    assert_eq!(map_by_size(sizes.clone(), |&size| size, |size| size), sizes);
}
