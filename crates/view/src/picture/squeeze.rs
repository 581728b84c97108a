//! Narrows a layered drawing to nearly the least width that its order allows.
//!
//! The layout's own spacing favours straight lines at any price, and makes a function of a hundred
//! blocks three times as wide as it need be.

const SWEEPS: usize = 60;
/// Room to spare, which lets parents stand over their children.
const SLACK: f64 = 160.0;

/// Things that move sideways as a whole: nodes, and the straight stretches of edges.
#[derive(Default)]
pub(super) struct Squeeze {
    pub(super) xs: Vec<f64>,
    slots: Vec<Slot>,
    /// What each is joined to, and how much it matters that the join is vertical.
    ties: Vec<Vec<(usize, f64)>>,
}

/// The room that something needs in one layer.
struct Slot {
    layer: i64,
    item: usize,
    half_width: f64,
}

impl Squeeze {
    pub(super) fn add(&mut self, x: f64) -> usize {
        self.xs.push(x);
        self.ties.push(Vec::new());
        self.xs.len() - 1
    }

    pub(super) fn occupy(&mut self, item: usize, y: f64, half_width: f64) {
        self.slots.push(Slot { layer: y.round() as i64, item, half_width });
    }

    pub(super) fn tie(&mut self, a: usize, b: usize, weight: f64) {
        self.ties[a].push((b, weight));
        self.ties[b].push((a, weight));
    }

    /// Moves everything to between 0 and the width that is returned.
    pub(super) fn run(&mut self) -> f64 {
        let Self { xs, slots, ties } = self;
        slots.sort_by(|a, b| a.layer.cmp(&b.layer).then(xs[a.item].total_cmp(&xs[b.item])));
        let mut halves = vec![0.0_f64; xs.len()];
        for slot in &*slots {
            halves[slot.item] = halves[slot.item].max(slot.half_width);
        }
        let (mut lefts, mut rights) = (vec![Vec::new(); xs.len()], vec![Vec::new(); xs.len()]);
        for [left, right] in slots.array_windows().filter(|[left, right]| left.layer == right.layer) {
            lefts[right.item].push((left.item, left.half_width + right.half_width));
            rights[left.item].push((right.item, left.half_width + right.half_width));
        }
        let mut order: Vec<usize> = (0..xs.len()).collect();
        order.sort_by(|&a, &b| xs[a].total_cmp(&xs[b]));

        // Packed to the left and packed to the right are both valid, and so is their mean.
        let least = |xs: &[f64], item: usize| {
            lefts[item].iter().map(|&(left, gap)| xs[left] + gap).fold(halves[item], f64::max)
        };
        for &item in &order {
            xs[item] = least(xs, item);
        }
        let right_end = |xs: &[f64]| xs.iter().zip(&halves).map(|(x, half)| x + half).fold(0.0, f64::max);
        let width = right_end(xs) + SLACK;
        let most = |xs: &[f64], item: usize| {
            rights[item].iter().map(|&(right, gap)| xs[right] - gap).fold(width - halves[item], f64::min)
        };
        let packed_left = xs.clone();
        for &item in order.iter().rev() {
            xs[item] = most(xs, item);
        }
        for (x, left) in xs.iter_mut().zip(packed_left) {
            *x = (*x + left) / 2.0;
        }

        for sweep in 0..SWEEPS {
            order.reverse();
            for &item in order.iter().filter(|&&item| !ties[item].is_empty()) {
                // Means settle the whole; in the last sweeps near neighbours count most, which straightens.
                let (mut sum, mut total) = (0.0, 0.0);
                for &(other, mut weight) in &ties[item] {
                    if sweep >= SWEEPS / 2 {
                        weight /= (xs[other] - xs[item]).abs().max(0.5);
                    }
                    sum += xs[other] * weight;
                    total += weight;
                }
                xs[item] = (sum / total).min(most(xs, item)).max(least(xs, item));
            }
        }
        let left_end = xs.iter().zip(&halves).map(|(x, half)| x - half).fold(width, f64::min);
        for x in xs.iter_mut() {
            *x -= left_end;
        }
        right_end(xs)
    }
}
