//! Which cases of a switch share a jump table.

const MIN_TABLE_CASES: usize = 4;
pub(crate) const MAX_ENTRIES_PER_CASE: u64 = 8;
/// So few tests are made one after another.
pub(crate) const MAX_CHAIN: usize = 3;

/// Divides sorted cases, each with its target, into tables and single cases.
pub(crate) fn groups<T>(mut cases: &[(i64, T)]) -> Vec<&[(i64, T)]> {
    let is_dense = |cases: &[(i64, T)]| {
        cases[cases.len() - 1].0.abs_diff(cases[0].0) < MAX_ENTRIES_PER_CASE * cases.len() as u64
    };
    let mut groups = Vec::new();
    while !cases.is_empty() {
        let dense = match is_dense(cases) {
            true => cases.len(),
            false => (1..=cases.len()).take_while(|&len| is_dense(&cases[..len])).count(),
        };
        let (group, rest) = cases.split_at(if dense < MIN_TABLE_CASES { 1 } else { dense });
        groups.push(group);
        cases = rest;
    }
    groups
}
