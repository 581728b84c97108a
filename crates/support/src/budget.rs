//! Limits on work, which only very large functions reach.

/// `usual`, or `tiny` with the feature `tiny-budgets`, so that small random programs get past the limit too.
pub const fn budget(usual: usize, tiny: usize) -> usize {
    if cfg!(feature = "tiny-budgets") { tiny } else { usual }
}
