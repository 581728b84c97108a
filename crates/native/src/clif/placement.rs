//! Where in a cache line a function should start. Cranelift aligns no loop, and a short one that straddles
//! two lines can take twice as long.

use std::ops::Range;

pub(super) const LINE: u32 = 64;
/// It is enough for the constants that follow a function.
pub(super) const STEP: u32 = 16;
/// To a longer loop one line more means little.
const MAX_LOOP_BYTES: usize = 256;
const MAX_DEPTH: usize = 8;

/// `None` if all places are alike. `edges` has the starts of the blocks at both ends, and `starts` is sorted.
pub(super) fn start_in_line(starts: &[u32], edges: &[(u32, u32)], size: u32) -> Option<u32> {
    let end_of =
        |block: u32| starts.get(starts.partition_point(|&start| start <= block)).copied().unwrap_or(size);
    let mut loops: Vec<Range<u32>> =
        edges.iter().filter(|(from, to)| to <= from).map(|&(from, to)| to..end_of(from)).collect();
    loops.sort_unstable_by_key(|bytes| bytes.start);
    let mut ends: Vec<u32> = loops.iter().map(|bytes| bytes.end).collect();
    ends.sort_unstable();
    let depth_at = |offset: u32| {
        loops.partition_point(|bytes| bytes.start <= offset) - ends.partition_point(|&end| end <= offset)
    };
    let cost = |start: u32| -> usize {
        let short = loops.iter().filter(|bytes| (1..=MAX_LOOP_BYTES).contains(&bytes.len()));
        let cost_of = |bytes: &Range<u32>| {
            let crossings = (start + bytes.end - 1) / LINE - (start + bytes.start) / LINE;
            (crossings as usize * MAX_LOOP_BYTES / bytes.len()) << (3 * depth_at(bytes.start).min(MAX_DEPTH))
        };
        short.map(cost_of).sum()
    };
    let costs: Vec<(usize, u32)> =
        (0..LINE).step_by(STEP as usize).map(|start| (cost(start), start)).collect();
    let (&(least, start), &(greatest, _)) = costs.iter().min().zip(costs.iter().max())?;
    (least < greatest).then_some(start)
}

#[cfg(test)]
mod tests {
    use super::start_in_line;

    #[test]
    fn the_inner_loop_is_kept_within_a_line() {
        assert_eq!(start_in_line(&[0, 40], &[(0, 40)], 100), None);
        assert_eq!(start_in_line(&[0, 40, 80], &[(0, 40), (40, 40), (40, 80)], 100), Some(32));
        // The loop at 10 would rather stay where it is, but that at 100 is inside another.
        let edges = [(10, 10), (100, 100), (144, 60)];
        assert_eq!(start_in_line(&[0, 10, 60, 100, 144, 400], &edges, 410), Some(32));
    }
}
