//! `rand`, with glibc's sequence: an additive generator with lags of 3 and 31.

use super::{Answer, Function, int};

const LAG: usize = 31;
const SHORT_LAG: usize = 3;
const MODULUS: i64 = i32::MAX as i64;

pub(super) fn function(name: &str) -> Option<Function> {
    Some(match name {
        "rand" | "random" => |c| int(c.state.random.get_or_insert_with(|| Generator::new(1)).draw() >> 1),
        "srand" | "srandom" => |c| {
            c.state.random = Some(Generator::new(c.int(0)?));
            Ok(Answer::Nothing)
        },
        _ => return None,
    })
}

pub(super) struct Generator {
    /// The latest values, in a ring.
    values: [u32; LAG],
    oldest: usize,
}

impl Generator {
    fn new(seed: i32) -> Self {
        let mut next = i64::from(if seed == 0 { 1 } else { seed });
        let values = std::array::from_fn(|_| {
            let value = next;
            next = (value * 16807).rem_euclid(MODULUS);
            value as u32
        });
        let mut generator = Self { values, oldest: SHORT_LAG };
        for _ in 0..10 * LAG {
            generator.draw();
        }
        generator
    }

    fn draw(&mut self) -> u32 {
        let value = self.values[self.oldest].wrapping_add(self.values[(self.oldest + LAG - SHORT_LAG) % LAG]);
        self.values[self.oldest] = value;
        self.oldest = (self.oldest + 1) % LAG;
        value
    }
}
