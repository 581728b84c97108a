//! Drops passes, names and lines for as long as a case still fails in the same way.

use crate::case::Case;

pub(crate) fn shrink(mut case: Case, still_fails: impl Fn(&Case) -> bool) -> Case {
    loop {
        let mut dropped = drop_runs(&mut case, |case| &mut case.rounds, &[1], &still_fails);
        for round in 0..case.rounds.len() {
            dropped += drop_runs(&mut case, |case| &mut case.rounds[round], &[8, 1], &still_fails);
        }
        dropped += drop_runs(&mut case, |case| &mut case.template.renamings, &[1], &still_fails);
        dropped += drop_runs(&mut case, |case| &mut case.template.lines, &[16, 8, 5, 3, 2, 1], &still_fails);
        if dropped == 0 {
            return case;
        }
    }
}

/// Tries the case without each run of `list` that has one of the `widths`. Returns how many went.
fn drop_runs<T>(
    case: &mut Case,
    list: impl Fn(&mut Case) -> &mut Vec<T>,
    widths: &[usize],
    still_fails: impl Fn(&Case) -> bool,
) -> usize {
    let mut dropped = 0;
    for width in widths {
        for start in (0..list(case).len()).rev() {
            let mut smaller = case.clone();
            let items = list(&mut smaller);
            items.drain(start..items.len().min(start + width));
            if still_fails(&smaller) {
                *case = smaller;
                dropped += 1;
            }
        }
    }
    dropped
}
