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
    /// A layer, something in it, and the room that this needs on each side.
    slots: Vec<(i64, usize, f64)>,
    /// What each is joined to, and how much it matters that the join is vertical.
    ties: Vec<Vec<(usize, f64)>>,
}

impl Squeeze {
    pub(super) fn add(&mut self, x: f64) -> usize {
        self.xs.push(x);
        self.ties.push(Vec::new());
        self.xs.len() - 1
    }

    pub(super) fn occupy(&mut self, item: usize, y: f64, half_width: f64) {
        self.slots.push((y.round() as i64, item, half_width));
    }

    pub(super) fn tie(&mut self, a: usize, b: usize, weight: f64) {
        self.ties[a].push((b, weight));
        self.ties[b].push((a, weight));
    }

    /// Moves everything to between 0 and the width that is returned.
    pub(super) fn run(&mut self) -> f64 {
        let Self { xs, slots, ties } = self;
        slots.sort_by(|a, b| a.0.cmp(&b.0).then(xs[a.1].total_cmp(&xs[b.1])));
        let (mut lefts, mut rights, mut halves) =
            (vec![Vec::new(); xs.len()], vec![Vec::new(); xs.len()], vec![0.0; xs.len()]);
        slots.iter().for_each(|&(_, item, half)| halves[item] = f64::max(halves[item], half));
        for (&(_, left, a), &(_, right, b)) in
            slots.iter().zip(slots.iter().skip(1)).filter(|(a, b)| a.0 == b.0)
        {
            lefts[right].push((left, a + b));
            rights[left].push((right, a + b));
        }
        let mut order: Vec<usize> = (0..xs.len()).collect();
        order.sort_by(|&a, &b| xs[a].total_cmp(&xs[b]));

        // Packed to the left and packed to the right are both valid, and so is their mean.
        let least = |xs: &[f64], item: usize| {
            lefts[item].iter().map(|&(left, gap)| xs[left] + gap).fold(halves[item], f64::max)
        };
        order.iter().for_each(|&item| xs[item] = least(xs, item));
        let right_end = |xs: &[f64]| xs.iter().zip(&halves).map(|(x, half)| x + half).fold(0.0, f64::max);
        let width = right_end(xs) + SLACK;
        let most = |xs: &[f64], item: usize| {
            rights[item].iter().map(|&(right, gap)| xs[right] - gap).fold(width - halves[item], f64::min)
        };
        let packed_left = xs.clone();
        order.iter().rev().for_each(|&item| xs[item] = most(xs, item));
        xs.iter_mut().zip(packed_left).for_each(|(x, left)| *x = (*x + left) / 2.0);

        for sweep in 0..SWEEPS {
            order.reverse();
            for &item in order.iter().filter(|&&item| !ties[item].is_empty()) {
                // Means settle the whole; in the last sweeps near neighbours count most, which straightens.
                let pull = |&(other, weight): &(usize, f64)| {
                    (
                        xs[other],
                        if sweep < SWEEPS / 2 {
                            weight
                        } else {
                            weight / (xs[other] - xs[item]).abs().max(0.5)
                        },
                    )
                };
                let (sum, total) = ties[item]
                    .iter()
                    .map(pull)
                    .fold((0.0, 0.0), |(sum, total), (x, weight)| (sum + x * weight, total + weight));
                xs[item] = (sum / total).min(most(xs, item)).max(least(xs, item));
            }
        }
        let left_end = xs.iter().zip(&halves).map(|(x, half)| x - half).fold(width, f64::min);
        xs.iter_mut().for_each(|x| *x -= left_end);
        right_end(xs)
    }
}
